package render

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// IsSet reports whether a config is true to Python.
func (b *Builder) IsSet(key string) bool { return warehouse.IsSet(b.Config[key]) }

// Text returns a config that holds one value, as Jinja prints it; "" if it is unset.
func (b *Builder) Text(key string) string { return b.Scalar(key, b.Config[key]) }

// Scalar is Text for a value within the config key.
func (b *Builder) Scalar(key string, value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case bool:
		if v {
			return "True"
		}
		return "False"
	}
	b.Refuse("%s holds %v where a single value belongs; write it as a string", key, value)
	return ""
}

// List returns a config that is a list or a single value.
func (b *Builder) List(key string) []string {
	if !b.IsSet(key) {
		return nil
	}
	items, isList := b.Config[key].([]any)
	if !isList {
		return []string{b.Text(key)}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = b.Scalar(key, item)
		if texts[i] == "" {
			b.Refuse("%s has an empty entry; remove it", key)
		}
	}
	return texts
}

// StrictList returns a config that dbt accepts only as a list.
func (b *Builder) StrictList(key string) []string {
	if text, isText := b.Config[key].(string); isText && text != "" {
		b.Refuse("%s must be a list; write [%q]", key, text)
	}
	return b.List(key)
}

// Mapping returns a config that is a dictionary, or nil.
func (b *Builder) Mapping(key string) map[string]any {
	m, isMap := b.Config[key].(map[string]any)
	if !isMap && b.IsSet(key) {
		b.Refuse("%s must be a mapping, not %v", key, b.Config[key])
	}
	return m
}

// Pairs formats each entry of a mapping, in the order of the keys.
func (b *Builder) Pairs(key string, m map[string]any, format func(name, value string) string) []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(m)) {
		entries = append(entries, format(name, b.Scalar(fmt.Sprintf("%s.%s", key, name), m[name])))
	}
	return entries
}

// predicatesKey returns the config that holds the predicates: dbt prefers the older name.
func predicatesKey(config map[string]any) string {
	if warehouse.IsSet(config["predicates"]) {
		return "predicates"
	}
	return "incremental_predicates"
}

// Predicates returns incremental_predicates.
func (b *Builder) Predicates() []string { return b.StrictList(predicatesKey(b.Config)) }

// LenientPredicates is for the strategies that also take a single string.
func (b *Builder) LenientPredicates() []string { return b.List(predicatesKey(b.Config)) }

// Keys returns unique_key.
func (b *Builder) Keys() []string { return b.List("unique_key") }

// SingleKey reports whether unique_key is a string. dbt matches that otherwise than a list of one.
func (b *Builder) SingleKey() bool {
	_, isText := b.Config["unique_key"].(string)
	return isText
}

// ContractEnforced reports whether a model has a contract that dbt enforces.
func ContractEnforced(config map[string]any) bool {
	contract, _ := config["contract"].(map[string]any)
	return warehouse.IsSet(contract["enforced"])
}

// ChangesSchema reports whether on_schema_change is in force. dbt reads an unknown value as ignore.
func ChangesSchema(config map[string]any) bool {
	mode, _ := config["on_schema_change"].(string)
	return mode == "append_new_columns" || mode == "sync_all_columns" || mode == "fail"
}
