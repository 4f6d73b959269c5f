package run

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

// partitionTask builds a partition, or neighbouring ones together.
type partitionTask struct{ step step }

func (t partitionTask) Waits() Waits { return t.step.waits }

func (t partitionTask) Run(ctx context.Context, turn Turn) bool {
	s, c := t.step, t.step.execution.call
	defer s.runEndTests(ctx, turn)
	if s.skip(turn) {
		return false
	}
	b := &build{
		call: c, step: s, model: s.model, turn: turn,
		windows: s.model.Partitioned.Partitions(s.Window), started: c.pool.Now(), staged: guard.Staged{Rows: -1},
	}
	err := b.run(ctx)
	b.settle(ctx, err)
	event := s.event()
	event.State, event.ByDbt = b.stateOf(s.Window, b.staged.Rows), b.byDbt
	if b.staged.Rows >= 0 {
		event.Rows = &b.staged.Rows
	}
	s.conclude(ctx, event, b.started, err)
	return err == nil
}

// build is a partitionTask while it runs.
type build struct {
	call  *call
	step  step
	model *modelRun
	turn  Turn
	// windows are the partitions that the step covers.
	windows []partition.Window
	started time.Time

	table  *warehouse.Table // nil while the step has to create it
	column *warehouse.TimeColumn
	staged guard.Staged
	tests  ledger.State
	byDbt  bool
	// cleared is set where a pre-hook deletes the partition's earlier rows.
	cleared bool
	// recorded are the step's rows of the ledger, once they are stored.
	recorded []ledger.Entry
}

// tooLong matches the errors for a value that dbt would have made room for, by widening its column.
var tooLong = regexp.MustCompile(`(?i)value too long|is too long and would be truncated`)

func (b *build) run(ctx context.Context) (err error) {
	m, spec := b.model, b.call.pool.Spec
	request := b.step.execution.plan.Request(b.step.Step)
	request.FirstRun = b.step.createsTable()
	if !request.FirstRun {
		if b.table, err = b.call.state.Table(ctx, m.Node); err != nil {
			return err
		}
		if b.table == nil {
			return fmt.Errorf("its table %s is gone", spec.SQL(m.relation))
		}
		if b.precedesItsTwin() {
			return b.leaveToTwin(ctx)
		}
		b.column = b.call.state.TimeColumn(m.Partitioned, b.table)
		for _, column := range b.table.Columns {
			request.Columns = append(request.Columns, spec.QuoteName(column.Name))
		}
	}
	sql, err := m.Compile(request)
	if err != nil {
		return err
	}
	b.cleared = m.hasHooks && b.clearsItself(sql)
	// Until dbt has built a partition, a contract that failed the first must not let the others by.
	awaitsDbt := m.dbt.first != "" && !m.soFar().built
	if m.dbt.takes(b.step.Step) || awaitsDbt || sql.Route == rewrite.Dbt || sql.Script.NeedsColumns || b.changesColumns(sql) {
		return b.writeWithDbt(ctx, sql)
	}
	if err = b.write(ctx, sql); errors.Is(err, errInTheWay) {
		if err = b.turn.Await(ctx); err == nil {
			err = b.write(ctx, sql)
		}
	}
	if err != nil && b.recorded == nil && tooLong.MatchString(err.Error()) && dbtcli.Available() == nil {
		return b.writeWithDbt(ctx, sql)
	}
	return err
}

// changesColumns reports whether on_schema_change has work to do for this partition.
func (b *build) changesColumns(sql *project.SQL) bool {
	if b.table == nil || !render.ChangesSchema(sql.Write.Config) {
		return false
	}
	columns, _ := b.call.pool.Spec.OutputColumns(sql.Select, nil)
	return slices.ContainsFunc(columns, func(name string) bool { return b.table.Column(name) == nil }) ||
		(columns != nil && len(columns) != len(b.table.Columns))
}

