package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// swapIn puts the table of a full refresh in the old one's place, and reports whether it did.
func (s step) swapIn(ctx context.Context) bool {
	c, m := s.execution.call, s.model
	err := s.swap(ctx)
	c.pool.Tables.Forget(m.relation)
	c.pool.Tables.Forget(c.project.RelationOf(m.Node))
	c.state.Watcher.Forget(m.Node, partition.AllTime)
	switch {
	case err == nil:
		m.update(func(p *progress) { p.swapped = true })
		c.journal.note(m.Label + ": the new table has replaced the old one")
	case ctx.Err() == nil:
		c.journal.owe()
		c.journal.add(Event{Kind: PartitionEvent, Model: m.Label, Partition: "whole", Start: m.refresh.span.Start, End: m.refresh.span.End, State: ledger.Failed, Message: err.Error()})
	}
	return err == nil
}

func (s step) swap(ctx context.Context) (err error) {
	c, m := s.execution.call, s.model
	swap := render.Swap{Target: c.project.RelationOf(m.Node), Aside: m.relation, Config: m.config}
	if swap.Old, err = c.state.Table(ctx, m.Node); err != nil {
		return err
	}
	c.pool.Tables.Forget(m.relation) // a hook may have altered it
	if swap.New, err = c.state.Table(ctx, m.target.Node); err != nil {
		return err
	}
	if swap.Old == nil || swap.New == nil {
		return errors.New("its table was dropped during the full refresh; run it again")
	}
	entries, err := s.refreshedEntries(ctx)
	if err == nil {
		err = s.refuseSwap(ctx, swap)
	}
	if err != nil {
		return err
	}
	statements := slices.Concat(c.project.Writer.SwapSQL(swap), c.ledger.AppendSQL(ledger.Batch{m.Node: entries}))
	if err := c.atomically(ctx, statements); err != nil {
		return fmt.Errorf("the new table could not take the old one's place, and `dbtpart retry` tries that again: %w", err)
	}
	return nil
}

// refreshedEntries are the ledger's rows of the new table, under the name that it is about to have.
func (s step) refreshedEntries(ctx context.Context) ([]ledger.Entry, error) {
	e, m := s.execution, s.model
	history, err := e.call.historyOf(ctx, m.target, m.refresh.span)
	if err != nil {
		return nil, err
	}
	windows := m.Partitioned.Partitions(m.refresh.span)
	entries := append(e.planEntries(m, m.Model, windows), e.call.entry(m.Model, ledger.Created, m.refresh.span))
	now := e.call.pool.Now().Add(time.Microsecond)
	for _, window := range windows {
		record := history.At(window)
		if record.Written == nil || record.NeedsRetry() {
			return nil, fmt.Errorf("the new table lacks %s, so the old one stays; `dbtpart retry` resumes the full refresh", m.Partitioned.Calendar.Name(window.Start))
		}
		entry := *record.Written
		entry.Model, entry.Finished, entry.Run, entry.Tests = m.Identifier, now, e.call.id, record.Tests
		entries = append(entries, entry)
	}
	return entries, nil
}

// refuseSwap gives up a new table that would lose history, or break a contract.
func (s step) refuseSwap(ctx context.Context, swap render.Swap) error {
	c, m := s.execution.call, s.model
	var refusal error
	lacks := func(table *warehouse.Table) func(warehouse.Column) bool {
		return func(column warehouse.Column) bool { return table.Column(column.Name) == nil }
	}
	if render.ContractEnforced(m.config) && (slices.ContainsFunc(swap.Old.Columns, lacks(swap.New)) || slices.ContainsFunc(swap.New.Columns, lacks(swap.Old))) {
		refusal = errors.New("its columns have changed, and only dbt makes a table with a contract, so nothing was changed; drop the table and run it again")
	} else if m.Partitioned.Begin.IsZero() {
		lost, err := s.losesHistory(ctx, swap)
		if err != nil {
			return err
		} else if lost {
			refusal = errors.New("without is_incremental() its SELECT does not give all the history that the table has, so nothing was changed; " +
				"say where its history starts with meta={'dbtpart': {'begin': '2022-12-01'}}")
		}
	}
	if refusal == nil {
		return nil
	}
	return errors.Join(refusal, c.pool.Exec(ctx, "drop table "+c.pool.Spec.SQL(swap.Aside)))
}

// losesHistory reports whether the new table starts later than the old or, without a column of time, has fewer rows.
func (s step) losesHistory(ctx context.Context, swap render.Swap) (bool, error) {
	c, model := s.execution.call, s.model.Partitioned
	columns := []*warehouse.TimeColumn{c.state.TimeColumn(model, swap.Old), c.state.TimeColumn(model, swap.New)}
	timed := columns[0].IsTime() && columns[1].IsTime()
	var found [2]conn.Value
	for i, relation := range []warehouse.Relation{swap.Target, swap.Aside} {
		query := "select count(*) as table_rows from " + c.pool.Spec.SQL(relation)
		if timed {
			column := columns[i]
			query = "select " + column.Printed("min("+column.SQL()+")") + " as oldest from " + c.pool.Spec.SQL(relation) + " where " + column.SQL() + " is not null"
		}
		if err := c.pool.Query(ctx, func(row conn.Row) { found[i] = row.At(0) }, query); err != nil {
			return false, err
		}
	}
	if !timed {
		return found[1].Int() < found[0].Int(), nil
	}
	before, after := columns[0].TimeOf(found[0].Text), columns[1].TimeOf(found[1].Text)
	return !before.IsZero() && (after.IsZero() || before.Before(model.Floor(after))), nil
}
