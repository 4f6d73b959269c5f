package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/measure"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/render"
)

// errNeedsAmending says that dbt's own write would leave wrong rows, and ours would not.
var errNeedsAmending = errors.New("the write needs a DELETE in its transaction")

// judgeForDbt applies the guard's rules ahead of dbt, which has none. Where we have the SELECT, it is staged for that.
func (b *build) judgeForDbt(ctx context.Context, mayWrite bool) error {
	if b.model.Materialized != "incremental" {
		return nil
	}
	if b.table == nil {
		return b.tryCreate(ctx)
	}
	for _, stage := range []func(*measure.Meter) (*phases, error){b.stageSelect, b.stageStoredRows} {
		if judged, err := b.judgeStaged(ctx, stage, mayWrite); judged {
			return err
		}
	}
	_, err := b.judgeStaged(ctx, func(*measure.Meter) (*phases, error) { return &phases{}, nil }, false)
	return err
}

// judgeStaged returns false if stage has nothing to offer, or fails: dbt may mend what made it fail, such as a missing column.
func (b *build) judgeStaged(ctx context.Context, stage func(*measure.Meter) (*phases, error), mayWrite bool) (judged bool, err error) {
	err = b.call.pool.WithOwn(ctx, func(session *conn.Session) error {
		meter := b.newMeter(ctx, session, b.sql)
		p, err := stage(meter)
		if p == nil || err != nil {
			return nil //nolint:nilerr // the next way of staging is tried
		}
		judged = true
		write := meter.Write
		write.Atomic = mayWrite && len(p.commit) > 0
		if render.ChangesSchema(write.Config) {
			write.Call.Changed = false // dbt is about to add the columns
		}
		if write.Config["on_schema_change"] == "sync_all_columns" {
			write.Staged.Altered = nil // and to change their types
		}
		err = b.judge(meter)
		// dbt's SELECT would see the whole table.
		misled := err == nil && write.Rewound && !b.verdict.Present && !meter.SameOver(guard.WholeTable)
		switch {
		case err == nil && write.Atomic && (len(b.verdict.Deletes) > 0 || misled):
			err = errNeedsAmending
			b.readyNewColumns(meter)
		case misled:
			err = guard.Refuse("its SELECT reads its own table, and dbt would show it the rows of this partition and of later ones; nothing was changed: delete those rows first")
		}
		if err != nil {
			return undo(ctx, session, *p, err)
		}
		return b.readyForDbt(ctx, meter, *p)
	})
	return judged || err != nil, err
}

// readyNewColumns has our own write add the columns that on_schema_change would have dbt add.
func (b *build) readyNewColumns(meter *measure.Meter) {
	if !render.ChangesSchema(meter.Write.Config) {
		return
	}
	for _, name := range b.verdict.LeftOut {
		b.newColumns = append(b.newColumns, "alter table "+b.tableName()+" add column "+b.call.pool.Spec.QuoteName(name)+" "+meter.StagedType(name))
	}
}

// readyForDbt ends the staging, and does what must come before dbt's write.
func (b *build) readyForDbt(ctx context.Context, meter *measure.Meter, p phases) (err error) {
	// These only remove rows that the SELECT no longer gives, which is right whether or not dbt then succeeds.
	if deletions := b.deletions(meter.Write.Match); len(deletions) > 0 {
		if slices.ContainsFunc(p.stage, hasRole(render.Begin)) {
			// The pre-hooks are undone, since dbt runs them.
			deletions = slices.Concat([]string{"rollback"}, b.calls(withRoles(p.stage, render.Header, render.Stage)), deletions)
			p.tidy = p.tidy[1:]
		}
		err = meter.Session.Exec(ctx, deletions...)
	}
	if err = cmp.Or(err, undo(ctx, meter.Session, p, nil)); err != nil {
		return err
	}
	if b.verdict.Recount {
		if b.laterRows, err = b.call.state.CountRows(conn.Nested(ctx), b.model.Node, b.column, b.future()); err != nil {
			return err
		}
	}
	return b.announceWrite(ctx, meter)
}

