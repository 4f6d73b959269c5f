package measure

import (
	"context"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// Source is an input with a column of time.
type Source struct {
	Node *manifest.Node
	// Table is its name, as SQL.
	Table  string
	Column *warehouse.TimeColumn
	// Grows is set where the call is still adding rows to it.
	Grows bool
}

type oldestRow struct {
	source Source
	span   partition.Window
	time   time.Time // zero where it has none
	text   string
}

// Input finds the oldest row of a source, once for all of the span that a call reads of it. Read is the part
// that one step reads. It returns false for a source that cannot be queried, as one behind a view may not be.
func (m *Memory) Input(ctx context.Context, pool *conn.Pool, source Source, span, read partition.Window) (guard.Input, bool) {
	m.mutex.Lock()
	found, known := m.inputs[source.Node.ID]
	m.mutex.Unlock()
	if !known || (found.time.IsZero() && found.text == "" && (source.Grows || read.End.After(found.span.End))) {
		found = oldestRow{source: source, span: partition.Window{Start: span.Start, End: read.End}}
		if span.End.After(read.End) {
			found.span.End = span.End
		}
		column := source.Column
		query := "select " + column.SQL() + " as spelling from " + source.Table + " where " + column.SQL() + " is not null limit 1"
		if column.IsTime() {
			query = oldestQuery(source, column.Within(found.span))
		}
		err := pool.Query(ctx, func(row conn.Row) { found.text = row.At(0).Text }, query)
		if err != nil {
			found = oldestRow{span: partition.AllTime}
		} else if column.IsTime() {
			found.time, found.text = column.TimeOf(found.text), ""
		}
		m.mutex.Lock()
		if m.inputs == nil {
			m.inputs = map[string]oldestRow{}
		}
		m.inputs[source.Node.ID] = found
		m.mutex.Unlock()
	}
	input := guard.Input{Node: source.Node, Read: read, Oldest: partition.Earliest(found.time, read.End), Text: found.text}
	if !source.Column.IsTime() {
		input.Oldest = read.Start
	}
	return input, found.source.Node != nil
}

func oldestQuery(source Source, condition string) string {
	return "select " + source.Column.Printed("min("+source.Column.SQL()+")") + " as oldest from " + source.Table + " where " + condition
}

// OldestOf looks further back than Input did.
func (m *Meter) OldestOf(input guard.Input) time.Time {
	m.Memory.mutex.Lock()
	source := m.Memory.inputs[input.Node.ID].source
	m.Memory.mutex.Unlock()
	column := source.Column
	oldest := column.TimeOf(m.row(oldestQuery(source, column.SQL()+" < "+column.Comparison().Time(input.Read.End))).At(0).Text)
	return partition.Earliest(oldest, input.Read.End)
}
