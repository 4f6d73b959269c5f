package measure

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// Staging is a relation that some statements are about to fill with the SELECT's rows.
type Staging struct {
	Statements []string
	SQL        string
	Relation   warehouse.Relation
	Select     string
}

var literals = regexp.MustCompile(`'[^']*'|\b\d+\b`)

// Describe executes the staging's statements, and returns its columns, which may be none if the warehouse does not tell.
func (m *Meter) Describe(staging Staging) (*warehouse.Table, error) {
	spec := m.Write.Spec
	if spec.Types.ColumnsOf == nil {
		if err := m.Session.Exec(m.Context, staging.Statements...); err != nil {
			return nil, err
		}
		table, err := m.Session.Describe(m.Context, staging.Relation)
		if table == nil {
			table = &warehouse.Table{}
		}
		return table, err
	}
	table := &warehouse.Table{}
	rows, err := m.Session.Rows(m.Context, append(staging.Statements, spec.Types.ColumnsOf(spec, staging.SQL))...)
	for _, row := range rows {
		name := row.At(0).Text
		if name == "" || strings.HasPrefix(name, "# ") { // a DESCRIBE may go on to the table's layout
			break
		}
		table.Columns = append(table.Columns, warehouse.Column{Name: name, Type: row.At(1).Text})
	}
	return table, err
}

// Stage executes the staging's statements, and measures its rows into the Write.
func (m *Meter) Stage(staging Staging) (err error) {
	// SELECTs that differ only in their literals have the same columns.
	shape := literals.ReplaceAllString(staging.Select, "")
	m.Memory.mutex.Lock()
	columns := m.Memory.columns[shape]
	m.Memory.mutex.Unlock()
	if columns != nil {
		return m.Count(staging, columns)
	}
	if columns, err = m.Describe(staging); err != nil {
		return err
	}
	m.Memory.mutex.Lock()
	if m.Memory.columns == nil {
		m.Memory.columns = map[string]*warehouse.Table{}
	}
	m.Memory.columns[shape] = columns
	m.Memory.mutex.Unlock()
	staging.Statements = nil
	return m.Count(staging, columns)
}

// Count is Stage for a staging whose columns are known. It is one query.
func (m *Meter) Count(staging Staging, columns *warehouse.Table) error {
	w := m.Write
	m.staging, m.stagedColumns = staging.SQL, columns
	var staged guard.Staged
	var items []string
	var readers []func(conn.Value)
	ask := func(name, expression string, read func(conn.Value)) {
		items, readers = append(items, expression+" as "+name), append(readers, read)
	}
	ask("row_count", "count(*)", func(v conn.Value) { staged.Rows = v.Int() })
	ask("inside_count", countWhere(m.inside()), func(v conn.Value) { staged.Outside = staged.Rows - v.Int() })
	ask("null_key_count", countWhere(HasNull(w.Match.Keys)), func(v conn.Value) { staged.NullKeys = v.Int() })
	if column := w.Column; column.IsTime() && m.has(column.Name) {
		value := m.asStored(*m.Columns.Column(column.Name))
		ask("first_time", column.Printed("min("+value+")"), func(v conn.Value) { staged.Times.First = column.TimeOf(v.Text) })
		ask("last_time", column.Printed("max("+value+")"), func(v conn.Value) { staged.Times.Last = column.TimeOf(v.Text) })
		if allowed, declared := w.Allowed(); declared {
			ask("allowed_count", countWhere(column.Comparison().Within(value, allowed)), func(v conn.Value) {
				if !v.Null {
					staged.Undeclared = staged.Rows - v.Int()
				}
			})
		}
	}
	if column := w.Column; column != nil && !column.IsTime() && m.has(column.Name) {
		if first, last := m.extentOf(column.SQL()); first != "" {
			ask("first_spelled", first, func(v conn.Value) { staged.Spelled.First = m.timeIn(v.Text) })
			ask("last_spelled", last, func(v conn.Value) { staged.Spelled.Last = m.timeIn(v.Text) })
		}
	}
	keys := make([]guard.KeyExtent, len(w.Match.Keys))
	for i, key := range w.Match.Keys {
		keys[i].Key = key
		if first, last := m.extentOf(key); first != "" {
			ask(fmt.Sprint("first_key_", i), first, func(v conn.Value) { keys[i].First = m.timeIn(v.Text) })
			ask(fmt.Sprint("last_key_", i), last, func(v conn.Value) { keys[i].Last = m.timeIn(v.Text) })
		}
	}
	for i, column := range m.Columns.Columns {
		if altered := m.alteredBy(column); altered != "" {
			ask(fmt.Sprint("altered_", i), countWhere(altered), func(v conn.Value) {
				if v.Int() > 0 {
					staged.Altered = &column
				}
			})
		}
	}
	rows, err := m.Session.Rows(m.Context, append(staging.Statements, "select "+render.Commas(items)+" from "+staging.SQL)...)
	if err != nil || len(rows) == 0 {
		return err
	}
	for i, read := range readers {
		read(rows[0].At(i))
	}
	for _, key := range keys {
		if w.Column.IsTime() && w.IsColumn(key.Key) {
			key.Extent = staged.Times
		}
		if !key.First.IsZero() && !key.Last.IsZero() {
			staged.Keys = append(staged.Keys, key)
		}
	}
	staged.LeftOut = m.leftOut()
	if len(w.Windows) > 1 && w.Column != nil {
		staged.ByPartition = m.countByPartition(m.staging)
	}
	w.Staged = staged
	return m.err
}

