package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/manifest"
)

// Test runs the selected models' tests on a range or, with none, on all that
// was written and has not passed yet, and what the last run wrote.
func Test(ctx context.Context, opened *project.Project, options Options) (*Summary, error) {
	c, err := open(ctx, opened, options, false)
	defer c.end()
	if err != nil {
		return nil, err
	}
	hasTests := slices.ContainsFunc(c.graph.Models, func(model *project.Model) bool { return len(model.Tests()) > 0 })
	hooks := newProjectHooks(ctx, c, "test", nil)
	if hasTests && hooks.needDbt.reason() != "" {
		return nil, fmt.Errorf("%s, so no test was run; use `dbt test`, or give --skip-project-hooks", cmp.Or(hooks.needDbt.first, hooks.needDbt.last))
	}
	if hasTests && hooks.start(ctx) {
		err = (&tester{call: c, threads: c.options.Threads}).testModels(ctx)
	}
	if hasTests && ctx.Err() == nil {
		hooks.run(ctx, onRunEnd)
	}
	return &c.journal.summary, cmp.Or(err, ctx.Err())
}

func (t *tester) testModels(ctx context.Context) error {
	c, seen := t.call, map[*manifest.Node]bool{}
	for i, model := range c.graph.Models {
		tests := slices.DeleteFunc(slices.Clone(model.Tests()), func(test *project.Test) bool { return seen[test.Node] })
		if len(tests) == 0 {
			continue
		}
		for _, test := range tests {
			seen[test.Node] = true
		}
		on, err := inputToTest(ctx, c, i)
		if err != nil {
			c.journal.add(Event{Kind: TestEvent, Model: model.Label, State: ledger.TestError, Message: err.Error()})
			continue
		}
		if err := t.testWindows(ctx, tests, on); err != nil {
			return err
		}
		if c.options.FailFast && c.journal.summary.Error > 0 {
			c.journal.summary.Stopped = errFailFast.Error()
			break
		}
	}
	return nil
}

// testWindows runs a test that reads the partition's var once for each partition, and the others once.
func (t *tester) testWindows(ctx context.Context, tests []*project.Test, on testInput) error {
	once := slices.DeleteFunc(slices.Clone(tests), func(test *project.Test) bool { return test.PerPartition() && len(on.written.Windows) > 1 })
	outcomes, err := t.runAll(ctx, once, on, "")
	each := slices.DeleteFunc(tests, func(test *project.Test) bool { return slices.Contains(once, test) })
	for _, window := range on.written.Windows {
		if len(each) == 0 || err != nil {
			break
		}
		one := on
		one.written.Windows, one.partition = []partition.Window{window}, on.model.Partitioned.Calendar.Name(window.Start)
		_, err = t.runAll(ctx, each, one, outcomes.worst)
	}
	return err
}

// recordsToTest returns the partitions of a model's range or, with none, those that History.Untested takes.
func recordsToTest(ctx context.Context, c *call, index int) (_ *ledger.History, records []*ledger.Record, err error) {
	model, spans := c.graph.Models[index], ledger.Spans{}
	own := model.Partitioned
	if c.graph.HasRange(model) {
		spans[own], err = c.graph.Planned[index].Windows(c.graph.Ranges[model])
	} else {
		var recorded []state.Span
		recorded, err = c.state.Recorded(ctx, model)
		spans[own] = state.Where(recorded, func(status state.Status) bool { return !status.Tests.Passes() })
		err = cmp.Or(err, c.ledger.AddWindows(ctx, spans, ledger.Filter{own: {LastRun: true}}))
	}
	if err != nil {
		return nil, nil, err
	}
	read, err := c.ledger.Histories(ctx, spans)
	if !c.graph.HasRange(model) {
		return read[own], read[own].Untested(), err
	}
	for _, window := range spans[own] {
		records = append(records, read[own].At(window))
	}
	return read[own], records, err
}

func inputToTest(ctx context.Context, c *call, index int) (testInput, error) {
	model := c.graph.Models[index]
	table, err := c.state.Table(ctx, model.Node)
	if table == nil && err == nil {
		err = fmt.Errorf("its table %s does not exist; run `dbtpart run` first", c.pool.Spec.SQL(c.project.RelationOf(model.Node)))
	}
	if err != nil {
		return testInput{}, err
	}
	history, records, err := recordsToTest(ctx, c, index)
	if err != nil {
		return testInput{}, err
	}
	on := testInput{model: model, written: writtenTo(table, nil, time.Time{})}
	recorded := true
	for _, r := range records {
		on.written.Windows = append(on.written.Windows, r.Window)
		recorded = recorded && r.Written != nil && !r.Written.Brief().Kept
		if recorded {
			// A model may stamp its rows with the clock of the call, which began before the write.
			on.written.Since = partition.Earliest(partition.Earliest(on.written.Since, r.Written.Started), r.CalledAt())
			on.rows += max(r.Written.Rows, 0)
			on.written.FirstRun = on.written.FirstRun || r.Written.Run == history.CreatedBy
		}
	}
	if !recorded || on.rows == 0 {
		on.rows = -1
	}
	switch {
	case !c.options.Since.IsZero() && !c.graph.HasRange(model):
		on.written.Windows, on.written.Since, on.written.FirstRun, on.rows = nil, c.options.Since, false, -1
	case !c.options.Since.IsZero():
		on.written.Since, on.rows = c.options.Since, -1
	case !recorded:
		on.written.Since = time.Time{}
	case len(records) == 0:
		on.written.FirstRun = true // nothing says what was written
	}
	return on, nil
}
