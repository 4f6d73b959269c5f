// Package bigquery is all that dbtpart knows of BigQuery.
package bigquery

import (
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Spec describes BigQuery and dbt-bigquery.
var Spec = &warehouse.Spec{
	Name: "bigquery", Title: "BigQuery",
	Dialect: sqltext.Dialect{
		Features: sqltext.HashComments | sqltext.FlatComments | sqltext.BacktickNames | sqltext.DoubleQuotedStrings | sqltext.TripleQuotes |
			sqltext.BackslashEscapes | sqltext.OnlyBackslashEscapes | sqltext.ByteStrings |
			sqltext.QuotedPaths | sqltext.UnitLast | sqltext.TypeParameters | sqltext.CorrelatedArrays,
		Case: sqltext.IgnoresCase,
	},
	Profile: warehouse.Profile{DefaultsToNone: []string{"location"}, DefaultsToSetting: map[string]string{"execution_project": "database"}},
	Classes: &warehouse.Classes{
		Prefix: "BigQuery", Quote: "`", Datasets: true, Now: "CURRENT_TIMESTAMP()",
		Filter: asTimestamp, FusionLayout: "2006-01-02T15:04:05.000000Z",
		TargetKeys: strings.Fields(`project dataset method execution_project location priority maximum_bytes_billed
			impersonate_service_account job_retry_deadline_seconds job_retries retries job_creation_timeout_seconds job_execution_timeout_seconds
			job_link_info_level_log timeout_seconds client_id token_uri compute_region dataproc_region dataproc_cluster_name gcs_bucket dataproc_batch`),
		Columns: warehouse.Columns{
			TypeLabels: map[string]string{"TEXT": "STRING", "FLOAT": "FLOAT64", "INTEGER": "INT64"},
			OlderTypeLabels: map[string]string{
				"STRING": "STRING", "TIMESTAMP": "TIMESTAMP", "FLOAT": "FLOAT64", "INTEGER": "INT64", "BOOLEAN": "BOOLEAN", "RECORD": "RECORD",
			},
			TypeFamilies: map[string][]string{"is_string": {"string"}, "is_integer": {"int64"}, "is_numeric": {"numeric"}, "is_float": {"float64"}},
			UnsizedTypes: true, Records: true,
		},
	},
	Types: &warehouse.Types{
		Text: "string", Integer: "int64", Zoneless: "datetime", Zoned: "timestamp",
		EpochSeconds: "select unix_seconds(current_timestamp())",
		UTCNow:       "current_datetime('UTC')",
		Print:        "format_datetime('%%F %%H:%%M:%%E6S', %s)",
		Hour:         "datetime_trunc(%s, hour)",
		InZone:       "datetime(%[1]s, %[2]s)",
		AsText:       "to_json_string(%s)",
		RowSelect:    "as struct ",

		AlwaysUTC: true, CastToZoned: []warehouse.TimeType{warehouse.UnknownType, warehouse.Text},
	},
	Values: values,
	Writes: warehouse.Writes{
		Strategies:   []warehouse.Strategy{overwriting(warehouse.InsertOverwrite), warehouse.MergeStrategy, overwriting(warehouse.Microbatch)},
		KeyedDefault: warehouse.Merge, KeylessDefault: warehouse.Merge, NoCustomStrategies: true,
		Batch: asTimestamp, Strays: warehouse.StraysOverwrite,
		PartitionByHasType: true, FilterRequiredBy: "require_partition_filter",
	},
}

var asTimestamp = warehouse.Comparison{Column: "cast(? as timestamp)"}

func overwriting(name string) warehouse.Strategy {
	return warehouse.Strategy{Name: name, Effect: warehouse.ReplacesPartitions, IfSet: []string{"partitions"}, Then: warehouse.ReplacesListed}
}