// precedesItsTwin holds for the first of the two hours that share a name when summer time ends,
// if their vars are the same and the model would add their rows twice.
func (b *build) precedesItsTwin() bool {
	m := b.model.Partitioned
	bindings := slices.Concat(m.Vars, m.Env)
	if m.Microbatch || m.Grain != partition.Hour || len(bindings) == 0 || b.call.pool.Spec.Effect(b.model.config) != warehouse.AddsRows {
		return false
	}
	own, next := b.step.Window, m.At(b.step.Window.End)
	return own.Start.Hour() == next.Start.Hour() && len(b.windows) == 1 &&
		!slices.ContainsFunc(bindings, func(b manifest.Binding) bool { return b.Format.Spell(own) != b.Format.Spell(next) })
}

// leaveToTwin records the hour as empty. The second writes the rows of both, which are only complete by then.
func (b *build) leaveToTwin(ctx context.Context) error {
	b.call.journal.note(fmt.Sprintf("%s: the hour %s comes twice with the same vars, so the second writes the rows of both", b.model.Label, b.step.Window.Start.Format("2006-01-02 15:04")))
	b.staged.Rows = 0
	return b.record(ctx, b.entries()...)
}

func (b *build) stateOf(window partition.Window, rows int64) ledger.State {
	switch {
	case window.End.After(partition.Earliest(b.call.options.Range.Now, b.started)), window.Within(b.model.incomplete) != nil:
		return ledger.Open
	case rows == 0:
		return ledger.Empty
	}
	return ledger.Done
}

func (b *build) record(ctx context.Context, entries ...ledger.Entry) error {
	return b.call.ledger.Append(ctx, ledger.Batch{b.model.Node: entries})
}

// entries are the ledger's rows for the step having been written.
func (b *build) entries() (entries []ledger.Entry) {
	e, m := b.step.execution, b.model
	if b.step.createsTable() {
		entries = append(entries, b.call.entry(m.Model, ledger.Created, b.step.Window))
	}
	for _, window := range b.windows {
		rows := b.staged.RowsIn(window, len(b.windows))
		entry := b.call.entry(m.Model, b.stateOf(window, rows), window)
		entry.Rows, entry.Started, entry.Hash, entry.Tests, entry.Strayed = rows, b.started, m.Fingerprint(window), b.tests, b.staged.Outside > 0
		entries = append(entries, entry)
	}
	// Only now does it show that the model's partitions share rows, and the later must win.
	if b.staged.Outside > 0 {
		later := slices.DeleteFunc(slices.Clone(e.choice.aheadOfGap[m.Model]), func(w partition.Window) bool { return w.Start.Before(b.step.Window.End) })
		entries = append(entries, e.planEntries(m, later, false)...)
	}
	return entries
}

// unfinished is the error of a step whose rows were written, and whose hooks did not all run.
type unfinished struct{ error }

func (u unfinished) Unwrap() error { return u.error }

// settle tells the ledger of a failure, and the model's progress of what was written.
func (b *build) settle(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !errors.As(err, new(conn.Unreachable)) {
		entry := b.call.entry(b.model.Model, ledger.Failed, b.step.Window)
		entry.Started, entry.Detail, entry.Tests = b.started, err.Error(), b.tests
		if refusal, ok := errors.AsType[*guard.Refusal](err); ok && refusal.AlreadyWritten {
			entry.State = ledger.Refused
		}
		_ = b.record(ctx, entry) // without it the window is still planned and unwritten, which a retry treats alike
	}
	// A failed row would not leave a written step to a retry: it may be from a commit that went through.
	if errors.As(err, new(unfinished)) {
		ctx, cancel := conn.Afterwards(ctx)
		defer cancel()
		_ = b.record(ctx, b.step.execution.planEntries(b.model, b.windows, false)...) // the step's error is reported
	}
	b.model.update(func(p *progress) {
		for _, entry := range b.recorded {
			switch entry.State {
			case ledger.Created:
			case ledger.Planned:
				b.call.journal.noteReplanned()
			default:
				p.written, p.rowsWritten = append(p.written, entry.Window), p.rowsWritten+max(entry.Rows, 0)
			}
		}
		p.strayed = p.strayed || (b.recorded != nil && b.staged.Outside > 0)
	})
}
