package render

import (
	"slices"
	"strings"
)

// DbtOnlyFeatures names the configs that only dbt's materialization applies, beside the rows.
// The scripts of such a model write the partition, and leave these undone.
func DbtOnlyFeatures(adapter string, config map[string]any) []string {
	var features []string
	if contractEnforced(config) {
		features = append(features, "contract")
	}
	// An empty list of grantees counts: dbt revokes the privilege. dbt-duckdb only warns.
	if truthy(config["grants"]) && adapter != "duckdb" {
		features = append(features, "grants")
	}
	if changesSchema(config) {
		features = append(features, "on_schema_change")
	}
	if docs, _ := config["persist_docs"].(map[string]any); truthy(docs["relation"]) || truthy(docs["columns"]) {
		features = append(features, "persist_docs")
	}
	if wh := warehouses[adapter]; wh != nil && wh.dbtOnly != nil {
		features = append(features, wh.dbtOnly(config)...)
	}
	slices.Sort(features)
	return features
}

// configured returns those of the keys that are set.
func configured(config map[string]any, keys ...string) []string {
	return slices.DeleteFunc(keys, func(key string) bool { return !truthy(config[key]) })
}

func indexes(config map[string]any) []string { return configured(config, "indexes") }

// writeMacros are the macros of dbt whose work this package reproduces, without an adapter prefix.
var writeMacros = []string{
	"bq_create_table_as", "bq_dynamic_insert_overwrite_sql", "bq_generate_incremental_build_sql",
	"bq_generate_incremental_insert_overwrite_build_sql", "bq_generate_incremental_merge_build_sql",
	"bq_generate_microbatch_build_sql", "bq_insert_overwrite_sql", "bq_static_insert_overwrite_sql",
	"bigquery_table_options", "create_table_as", "declare_dbt_max_partition", "equals", "get_create_table_as_sql",
	"get_delete_insert_merge_sql", "get_delete_insert_sql", "get_incremental_append_sql", "get_incremental_default_sql",
	"get_incremental_delete_insert_sql", "get_incremental_insert_overwrite_sql", "get_incremental_merge_sql",
	"get_incremental_microbatch_sql", "get_incremental_replace_where_sql", "get_insert_into_sql",
	"get_insert_overwrite_merge_sql", "get_insert_overwrite_sql", "get_merge_sql", "get_merge_update_columns",
	"get_replace_where_sql", "insert_overwrite_get_sql", "run_hooks",
}

// OverridesWrite reports whether a project's own macro of this name would change how dbt writes an
// incremental model. The statements of this package do not hold for such a project.
func OverridesWrite(adapter, macro string) bool {
	prefixes := []string{adapter, "default"}
	switch adapter { // dbt's dispatch falls back on the adapter that these two extend
	case "redshift":
		prefixes = append(prefixes, "postgres")
	case "databricks":
		prefixes = append(prefixes, "spark")
	}
	if prefix, found := strings.CutPrefix(macro, "materialization_incremental_"); found {
		return slices.Contains(prefixes, prefix)
	}
	if prefix, name, found := strings.Cut(macro, "__"); found {
		return slices.Contains(prefixes, prefix) && slices.Contains(writeMacros, name)
	}
	return slices.Contains(writeMacros, macro)
}
