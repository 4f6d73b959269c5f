package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// testsOf sorts a model's tests by when they can judge it: with each
// partition, or after its last. With one step, the two are the same.
func (e *execution) testsOf(m *modelRun, oneStep bool) (each, end []*project.Test) {
	if !e.call.options.Tests {
		return nil, nil
	}
	for _, test := range m.Tests() {
		switch {
		case e.isLate(m, test):
		case m.refresh.aside && test.NeedsDbt() != "": // dbt sees only the table that is in place
			end = append(end, test)
		case oneStep || test.PerPartition() || (test.JudgesPartition() && test.NeedsDbt() == ""):
			each = append(each, test)
		default:
			end = append(end, test)
		}
	}
	return each, end
}

// isLate reports whether a test also reads a model that this run builds, and not before m.
func (e *execution) isLate(m *modelRun, test *project.Test) bool {
	return slices.ContainsFunc(test.Parents, func(parent *manifest.Node) bool {
		return parent != m.Node && slices.ContainsFunc(e.call.graph.Models, func(model *project.Model) bool { return model.Node == parent }) &&
			!slices.Contains(manifest.Ancestors(m.Node), parent)
	})
}

func (b *build) testInput() testInput {
	on := testInput{b.model.target, writtenTo(b.table, b.windows, b.started), b.staged.Rows, b.step.event().Partition}
	if b.verdict.Present { // its rows have an earlier run's stamp
		on.rows = -1
	}
	return on
}

// testUncommitted runs tests inside the partition's transaction, and returns those that only dbt can run.
func (b *build) testUncommitted(ctx context.Context, session *conn.Session) (later []*project.Test, err error) {
	var outcomes testOutcomes
	for _, test := range b.model.eachTests {
		event, needsDbt, err := b.step.execution.tester.run(ctx, session, test, b.testInput())
		if needsDbt {
			later = append(later, test)
			continue
		}
		if err != nil {
			b.tests = ledger.TestError
			return nil, fmt.Errorf("the test %s could not run, so the partition was rolled back: %w", test.Label, err)
		}
		b.call.journal.add(event)
		outcomes.add(event)
	}
	b.tests = outcomes.worst
	if outcomes.failed != nil {
		return nil, guard.Refuse("%s failed, so the partition was rolled back", strings.Join(outcomes.failed, ", "))
	}
	return later, nil
}

// testCommitted runs the tests that could not be run before the commit.
func (b *build) testCommitted(ctx context.Context, tests []*project.Test) error {
	if len(tests) == 0 {
		return nil
	}
	outcomes, err := b.step.execution.tester.runAll(ctx, tests, b.testInput(), b.tests)
	b.tests = outcomes.worst
	if err == nil && outcomes.failed != nil {
		return fmt.Errorf("%s failed; the partition had already been committed", strings.Join(outcomes.failed, ", "))
	}
	return err
}

// runEndTests runs the tests of a model's whole table once its last step has ended.
func (s step) runEndTests(ctx context.Context, turn Turn) {
	if s.Last && len(s.model.endTests) > 0 {
		<-turn.Come // a last step that was skipped, or failed early, has not waited for the others
		s.execution.testModel(ctx, s.model, s.model.endTests)
	}
}

func (e *execution) runLateTests(ctx context.Context) {
	seen := map[*manifest.Node]bool{}
	for _, m := range e.models {
		if !e.call.options.Tests || len(m.soFar().written) == 0 {
			continue
		}
		e.testModel(ctx, m, slices.DeleteFunc(slices.Clone(m.Tests()), func(test *project.Test) bool {
			skip := seen[test.Node] || !e.isLate(m, test)
			seen[test.Node] = seen[test.Node] || !skip
			return skip
		}))
	}
}

func (e *execution) testModel(ctx context.Context, m *modelRun, tests []*project.Test) {
	done := m.soFar()
	windows, rows := partition.Merge(done.written, 0), done.rowsWritten
	if len(windows) == 0 || len(tests) == 0 || ctx.Err() != nil || m.refresh.aside != done.swapped {
		return
	}
	table, err := e.call.state.Table(ctx, m.Node)
	on := testInput{model: m.Model, written: writtenTo(table, windows, e.call.began), rows: cmp.Or(rows, -1)}
	on.written.FirstRun = m.firstRun
	var outcomes testOutcomes
	if err == nil {
		outcomes, err = e.tester.runAll(ctx, tests, on, "")
	}
	if err != nil && ctx.Err() == nil {
		e.call.journal.add(Event{Kind: TestEvent, Model: m.Label, State: ledger.TestError, Message: err.Error()})
	}
	failed := outcomes.failed != nil || err != nil
	m.update(func(p *progress) { p.testsFailed = failed })
	if failed && e.call.options.FailFast {
		e.abort(errFailFast)
	}
}
