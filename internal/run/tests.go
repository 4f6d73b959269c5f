package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// trial is what some tests are run on.
type trial struct {
	model     *modelRun
	written   project.Written
	rows      int64 // that were written; -1 when not known
	partition string
}

// testsOf sorts a model's tests by when they can judge it: with each
// partition, or after its last. With one step, the two are the same.
func (r *run) testsOf(m *modelRun, oneStep bool) (each, end []*project.Test) {
	if !r.Tests {
		return nil, nil
	}
	for _, test := range m.Tests() {
		switch {
		case r.isLate(m, test):
		case oneStep || test.PerPartition() || (test.JudgesPartition() && test.NeedsDbt() == ""):
			each = append(each, test)
		default:
			end = append(end, test)
		}
	}
	return each, end
}

// isLate reports whether a test also reads a model that this run builds, and not before m.
func (r *run) isLate(m *modelRun, test *project.Test) bool {
	return slices.ContainsFunc(test.Parents, func(parent *manifest.Node) bool {
		return parent != m.Node && slices.ContainsFunc(r.graph.Models, func(model *project.Model) bool { return model.Node == parent }) &&
			!slices.Contains(manifest.Ancestors(m.Node), parent)
	})
}

func writtenTo(table *manifest.Table, windows []partition.Window, since time.Time) project.Written {
	written := project.Written{Windows: windows, Since: since, FirstRun: table == nil}
	if table != nil {
		for _, column := range table.Columns {
			written.Columns, written.Types = append(written.Columns, column.Name), append(written.Types, column.Type)
		}
	}
	return written
}

func (j *job) trial() trial {
	return trial{j.model, writtenTo(j.table, j.windows, j.started), j.staged.rows, j.eventOf(j.step).Partition}
}

// testWritten runs tests inside the partition's transaction, and returns those that only dbt can run.
func (j *job) testWritten(ctx context.Context, session conn.Session, tests []*project.Test) (later []*project.Test, err error) {
	var outcomes verdicts
	for _, test := range tests {
		event, needsDbt, err := j.runTest(ctx, session, test, j.trial())
		if needsDbt {
			later = append(later, test)
			continue
		}
		if err != nil {
			j.tests = TestError
			return nil, fmt.Errorf("the test %s could not run, so the partition was rolled back: %w", test.Label, err)
		}
		j.add(event)
		outcomes.add(event)
	}
	j.tests = outcomes.worst
	if outcomes.failed != nil {
		return nil, refuse("%s failed, so the partition was rolled back", strings.Join(outcomes.failed, ", "))
	}
	return later, nil
}

// testCommitted runs the tests that could not be run before the commit.
func (j *job) testCommitted(ctx context.Context, tests []*project.Test) error {
	if len(tests) == 0 {
		return nil
	}
	outcomes, err := j.runTests(ctx, tests, j.trial(), j.tests)
	j.tests = outcomes.worst
	if err == nil && outcomes.failed != nil {
		return fmt.Errorf("%s failed; the partition had already been committed", strings.Join(outcomes.failed, ", "))
	}
	return err
}

// verdicts sums up the outcomes of some tests.
type verdicts struct {
	worst  State
	failed []string
}

func (v *verdicts) add(event Event) {
	v.worst = worse(v.worst, event.State)
	if isFailure(event.State) {
		v.failed = append(v.failed, event.Test)
	}
}

