package measure

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// selected returns another partition's rows, as a relation.
func (m *Meter) selected(window partition.Window) string {
	query, err := m.SelectOf(window)
	m.fail(err)
	return render.Subquery(query) + " other_rows"
}

// Peek counts another partition's rows, and those outside its window.
func (m *Meter) Peek(window partition.Window) (rows, outside int64) {
	inside := "1 = 1"
	if column := m.Write.Column; column.IsTime() {
		inside = column.Comparison().Within(m.asStored(*m.Columns.Column(column.Name)), window)
	}
	row := m.row("select count(*) as peeked_count, " + countWhere(inside) + " as peeked_inside from " + m.selected(window))
	return row.At(0).Int(), row.At(0).Int() - row.At(1).Int()
}

// SameOver reports whether the SELECT gives the staged rows when it reads a part of its own table.
func (m *Meter) SameOver(part guard.Part) bool {
	values := m.comparable(true)
	other := render.Subquery(m.SelectOver(part)) + " other_rows"
	return m.row("select count(*) as differing_count from ("+sides(m.staging, values, other, values)+") compared where on_left <> on_right").At(0).Int() == 0
}

// Rival holds another partition's rows against the staged ones. Under a key it compares how many rows there
// are and their numbers, since a label or a time may tell only which partition wrote them.
func (m *Meter) Rival(window partition.Window) guard.Rivalry {
	keys := m.Write.Match.Keys
	if len(keys) == 0 {
		values := m.comparable(true)
		query := "select count(*) as shared_count from (" + sides(m.staging, values, m.selected(window), values) + ") compared where on_left > 0 and on_right > 0"
		return guard.Rivalry{Shared: m.row(query).At(0).Int()}
	}
	values := slices.Clone(keys)
	for _, column := range m.stagedColumns.Columns {
		if warehouse.IsNumber(column.Type) && !m.isStamp(column) {
			values = append(values, m.Write.Spec.QuoteName(column.Name))
		}
	}
	_, names := named("v", keys)
	row := m.row("select count(*) as shared_count, sum(is_disputed) as disputed_count from (" +
		"select max(case when on_left <> on_right then 1 else 0 end) as is_disputed from (" + sides(m.staging, values, m.selected(window), values) + ") compared" +
		" group by " + render.Commas(names) + " having sum(on_left) > 0 and sum(on_right) > 0) by_key")
	return guard.Rivalry{Shared: row.At(0).Int(), Disputed: row.At(1).Int()}
}

// selectsPerQuery keeps a query of several partitions' SELECTs below every warehouse's limit on its size.
const selectsPerQuery = 25

// Sharers returns those of the partitions whose SELECT gives one of the staged keys.
func (m *Meter) Sharers(windows []partition.Window) []partition.Window {
	m.Memory.mutex.Lock()
	windows = slices.DeleteFunc(slices.Clone(windows), func(window partition.Window) bool { return m.Memory.unbuilt[window.Start.Unix()] })
	m.Memory.mutex.Unlock()
	return m.giving(windows, m.staging)
}

// Heirs returns those of the partitions whose SELECT gives a key that the window has, and the staged rows have not.
func (m *Meter) Heirs(windows []partition.Window) []partition.Window {
	return m.giving(windows, m.where(m.Write.Column.Within(m.Write.Window), "not ("+m.Write.Match.Condition+"\n)"))
}

// GivesUp reports whether one of the partitions has a row with a staged key that its SELECT no longer gives.
func (m *Meter) GivesUp(windows []partition.Window) bool {
	w := m.Write
	for chunk := range slices.Chunk(windows, selectsPerQuery) {
		var queries []string
		for _, window := range chunk {
			taken := m.where(w.Column.Within(window), w.Spec.Types.In(w.Match.Keys, m.staging))
			queries = append(queries, "select count(*) as kept_count from "+taken,
				"select -count(*) from "+taken+" where "+w.Spec.Types.In(w.Match.Keys, m.selected(window)))
		}
		if m.row("select sum(kept_count) as given_up_count from ("+strings.Join(queries, "\nunion all ")+") counted").At(0).Int() > 0 {
			return true
		}
	}
	return false
}

// giving returns those of the partitions whose SELECT gives one of a relation's keys.
func (m *Meter) giving(windows []partition.Window, relation string) (sharers []partition.Window) {
	shared := m.Write.Spec.Types.In(m.Write.Match.Keys, relation)
	for chunk := range slices.Chunk(windows, selectsPerQuery) {
		queries := make([]string, len(chunk))
		for i, window := range chunk {
			queries[i] = fmt.Sprintf("select %d as place, count(*) as shared_count from %s where %s", i, m.selected(window), shared)
		}
		for _, row := range m.rows(strings.Join(queries, "\nunion all ") + "\norder by 1") {
			if row.At(1).Int() > 0 {
				sharers = append(sharers, chunk[row.At(0).Int()])
			}
		}
	}
	return sharers
}

// Wrote reports whether a partition's SELECT gives one of the rows that the write would replace.
func (m *Meter) Wrote(window partition.Window) bool {
	selected := m.selected(window)
	if m.likeness(m.replaced(), selected).Same > 0 {
		return true
	}
	// One that has no row at all in the table need not be asked again.
	if m.likeness(m.where(), selected).Same == 0 && m.err == nil {
		m.Memory.mutex.Lock()
		defer m.Memory.mutex.Unlock()
		if m.Memory.unbuilt == nil {
			m.Memory.unbuilt = map[int64]bool{}
		}
		m.Memory.unbuilt[window.Start.Unix()] = true
	}
	return false
}
