package render

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// DbtOnlyFeatures names the configs that only dbt's materialization applies, beside the rows.
// The scripts of such a model write the partition, and leave these undone.
func (w *Writer) DbtOnlyFeatures(config warehouse.Config) []string {
	var features []string
	if ContractEnforced(config) {
		features = append(features, "contract")
	}
	// An empty list of grantees counts: dbt revokes the privilege.
	if warehouse.IsSet(config["grants"]) && !w.IgnoresGrants {
		features = append(features, "grants")
	}
	if ChangesSchema(config) {
		features = append(features, "on_schema_change")
	}
	if docs, _ := config["persist_docs"].(map[string]any); warehouse.IsSet(docs["relation"]) || warehouse.IsSet(docs["columns"]) {
		features = append(features, "persist_docs")
	}
	if w.DbtOnly != nil {
		features = append(features, w.DbtOnly(config)...)
	}
	slices.Sort(features)
	return features
}

// Configured returns those of the keys that are set.
func Configured(config map[string]any, keys ...string) []string {
	return slices.DeleteFunc(keys, func(key string) bool { return !warehouse.IsSet(config[key]) })
}

// Indexes is the DbtOnly of an adapter that makes indexes.
func Indexes(config warehouse.Config) []string { return Configured(config, "indexes") }

// writeMacros are the macros of dbt whose work this package reproduces, without an adapter prefix.
var writeMacros = []string{
	"create_table_as", "equals", "get_create_table_as_sql",
	"get_delete_insert_merge_sql", "get_delete_insert_sql", "get_incremental_append_sql", "get_incremental_default_sql",
	"get_incremental_delete_insert_sql", "get_incremental_insert_overwrite_sql", "get_incremental_merge_sql",
	"get_incremental_microbatch_sql", "get_incremental_replace_where_sql", "get_insert_into_sql",
	"get_insert_overwrite_merge_sql", "get_insert_overwrite_sql", "get_merge_sql", "get_merge_update_columns",
	"get_replace_where_sql", "insert_overwrite_get_sql", "run_hooks",
}

// OverridesWrite reports whether a project's own macro of this name would change how dbt writes an
// incremental model. The statements of this package do not hold for such a project.
func (w *Writer) OverridesWrite(macro string) bool {
	prefixes, macros := w.Spec.DispatchPrefixes(), slices.Concat(writeMacros, w.Macros)
	if prefix, found := strings.CutPrefix(macro, "materialization_incremental_"); found {
		return slices.Contains(prefixes, prefix)
	}
	if prefix, name, found := strings.Cut(macro, "__"); found {
		return slices.Contains(prefixes, prefix) && slices.Contains(macros, name)
	}
	return slices.Contains(macros, macro)
}
