package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// writeWithDbt runs the step as a plain dbt command. SQL is as much as we could make of it.
func (b *build) writeWithDbt(ctx context.Context, sql *project.SQL) error {
	if err := b.turn.Await(ctx); err != nil {
		return err
	}
	m := b.model
	b.byDbt = true
	stale, err := b.guardDbt(ctx, sql)
	if err != nil {
		return err
	}
	command := m.Command(b.step.Window)
	if b.step.First && b.call.refreshes(m.Model) {
		command.Args = append(command.Args, "--full-refresh")
	}
	m.update(func(p *progress) { p.dbtEnded = p.dbtEnded || b.step.Last })
	results, err := b.call.dbt.results(ctx, command)
	b.call.pool.Tables.Forget(m.relation)
	whole := err == nil || slices.ContainsFunc(results, func(result gjson.Result) bool { return result.Get("status").Str == "success" })
	if whole && err != nil {
		err = unfinished{fmt.Errorf("its rows were written, but %w", err)}
	} else if err != nil {
		// Of several batches, dbt may have written some.
		var written []partition.Window
		for _, result := range results {
			for batch := range result.Get("batch_results.successful").Values() {
				written = append(written, m.Partitioned.At(batch.Get("0").Time()))
			}
		}
		b.windows, b.staged = written, guard.Staged{Rows: -1}
		if len(written) == 0 {
			return err
		}
	}
	// What dbt has written must reach the ledger even after an interrupt.
	if err = cmp.Or(err, b.recordDbt(context.WithoutCancel(ctx), stale, whole)); err != nil {
		return err
	}
	return b.testCommitted(ctx, m.eachTests)
}

func (b *build) recordDbt(ctx context.Context, stale string, whole bool) error {
	m, reader := b.model, b.call.state
	table, err := reader.Table(ctx, m.Node)
	if err == nil && stale != "" && whole {
		err = b.call.pool.Exec(ctx, "delete from "+b.tableName()+" where "+stale)
	}
	if table != nil && err == nil && b.staged.Rows < 0 && whole {
		b.staged.ByPartition, err = reader.CountRows(ctx, m.Node, reader.TimeColumn(m.Partitioned, table), b.step.Window)
		if b.staged.ByPartition != nil {
			b.staged.Rows = 0
			for _, window := range b.windows {
				b.staged.Rows += b.staged.ByPartition[window.Start.Unix()]
			}
		}
	}
	if err != nil {
		return err
	}
	entries := b.entries()
	if err = b.record(ctx, entries...); err == nil {
		b.recorded = entries
	}
	return err
}

// guardDbt applies the guards ahead of dbt, which has none. Where the partition
// has rows that could come to harm and we have its SELECT, that is tried first.
func (b *build) guardDbt(ctx context.Context, sql *project.SQL) (stale string, err error) {
	if b.table == nil || b.cleared || b.model.Materialized != "incremental" {
		return "", nil
	}
	facts, staging := b.facts(sql), sql.Script.Staging
	if staging == "" && facts.Spec.Effect(facts.Config) != warehouse.AddsRows {
		return "", nil
	}
	err = b.call.pool.WithOwn(ctx, func(session *conn.Session) (err error) {
		stored := b.stored(ctx, session, sql)
		if again, err := facts.WasWritten(stored); !again || err != nil {
			return err
		}
		if staging != "" && len(b.windows) == 1 && len(sql.Write.PreHooks) == 0 && b.step.execution.unverified[b.model.Model] == "" {
			// dbt may mend what makes this fail, such as a column that the table lacks.
			if b.measure(ctx, session, sql, staging, b.calls(phasesOf(b.call.project.Writer, sql.Script).stage)) != nil {
				return nil
			}
			defer func() { err = cmp.Or(err, undo(ctx, session, sql.Script, nil)) }()
		}
		stale, err = facts.Check(stored, false)
		return err
	})
	return stale, err
}