// inside is the condition for the staged rows that lie in the step's window, as far as that can be told.
func (m *Meter) inside() string {
	switch w := m.Write; {
	case w.Model.Microbatch && w.Spec.Writes.Strays != warehouse.StraysMerged: // a merge has no bounds of its own
		column, _ := w.Config["event_time"].(string)
		return render.AllOf(w.Spec.Writes.Batch.Conditions(column, w.Window))
	case w.Column.IsTime() && m.has(w.Column.Name):
		return w.Column.Comparison().Within(m.asStored(*m.Columns.Column(w.Column.Name)), w.Window)
	}
	return "1 = 1"
}

// HasNull is the condition for the rows with a null in one of some keys.
func HasNull(keys []string) string {
	if len(keys) == 0 {
		return "1 = 0"
	}
	return "(" + strings.Join(render.Each(keys, render.Parenthesized), " is null or ") + " is null)"
}

// extentOf returns the least and the greatest text of a part of the key, or "" if that cannot tell of a period.
func (m *Meter) extentOf(key string) (first, last string) {
	w, types := m.Write, m.Write.Spec.Types
	asText := func(value string) string { return "cast(" + value + " as " + types.Text + ")" }
	switch column := m.stagedColumns.Column(key); {
	case w.Column.IsTime() && w.IsColumn(key):
	case column == nil:
		return "min(" + asText(key) + ")", "max(" + asText(key) + ")"
	case warehouse.IsNumber(column.Type), types.TimeType(column.Type) != warehouse.NotTime:
		return asText("min(" + key + ")"), asText("max(" + key + ")")
	}
	return "", ""
}

// timeIn reads a key's value as a time, or returns the zero time.
func (m *Meter) timeIn(text string) time.Time {
	zone := m.Write.Model.Location()
	for _, layout := range []string{"2006", "200601"} {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t
		}
	}
	moment, err := partition.ParseMoment(text)
	switch {
	case err != nil:
		return time.Time{}
	case moment.Zoned:
		return moment.Time
	}
	return moment.In(zone)
}

func (m *Meter) leftOut() (names []string) {
	pseudo, _ := m.Write.Config["partition_by"].(map[string]any)
	for _, column := range m.stagedColumns.Columns {
		// A table that is partitioned by ingestion time keeps that field without a column.
		if m.Columns.Column(column.Name) == nil && pseudo["field"] != column.Name && !slices.Contains(names, column.Name) {
			names = append(names, column.Name)
		}
	}
	return names
}

// StagedType returns the type of a staged column.
func (m *Meter) StagedType(name string) string { return m.stagedColumns.Column(name).Type }
