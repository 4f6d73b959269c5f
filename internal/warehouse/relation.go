package warehouse

import (
	"slices"
	"strings"
)

// The parts of a relation's name.
const (
	Database = iota
	Schema
	Identifier
)

// Relation names a table or a view, with dbt's quoting policy for each part. A part may be "".
type Relation struct {
	Path   [3]string
	Quoted [3]bool
}

// Name returns the last part of the relation's name.
func (r Relation) Name() string { return r.Path[Identifier] }

// Sibling returns a relation in the same schema, whose name needs no quotes.
func (r Relation) Sibling(name string) Relation {
	r.Path[Identifier], r.Quoted[Identifier] = name, false
	return r
}

// SQL returns a relation's name.
func (s *Spec) SQL(relation Relation) string { return s.PartsSQL(relation, Database, Identifier) }

// PartsSQL returns the parts of a relation's name from first to last.
func (s *Spec) PartsSQL(relation Relation, first, last int) string {
	var name strings.Builder
	for i := first; i <= last; i++ {
		part := relation.Path[i]
		if part == "" {
			continue
		}
		if name.Len() > 0 {
			name.WriteByte('.')
		}
		if relation.Quoted[i] {
			part = s.QuoteName(part)
		}
		name.WriteString(part)
	}
	return name.String()
}

// Column is a column as the warehouse reports it.
type Column struct{ Name, Type string }

// Table is a relation as the warehouse reports it.
type Table struct {
	IsView  bool
	Columns []Column
}

// Column returns the column of a name, which may be quoted or in another case, or nil.
func (t *Table) Column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(column Column) bool { return column.Name == name }); i >= 0 {
		return &t.Columns[i] // whose own name may end in a quote
	}
	name = strings.Trim(name, "\"`")
	var found *Column
	for i, column := range t.Columns {
		if column.Name == name {
			return &t.Columns[i]
		}
		if found == nil && strings.EqualFold(column.Name, name) {
			found = &t.Columns[i]
		}
	}
	return found
}

// IsField reports whether a catalog's column is only a field of a record.
func (s *Spec) IsField(column Column) bool {
	return s.Classes != nil && s.Classes.Columns.Records && strings.Contains(column.Name, ".")
}
