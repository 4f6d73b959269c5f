package render

import (
	"slices"
	"strings"
)

// The incremental strategies that this package writes, as dbt names them.
const (
	Append          = "append"
	DeleteInsert    = "delete+insert"
	InsertOverwrite = "insert_overwrite"
	Merge           = "merge"
	Microbatch      = "microbatch"
	ReplaceWhere    = "replace_where"
)

// dbtStrategies are the names that dbt refuses on an adapter that lacks them. Others are custom.
var dbtStrategies = []string{Append, DeleteInsert, InsertOverwrite, Merge, Microbatch}

// Strategy returns the model's incremental strategy, or else the adapter's default.
// For an adapter that this package does not know, the default is "default".
func Strategy(adapter string, config map[string]any) string {
	if name, _ := config["incremental_strategy"].(string); name != "" && name != "default" {
		return name
	}
	switch wh := warehouses[adapter]; {
	case wh == nil:
		return "default"
	case truthy(config["unique_key"]):
		return wh.keyed
	default:
		return wh.keyless
	}
}

// RerunDoubles reports whether the strategy only ever adds rows, so that writing a partition
// twice doubles it, as it does in dbt.
func RerunDoubles(adapter string, config map[string]any) bool {
	keyed := truthy(config["unique_key"])
	switch Strategy(adapter, config) {
	case Append:
		return true
	case DeleteInsert:
		return !keyed
	case Merge:
		return !keyed && (adapter != "duckdb" || !truthy(config["merge_on_using_columns"]))
	case ReplaceWhere:
		return !truthy(config[predicatesKey(config)])
	}
	return false
}

func (b *builder) checkStrategy() {
	switch {
	case slices.Contains(b.warehouse.strategies, b.strategy):
	case slices.Contains(dbtStrategies, b.strategy) || b.Adapter == "bigquery": // which has no custom strategies
		b.refuse("dbt has no incremental_strategy %s on %s; use one of %s",
			b.strategy, b.Adapter, strings.Join(b.warehouse.strategies, ", "))
	default:
		b.leaveToDbt("incremental_strategy %s is a custom strategy", b.strategy)
	}
}
