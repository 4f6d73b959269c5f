package render

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// truthy is Python's truth test, which is how dbt's macros read most configs.
func truthy(value any) bool {
	switch v := value.(type) {
	case nil:
		return false
	case bool:
		return v
	case float64:
		return v != 0
	case string:
		return v != ""
	case []any:
		return len(v) > 0
	case map[string]any:
		return len(v) > 0
	}
	return true
}

func (b *builder) enabled(key string) bool { return truthy(b.Config[key]) }

// text returns a config that holds one value, as Jinja prints it; "" if it is unset.
func (b *builder) text(key string) string { return b.scalar(key, b.Config[key]) }

func (b *builder) scalar(key string, value any) string {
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
	b.refuse("%s holds %v where a single value belongs; write it as a string", key, value)
	return ""
}

// list returns a config that is a list or a single value.
func (b *builder) list(key string) []string {
	if !b.enabled(key) {
		return nil
	}
	items, isList := b.Config[key].([]any)
	if !isList {
		return []string{b.text(key)}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = b.scalar(key, item)
		if texts[i] == "" {
			b.refuse("%s has an empty entry; remove it", key)
		}
	}
	return texts
}

// strictList returns a config that dbt accepts only as a list.
func (b *builder) strictList(key string) []string {
	if text, isText := b.Config[key].(string); isText && text != "" {
		b.refuse("%s must be a list; write [%q]", key, text)
	}
	return b.list(key)
}

func (b *builder) mapping(key string) map[string]any {
	m, isMap := b.Config[key].(map[string]any)
	if !isMap && b.enabled(key) {
		b.refuse("%s must be a mapping, not %v", key, b.Config[key])
	}
	return m
}

// pairs formats each entry of a mapping, in the order of the keys.
func (b *builder) pairs(key string, m map[string]any, format func(name, value string) string) []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(m)) {
		entries = append(entries, format(name, b.scalar(fmt.Sprintf("%s.%s", key, name), m[name])))
	}
	return entries
}

// predicatesKey returns the config that holds the predicates: dbt prefers the older name.
func predicatesKey(config map[string]any) string {
	if truthy(config["predicates"]) {
		return "predicates"
	}
	return "incremental_predicates"
}

func (b *builder) predicates() []string { return b.strictList(predicatesKey(b.Config)) }

// lenientPredicates is for the strategies that also take a single string.
func (b *builder) lenientPredicates() []string { return b.list(predicatesKey(b.Config)) }

func (b *builder) keys() []string { return b.list("unique_key") }

// singleKey reports whether unique_key is a string. dbt matches that otherwise than a list of one.
func (b *builder) singleKey() bool {
	_, isText := b.Config["unique_key"].(string)
	return isText
}

func contractEnforced(config map[string]any) bool {
	contract, _ := config["contract"].(map[string]any)
	return truthy(contract["enforced"])
}

// changesSchema reports whether on_schema_change is in force. dbt reads an unknown value as ignore.
func changesSchema(config map[string]any) bool {
	mode, _ := config["on_schema_change"].(string)
	return mode == "append_new_columns" || mode == "sync_all_columns" || mode == "fail"
}
