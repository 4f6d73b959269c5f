package dbtcontext

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/jinja/pymodules"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
)

// compileKeys are those that a node gains only once it has been compiled.
var compileKeys = []string{"compiled", "compiled_code", "extra_ctes", "extra_ctes_injected", "compiled_path", "build_path"}

// declaredConfigs are the config keys that dbt knows and that can be None.
// `model` leaves those out when they are, but keeps a user's own.
var declaredConfigs = strings.Fields(`alias schema database group incremental_strategy batch_size begin lookback full_refresh unique_key
	on_schema_change event_time concurrent_batches freshness store_failures store_failures_as where limit
	strategy target_schema target_database updated_at check_cols dbt_valid_to_current`)

// nodeRecord is `model` for the node's own context, and else an entry of graph.nodes.
func (c *context) nodeRecord(node *manifest.Node, own bool) jinja.Value {
	return &record{
		keys: func() ([]string, error) {
			keys := jsonKeys(node.JSON)
			if own && c.in.Batch != nil {
				keys = append(keys, "batch")
			}
			return keys, nil
		},
		get: func(key string) (jinja.Value, error) {
			value := node.Field(key)
			switch {
			case own && key == "batch" && c.in.Batch != nil:
				return c.batchDict(), nil
			case own && key == "config":
				return c.configRecord(), nil
			case own && c.inHook && strings.HasPrefix(key, "compiled"):
				return nil, jinja.Unsupportedf("a hook reads model.%s", key)
			case own && key == "meta" && c.in.Config != nil && c.node.Config.Get(key).Raw == value.Raw:
				return c.configSetting(key), nil
			case strings.HasSuffix(key, "config_call_dict") && !value.Exists():
				return nil, jinja.Unsupportedf("it reads the %s of a node, which the manifest leaves out", key)
			case !own && value.Exists() && (key == "compiled_path" || key == "build_path"):
				return jinja.None, nil // dbt makes graph before it compiles
			case !value.Exists() || slices.Contains(compileKeys, key) || (own && value.Type == gjson.Null):
				return nil, nil
			case key == "config" && value.IsObject():
				return lazyDict(value), nil // a loop over graph.nodes reads one key of each
			case own && key == "columns":
				return c.columnsDict(), nil
			case own && (key == "refs" || key == "docs" || key == "contract" || key == "constraints"):
				return withoutNones(value), nil
			}
			return manifest.FromJSON(value), nil
		},
	}
}

func lazyDict(object gjson.Result) jinja.Value {
	return &record{
		keys: func() ([]string, error) { return jsonKeys(object), nil },
		get: func(key string) (jinja.Value, error) {
			if value := object.Get(gjson.Escape(key)); value.Exists() {
				return manifest.FromJSON(value), nil
			}
			return nil, nil
		},
	}
}

func jsonKeys(object gjson.Result) []string {
	var keys []string
	for key := range object.Keys() {
		keys = append(keys, key.Str)
	}
	return keys
}

// withoutNones is dbt's to_dict(omit_none=True), which leaves meta as it is.
func withoutNones(value gjson.Result) jinja.Value {
	switch {
	case value.IsArray():
		list := jinja.NewList()
		for item := range value.Values() {
			list.Items = append(list.Items, withoutNones(item))
		}
		return list
	case value.IsObject():
		dict := jinja.NewDict()
		for key, item := range value.All() {
			if key.Str == "meta" {
				dict.SetStr(key.Str, manifest.FromJSON(item))
			} else if item.Type != gjson.Null {
				dict.SetStr(key.Str, withoutNones(item))
			}
		}
		return dict
	}
	return manifest.FromJSON(value)
}

func (c *context) columnsDict() jinja.Value {
	columns := jinja.NewDict()
	aliasTypes := c.node.Field("contract").Get("alias_types").Bool()
	for name, raw := range c.node.Field("columns").All() {
		column := withoutNones(raw)
		if dataType := raw.Get("data_type"); aliasTypes && dataType.Type == gjson.String {
			column.(*jinja.Dict).SetStr("data_type", jinja.Str(c.classes.translateType(dataType.Str)))
		}
		columns.SetStr(name.Str, column)
	}
	return columns
}

func (c *context) configRecord() jinja.Value {
	return &record{
		keys: func() ([]string, error) {
			keys := jsonKeys(c.node.Config)
			if c.in.Batch != nil {
				keys = append(keys, batchStartKey, batchEndKey)
			}
			return keys, nil
		},
		get: func(key string) (jinja.Value, error) {
			if key == "docs" || key == "contract" || slices.Contains(HookKeys, key) {
				return withoutNones(c.node.Config.Get(key)), nil
			}
			value := c.configSetting(key)
			if !given(value) && slices.Contains(declaredConfigs, key) {
				return nil, nil
			}
			return value, nil
		},
	}
}

func (c *context) batchDict() jinja.Value {
	batch, version := c.in.Batch, c.Project.DbtVersion
	id := partition.Calendar{Grain: batch.Grain}.Name(batch.Start)
	switch {
	case batch.Dummy:
		id = ""
	case version.AtLeast(2):
		id = strings.Replace(id, "T", "", 1)
	case version.AtLeast(1, 9, 10):
	case batch.Grain == partition.Hour:
		id = batch.Start.Format("2006-01-02 15:04:05+00:00")
	default:
		id = batch.Start.Format("2006-01-02")
	}
	return dictOf("id", jinja.Str(strings.ReplaceAll(id, "-", "")),
		"event_time_start", pymodules.UTCDateTime(batch.Start), "event_time_end", pymodules.UTCDateTime(batch.End))
}

var graphSections = []string{"exposures", "functions", "groups", "metrics", "nodes", "sources", "semantic_models", "saved_queries"}

func (c *context) graphRecord() jinja.Value {
	if c.parse != nil {
		return jinja.NewDict()
	}
	return &record{
		keys: func() ([]string, error) { return graphSections, nil },
		get: func(name string) (jinja.Value, error) {
			section := c.Project.Sections[name]
			switch {
			case !slices.Contains(graphSections, name) || !section.Exists():
				return nil, nil
			case name != "nodes" && name != "sources":
				return manifest.FromJSON(section), nil
			}
			return &record{
				keys: func() ([]string, error) { return c.sectionKeys(name), nil },
				get: func(id string) (jinja.Value, error) {
					if node := c.Project.Node(id); node != nil && !node.IsFunction() && (node.Kind == "source") == (name == "sources") {
						return c.nodeRecord(node, false), nil
					}
					return nil, nil
				},
			}, nil
		},
	}
}

// sectionKeys keeps the manifest's order, which is the order of dbt's graph.
func (e *Engine) sectionKeys(name string) []string {
	keys, ok := e.graph.Load(name)
	if !ok {
		keys, _ = e.graph.LoadOrStore(name, jsonKeys(e.Project.Sections[name]))
	}
	return keys.([]string)
}
