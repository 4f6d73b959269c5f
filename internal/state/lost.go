package state

import (
	"context"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// tableCheck holds a model's ledger against its table.
type tableCheck struct {
	reader *Reader
	model  *project.Model
	column *warehouse.TimeColumn
	// filled are the partitions that the ledger has with rows, and inside those whose rows lay in their window.
	filled, inside []partition.Window
}

func (r *Reader) newTableCheck(model *project.Model, column *warehouse.TimeColumn, recorded []Span, reach Reach) tableCheck {
	check := tableCheck{reader: r, model: model, column: column, filled: Where(recorded, func(s Status) bool { return s.Marks.Filled && s.State != ledger.Failed })}
	// A column of text or numbers cannot be pruned, which is too dear for every scheduled run.
	if column.IsTime() || (column != nil && reach != Watched) {
		check.inside = Where(recorded, func(s Status) bool { return s.Marks.Filled && s.State != ledger.Failed && !s.Marks.Away })
	}
	return check
}

// expected returns the partitions whose rows are looked for: those in a span, and the oldest.
// Whatever empties a table, or makes it anew, takes one of these.
func (c tableCheck) expected(span partition.Window) []partition.Window {
	if len(c.inside) == 0 {
		return nil
	}
	return partition.Merge(append(span.Within(c.inside), c.model.Partitioned.At(c.inside[0].Start)), 0)
}

// lost returns the partitions whose rows are gone, given those of the expected ones that the table has.
func (c tableCheck) lost(ctx context.Context, expected, present []partition.Window) ([]Span, error) {
	gone := partition.Without(expected, present)
	// Such a column may spell no time at all, or one that is a partition off.
	if len(c.inside) == 0 || (!c.column.IsTime() && (len(present) == 0 || c.model.Partitioned.Count(gone...) < 2)) {
		if empty, err := c.isEmpty(ctx); !empty || err != nil {
			return nil, err
		}
		return spansOf(c.filled, lostStatus), nil
	}
	if len(present) > 0 {
		gone = c.withoutMoved(ctx, gone)
	}
	if len(gone) == 0 {
		return nil, nil
	}
	if rest := partition.Without(c.inside, expected); len(rest) > 0 {
		more, err := c.reader.spansWithRows(ctx, c.model.Node, c.column, rest)
		if err != nil {
			return nil, err
		}
		present = partition.Merge(append(more, present...), 0)
		if len(present) > 0 {
			gone = c.withoutMoved(ctx, partition.Without(c.inside, present))
		}
	}
	if len(present) == 0 { // then neither are the rows that lay elsewhere to be trusted
		return spansOf(c.filled, lostStatus), nil
	}
	spans := spansOf(gone, lostStatus)
	// One call of dbt on an empty table leaves its lookback. More partitions are what retention leaves.
	for i := range spans {
		spans[i].Marks.Aged = !spans[i].End.After(present[0].Start) && c.model.Partitioned.Count(present...) > c.model.Partitioned.Lookback+1
	}
	return spans, nil
}

var lostStatus = Status{State: ledger.Missing, Reason: "its rows are gone from the table", Marks: Marks{Lost: true}}

func (c tableCheck) isEmpty(ctx context.Context) (bool, error) {
	required := c.reader.pool.Spec.Writes.FilterRequiredBy
	if len(c.filled) == 0 || (required != "" && c.model.Config.Get(required).Bool()) {
		return false, nil
	}
	empty := true
	err := c.reader.queryTable(ctx, c.model.Node, "select 1 from "+c.reader.tableName(c.model.Node)+" limit 1", func(conn.Row) { empty = false })
	return empty, err
}

// stillOwed keeps the lost partitions pending that the ledger has so.
func stillOwed(lost, recorded []Span) []Span {
	owed := cut(lost, Where(recorded, func(s Status) bool { return s.Pending })...)
	for i := range owed {
		owed[i].Pending = true
	}
	return overlay(lost, owed)
}
