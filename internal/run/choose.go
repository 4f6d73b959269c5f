package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
)

// choice is the partitions that a call is to build.
type choice struct {
	// windows has those of each model of the graph.
	windows [][]partition.Window
	// asked has the spans that the user named, of each model. dbtpart chose the rest.
	asked     map[*project.Model][]partition.Window
	refreshes map[*project.Model]refresh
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
	var problem error
	horizon := func(model *project.Model) time.Time {
		end, err := c.state.BuiltUntil(ctx, model)
		problem = errors.Join(problem, err)
		return end
	}
	windows := make([][]partition.Window, len(graph.Models))
	var err error
	if !c.options.byState() {
		if windows, err = graph.Windows(horizon); err != nil {
			return choice{}, err
		}
	}
	extra, err := undone(ctx, c, windows)
	if err == nil && slices.ContainsFunc(extra, func(windows []partition.Window) bool { return len(windows) > 0 }) {
		// What was built on a gap is wrong once the gap is filled.
		err = graph.Restate(extra, horizon)
	}
	for i, model := range graph.Models {
		if len(extra) > i && len(extra[i]) > 0 {
			windows[i] = partition.Union(windows[i], extra[i])
			if len(windows[i]) > partition.MaxPartitionsPerModel {
				err = lacksTooMany(model)
			}
		}
	}
	for _, assumption := range graph.Assumptions {
		c.journal.note(assumption)
	}
	chosen := choice{windows: windows, asked: map[*project.Model][]partition.Window{}, refreshes: map[*project.Model]refresh{}}
	err = errors.Join(err, problem)
	for i, model := range graph.Models {
		if err == nil && c.refreshes(model) {
			chosen.refreshes[model], err = startRefresh(ctx, c, model, windows[i])
		}
		if err == nil && model.Partitioned != nil && graph.HasRange(model) && !c.options.byState() {
			span, _ := model.Partitioned.Span(graph.Ranges[model]) // Windows has checked it
			chosen.asked[model] = []partition.Window{span}
		}
	}
	return chosen, err
}

// detectors returns those that --missing, --stale and --changed ask for, or else those of catch-up.
func (o Options) detectors() (detectors []state.Detector) {
	if !o.byState() {
		return []state.Detector{state.Gaps, state.Unreached}
	}
	if o.Missing {
		detectors = append(detectors, state.Gaps, state.Unreached) // which may be a repeat that a crash left owed
	}
	if o.Stale {
		detectors = append(detectors, state.ChangedInputs)
	}
	if o.Changed {
		detectors = append(detectors, state.ChangedLogic)
	}
	return detectors
}

// undone returns the partitions that the call's detectors find. Catch-up looks only before those asked for.
func undone(ctx context.Context, c *call, asked [][]partition.Window) ([][]partition.Window, error) {
	options, catchesUp := c.options, !c.options.byState()
	models := slices.DeleteFunc(c.graph.Partitioned(), func(model *project.Model) bool {
		return catchesUp && (c.graph.HasRange(model) || c.graph.Ranges[model].FirstRun)
	})
	reports, err := c.state.Reports(ctx, models, state.Inquiry{SinceBegin: options.Missing, Staleness: options.Stale || options.Changed})
	if err != nil {
		return nil, err
	}
	extra := make([][]partition.Window, len(c.graph.Models))
	for n, model := range models {
		i, report := slices.Index(c.graph.Models, model), reports[n]
		if options.Missing && report.Start.IsZero() && model.Partitioned.Begin.IsZero() {
			return nil, fmt.Errorf("%s: --missing cannot tell where its history starts; give --start, or add meta={'dbtpart': {'begin': '2022-12-01'}}", model.Label)
		}
		within := partition.AllTime
		if catchesUp && len(asked[i]) > 0 {
			within.End = asked[i][0].Start
		}
		found := state.Detect(report, within, options.detectors()...)
		if report.Calendar.Count(found...) > partition.MaxPartitionsPerModel {
			return nil, lacksTooMany(model)
		}
		extra[i] = report.Calendar.Partitions(found...)
		if catchesUp && len(extra[i]) > 0 {
			c.journal.note(fmt.Sprintf("%s: catching up on what earlier runs missed or left open: %d from %s", model.Label, len(extra[i]), report.Calendar.Name(extra[i][0].Start)))
		}
	}
	return extra, nil
}

func lacksTooMany(model *project.Model) error {
	return fmt.Errorf("%s lacks more than %d partitions; give --start and --end", model.Label, partition.MaxPartitionsPerModel)
}
