package measure

import (
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/render"
)

// Aliased returns a table under the alias of a Match.
func Aliased(table string, match render.Match) string {
	if match.Alias == "" {
		return table
	}
	return table + " as " + match.Alias
}

// where returns the stored rows that meet all conditions that are not "", as a relation.
func (m *Meter) where(conditions ...string) string {
	match := m.Write.Match
	conditions = slices.DeleteFunc(append(conditions, match.Filter), func(condition string) bool { return condition == "" })
	query := "select * from " + Aliased(m.Table, match)
	if len(conditions) > 0 {
		query += " where (" + strings.Join(conditions, "\n) and (") + "\n)"
	}
	return "(" + query + ") stored_rows"
}

// reach bounds the stored rows that the write can touch, so that no others are scanned.
func (m *Meter) reach() string {
	if m.Write.Confined() {
		return m.Write.Column.Within(m.Write.Window)
	}
	return ""
}

func (m *Meter) replaced() string {
	if m.Write.Match.Condition == "" {
		return m.where("1 = 0")
	}
	return m.where(m.Write.Match.Condition, m.reach())
}

// shared returns the stored rows that have a staged key. A partition takes nulls as equal, where a join would not.
func (m *Meter) shared() string {
	items, names := named("k", m.Write.Match.Keys)
	w, column, own := m.Write, "1 as nothing", ""
	if w.Column.IsTime() {
		column = w.Column.SQL()
	}
	if w.ByWindow() { // a null does not make another partition's row this one's
		own = w.Column.Within(w.Window) + " or not " + HasNull(w.Match.Keys)
	}
	list := render.Commas(append(items, column))
	return "(select * from (select keyed.*, max(is_staged) over (partition by " + render.Commas(names) + ") as is_shared from (" +
		"select " + list + ", 0 as is_staged from " + m.where(m.reach(), own) + " union all select " + list + ", 1 as is_staged from " + m.staging +
		") keyed) marked where is_shared = 1 and is_staged = 0) shared_rows"
}

// Stored counts, in one query, the rows in the window, those that the write replaces, and those that share its keys.
func (m *Meter) Stored() (stored guard.Stored) {
	w := m.Write
	var inWindow guard.Tally
	var queries []string
	tallies := map[string]*guard.Tally{}
	ask := func(fact, relation string, tally *guard.Tally) {
		counts := "select '' as bucket_start, count(*) as n from " + relation
		if w.Column.IsTime() {
			counts = w.Column.CountQuery(relation)
		}
		queries, tallies[fact] = append(queries, "select '"+fact+"' as fact, bucket_start, n from ("+counts+") "+fact+"_counts"), tally
	}
	if w.Column.IsTime() {
		ask("window", m.where(w.Column.Within(w.Window)), &inWindow)
	}
	if w.Match.Condition != "" {
		ask("replaced", m.replaced(), &stored.Replaced)
	}
	hidden := w.Match.Condition != "" && len(w.Match.Keys) > 0 && (w.Match.Narrowed || w.Staged.NullKeys > 0)
	if hidden {
		ask("shared", m.shared(), &stored.Shared)
	}
	if len(queries) == 0 {
		return stored
	}
	for _, row := range m.rows(strings.Join(queries, "\nunion all ")) {
		if tally := tallies[row.At(0).Text]; tally != nil {
			m.add(tally, row.At(1).Text, row.At(2).Int())
		}
	}
	for _, tally := range tallies {
		slices.SortFunc(tally.Later, func(a, b partition.Window) int { return a.Start.Compare(b.Start) })
		tally.Later = slices.CompactFunc(tally.Later, func(a, b partition.Window) bool { return a.Start.Equal(b.Start) })
	}
	if !hidden {
		stored.Shared = stored.Replaced
	}
	stored.InWindow = inWindow.Inside
	return stored
}

func (m *Meter) add(tally *guard.Tally, bucket string, rows int64) {
	w := m.Write
	if !w.Column.IsTime() {
		tally.Outside += rows
		return
	}
	switch window, isTime := w.Column.PartitionOf(bucket); {
	case !isTime || window.Start.Before(w.Window.Start):
		tally.Outside += rows
	case window.Start.Before(w.Window.End):
		tally.Inside += rows
	default:
		tally.Outside, tally.Later = tally.Outside+rows, append(tally.Later, window)
	}
}

// Compare holds some stored rows against the staged ones.
func (m *Meter) Compare(rows guard.Rows) guard.Likeness {
	switch rows {
	case guard.RowsInWindow:
		return m.likeness(m.where(m.Write.Column.Within(m.Write.Window)), m.staging)
	case guard.ReplacedRows:
		return m.likeness(m.replaced(), m.staging)
	}
	return m.likeness(m.where(), m.staging)
}

