// Package postgres is all that dbtpart knows of PostgreSQL.
package postgres

import (
	"regexp"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Spec describes PostgreSQL and dbt-postgres.
var Spec = &warehouse.Spec{
	Name: "postgres", Title: "PostgreSQL",
	Dialect: sqltext.Dialect{
		Features: sqltext.BackslashSetting | sqltext.EscapeStrings | sqltext.DollarQuotes | sqltext.DollarTags | sqltext.OnlyASCIISpaces |
			sqltext.ShortAliasLists | sqltext.CastsKeepNames | sqltext.ParenthesesKeepNames | sqltext.JoinsBindTighter,
		Case: sqltext.LowerUnlessQuoted, MaxNameBytes: 63,
	},
	Profile: warehouse.Profile{DefaultsToNone: []string{"role"}, OneDatabase: true},
	Classes: &warehouse.Classes{
		Prefix: "Postgres", Quote: `"`, Now: "now()", AliasesFilter: true,
		TargetKeys: strings.Fields(`dbname host port user connect_timeout role search_path keepalives_idle
			sslmode sslcert sslkey sslrootcert application_name autocommit retries`),
		Columns: warehouse.Columns{KeepsUnsizedText: true},
	},
	Types: &warehouse.Types{
		Text: "text", Integer: "bigint", Zoneless: "timestamp", Zoned: "timestamptz",
		EpochSeconds: "select extract(epoch from clock_timestamp())",
		UTCNow:       "clock_timestamp() at time zone 'UTC'",
		Print:        "to_char(%s, 'YYYY-MM-DD HH24:MI:SS.US')",
		Hour:         "date_trunc('hour', %s)",
		InZone:       "(%[1]s at time zone %[2]s)",
		RowHash:      rowHash,
		ColumnsOf:    columnsOf,

		ViewDefinition: viewDefinition,
	},
	Values: values,
	Writes: warehouse.Writes{
		Strategies: []warehouse.Strategy{
			warehouse.AppendStrategy, warehouse.DeleteInsertStrategy, warehouse.MergeStrategy,
			{Name: warehouse.Microbatch, Effect: warehouse.UpdatesKeys},
		},
		KeyedDefault: warehouse.DeleteInsert, KeylessDefault: warehouse.Append,
		Strays: warehouse.StraysMerged, Concurrent: true, WideTransactions: true, HasIndexes: true,
		BlockedSessions: "select pid from pg_locks where not granted and pg_backend_pid() = any(pg_blocking_pids(pid)) and locktype = 'relation'",
		DeferFlush:      "set local synchronous_commit = off",
		Flush:           "create temporary table dbtpart_flush () on commit drop", // a commit that writes to the log
	},
}

func columnsOf(spec *warehouse.Spec, relation string) string {
	return "select attname, format_type(atttypid, atttypmod) as column_type from pg_catalog.pg_attribute where attrelid = " +
		spec.QuoteString(relation) + "::regclass and attnum > 0 and not attisdropped order by attnum"
}

func viewDefinition(spec *warehouse.Spec, view warehouse.Relation) string {
	return "pg_catalog.pg_get_viewdef(to_regclass(" + spec.QuoteString(spec.SQL(view)) + "))"
}

var hashable = regexp.MustCompile(`^(smallint|integer|bigint|numeric|real|double precision|text|character|boolean|date|timestamp|time |interval|uuid|jsonb|bytea)`)

// A record's hash is a weighted sum of its fields', so without the second hash two rows could trade a value unnoticed.
func rowHash(spec *warehouse.Spec, columns []warehouse.Column) string {
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = spec.QuoteName(column.Name)
		if !hashable.MatchString(column.Type) {
			values[i] = spec.Types.TextOf(values[i])
		}
	}
	return "hash_record_extended(row(1, cast('a' as text), 1.5), 0) || '|' || sum(hashint8extended(hash_record_extended(row(" + strings.Join(values, ", ") + "), 0), 0))"
}
