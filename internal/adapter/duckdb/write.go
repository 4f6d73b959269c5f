package duckdb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// Writer makes the statements of dbt-duckdb.
var Writer = &render.Writer{
	Spec:            Spec,
	ReplaceRows:     replace,
	CreateTable:     createTable,
	ReplaceTable:    replaceTable,
	Raise:           "select error(%s)",
	Transactional:   true,
	EndsTransaction: []string{"commit", "end", "rollback", "abort"},
	IgnoresGrants:   true,
	EnsureSchema:    (*render.Builder).CreateSchema,
	AsFile:          asFile,
	DbtOnly:         render.Indexes,
}

func replace(b *render.Builder) {
	b.AddHeader()
	b.StageTable("")
	if b.Strategy == warehouse.Merge {
		b.Add(render.Insert, mergeStatement(b))
		b.DropStaging()
		return
	}

	insert := insertStatement(b)
	switch {
	case b.Strategy == warehouse.Microbatch:
		if b.IsSet("unique_key") {
			b.Refuse("on duckdb the microbatch strategy takes no unique_key; remove it, or use incremental_strategy merge")
		}
		window := b.BatchConditions("")
		b.Delete("", slices.Concat(window, render.Each(b.LenientPredicates(), render.Parenthesized)))
		insert += "\nwhere " + render.AllOf(window)
	case b.Strategy == warehouse.Append || !b.IsSet("unique_key"):
	case b.SingleKey():
		// The inner parentheses make one row value of a key such as "a, b".
		key := render.Parenthesized(b.Text("unique_key"))
		b.Delete("", append([]string{key + " in (select " + key + " from " + b.Staging + ")"}, b.Predicates()...))
	default:
		const alias = "DBT_INCREMENTAL_TARGET"
		b.Delete(alias+" using "+b.Staging, append(render.MatchKeys(b.Keys(), b.Staging, "=", alias), b.Predicates()...))
		b.ReplacesJoined(alias, b.Staging, append(render.MatchKeys(b.Keys(), b.Staging, "=", alias), b.Predicates()...))
	}
	b.Add(render.Insert, insert)
	b.DropStaging()
}

// insertStatement inserts the target's columns. A bare BY NAME would differ from dbt twice: it fails
// on a column that only the SELECT has, and writes null to one that only the table has.
func insertStatement(b *render.Builder) string {
	if len(b.Columns) > 0 {
		return b.InsertStaged(b.Columns)
	}
	variable := b.Staging + "_columns"
	b.SetSession("set variable "+variable+" = (select list(column_name) from (describe "+b.Table+"))", "reset variable "+variable)
	return "insert into " + b.Table + " by name\nselect columns(getvariable('" + variable + "'))\nfrom " + b.Staging
}

func mergeStatement(b *render.Builder) string {
	if b.Config["merge_clauses"] != nil {
		b.LeaveToDbt("merge_clauses is set")
	}
	b.StrictList("merge_exclude_columns")
	b.StrictList("merge_returning_columns")
	target, predicates := b.Table+" as "+render.Dest, b.LenientPredicates()

	rows := b.Staging
	if b.Measured && len(b.Columns) > 0 { // BY NAME fails on a column that only the SELECT has
		names := render.Each(b.Columns, func(column string) string { return "lower(" + b.Spec.QuoteString(render.Unquoted(column)) + ")" })
		rows = "(select columns(lambda name: lower(name) in (" + render.Commas(names) + ")) from " + b.Staging + ")"
	}
	var merge string
	switch using := b.StrictList("merge_on_using_columns"); {
	case len(using) > 0:
		if len(predicates) > 0 {
			b.Refuse("merge_on_using_columns cannot be combined with incremental_predicates; use unique_key instead")
		}
		merge = "merge into " + target + "\nusing " + rows + " as " + render.Source + "\nusing (" + render.Commas(using) + ")"
		b.Match.Keys = using
		b.ReplacesJoined(render.Dest, render.Source, render.MatchKeys(using, render.Source, "=", render.Dest))
	case b.IsSet("unique_key"):
		conditions := append(render.MatchKeys(b.Keys(), render.Source, "=", render.Dest), predicates...)
		merge = render.MergeInto(target, rows, conditions)
		b.ReplacesJoined(render.Dest, render.Source, render.Each(conditions, render.Parenthesized))
	default:
		merge = render.MergeInto(target, rows, nil)
	}
	b.Match.KeepsRows = b.IsSet("merge_update_condition") || b.IsSet("merge_insert_condition")
	return merge + "\nwhen matched" + b.AndCondition("merge_update_condition") + " then update " + updateClause(b) +
		"\nwhen not matched" + b.AndCondition("merge_insert_condition") + " then insert by name"
}

func updateClause(b *render.Builder) string {
	expressions := b.Mapping("merge_update_set_expressions")
	if len(expressions) == 0 && !b.IsSet("merge_update_columns") && !b.IsSet("merge_exclude_columns") {
		return "by name"
	}
	assignments := b.Pairs("merge_update_set_expressions", expressions, func(column, value string) string {
		b.Match.Accumulates = b.Match.Accumulates || strings.Contains(strings.ToUpper(value), render.Dest)
		return column + " = " + value
	})
	for _, column := range b.UpdatedColumns() {
		if _, overridden := expressions[render.Unquoted(column)]; !overridden {
			assignments = append(assignments, render.Assign([]string{column}, render.Source)...)
		}
	}
	return "set\n  " + strings.Join(assignments, ",\n  ")
}

func createTable(b *render.Builder) {
	b.AddHeader()
	b.Add(render.CreateTable, "create table "+b.Table+" as "+render.Subquery(b.Select))
}

// DuckDB's views find a table by its name.
func replaceTable(swap render.Swap) []string {
	table, aside := Spec.SQL(swap.Target), Spec.SQL(swap.Aside)
	// A table on which a hook has made an index cannot be renamed.
	statements := []string{"create or replace table " + table + " as select * from " + aside, "drop table " + aside}
	for i, index := range swap.Indexes() {
		statements = append(statements, index.Create+" "+Spec.QuoteName(fmt.Sprint(swap.Target.Name(), "_index_", i))+" on "+table+" "+index.Columns)
	}
	return statements
}

// asFile prepares the DELETE and the INSERT before it executes either. In DuckDB a wrong name
// or a syntax error leaves the transaction open, so a client that carries on would commit one
// without the other. The check between them raises an error of the kind that aborts it.
func asFile(s render.Script) []string {
	file := render.SQLOf(s.Statements)
	at := s.Index(render.Delete)
	if at < 0 || at+1 == len(file) || s.Statements[at+1].Role != render.Insert {
		return file
	}
	remove, insert := s.Staging+"_delete", s.Staging+"_insert"
	file = slices.Replace(file, at, at+2,
		"prepare "+remove+" as\n"+file[at],
		"prepare "+insert+" as\n"+file[at+1],
		"select error('dbtpart: a statement above failed, so the table is left unchanged')\n"+
			"from duckdb_prepared_statements()\nwhere name in ('"+remove+"', '"+insert+"')\nhaving count(*) < 2",
		"execute "+remove,
		"execute "+insert)
	return append(file, "deallocate "+remove, "deallocate "+insert)
}
