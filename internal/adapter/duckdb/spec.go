// Package duckdb is all that dbtpart knows of DuckDB.
package duckdb

import (
	"cmp"
	"path"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Spec describes DuckDB and dbt-duckdb.
var Spec = &warehouse.Spec{
	Name: "duckdb", Title: "DuckDB",
	Dialect: sqltext.Dialect{
		Features: sqltext.EscapeStrings | sqltext.DollarQuotes | sqltext.DollarTags | sqltext.NoHexNumbers | sqltext.FromFirst |
			sqltext.ShortAliasLists | sqltext.PrefixAliases | sqltext.ExpandingFunctions | sqltext.ParenthesesKeepNames |
			sqltext.AsOfJoins | sqltext.SemiJoins | sqltext.JoinsBindTighter | sqltext.MergedColumnsInPlace,
		Case: sqltext.IgnoresASCIICase,
	},
	Profile: warehouse.Profile{
		Defaults:       map[string]string{"schema": "main", "path": ":memory:", "external_root": "."},
		DatabaseOfPath: databaseOfPath,
	},
	Classes: &warehouse.Classes{
		Prefix: "DuckDB", Quote: `"`, Now: "now()",
		TargetKeys: strings.Fields(`path config_options extensions settings external_root
			use_credential_provider attach filesystems remote plugins disable_transactions`),
		Columns: warehouse.Columns{TypeFamilies: map[string][]string{
			"is_float":   strings.Fields("real float float4 float8 double"),
			"is_integer": strings.Fields("tinyint smallint integer bigint hugeint utinyint usmallint uinteger ubigint int1 int2 int4 int8 short int signed long"),
		}},
	},
	Types: &warehouse.Types{
		Text: "text", Integer: "bigint", Zoneless: "timestamp", Zoned: "timestamptz",
		EpochSeconds: "select epoch(now())",
		UTCNow:       "make_timestamp(epoch_us(now()))",
		Print:        "strftime(%s, '%%Y-%%m-%%d %%H:%%M:%%S.%%f')",
		Hour:         "date_trunc('hour', %s)",
		InZone:       "(%[1]s at time zone %[2]s)",
		RowHash:      rowHash,
		ColumnsOf:    warehouse.Describe,

		ViewDefinition:       viewDefinition,
		CastsOtherPrecisions: true,
	},
	Values: values,
	Writes: warehouse.Writes{
		Strategies: []warehouse.Strategy{
			warehouse.AppendStrategy, warehouse.DeleteInsertStrategy,
			{Name: warehouse.Merge, Effect: warehouse.AddsRows, IfSet: []string{"unique_key", "merge_on_using_columns"}, Then: warehouse.UpdatesKeys},
			warehouse.MicrobatchStrategy,
		},
		KeyedDefault: warehouse.DeleteInsert, KeylessDefault: warehouse.DeleteInsert,
		Strays: warehouse.StraysDropped, Concurrent: true,
	},
}

// databaseOfPath names the database as dbt-duckdb does.
func databaseOfPath(file string) string {
	if file == ":memory:" {
		return "memory"
	}
	name, _, _ := strings.Cut(strings.ReplaceAll(file, `\`, "/"), "?")
	name = path.Base(name[strings.LastIndex(name, ":")+1:])
	return cmp.Or(strings.TrimSuffix(name, path.Ext(name)), "my_db")
}

// DuckDB's hash may differ between its releases, which the hash of some constants shows.
func rowHash(spec *warehouse.Spec, columns []warehouse.Column) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = spec.QuoteName(column.Name)
	}
	return "hash(1, 'a text of some length', 1.5, cast(1.5 as double), null, [1]) || '|' || sum(hash(hash(" + strings.Join(names, ", ") + ")))"
}
