package render

import (
	"slices"
	"strings"
)

var duckdb = warehouse{
	strategies:      []string{Append, DeleteInsert, Merge, Microbatch},
	keyed:           DeleteInsert,
	keyless:         DeleteInsert,
	transactional:   true,
	endsTransaction: []string{"commit", "end", "rollback", "abort"},
	raise:           "select error(%s)",
	replace:         duckdbReplace,
	create:          duckdbCreate,
	ensureSchema:    (*builder).createSchema,
	file:            duckdbFile,
	dbtOnly:         indexes,
}

func duckdbReplace(b *builder) {
	b.header()
	b.stageTable("")
	if b.strategy == Merge {
		b.add(Insert, duckdbMerge(b))
		b.dropStaging()
		return
	}

	insert := duckdbInsert(b)
	switch {
	case b.strategy == Microbatch:
		if b.enabled("unique_key") {
			b.refuse("on duckdb the microbatch strategy takes no unique_key; remove it, or use incremental_strategy merge")
		}
		window := b.window("?", "?")
		b.delete("", slices.Concat(window, each(b.lenientPredicates(), parenthesized)))
		insert += "\nwhere " + allOf(window)
	case b.strategy == Append || !b.enabled("unique_key"):
	case b.singleKey():
		// The inner parentheses make one row value of a key such as "a, b".
		key := parenthesized(b.text("unique_key"))
		b.delete("", append([]string{key + " in (select " + key + " from " + b.out.Staging + ")"}, b.predicates()...))
	default:
		const alias = "DBT_INCREMENTAL_TARGET"
		b.delete(alias+" using "+b.out.Staging, append(matchKeys(b.keys(), b.out.Staging, "=", alias), b.predicates()...))
	}
	b.add(Insert, insert)
	b.dropStaging()
}

// duckdbInsert inserts the target's columns. A bare BY NAME would differ from dbt twice: it fails
// on a column that only the SELECT has, and writes null to one that only the table has.
func duckdbInsert(b *builder) string {
	if len(b.Columns) > 0 {
		return b.insert(b.Columns)
	}
	variable := b.out.Staging + "_columns"
	b.setSession("set variable "+variable+" = (select list(column_name) from (describe "+b.target+"))", "reset variable "+variable)
	return "insert into " + b.target + " by name\nselect columns(getvariable('" + variable + "'))\nfrom " + b.out.Staging
}

func duckdbMerge(b *builder) string {
	if b.Config["merge_clauses"] != nil {
		b.leaveToDbt("merge_clauses is set")
	}
	b.strictList("merge_exclude_columns")
	b.strictList("merge_returning_columns")
	target, predicates := b.target+" as "+dest, b.lenientPredicates()

	var merge string
	switch using := b.strictList("merge_on_using_columns"); {
	case len(using) > 0:
		if len(predicates) > 0 {
			b.refuse("merge_on_using_columns cannot be combined with incremental_predicates; use unique_key instead")
		}
		merge = "merge into " + target + "\nusing " + b.out.Staging + " as " + source + "\nusing (" + commas(using) + ")"
	case b.enabled("unique_key"):
		merge = mergeInto(target, b.out.Staging, append(matchKeys(b.keys(), source, "=", dest), predicates...))
	default:
		merge = mergeInto(target, b.out.Staging, nil)
	}
	return merge + "\nwhen matched" + b.and("merge_update_condition") + " then update " + duckdbUpdate(b) +
		"\nwhen not matched" + b.and("merge_insert_condition") + " then insert by name"
}

func duckdbUpdate(b *builder) string {
	expressions := b.mapping("merge_update_set_expressions")
	if len(expressions) == 0 && !b.enabled("merge_update_columns") && !b.enabled("merge_exclude_columns") {
		return "by name"
	}
	assignments := b.pairs("merge_update_set_expressions", expressions, func(column, value string) string {
		return column + " = " + value
	})
	for _, column := range b.updatedColumns() {
		if _, overridden := expressions[unquoted(column)]; !overridden {
			assignments = append(assignments, assign([]string{column}, source)...)
		}
	}
	return "set\n  " + strings.Join(assignments, ",\n  ")
}

func duckdbCreate(b *builder) {
	b.header()
	b.add(CreateTable, "create table "+b.target+" as "+subquery(b.Select))
}

// duckdbFile prepares the DELETE and the INSERT before it executes either. In DuckDB a wrong name
// or a syntax error leaves the transaction open, so a client that carries on would commit one
// without the other. The check between them raises an error of the kind that aborts it.
func duckdbFile(s Script) []string {
	file := sqlOf(s.Statements)
	at := s.index(Delete)
	if at < 0 || at+1 == len(file) || s.Statements[at+1].Role != Insert {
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
