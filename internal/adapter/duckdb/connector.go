package duckdb

import (
	"path/filepath"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Connector embeds DuckDB, or reaches it through dbt.
var Connector = &conn.Connector{
	Spec:     Spec,
	Direct:   newDriver,
	NeedsDbt: needsDbt,
	Bridge:   conn.Bridge{Hello: "select 1", StandIn: emptyStandIn},
	Columns:  columnsQuery,
	Explain:  explainLock,
	// The last two serve a database that it attaches.
	SecretVariables: []string{"motherduck_token", "MOTHERDUCK_TOKEN", "PGPASSWORD", "PGSSLPASSWORD"},
	Embedded:        true,
	File:            fileOf,
}

// emptyStandIn gives dbt-duckdb, which would create a missing file, one of the same name in dir.
func emptyStandIn(target conn.Target, dir string) map[string]any {
	file := fileOf(target)
	if !isMissing(file) {
		return nil
	}
	return map[string]any{"type": Spec.Name, "path": filepath.Join(dir, filepath.Base(file))}
}

// named gives the condition for a relation in a table of the catalog, which has its name in a column.
// It ignores case, as DuckDB does even for quoted names.
func named(spec *warehouse.Spec, relation warehouse.Relation, column string) string {
	folded := func(name, absent string) string {
		if name != "" {
			absent = spec.QuoteString(name)
		}
		return "lower(" + absent + ")"
	}
	return `lower(database_name) = ` + folded(relation.Path[warehouse.Database], "current_database()") + `
  and lower(schema_name) = ` + folded(relation.Path[warehouse.Schema], "current_schema()") + `
  and lower(` + column + `) = ` + folded(relation.Name(), "''")
}

func viewDefinition(spec *warehouse.Spec, view warehouse.Relation) string {
	return "(select max(sql) from system.main.duckdb_views() where " + named(spec, view, "view_name") + ")"
}

func columnsQuery(relation warehouse.Relation) string {
	return `select table_oid in (select view_oid from system.main.duckdb_views()), column_name, data_type
from system.main.duckdb_columns()
where ` + named(Spec, relation, "table_name") + `
order by column_index`
}
