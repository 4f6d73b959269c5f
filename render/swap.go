package render

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Swap puts a table that was built aside in the place of another.
type Swap struct {
	Target, Aside warehouse.Relation
	// Old and New are their columns.
	Old, New *warehouse.Table
	Config   warehouse.Config
}

// SwapSQL returns the statements of a swap, which belong in one transaction where the warehouse has those.
// The table that was aside is gone afterwards.
func (w *Writer) SwapSQL(swap Swap) []string {
	// Only dbt makes a contract's types and constraints, so its table stays.
	if ContractEnforced(swap.Config) {
		return w.refill(swap, swap.Old.Columns)
	}
	if w.ReplaceTable != nil {
		return w.ReplaceTable(swap)
	}
	table := w.Spec.SQL(swap.Target)
	statements := []string{"delete from " + table}
	lacks := func(t *warehouse.Table, column warehouse.Column) bool { return !slices.Contains(t.Columns, column) }
	for _, column := range swap.Old.Columns {
		if lacks(swap.New, column) {
			statements = append(statements, "alter table "+table+" drop column "+w.Spec.QuoteName(column.Name))
		}
	}
	for _, column := range swap.New.Columns {
		if lacks(swap.Old, column) {
			statements = append(statements, "alter table "+table+" add column "+w.Spec.QuoteName(column.Name)+" "+column.Type)
		}
	}
	return append(statements, w.refill(swap, swap.New.Columns)[1:]...)
}

func (w *Writer) refill(swap Swap, columns []warehouse.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = w.Spec.QuoteName(column.Name)
	}
	table, aside, list := w.Spec.SQL(swap.Target), w.Spec.SQL(swap.Aside), strings.Join(names, ", ")
	return []string{"delete from " + table, "insert into " + table + " (" + list + ")\nselect " + list + "\nfrom " + aside, "drop table " + aside}
}

// Index is an entry of the config indexes.
type Index struct {
	// Create is the start of its statement, Type is "" or its method, and Columns is their list in parentheses.
	Create, Type, Columns string
}

// Indexes returns those that the new table is to have.
func (s Swap) Indexes() (indexes []Index) {
	entries, _ := s.Config["indexes"].([]any)
	for _, entry := range entries {
		config, _ := entry.(map[string]any)
		b := &Builder{Config: config}
		index := Index{Create: "create index", Type: b.Text("type"), Columns: Parenthesized(Commas(b.List("columns")))}
		if b.IsSet("unique") {
			index.Create = "create unique index"
		}
		indexes = append(indexes, index)
	}
	return indexes
}
