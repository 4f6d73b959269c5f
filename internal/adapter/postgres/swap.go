package postgres

import (
	"cmp"
	_ "embed"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// swapBlock replaces a table. A view holds on to the table itself and not to its name, so each is made anew,
// and what was set on the table and its views is set again.
//
//go:embed swap.sql
var swapBlock string

func replaceTable(swap render.Swap) []string {
	var columns []string
	for _, column := range swap.New.Columns {
		columns = append(columns, Spec.QuoteString(column.Name))
	}
	aside := Spec.SQL(swap.Aside)
	block := strings.NewReplacer(
		"{target}", Spec.QuoteString(Spec.SQL(swap.Target)),
		"{aside}", Spec.QuoteString(aside),
		"{columns}", "array["+render.Commas(columns)+"]",
		"{rename}", Spec.QuoteString("alter table "+aside+" rename to "+Spec.PartsSQL(swap.Target, warehouse.Identifier, warehouse.Identifier)),
	).Replace(swapBlock)
	var statements []string
	for _, index := range swap.Indexes() {
		statements = append(statements, index.Create+" on "+aside+" using "+cmp.Or(index.Type, "btree")+" "+index.Columns)
	}
	return append(statements, "do "+dollarQuoted("do", block))
}
