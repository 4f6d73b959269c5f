package render

import "strings"

var postgres = warehouse{
	strategies:      []string{Append, DeleteInsert, Merge, Microbatch},
	keyed:           DeleteInsert,
	keyless:         Append,
	transactional:   true,
	endsTransaction: []string{"commit", "end", "rollback", "abort"},
	oneDatabase:     true,
	maxName:         63,
	replace:         postgresReplace,
	create:          postgresCreate,
	ensureSchema:    postgresEnsureSchema,
	dbtOnly:         indexes,
}

func postgresReplace(b *builder) {
	keyed := b.enabled("unique_key")
	if b.strategy == Microbatch && !keyed {
		b.refuse("on postgres the microbatch strategy merges, and needs a unique_key; add one to the model's config")
	}
	merges := keyed && (b.strategy == Merge || b.strategy == Microbatch)

	b.header()
	b.stageTable("")
	if keyed && b.strategy == DeleteInsert {
		b.deleteKeys(dest, b.predicates())
	}
	switch {
	case len(b.Columns) == 0:
		b.add(Insert, postgresWithColumnLookup(b, merges))
	case merges:
		b.add(Insert, b.upsert(b.target+" as "+dest, append(b.predicates(), b.mergeKeys()...)))
	default:
		b.add(Insert, b.insert(b.Columns))
	}
	b.dropStaging()
}

// postgresWithColumnLookup writes the staged rows from a DO block that reads the target's columns.
func postgresWithColumnLookup(b *builder, merges bool) string {
	// NUL cannot occur in PostgreSQL's SQL, so it marks the holes until the users' % are escaped.
	const hole = "\x00"
	names, values, assignments := []string{hole + "1$s"}, []string{hole + "2$s"}, []string{hole + "3$s"}
	lists := []string{"string_agg(format('%I', attname), ', ' order by attnum)"}

	statement := b.insert(names)
	if merges {
		lists = append(lists, "string_agg(format('"+source+".%I', attname), ', ' order by attnum)")
		if only, except := b.updateRules(); len(only) > 0 {
			assignments = assign(only, source)
		} else {
			list := "string_agg(format('%1$I = " + source + ".%1$I', attname), ', ' order by attnum)"
			if len(except) > 0 {
				list += "\n        filter (where lower(attname) not in (" + commas(each(except, b.dialect.QuoteString)) + "))"
			}
			lists = append(lists, list)
		}
		statement = mergeInto(b.target+" as "+dest, b.out.Staging, append(b.predicates(), b.mergeKeys()...)) +
			updateMatched(assignments) + insertUnmatched(names, values)
	}
	template := strings.ReplaceAll(strings.ReplaceAll(statement, "%", "%%"), hole, "%")

	return postgresBlock("  execute (\n    select format(" + dollarQuoted("sql", "\n"+template+"\n") + ",\n      " +
		strings.Join(lists, ",\n      ") + ")\n    from pg_catalog.pg_attribute\n" +
		"    where attrelid = " + b.dialect.QuoteString(b.target) + "::regclass and attnum > 0 and not attisdropped\n  );")
}

func postgresBlock(body string) string { return "do " + dollarQuoted("do", "\nbegin\n"+body+"\nend\n") }

func postgresCreate(b *builder) {
	kind := "table "
	if b.enabled("unlogged") {
		kind = "unlogged table "
	}
	b.header()
	b.add(CreateTable, "create "+kind+b.target+" as "+subquery(b.Select))
}

// CREATE SCHEMA IF NOT EXISTS needs the right to create even when the schema exists, and fails
// when another session creates it at the same moment.
func postgresEnsureSchema(b *builder) string {
	name := b.dialect.QuoteString(b.namePart(b.Target.Schema, b.Target.QuoteSchema))
	return postgresBlock("  if to_regnamespace(" + name + ") is null then\n    " + b.createSchema() + ";\n  end if;\n" +
		"exception when unique_violation or duplicate_schema then null;")
}
