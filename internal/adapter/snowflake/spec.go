// Package snowflake is all that dbtpart knows of Snowflake.
package snowflake

import (
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Spec describes Snowflake and dbt-snowflake.
var Spec = &warehouse.Spec{
	Name: "snowflake", Title: "Snowflake",
	Dialect: sqltext.Dialect{
		Features: sqltext.SlashComments | sqltext.FlatComments | sqltext.BackslashEscapes | sqltext.NoBitStrings | sqltext.DollarQuotes |
			sqltext.ArrowPipes | sqltext.Minus,
	},
	Profile: warehouse.Profile{DefaultsToNone: []string{"role", "warehouse", "query_tag"}},
	Classes: &warehouse.Classes{
		Prefix: "Snowflake", Quote: `"`, Unquoted: true, Now: "CURRENT_TIMESTAMP()",
		Filter: zonedBounds, PlainBoundsBefore111: true,
		TargetKeys: strings.Fields(`account user warehouse role authenticator oauth_client_id query_tag
			client_session_keep_alive host port proxy_host proxy_port protocol connect_retries connect_timeout retry_on_database_errors
			retry_all insecure_mode reuse_connections s3_stage_vpce_dns_name platform_detection_timeout_seconds`),
		Columns: warehouse.Columns{StringSize: 16777216, TypeFamilies: map[string][]string{
			"is_integer": {},
			"is_numeric": strings.Fields("int integer bigint smallint tinyint byteint numeric decimal number"),
		}},
	},
	Types: &warehouse.Types{
		Text: "text", Integer: "bigint", Zoneless: "timestamp_ntz", Zoned: "timestamp_tz",
		EpochSeconds: "select date_part(epoch_second, current_timestamp())",
		UTCNow:       "sysdate()",
		Print:        "to_char(%s, 'YYYY-MM-DD HH24:MI:SS.FF6')",
		Hour:         "date_trunc('hour', %s)",
		InZone:       "cast(convert_timezone(%[2]s, %[1]s) as timestamp_ntz)",
		ColumnsOf:    warehouse.Describe,

		LiteralFunctions: true, KeepsOffset: true,
		ZonedClocks: []string{"localtimestamp", "current_localtimestamp", "getdate"}, UTCClocks: []string{"sysdate"},
	},
	Values: values,
	Writes: warehouse.Writes{
		Strategies: []warehouse.Strategy{
			warehouse.AppendStrategy, warehouse.DeleteInsertStrategy,
			{Name: warehouse.InsertOverwrite, Effect: warehouse.ReplacesTable},
			warehouse.MergeStrategy, warehouse.MicrobatchStrategy,
		},
		KeyedDefault: warehouse.Merge, KeylessDefault: warehouse.Merge,
		Batch: zonedBounds, Strays: warehouse.StraysInserted, Concurrent: true,
	},
}

var zonedBounds = warehouse.Comparison{Bound: "to_timestamp_tz(?)"}
