package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/partition"
)

// writeWithDbt runs the step as a plain dbt command, after judging what can be known of it.
// With mayWrite, it returns errNeedsAmending rather than refuse what our own write would get right.
func (b *build) writeWithDbt(ctx context.Context, mayWrite bool) error {
	if err := b.turn.Await(ctx); err != nil {
		return err
	}
	m := b.model
	if err := b.judgeForDbt(ctx, mayWrite); err != nil {
		return err
	}
	if b.verdict.Present {
		return b.recordDbt(ctx, true)
	}
	b.byDbt = true
	command := m.Command(b.step.Window)
	if b.step.createsTable() && m.refresh.active {
		command.Args = append(command.Args, "--full-refresh")
	}
	m.update(func(p *progress) { p.dbtEnded = p.dbtEnded || b.step.Last })
	results, err := b.call.dbt.results(ctx, command)
	b.call.pool.Tables.Forget(m.relation)
	m.measured.ForgetRows()
	b.call.state.Watcher.Forget(m.Node, b.step.Window)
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
		if len(written) == 0 {
			return err
		}
		b.windows, b.staged = written, guard.Staged{Rows: -1}
	}
	// What dbt has written must reach the ledger even after an interrupt.
	if err = cmp.Or(err, b.recordDbt(context.WithoutCancel(ctx), whole)); err != nil {
		return err
	}
	return b.testCommitted(ctx, m.eachTests)
}

func (b *build) recordDbt(ctx context.Context, whole bool) error {
	m, reader := b.model, b.call.state
	table, err := reader.Table(ctx, m.Node)
	if table != nil {
		b.verdict.LeftOut = slices.DeleteFunc(b.verdict.LeftOut, func(name string) bool { return table.Column(name) != nil })
	}
	if err == nil && b.verdict.Recount {
		err = b.findOverwritten(ctx)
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
