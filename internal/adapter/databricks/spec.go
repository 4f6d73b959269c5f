// Package databricks is all that dbtpart knows of Databricks.
package databricks

import (
	"strings"

	"github.com/dbtpart/dbtpart/internal/adapter/spark"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Spec describes Databricks and dbt-databricks.
var Spec = &warehouse.Spec{
	Name: "databricks", Title: "Databricks", Parent: spark.Spec.Name,
	Dialect: spark.Spec.Dialect,
	Classes: &warehouse.Classes{
		Prefix: "Databricks", Quote: "`", LowerCase: true, Now: "current_timestamp()",
		TargetKeys: strings.Fields("catalog host http_path session_properties"),
		Columns:    warehouse.Columns{TypeLabels: typeLabels, OlderTypeLabels: typeLabels, NumericType: "decimal"},
	},
	Types: &warehouse.Types{
		Text: "string", Integer: "bigint", Zoneless: "timestamp_ntz", Zoned: "timestamp",
		EpochSeconds: "select unix_timestamp()",
		UTCNow:       "convert_timezone(current_timezone(), 'UTC', cast(current_timestamp() as timestamp_ntz))",
		// date_format and date_trunc would pass a zoneless time through the session's zone, which skips some hours.
		Print:     "cast(%s as string)",
		Hour:      "cast(concat(substr(cast(%s as string), 1, 13), ':00:00') as timestamp_ntz)",
		InZone:    "convert_timezone(current_timezone(), %[2]s, cast(%[1]s as timestamp_ntz))",
		ColumnsOf: warehouse.Describe,

		CastToZoned: []warehouse.TimeType{warehouse.UnknownType, warehouse.Date, warehouse.Zoneless, warehouse.Text, warehouse.NotTime},
	},
	Values: values,
	Writes: warehouse.Writes{
		Strategies: []warehouse.Strategy{
			warehouse.AppendStrategy, warehouse.DeleteInsertStrategy, spark.InsertOverwrite,
			warehouse.MergeStrategy, warehouse.MicrobatchStrategy, warehouse.ReplaceWhereStrategy,
		},
		KeyedDefault: warehouse.Merge, KeylessDefault: warehouse.Merge,
		Batch: warehouse.Comparison{Column: "cast(? as timestamp)"}, Strays: warehouse.StraysRejected,
	},
}

var typeLabels = map[string]string{"LONG": "BIGINT"}