// Present asks once for all of a call's partitions.
func (m *Meter) Present() []partition.Window {
	return m.presentFrom(m.Write.Model.Shift(m.Write.Window.Start, -1))
}

// Spills returns the partitions without rows that the write puts some in, other than its own and the planned ones.
func (m *Meter) Spills(planned []partition.Window) (spills []partition.Window) {
	w := m.Write
	if w.Staged.Times.First.IsZero() {
		return nil
	}
	bare := w.Model.Widen(partition.Window{Start: w.Staged.Times.First, End: w.Staged.Times.Last.Add(time.Nanosecond)}, partition.Margin{}).Gaps(planned)
	bare = partition.Without(bare, []partition.Window{w.Window})
	if len(bare) > 0 && !w.Creates {
		bare = partition.Without(bare, m.presentFrom(bare[0].Start))
	}
	if len(bare) == 0 {
		return nil
	}
	for start := range m.countByPartition(m.staging) {
		spills = append(spills, w.Model.At(time.Unix(start, 0)).Within(bare)...)
	}
	return partition.Merge(spills, 0)
}

func (m *Meter) presentFrom(from time.Time) []partition.Window {
	w, memory := m.Write, m.Memory
	from = partition.Earliest(from, w.Model.Shift(w.Window.Start, -1))
	memory.mutex.Lock()
	defer memory.mutex.Unlock()
	if !memory.presentFrom.IsZero() && !from.Before(memory.presentFrom) {
		return memory.present
	}
	var found []partition.Window
	for _, row := range m.rows(w.Column.PresenceQuery(m.Table, []partition.Window{{Start: from, End: w.Model.Ceil(w.Call.Now).AddDate(1, 0, 0)}})) {
		found = append(found, w.Column.Present(row.At(0).Text, row.At(1).Int())...)
	}
	if m.err == nil {
		memory.present, memory.presentFrom = partition.Merge(found, 0), from
	}
	return memory.present
}

// Recorded returns the later partitions that the ledger has as written.
func (m *Meter) Recorded() []partition.Window {
	windows, err := m.LaterWrites()
	m.fail(err)
	return windows
}

// Earlier counts the rows of each earlier partition, in the table and in the ledger.
func (m *Meter) Earlier() (stored, written map[int64]int64) {
	column := m.Write.Column
	written, err := m.EarlierWrites()
	m.fail(err)
	return m.countByPartition(m.where(column.SQL() + " < " + column.Comparison().Time(m.Write.Window.Start))), written
}

func (m *Meter) countByPartition(relation string) map[int64]int64 {
	column, counts := m.Write.Column, map[int64]int64{}
	for _, row := range m.rows(column.CountQuery(relation)) {
		if window, isTime := column.PartitionOf(row.At(0).Text); isTime {
			counts[window.Start.Unix()] += row.At(1).Int()
		}
	}
	return counts
}

// Oldest returns the first time in the table.
func (m *Meter) Oldest() time.Time {
	column := m.Write.Column
	return column.TimeOf(m.row("select " + column.Printed("min("+column.SQL()+")") + " as oldest from " + m.where()).At(0).Text)
}

// HasOlderRows reports whether an input's history goes on before what is read of it.
func (m *Meter) HasOlderRows(input guard.Input) bool {
	if m.err != nil {
		return false
	}
	found, err := m.OlderRowsIn(input)
	m.fail(err)
	return found
}

func (m *Meter) countQuery() string { return "select count(*) as table_rows from " + m.where() }

// TableRows counts the whole table. It is -1 without an answer.
func (m *Meter) TableRows() int64 {
	if count := m.row(m.countQuery()).At(0); !count.Null {
		return count.Int()
	}
	return -1
}

// BeforeHooks takes the measurements that must not see what the pre-hooks are about to remove.
func (m *Meter) BeforeHooks() {
	switch w := m.Write; {
	case w.Column.IsTime():
		if w.Window.Within(m.Present()) != nil {
			m.Oldest()
		}
	case w.History.WrittenAt(w.Window.Start) != nil:
		m.rowsBeforeHooks = new(m.TableRows())
		delete(m.answers, m.countQuery())
	}
}

// Recount is TableRows after the table may have changed.
func (m *Meter) Recount() int64 {
	delete(m.answers, m.countQuery())
	return m.TableRows()
}

// ClearedRows is how many rows the pre-hooks have removed.
func (m *Meter) ClearedRows() int64 {
	if m.rowsBeforeHooks == nil {
		return 0
	}
	return *m.rowsBeforeHooks - m.TableRows()
}
