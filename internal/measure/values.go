package measure

import (
	"fmt"
	"strings"

	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// has reports whether the staged rows have a column, or may have.
func (m *Meter) has(name string) bool {
	return len(m.stagedColumns.Columns) == 0 || m.stagedColumns.Column(name) != nil
}

func (m *Meter) isStamp(column warehouse.Column) bool {
	return strings.EqualFold(column.Name, m.Write.Model.RunAtColumn)
}

// asStored returns a staged column's value as the table would keep it.
func (m *Meter) asStored(stored warehouse.Column) string {
	spec := m.Write.Spec
	return spec.AsStored(spec.QuoteName(stored.Name), stored, m.stagedColumns.Column(stored.Name))
}

// alteredBy returns the condition for the staged values that do not survive a column's type, or "" if all must.
func (m *Meter) alteredBy(stored warehouse.Column) string {
	if m.isStamp(stored) {
		return ""
	}
	spec := m.Write.Spec
	return spec.Altered(spec.QuoteName(stored.Name), stored, m.stagedColumns.Column(stored.Name))
}

// comparable lists the values by which two rows are the same, as text, since not every type can be grouped.
// Fresh is set for rows of a SELECT, and not for stored ones.
func (m *Meter) comparable(fresh bool) (values []string) {
	for _, column := range m.Columns.Columns {
		if m.isStamp(column) || !m.has(column.Name) {
			continue
		}
		value := m.Write.Spec.QuoteName(column.Name)
		if fresh {
			value = m.asStored(column)
		}
		if !warehouse.IsBoolean(column.Type) { // which not every warehouse can cast to text
			value = m.Write.Spec.Types.TextOf(value)
		}
		values = append(values, value)
	}
	return values
}

// named gives each value a name, and returns the list of both.
func named(prefix string, values []string) (items, names []string) {
	for i, value := range values {
		names = append(names, fmt.Sprint(prefix, i))
		items = append(items, value+" as "+names[i])
	}
	return items, names
}

// sides is a query for each distinct row of two relations, with how often it occurs in each: on_left and on_right.
func sides(left string, leftValues []string, right string, rightValues []string) string {
	leftItems, names := named("v", leftValues)
	rightItems, _ := named("v", rightValues)
	list := render.Commas(names)
	return "select " + list + ", sum(is_left) as on_left, sum(1 - is_left) as on_right from (" +
		"select " + render.Commas(leftItems) + ", 1 as is_left from " + left + " union all " +
		"select " + render.Commas(rightItems) + ", 0 as is_left from " + right + ") both_sides group by " + list
}

// likeness compares stored rows with those of a SELECT.
func (m *Meter) likeness(stored, fresh string) guard.Likeness {
	values := m.comparable(false)
	if len(values) == 0 {
		return guard.Likeness{}
	}
	row := m.row("select sum(least(on_left, on_right)) as same_count, sum(on_left) as stored_count from (" +
		sides(stored, values, fresh, m.comparable(true)) + ") compared")
	return guard.Likeness{Same: row.At(0).Int(), Different: row.At(1).Int() - row.At(0).Int()}
}
