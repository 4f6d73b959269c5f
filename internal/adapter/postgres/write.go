package postgres

import (
	"strconv"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// Writer makes the statements of dbt-postgres.
var Writer = &render.Writer{
	Spec:            Spec,
	ReplaceRows:     replace,
	CreateTable:     createTable,
	ReplaceTable:    replaceTable,
	Transactional:   true,
	EndsTransaction: []string{"commit", "end", "rollback", "abort"},
	BareSchemaName:  true,
	MaxNameLength:   63,
	EnsureSchema:    ensureSchema,
	DbtOnly:         render.Indexes,
}

func replace(b *render.Builder) {
	keyed := b.IsSet("unique_key")
	if b.Strategy == warehouse.Microbatch && !keyed {
		b.Refuse("on postgres the microbatch strategy merges, and needs a unique_key; add one to the model's config")
	}
	merges := keyed && (b.Strategy == warehouse.Merge || b.Strategy == warehouse.Microbatch)

	b.AddHeader()
	b.StageTable("")
	if keyed && b.Strategy == warehouse.DeleteInsert {
		b.DeleteKeys(render.Dest, b.Predicates())
	}
	switch {
	case len(b.Columns) == 0:
		b.Add(render.Insert, withColumnLookup(b, merges))
	case merges:
		b.Add(render.Insert, b.Upsert(render.Dest, append(b.Predicates(), b.MergeKeys()...)))
	default:
		b.Add(render.Insert, b.InsertStaged(b.Columns))
	}
	b.DropStaging()
}

// withColumnLookup writes the staged rows from a DO block that reads the target's columns.
func withColumnLookup(b *render.Builder, merges bool) string {
	// NUL cannot occur in PostgreSQL's SQL, so it marks the holes until the users' % are escaped.
	const hole = "\x00"
	names, values, assignments := []string{hole + "1$s"}, []string{hole + "2$s"}, []string{hole + "3$s"}
	lists := []string{"string_agg(format('%I', attname), ', ' order by attnum)"}

	statement := b.InsertStaged(names)
	if merges {
		lists = append(lists, "string_agg(format('"+render.Source+".%I', attname), ', ' order by attnum)")
		if only, except := b.UpdateRules(); len(only) > 0 {
			assignments = render.Assign(only, render.Source)
		} else {
			list := "string_agg(format('%1$I = " + render.Source + ".%1$I', attname), ', ' order by attnum)"
			if len(except) > 0 {
				list += "\n        filter (where lower(attname) not in (" + render.Commas(render.Each(except, b.Spec.QuoteString)) + "))"
			}
			lists = append(lists, list)
		}
		statement = render.MergeInto(b.Table+" as "+render.Dest, b.Staging, append(b.Predicates(), b.MergeKeys()...)) +
			render.UpdateMatched(assignments) + render.InsertUnmatched(names, values)
	}
	template := strings.ReplaceAll(strings.ReplaceAll(statement, "%", "%%"), hole, "%")

	return scriptBlock("  execute (\n    select format(" + dollarQuoted("sql", "\n"+template+"\n") + ",\n      " +
		strings.Join(lists, ",\n      ") + ")\n    from pg_catalog.pg_attribute\n" +
		"    where attrelid = " + b.Spec.QuoteString(b.Table) + "::regclass and attnum > 0 and not attisdropped\n  );")
}

func scriptBlock(body string) string { return "do " + dollarQuoted("do", "\nbegin\n"+body+"\nend\n") }

func createTable(b *render.Builder) {
	kind := "table "
	if b.IsSet("unlogged") {
		kind = "unlogged table "
	}
	b.AddHeader()
	b.Add(render.CreateTable, "create "+kind+b.Table+" as "+render.Subquery(b.Select))
}

// CREATE SCHEMA IF NOT EXISTS needs the right to create even when the schema exists, and fails
// when another session creates it at the same moment.
func ensureSchema(b *render.Builder) string {
	name := b.Spec.QuoteString(b.Spec.PartsSQL(b.Target, warehouse.Schema, warehouse.Schema))
	return scriptBlock("  if to_regnamespace(" + name + ") is null then\n    " + b.CreateSchema() + ";\n  end if;\n" +
		"exception when unique_violation or duplicate_schema then null;")
}

// dollarQuoted makes a PostgreSQL string of text, with a tag that does not occur in it.
func dollarQuoted(tag, text string) string {
	delimiter := "$" + tag
	for n := 1; strings.Contains(text, delimiter); n++ {
		delimiter = "$" + tag + strconv.Itoa(n)
	}
	return delimiter + "$" + text + delimiter + "$"
}
