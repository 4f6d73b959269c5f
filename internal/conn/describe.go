package conn

import (
	"context"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// describeWith reads a query whose rows hold whether it is a view, a column's name and its type.
func describeWith(ctx context.Context, l link, query string) (*manifest.Table, error) {
	rows, err := l.run(ctx, []string{query}, true)
	if err != nil {
		return nil, err
	}
	return tableOf(rows), nil
}

func tableOf(rows [][]string) *manifest.Table {
	if len(rows) == 0 {
		return nil
	}
	table := &manifest.Table{IsView: rows[0][0] == "true"}
	for _, row := range rows {
		if row[1] != "" { // a table may have no columns
			table.Columns = append(table.Columns, manifest.Column{Name: row[1], Type: row[2]})
		}
	}
	return table
}

// postgresColumns spells types as information_schema does, which is where dbt reads them. That view itself is slow to plan.
func postgresColumns(relation render.Relation) string {
	dialect := sqltext.DialectOf("postgres")
	var parts []string
	add := func(name string, quoted bool) {
		if name != "" && quoted {
			parts = append(parts, dialect.QuoteName(name))
		} else if name != "" {
			parts = append(parts, name)
		}
	}
	add(relation.Database, relation.QuoteDatabase)
	add(relation.Schema, relation.QuoteSchema)
	add(relation.Identifier, relation.QuoteIdentifier)
	return `select c.relkind in ('v', 'm'), a.attname,
  case when base.typelem <> 0 and base.typlen = -1 then 'ARRAY'
    when base.typnamespace <> cast('pg_catalog' as regnamespace) then 'USER-DEFINED'
    when base.typname in ('bpchar', 'varchar', 'bit', 'varbit', 'numeric') and greatest(a.atttypmod, t.typtypmod) >= 0
      then pg_catalog.format_type(base.oid, greatest(a.atttypmod, t.typtypmod))
    else pg_catalog.format_type(base.oid, null) end
from pg_catalog.pg_class c
left join pg_catalog.pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
left join pg_catalog.pg_type t on t.oid = a.atttypid
left join pg_catalog.pg_type base on base.oid = case t.typtype when 'd' then t.typbasetype else t.oid end
where c.relkind in ('r', 'p', 'f', 'v', 'm') and c.oid = pg_catalog.to_regclass(` + dialect.QuoteString(strings.Join(parts, ".")) + `)
order by a.attnum`
}

// duckDBColumns ignores case, as DuckDB does even for quoted names.
func duckDBColumns(relation render.Relation) string {
	folded := func(name, absent string) string {
		if name != "" {
			absent = sqltext.DialectOf("duckdb").QuoteString(name)
		}
		return "lower(" + absent + ")"
	}
	return `select table_oid in (select view_oid from system.main.duckdb_views()), column_name, data_type
from system.main.duckdb_columns()
where lower(database_name) = ` + folded(relation.Database, "current_database()") + `
  and lower(schema_name) = ` + folded(relation.Schema, "current_schema()") + `
  and lower(table_name) = ` + folded(relation.Identifier, "''") + `
order by column_index`
}
