package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/render"
)

// findsSharersBySelect reports whether the table does not show which partition wrote a key last.
func (a *auditor) findsSharersBySelect() bool { return a.keysMove && (a.time == nil || a.strays) }

// addSharers adds to a comparison the later partitions that may have taken over some of its keys.
func (a *auditor) addSharers(ctx context.Context, c *comparison, suspects []int64) (err error) {
	later := where(a.built, func(p *part) bool {
		return p.id() > c.writers[0].id() && find(c.writers, p.id()) == nil && p.status.State != ledger.Missing
	})
	if len(later) == 0 {
		return nil
	}
	if !a.findsSharersBySelect() {
		return a.addHolders(ctx, c, later, suspects)
	}
	if a.checkWriters(union(c.writers, later)) != nil {
		if later, err = a.sharersAmong(ctx, c.writers, later); err != nil {
			return err
		}
	}
	c.writers = union(c.writers, later)
	return a.checkWriters(c.writers)
}

// keysOf is a query for the keys that some partitions give, each with its writer.
func (a *auditor) keysOf(parts []*part) string {
	var branches []string
	for _, shape := range byShape(parts) {
		branches = append(branches, "select "+writerColumn+" as writer, "+render.Commas(named("k", a.keyTexts(shape[0].columns)))+" from "+a.tagged(shape))
	}
	return unionAll(branches)
}

// sharing is a query for the values of an item, in the rows of another query that have a key of some partitions.
func (a *auditor) sharing(item, query string, parts []*part) string {
	keys := numbered("k", len(a.keys))
	return fmt.Sprintf("select distinct %s as sharer from (%s) later_keys\njoin (select distinct %s from (%s) all_keys) own_keys on %s",
		item, query, render.Commas(keys), a.keysOf(parts), render.AllOf(render.MatchKeys(keys, "later_keys", "=", "own_keys")))
}

// sharersAmong returns those of the later partitions whose SELECT gives one of the writers' keys, or may.
func (a *auditor) sharersAmong(ctx context.Context, writers, later []*part) ([]*part, error) {
	room := maxSelectBytes - sizeOf(writers)
	if room < maxSelectBytes/2 && len(writers) > 1 {
		return later, nil // for which the comparison is split
	}
	canJoin := func(p *part) bool { return p.problem == nil && slices.Equal(p.setup, writers[0].setup) }
	sharers := where(later, func(p *part) bool { return !canJoin(p) })
	if len(sharers) > 0 {
		return sharers, nil
	}
	for group := range slices.Chunk(later, max(1, room/sizeOf(later[:1]))) {
		rows, err := a.rows(ctx, writers[0].setup, a.sharing("writer", a.keysOf(group), writers))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if p := find(group, row.At(0).Int()); p != nil {
				sharers = append(sharers, p)
			}
		}
	}
	return sharers, nil
}

// addHolders asks the table which later windows hold some of the writers' keys. It recomputes those that
// the first pass has not cleared, as far as they fit, and takes the others as they are stored.
func (a *auditor) addHolders(ctx context.Context, c *comparison, later []*part, suspects []int64) error {
	span := partition.Window{Start: later[0].window.Start, End: later[len(later)-1].window.End}
	stored := "select " + a.time.Period(a.time.SQL()) + " as period, " + render.Commas(named("k", a.keyTexts(nil))) + " from " + a.storedRows(a.time.Within(span))
	rows, err := a.rows(ctx, c.writers[0].setup, a.sharing(a.spec.Types.Printed("period"), stored, c.writers))
	if err != nil {
		return err
	}
	holders := a.partsAt(later, rows)
	if len(holders) == 0 {
		return nil
	}
	doubtful := where(holders, func(p *part) bool {
		_, isSuspect := slices.BinarySearch(suspects, p.id())
		return isSuspect || !p.isAudited
	})
	doubtful = doubtful[:min(len(doubtful), maxGroup)]
	a.preparing.Lock()
	err = a.prepare(ctx, doubtful)
	a.preparing.Unlock()
	for _, p := range doubtful {
		if more := union(c.writers, []*part{p}); a.checkWriters(more) == nil {
			c.writers = more
		}
	}
	// No writer lies inside a trusted span, so that its start orders it among them.
	span = partition.Window{Start: holders[0].window.Start, End: holders[len(holders)-1].window.End}
	c.trusted = span.Gaps(partition.Merge(windowsOf(c.writers), 0))
	return err
}

// partsAt returns those of some parts that hold the period of one of the rows.
func (a *auditor) partsAt(parts []*part, rows []conn.Row) (found []*part) {
	for _, row := range rows {
		if p := find(parts, a.windowID(row.At(0))); p != nil {
			found = append(found, p)
		}
	}
	return union(found)
}
