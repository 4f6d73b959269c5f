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

// parseState gathers the config() calls of an evaluation.
type parseState struct {
	ConfigCall
	calls int
}

// HookKeys are the config keys of hooks, as the manifest spells them.
var HookKeys = []string{"pre-hook", "post-hook"}

// The bounds of the batch, which dbt adds to a microbatch model's config.
const (
	batchStartKey = "__dbt_internal_microbatch_event_time_start"
	batchEndKey   = "__dbt_internal_microbatch_event_time_end"
)

func (c *context) configObject() jinja.Value {
	return callableObject{object{"ConfigObject", c.configAttr}, c.setConfig}
}

func (c *context) setConfig(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	if c.parse == nil {
		return jinja.Str(""), nil
	}
	settings := args.Keywords
	if len(args.Positional) > 0 {
		dict, ok := args.Positional[0].(*jinja.Dict)
		if !ok || len(args.Positional) > 1 || len(settings) > 0 {
			return nil, &Rejected{"config() takes either keywords or one dictionary"}
		}
		for key, value := range dict.All() {
			name, _ := jinja.AsString(key)
			settings = append(settings, jinja.Keyword{Name: name, Value: value})
		}
	}
	for _, setting := range settings {
		key, value := setting.Name, jinja.DeepCopy(setting.Value)
		if hook := strings.Replace(key, "_", "-", 1); slices.Contains(HookKeys, hook) {
			hooks := jinja.NewList()
			if earlier, ok := c.parse.Values.GetStr(hook); ok {
				hooks = earlier.(*jinja.List)
			}
			if list, ok := value.(*jinja.List); ok {
				hooks.Items = append(hooks.Items, list.Items...)
			} else {
				hooks.Items = append(hooks.Items, value)
			}
			key, value = hook, hooks
		}
		c.parse.Values.SetStr(key, value)
	}
	c.parse.calls++
	c.parse.Inputs = *c.trace
	return jinja.Str(""), nil
}

func (c *context) configAttr(name string) (jinja.Value, error) {
	switch name {
	case "set":
		return textFunction(name, func(key string, args []jinja.Value) (jinja.Value, error) {
			return c.setConfig(nil, jinja.Args{Keywords: []jinja.Keyword{{Name: key, Value: args[1]}}})
		}, "name", "value"), nil
	case "get", "meta_get", "require", "meta_require":
		if c.parse != nil {
			return constant(name, jinja.Str("")), nil
		}
		return textFunction(name, func(key string, args []jinja.Value) (jinja.Value, error) {
			value, err := c.configValue(key, strings.HasPrefix(name, "meta"))
			if value == nil && err == nil && strings.HasSuffix(name, "require") {
				return nil, &Rejected{"it requires the config " + key + ", which is not set"}
			}
			return firstValue(value, args[1], jinja.None), err
		}, "name", "default?", "validator?"), nil
	case "model", "persist_relation_docs", "persist_column_docs":
		return nil, jinja.Unsupportedf("it reads config.%s", name)
	}
	return nil, nil
}

func (c *context) configValue(key string, inMeta bool) (jinja.Value, error) {
	meta := c.node.Config.Get("meta." + gjson.Escape(key))
	switch version := c.Project.DbtVersion; {
	case inMeta:
		all, ok := c.configSetting("meta").(*jinja.Dict)
		if !ok {
			return nil, nil
		}
		value, _ := all.GetStr(key)
		return value, nil
	case slices.Contains(HookKeys, key):
		return nil, nil
	case (key == "contract" || key == "docs") && c.node.Config.Get(key).IsObject(): // dataclasses, not dicts
		return object{"config", func(name string) (jinja.Value, error) {
			if field := c.node.Config.Get(key + "." + gjson.Escape(name)); field.Exists() {
				return manifest.FromJSON(field), nil
			}
			return nil, jinja.Unsupportedf("it reads %s of its %s", name, key)
		}}, nil
	case key == "pre_hook" || key == "post_hook":
		return nil, jinja.Unsupportedf("it reads its own %s", key)
	case key == "begin" && c.node.Config.Get(key).Type == gjson.String && c.node.IsMicrobatch():
		begin, err := partition.ParseMoment(c.node.Config.Get(key).Str)
		if err != nil || begin.Zoned {
			return nil, jinja.Unsupportedf("it reads a begin that has a time zone")
		}
		return pymodules.NaiveDateTime(begin.Time), nil
	case meta.Exists() && version.AtLeast(1, 10) && !version.AtLeast(1, 11, 7) && !c.node.Config.Get(gjson.Escape(key)).Exists():
		return nil, jinja.Unsupportedf("config.get('%s') looks in meta in some releases of dbt 1.10 and 1.11, and not in others", key)
	}
	return c.keep("config "+key, func() jinja.Value { return c.configSetting(key) }), nil
}

// configSetting returns a key of this partition's config, or nil.
func (c *context) configSetting(key string) jinja.Value {
	if batch := c.in.Batch; batch != nil && key == batchStartKey {
		return pymodules.UTCDateTime(batch.Start)
	} else if batch != nil && key == batchEndKey {
		return pymodules.UTCDateTime(batch.End)
	}
	if c.in.Config != nil {
		if value, ok := c.in.Config.GetStr(key); ok {
			return jinja.DeepCopy(value)
		}
	}
	if value := c.node.Config.Get(gjson.Escape(key)); value.Exists() {
		return manifest.FromJSON(value)
	}
	return nil
}