// stageSelect stages the partition's own rows. A pre-hook runs only where it can be undone.
func (b *build) stageSelect(meter *measure.Meter) (*phases, error) {
	p := phasesOf(b.call.project.Writer, b.sql.Script)
	begin := slices.IndexFunc(p.stage, hasRole(render.Begin))
	lasting := p.stage
	if begin >= 0 {
		lasting = p.stage[:begin]
	}
	if b.sql.Script.Staging == "" || len(b.windows) > 1 || b.step.execution.unverified[b.model.Model] != "" || slices.ContainsFunc(lasting, hasRole(render.RunHook)) {
		return nil, nil
	}
	if err := b.rewind(meter, &p); err != nil {
		return nil, err
	}
	return &p, b.stageIn(meter, b.sql.Script, p.stage)
}

// stageStoredRows lets the rows that the partition has stand in for those that only dbt can select.
// They show whether the write would find them again.
func (b *build) stageStoredRows(meter *measure.Meter) (*phases, error) {
	write, writer := meter.Write, b.call.project.Writer
	own := measure.HasNull(write.Match.Keys)
	if b.column.IsTime() {
		own = b.column.Within(b.step.Window)
	}
	if !write.Match.Narrowed && len(write.Match.Keys) == 0 || write.Match.Narrowed && !b.column.IsTime() || b.model.firstRun {
		return nil, nil
	}
	script, err := writer.Replace(render.Write{
		Target: b.model.relation, Select: "select * from " + b.tableName() + " where " + own, Columns: b.request.Columns, Config: write.Config,
		Flags: b.call.project.Flags, Partition: b.step.Name, Start: b.step.Window.Start, End: b.step.Window.End, Measured: true,
	})
	if err != nil {
		return nil, err
	}
	p := phasesOf(writer, script)
	write.Match = script.Match
	err = meter.Count(measure.Staging{Statements: b.calls(p.stage), SQL: script.Staging}, b.table)
	write.Staged = guard.Staged{Rows: -1, NullKeys: write.Staged.NullKeys}
	return &p, err
}

// tryCreate judges the rows of a table that dbt is about to create, in a transaction that is then rolled back.
func (b *build) tryCreate(ctx context.Context) error {
	p := phasesOf(b.call.project.Writer, b.sql.Script)
	if len(p.commit) == 0 || len(b.windows) > 1 || b.model.hasHooks || b.step.execution.unverified[b.model.Model] != "" {
		return b.judgeInputs(ctx)
	}
	err := b.call.pool.WithOwn(ctx, func(session *conn.Session) error { return undo(ctx, session, p, b.create(ctx, session, &p)) })
	if errors.As(err, new(*guard.Refusal)) {
		return err
	}
	return nil // dbt may mend what made it fail, such as a view in the table's place
}

// judgeInputs applies the rules that need no rows.
func (b *build) judgeInputs(ctx context.Context) error {
	return b.call.pool.With(ctx, func(session *conn.Session) error { return conn.Clean(b.judge(b.newMeter(ctx, session, b.sql))) })
}

func (b *build) future() partition.Window {
	return partition.Window{Start: b.step.Window.End, End: b.model.Partitioned.Ceil(b.call.options.Range.Now).AddDate(1, 0, 0)}
}

// findOverwritten has the later partitions repeated from which dbt's write has taken rows.
func (b *build) findOverwritten(ctx context.Context) error {
	counts, err := b.call.state.CountRows(ctx, b.model.Node, b.column, b.future())
	if err != nil {
		return err
	}
	for start, rows := range b.laterRows {
		if window := b.model.Partitioned.At(time.Unix(start, 0)); counts[start] < rows && !b.step.isUpcoming(window) {
			b.verdict.Repeat = append(b.verdict.Repeat, window)
		}
	}
	slices.SortFunc(b.verdict.Repeat, byStart)
	return nil
}
