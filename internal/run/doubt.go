package run

import (
	"context"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/measure"
)

// announceWrite goes before a write that commits apart from its ledger row. If a second such write could double
// rows unnoticed, it records the size of the table, by which a later call can tell whether this one went through.
func (b *build) announceWrite(ctx context.Context, meter *measure.Meter) error {
	if b.table == nil || b.verdict.Present || !meter.Write.Unrepeatable() {
		return nil
	}
	entry := b.call.entry(b.model.target, ledger.Writing, b.step.Window)
	entry.Rows = meter.Recount()
	if err := meter.Err(); err != nil {
		return err
	}
	b.rowsBefore = &entry.Rows
	return meter.Session.Exec(ctx, b.call.ledger.AppendSQL(ledger.Batch{b.model.target.Node: {entry}})...)
}

// resolveDoubt finds out whether an announced write went through before its step failed, and tells the ledger.
func (b *build) resolveDoubt(ctx context.Context) (written bool) {
	if b.rowsBefore == nil || b.recorded != nil {
		return false
	}
	ctx, cancel := conn.Afterwards(ctx)
	defer cancel()
	rows := *b.rowsBefore
	err := b.call.pool.With(ctx, func(session *conn.Session) error {
		meter := b.newMeter(ctx, session, b.sql)
		rows = meter.TableRows()
		return meter.Err()
	})
	switch {
	case err != nil: // the next call compares
		return false
	case rows == *b.rowsBefore:
		_ = b.record(ctx, b.call.entry(b.model.target, ledger.Unwritten, b.step.Window))
		return false
	}
	entries := b.entries()
	if b.record(ctx, entries...) == nil {
		b.recorded = entries
	}
	return b.recorded != nil
}
