package scope

import (
	"slices"
	"strings"
)

// Hole is a place in a Template.
type Hole int

// The holes, in the order in which Fill and the dbt macro take their texts.
const (
	SourceHole Hole = iota
	// ScopeHole takes the condition for the rows that the run wrote.
	ScopeHole
	// WindowHole takes the part of that condition which is about the partition column.
	WindowHole
	// ColumnHole takes the test's column_name.
	ColumnHole
)

// Template is SQL in pieces, each a string or a Hole, so that no text is ever taken for a hole.
type Template []any

// Fill returns the SQL with one text for each Hole.
func (t Template) Fill(texts ...string) string {
	var sql strings.Builder
	for _, piece := range t {
		if hole, ok := piece.(Hole); ok {
			piece = texts[hole]
		}
		sql.WriteString(piece.(string))
	}
	return sql.String()
}

// Template returns what takes the place of the test's source. ByWindow says that the
// scope bounds the partition column. Column is the test's column_name, or "".
func (n Narrower) Template(rule Rule, byWindow bool, column string) Template {
	list := func(before, after, separator string) (pieces Template) {
		for i, key := range rule.keys {
			if i > 0 {
				pieces = append(pieces, separator)
			}
			if key == column {
				pieces = append(pieces, before, ColumnHole, after)
			} else {
				pieces = append(pieces, before, key, after)
			}
		}
		return pieces
	}
	rows, fresh := Template{"select * from ", SourceHole, " where "}, Template{" from ", SourceHole, " where ", ScopeHole}
	key, selected := list("", "", ", "), Template{" in (select "}
	matches := slices.Concat(key, selected, key, fresh, Template{")"})
	if len(rule.keys) > 1 {
		selected = append(selected, n.types.RowSelect)
		matches = slices.Concat(Template{"("}, key, Template{")"}, selected, key, fresh, Template{")"})
	}
	var body Template
	switch {
	case rule.Kind == Rows:
		body = append(rows, ScopeHole)
	case rule.Kind == Partitions && byWindow:
		body = append(rows, WindowHole)
	case rule.nullsDiffer:
		body = slices.Concat(rows, matches)
	default:
		// IN matches no null, but GROUP BY does. An OR would keep the warehouse from joining,
		// so the keys that hold a null come apart: all of them, if the run wrote any.
		hasNull := slices.Concat(Template{"("}, list("", " is null", " or "), Template{")"})
		body = slices.Concat(rows, Template{"not "}, hasNull, Template{" and "}, matches, Template{" union all "},
			rows, hasNull, Template{" and exists (select 1"}, fresh, Template{" and "}, hasNull, Template{")"})
	}
	var template Template
	for _, piece := range slices.Concat(Template{"("}, body, Template{")" + rule.alias}) {
		text, isText := piece.(string)
		if last := len(template) - 1; isText && last >= 0 {
			if before, ok := template[last].(string); ok {
				template[last] = before + text
				continue
			}
		}
		template = append(template, piece)
	}
	return template
}

// Scope is the rows that a run wrote to a table. Either condition may be "", but not both.
type Scope struct{ Stamp, Window string }

// Condition returns both conditions as one.
func (s Scope) Condition() string {
	if s.Stamp == "" || s.Window == "" {
		return s.Stamp + s.Window
	}
	return s.Stamp + " and " + s.Window
}

// Probe returns a query that gives one row if the scope holds any.
func (s Scope) Probe(relation string) string {
	return "select 1 from " + relation + " where " + s.Condition() + " limit 1"
}

// Narrow returns a test's SELECT within a scope. With the zero Scope, it is over the
// whole table: a condition on the clock would hide rows from it too.
func (n Narrower) Narrow(test Test, rule Rule, scope Scope) string {
	source := test.Source
	for _, condition := range rule.ClockConditions {
		source = strings.Replace(source, condition, "1 = 1", 1)
	}
	if rule.Kind != Whole && scope != (Scope{}) {
		source = n.Template(rule, scope.Window != "", "").Fill(source, scope.Condition(), scope.Window)
	}
	if rule.Everywhere {
		return strings.ReplaceAll(test.Select, test.Source, source)
	}
	return strings.Replace(test.Select, test.Source, source, 1)
}
