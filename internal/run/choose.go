package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
)

// choice is the partitions that a call is to build.
type choice struct {
	// windows has those of each model of the graph.
	windows [][]partition.Window
	// asked has the spans that the user named, of each model. dbtpart chose the rest.
	asked     spansByModel
	refreshes map[*project.Model]refresh
	// findings say why it chose them. Those in lost have no rows any more.
	findings map[*project.Model]state.Findings
	lost     spansByModel
	// followers are there only because they read others, and need not run if those come out the same.
	followers spansByModel
}

type spansByModel map[*project.Model][]partition.Window

func newChoice(graph *plan.Graph) choice {
	return choice{
		windows: make([][]partition.Window, len(graph.Models)), refreshes: map[*project.Model]refresh{}, findings: map[*project.Model]state.Findings{},
		asked: spansByModel{}, lost: spansByModel{}, followers: spansByModel{},
	}
}

func (c choice) reasonFor(model *project.Model, window partition.Window) string {
	if window.Within(c.followers[model]) != nil {
		return "it reads a partition that is rebuilt, and runs if that comes out otherwise"
	}
	return c.findings[model].ReasonFor(window)
}

// add adds some partitions of each model, and those that were built on them.
func (c choice) add(ctx context.Context, call *call, found [][]partition.Window) error {
	if !slices.ContainsFunc(found, func(windows []partition.Window) bool { return len(windows) > 0 }) {
		return nil
	}
	reached := make([][]partition.Window, len(found))
	for i := range found {
		reached[i] = slices.Clone(found[i])
	}
	var problem error
	if err := call.graph.Follow(reached, call.horizon(ctx, &problem)); err != nil || problem != nil {
		return errors.Join(err, problem)
	}
	for i, model := range call.graph.Models {
		c.followers[model] = partition.Without(partition.Merge(reached[i], 0), partition.Merge(slices.Concat(c.windows[i], found[i]), 0))
		c.windows[i] = partition.Union(c.windows[i], reached[i])
		if len(c.windows[i]) > partition.MaxPartitionsPerModel {
			return lacksTooMany(model)
		}
	}
	return nil
}

// horizon tells where each model's built partitions end, and leaves any error in problem.
func (c *call) horizon(ctx context.Context, problem *error) plan.Horizon {
	return func(model *project.Model) time.Time {
		end, err := c.state.BuiltUntil(ctx, model)
		*problem = errors.Join(*problem, err)
		return end
	}
}

type chooser func(context.Context, *call) (choice, error)

func refuseOptions(c *call) error {
	if c.options.FullRefresh && c.options.byState() {
		return errors.New("--full-refresh rebuilds every partition; leave out --missing, --stale and --changed")
	}
	var problems []error
	for _, model := range c.graph.Models {
		switch {
		case model.Role == partition.RebuiltEach && !c.project.Selection[model.Node]:
			problems = append(problems, fmt.Errorf("%s reads the partition's var and is not partitioned, so it would be rebuilt for each partition, but it is not selected; "+
				"nothing was changed: select it too, or give --exclude %[1]s to read it as it is", model.Label))
		case !c.refreshes(model):
		case c.graph.HasRange(model):
			problems = append(problems, fmt.Errorf("%s: --full-refresh with a range would drop every partition outside it, so nothing was changed; "+
				"leave out --full-refresh to replace the range, or leave out the range to rebuild from begin", model.Label))
		case model.Partitioned.Begin.IsZero() && !model.Partitioned.Reach.Incremental:
			problems = append(problems, fmt.Errorf("%s: --full-refresh would leave only the latest partition, so nothing was changed; "+
				"say where its history starts with meta={'dbtpart': {'begin': '2022-12-01'}}", model.Label))
		}
	}
	return errors.Join(problems...)
}

// chooseAsked takes what was asked for; with no range, also what earlier runs left undone.
func chooseAsked(ctx context.Context, c *call) (choice, error) {
	graph := c.graph
	for _, model := range graph.Partitioned() {
		table, err := c.state.Table(ctx, model.Node)
		if err != nil {
			return choice{}, err
		}
		span := graph.Ranges[model]
		span.FirstRun = table == nil || table.IsView || c.refreshes(model)
		graph.Ranges[model] = span
	}
	chosen := newChoice(graph)
	var err, problem error
	if !c.options.byState() {
		if chosen.windows, err = graph.Windows(c.horizon(ctx, &problem)); err != nil {
			return choice{}, err
		}
	}
	found, err := chosen.detect(ctx, c)
	if err == nil {
		err = chosen.add(ctx, c, found)
	}
	for _, assumption := range graph.Assumptions {
		c.journal.note(assumption)
	}
	err = errors.Join(err, problem)
	for i, model := range graph.Models {
		if err == nil && c.refreshes(model) {
			chosen.refreshes[model], err = startRefresh(ctx, c, model, chosen.windows[i])
		}
		if err == nil && model.Partitioned != nil && graph.HasRange(model) && !c.options.byState() {
			span, _ := model.Partitioned.Span(graph.Ranges[model]) // Windows has checked it
			chosen.asked[model] = []partition.Window{span}
		}
	}
	return chosen, err
}

func lacksTooMany(model *project.Model) error {
	return fmt.Errorf("%s lacks more than %d partitions; give --start and --end", model.Label, partition.MaxPartitionsPerModel)
}
