package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// testInput is what some tests are run on.
type testInput struct {
	model     *project.Model
	written   project.Written
	rows      int64 // that were written; -1 when not known
	partition string
}

func writtenTo(table *warehouse.Table, windows []partition.Window, since time.Time) project.Written {
	written := project.Written{Windows: windows, Since: since, FirstRun: table == nil}
	if table != nil {
		for _, column := range table.Columns {
			written.Columns, written.Types = append(written.Columns, column.Name), append(written.Types, column.Type)
		}
	}
	return written
}

// testOutcomes sums up the outcomes of some tests.
type testOutcomes struct {
	worst  ledger.State
	failed []string
}

func (v *testOutcomes) add(event Event) {
	v.worst = ledger.Worse(v.worst, event.State)
	if event.State.Fails() {
		v.failed = append(v.failed, event.Test)
	}
}

// tester runs data tests, and reports each.
type tester struct {
	call *call
	// threads is how many tests of one model run at once.
	threads int
}

// testTask runs one test on committed rows.
type testTask struct {
	tester *tester
	test   *project.Test
	on     testInput
	event  Event
}

func (t *testTask) Waits() Waits { return Waits{Follows: -1} }

func (t *testTask) Run(ctx context.Context, _ Turn) bool {
	t.event = t.tester.runCommitted(ctx, t.test, t.on)
	if ctx.Err() == nil {
		t.tester.call.journal.add(t.event)
	}
	return !t.event.State.Fails()
}

// runAll runs tests on committed rows, side by side, and adds their outcome to the ledger.
func (t *tester) runAll(ctx context.Context, tests []*project.Test, on testInput, earlier ledger.State) (testOutcomes, error) {
	c, outcomes := t.call, testOutcomes{worst: earlier}
	tasks := make([]Task, len(tests))
	for i, test := range tests {
		tasks[i] = &testTask{tester: t, test: test, on: on}
	}
	schedule(ctx, tasks, t.threads)
	if ctx.Err() != nil {
		return outcomes, ctx.Err()
	}
	for _, task := range tasks {
		outcomes.add(task.(*testTask).event)
	}
	var entries []ledger.Entry
	for _, span := range partition.Merge(on.written.Windows, 0) {
		entry := c.entry(on.model, ledger.Tested, span)
		entry.Tests = outcomes.worst
		entries = append(entries, entry)
	}
	if exists, err := c.ledger.Exists(ctx, on.model.Node); !exists {
		return outcomes, err
	}
	return outcomes, c.ledger.Append(ctx, ledger.Batch{on.model.Node: entries})
}

func (t *tester) runCommitted(ctx context.Context, test *project.Test, on testInput) Event {
	var event Event
	var needsDbt bool
	err := t.call.pool.With(ctx, func(session *conn.Session) (err error) {
		event, needsDbt, err = t.run(ctx, session, test, on)
		return err
	})
	if needsDbt {
		event, err = t.runWithDbt(ctx, test, on, event)
	}
	if err != nil {
		event = Event{Kind: TestEvent, Model: on.model.Label, Partition: on.partition, Test: test.Label, State: ledger.TestError, Message: err.Error()}
	}
	return event
}

func (t *tester) run(ctx context.Context, session *conn.Session, test *project.Test, on testInput) (event Event, needsDbt bool, err error) {
	began := time.Now()
	event = Event{Kind: TestEvent, Model: on.model.Label, Partition: on.partition, Test: test.Label, State: ledger.TestPass}
	sql, err := test.Compile(on.written)
	if err != nil || sql.NeedsDbt != "" {
		return event, err == nil, err
	}
	if sql.Scoped && on.rows != 0 {
		found, err := session.Rows(ctx, on.model.Redirect(sql.Probe))
		switch {
		case err != nil:
			return event, false, err
		case len(found) == 0 && on.rows > 0:
			event.State, event.Scoped = ledger.TestError, true
			event.Message = fmt.Sprintf("its scope holds none of the %d rows that were written, so it has not passed; check %s and the partition column, or set meta.dbtpart.scope: false",
				on.rows, on.model.Partitioned.RunAtColumn)
			return event, false, nil
		case len(found) == 0:
			on.written.FirstRun = true
			return t.run(ctx, session, test, on)
		}
	}
	rows, err := session.Rows(ctx, on.model.Redirect(sql.Query))
	if err == nil && len(rows) != 1 {
		err = fmt.Errorf("it gave %d rows instead of one", len(rows))
	}
	if err != nil {
		return event, false, err
	}
	switch shouldWarn, shouldFail := rows[0].At(1).Bool(), rows[0].At(2).Bool(); {
	case (shouldFail && !sql.Warn) || (shouldWarn && t.call.options.WarnError):
		event.State = ledger.TestFail
	case shouldWarn:
		event.State = ledger.TestWarn
	}
	event.Scoped, event.Seconds = sql.Scoped, time.Since(began).Seconds()
	if event.State != ledger.TestPass {
		event.Rows = new(rows[0].At(0).Int())
	}
	return event, false, nil
}

func (t *tester) runWithDbt(ctx context.Context, test *project.Test, on testInput, event Event) (Event, error) {
	window := t.call.project.Rewriter.ExampleWindow()
	if windows := on.written.Windows; len(windows) > 0 {
		window = windows[len(windows)-1]
	}
	began := time.Now()
	results, err := t.call.dbt.results(ctx, test.Command(window))
	i := slices.IndexFunc(results, func(result gjson.Result) bool { return result.Get("unique_id").Str == test.ID })
	if i < 0 {
		return event, cmp.Or(err, errors.New("dbt did not run it"))
	}
	event.State, event.ByDbt, event.Seconds = ledger.State(results[i].Get("status").Str), true, time.Since(began).Seconds()
	switch event.State {
	case ledger.TestPass:
	case ledger.TestWarn, ledger.TestFail:
		event.Rows = new(results[i].Get("failures").Int())
		if t.call.options.WarnError {
			event.State = ledger.TestFail
		}
	default:
		return event, errors.New(results[i].Get("message").Str)
	}
	return event, nil
}
