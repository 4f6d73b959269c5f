// Package redshift is all that dbtpart knows of Redshift.
package redshift

import (
	"strings"

	"github.com/dbtpart/dbtpart/internal/adapter/postgres"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Spec describes Redshift and dbt-redshift.
var Spec = &warehouse.Spec{
	Name: "redshift", Title: "Redshift", Parent: "postgres",
	Dialect: sqltext.Dialect{
		Features: sqltext.BackslashEscapes | sqltext.DollarQuotes | sqltext.DollarTags | sqltext.OnlyASCIISpaces | sqltext.Minus |
			sqltext.TrailingExclude | sqltext.CastsKeepNames | sqltext.ParenthesesKeepNames | sqltext.JoinsBindTighter | sqltext.CorrelatedArrays,
		Case: sqltext.IgnoresASCIICase,
	},
	Profile: warehouse.Profile{DefaultsToNone: []string{"role"}},
	Classes: &warehouse.Classes{
		Prefix: "Redshift", Quote: `"`, Now: "getdate()",
		TargetKeys: strings.Fields(`dbname host user port method cluster_id iam_profile sslmode region autocreate
			db_groups ra3_node datasharing connect_timeout role retries retry_all autocommit access_key_id is_serverless
			serverless_work_group serverless_acct_id tcp_keepalive tcp_keepalive_idle tcp_keepalive_interval tcp_keepalive_count query_group`),
	},
	Types: &warehouse.Types{
		Text: "varchar(65535)", Integer: "bigint", Zoneless: "timestamp", Zoned: "timestamptz",
		EpochSeconds: "select extract(epoch from current_timestamp)",
		UTCNow:       "current_timestamp at time zone 'UTC'",
		Print:        "to_char(%s, 'YYYY-MM-DD HH24:MI:SS.US')",
		Hour:         "date_trunc('hour', %s)",
		InZone:       "(%[1]s at time zone %[2]s)",
		ColumnsOf:    postgres.Spec.Types.ColumnsOf,
	},
	Values: values,
	Writes: warehouse.Writes{
		Strategies:   []warehouse.Strategy{warehouse.AppendStrategy, warehouse.DeleteInsertStrategy, warehouse.MergeStrategy, warehouse.MicrobatchStrategy},
		KeyedDefault: warehouse.DeleteInsert, KeylessDefault: warehouse.Append,
		Batch: warehouse.Comparison{Bound: "timestamp ?"}, Strays: warehouse.StraysInserted,
	},
}