func worse(a, b State) State {
	if order := []State{TestPass, TestWarn, TestFail, TestError}; slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

func isFailure(outcome State) bool { return outcome == TestFail || outcome == TestError }

// runTests runs tests on committed rows, side by side, and adds their outcome to the ledger.
func (s *session) runTests(ctx context.Context, tests []*project.Test, t trial, earlier State) (verdicts, error) {
	outcomes := verdicts{worst: earlier}
	events := make([]Event, len(tests))
	tasks := slices.Repeat([]task{{follows: -1}}, len(tests))
	schedule(ctx, tasks, max(s.testThreads, 1), func(a attempt) bool {
		events[a.task] = s.runCommittedTest(ctx, tests[a.task], t)
		if ctx.Err() == nil {
			s.add(events[a.task])
		}
		return true
	})
	if ctx.Err() != nil {
		return outcomes, ctx.Err()
	}
	for _, event := range events {
		outcomes.add(event)
	}
	var entries []entry
	for _, span := range partition.Merge(t.written.Windows, 0) {
		e := s.entryOf(t.model, tested, span)
		e.tests = string(outcomes.worst)
		entries = append(entries, e)
	}
	if ledger, err := s.table(ctx, t.model.ledger); ledger == nil {
		return outcomes, err
	}
	return outcomes, s.record(ctx, map[render.Relation][]entry{t.model.ledger: entries})
}

func (s *session) runCommittedTest(ctx context.Context, test *project.Test, t trial) Event {
	var event Event
	var needsDbt bool
	err := s.with(ctx, false, func(session conn.Session) (err error) {
		event, needsDbt, err = s.runTest(ctx, session, test, t)
		return err
	})
	if needsDbt {
		event, err = s.runTestWithDbt(ctx, test, t, event)
	}
	if err != nil {
		event = Event{Kind: TestEvent, Model: t.model.Label, Partition: t.partition, Test: test.Label, State: TestError, Message: err.Error()}
	}
	return event
}

func (s *session) runTest(ctx context.Context, session conn.Session, test *project.Test, t trial) (event Event, needsDbt bool, err error) {
	began := time.Now()
	event = Event{Kind: TestEvent, Model: t.model.Label, Partition: t.partition, Test: test.Label, State: TestPass}
	sql, err := test.Compile(t.written)
	if err != nil || sql.NeedsDbt != "" {
		return event, err == nil, err
	}
	if sql.Scoped && t.rows != 0 {
		found, err := session.Query(ctx, sql.Probe)
		switch {
		case err != nil:
			return event, false, err
		case len(found) == 0 && t.rows > 0:
			event.State, event.Scoped = TestError, true
			event.Message = fmt.Sprintf("its scope holds none of the %d rows that were written, so it has not passed; check %s and the partition column, or set meta.dbtpart.scope: false",
				t.rows, t.model.Partitioned.RunAtColumn)
			return event, false, nil
		case len(found) == 0:
			t.written.FirstRun = true
			return s.runTest(ctx, session, test, t)
		}
	}
	rows, err := session.Query(ctx, sql.Query)
	if err == nil && len(rows) != 1 {
		err = fmt.Errorf("it gave %d rows instead of one", len(rows))
	}
	switch shouldWarn, shouldFail := isTrue(cell(rows, 1)), isTrue(cell(rows, 2)); {
	case (shouldFail && !sql.Warn) || (shouldWarn && s.WarnError):
		event.State = TestFail
	case shouldWarn:
		event.State = TestWarn
	}
	event.Scoped, event.Seconds = sql.Scoped, time.Since(began).Seconds()
	if event.State != TestPass {
		event.Rows = new(number(cell(rows, 0)))
	}
	return event, false, err
}

func (s *session) runTestWithDbt(ctx context.Context, test *project.Test, t trial, event Event) (Event, error) {
	window := s.project.Rewriter.ExampleWindow()
	if windows := t.written.Windows; len(windows) > 0 {
		window = windows[len(windows)-1]
	}
	began := time.Now()
	results, err := s.callDbt(ctx, test.Command(window))
	i := slices.IndexFunc(results, func(result gjson.Result) bool { return result.Get("unique_id").Str == test.ID })
	if i < 0 {
		return event, cmp.Or(err, errors.New("dbt did not run it"))
	}
	event.State, event.ByDbt, event.Seconds = State(results[i].Get("status").Str), true, time.Since(began).Seconds()
	switch event.State {
	case TestPass:
	case TestWarn, TestFail:
		event.Rows = new(results[i].Get("failures").Int())
		if s.WarnError {
			event.State = TestFail
		}
	default:
		return event, errors.New(results[i].Get("message").Str)
	}
	return event, nil
}

// runEndTests runs the tests of a model's whole table once its last step has ended.
func (r *run) runEndTests(ctx context.Context, step *partition.Step, turn <-chan struct{}) {
	if m := r.models[step.Model]; step.Last && len(m.endTests) > 0 {
		<-turn // a last step that was skipped, or failed early, has not waited for the others
		r.testModel(ctx, m, m.endTests)
	}
}

func (r *run) runLateTests(ctx context.Context) {
	seen := map[*manifest.Node]bool{}
	for _, m := range r.models {
		if !r.Tests || len(m.written) == 0 {
			continue
		}
		r.testModel(ctx, m, slices.DeleteFunc(slices.Clone(m.Tests()), func(test *project.Test) bool {
			skip := seen[test.Node] || !r.isLate(m, test)
			seen[test.Node] = seen[test.Node] || !skip
			return skip
		}))
	}
}

func (r *run) testModel(ctx context.Context, m *modelRun, tests []*project.Test) {
	m.mutex.Lock()
	windows, rows := partition.Merge(m.written, 0), m.rowsWritten
	m.mutex.Unlock()
	if len(windows) == 0 || len(tests) == 0 || ctx.Err() != nil {
		return
	}
	table, err := r.table(ctx, m.relation)
	t := trial{model: m, written: writtenTo(table, windows, r.began), rows: cmp.Or(rows, -1)}
	t.written.FirstRun = m.firstRun
	var outcomes verdicts
	if err == nil {
		outcomes, err = r.runTests(ctx, tests, t, "")
	}
	if err != nil && ctx.Err() == nil {
		r.add(Event{Kind: TestEvent, Model: m.Label, State: TestError, Message: err.Error()})
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.testsFailed = outcomes.failed != nil || err != nil
	if m.testsFailed && r.FailFast {
		r.abort(errFailFast)
	}
}
