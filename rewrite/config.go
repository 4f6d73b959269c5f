package rewrite

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// modelConfig gives a model's config under any inputs. The manifest holds it
// only as it came out under the vars of dbt's last call.
type modelConfig struct {
	rewriter  *Rewriter
	node      *manifest.Node
	places    int // that call config()
	templated []manifest.TemplatedConfig
	imposed   []string // keys for which the root project overrides config()
	recorded  config

	fixed *config // set when the partition has no say in it
	// shapes maps each key that config() set in some trial to its number of hooks.
	shapes map[string]int
}

type config struct {
	values  map[string]any
	changed *jinja.Dict // what differs from the manifest, or nil
	hooks   [2][]manifest.Hook
}

// mergedKeys are combined from several places, so the manifest's value stands.
var mergedKeys = strings.Fields("tags meta grants docs contract quoting column_types persist_docs packages group access")

// identityKeys decide which table a model is and how it is read.
var identityKeys = []string{"alias", "schema", "database", "materialized", "enabled", "event_time", "batch_size"}

// trialTimes differ in hour, weekday and place in the month, to bring out a config() behind a condition.
var trialTimes = []time.Time{
	time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2023, 12, 31, 23, 0, 0, 0, time.UTC), time.Date(2024, 6, 15, 12, 0, 0, 0, time.UTC),
}

func (r *Rewriter) newModelConfig(node *manifest.Node, reach *manifest.Reach) *modelConfig {
	return &modelConfig{
		rewriter: r, node: node, places: reach.ConfigCalls, templated: r.Project.Templated.Configs(node), imposed: r.Project.Templated.ImposedConfigs(node),
	}
}

func (r *Rewriter) prepareConfig(model *manifest.Partitioned) (*modelConfig, error) {
	c := r.newModelConfig(model.Node, model.Reach)
	c.recorded.values, _ = model.Config.Value().(map[string]any)
	for i, key := range dbtcontext.HookKeys {
		c.recorded.hooks[i] = model.Hooks(key)
	}
	first := r.inputsAt(model, model.At(r.settings.Now), true)
	settings, trace, err := c.evaluate(first)
	for _, key := range []string{"incremental_predicates", "predicates", "partitions", "sql_header"} {
		if !r.mayFollowUnseenYAML(model.Node, model.Config.Get(key).Raw) || err != nil {
			continue
		}
		if _, evaluated := settings.GetStr(key); !evaluated {
			return nil, &NeedsDbt{"its " + key + unseenYAML}
		}
	}
	if model.Microbatch && err == nil && len(trace.Assumed) == 0 {
		model.Reschedule(settings, !trace.Clock)
	}
	switch {
	case len(trace.Vars)+len(trace.Envs) == 0 && !trace.Clock && (!trace.Target || err != nil):
		c.fixed = &c.recorded
		return c, nil //nolint:nilerr // dbt evaluated it, and nothing that it read has changed
	case err == nil && !r.readsAny(trace.Vars, trace.Envs):
		if len(trace.Assumed) > 0 {
			c.fixed = &c.recorded // dbt saw the project's vars, and we cannot
			return c, nil
		}
		c.fixed, err = c.apply(settings)
		return c, err
	}
	c.shapes = map[string]int{}
	trials := []*dbtcontext.Inputs{first, r.recordedInputs()}
	for _, at := range trialTimes {
		trials = append(trials, r.inputsAt(model, model.At(at), true))
	}
	var seen []map[string]int
	for _, in := range trials {
		if settings, _, err := c.evaluate(in); err == nil {
			seen = append(seen, shapeOf(settings))
			maps.Copy(c.shapes, seen[len(seen)-1])
		}
	}
	for _, shape := range seen {
		for _, key := range dbtcontext.HookKeys {
			if shape[key] != c.shapes[key] {
				return nil, hooksVary(key)
			}
		}
	}
	return c, nil
}

func hooksVary(key string) error {
	return &NeedsDbt{"the number of its " + key + "s depends on the partition, so they cannot be told from the project's in the manifest"}
}

func shapeOf(settings *jinja.Dict) map[string]int {
	shape := map[string]int{}
	for key, value := range settings.All() {
		name := string(key.(jinja.Str))
		shape[name] = 0
		if slices.Contains(dbtcontext.HookKeys, name) {
			shape[name] = len(value.(*jinja.List).Items)
		}
	}
	return shape
}

// evaluate returns what the YAML files and the config() calls set, and what that depended on.
func (c *modelConfig) evaluate(in *dbtcontext.Inputs) (*jinja.Dict, *dbtcontext.Trace, error) {
	call := &dbtcontext.ConfigCall{Values: jinja.NewDict()}
	var err error
	if c.places > 0 {
		parsing := *in
		parsing.Batch = nil
		if call, err = c.rewriter.Engine.ConfigCalls(c.node, &parsing, c.places); err != nil {
			return nil, &call.Inputs, err
		}
	}
	if len(c.imposed) > 0 {
		own := call.Values
		call.Values = jinja.NewDict()
		for name, value := range own.All() {
			if key := string(name.(jinja.Str)); !slices.Contains(c.imposed, key) || slices.Contains(dbtcontext.HookKeys, key) {
				call.Values.SetStr(key, value)
			}
		}
	}
	for _, templated := range slices.Backward(c.templated) {
		if _, overridden := call.Values.GetStr(templated.Key); overridden || slices.Contains(mergedKeys, templated.Key) {
			continue
		}
		value, err := c.rewriter.Engine.TemplatedConfig(c.node, templated, in, &call.Inputs)
		if err != nil {
			return nil, &call.Inputs, err
		}
		call.Values.SetStr(templated.Key, value)
	}
	return call.Values, &call.Inputs, nil
}

func (c *modelConfig) at(in *dbtcontext.Inputs) (*config, error) {
	if c.fixed != nil {
		return c.fixed, nil
	}
	settings, trace, err := c.evaluate(in)
	if err != nil {
		return nil, err
	}
	if len(trace.Assumed) > 0 {
		return nil, &NeedsDbt{"in its config, " + trace.Assumed[0]}
	}
	shape := shapeOf(settings)
	for _, key := range dbtcontext.HookKeys {
		if shape[key] != c.shapes[key] {
			return nil, hooksVary(key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.shapes)) {
		if _, isSet := shape[key]; !isSet && c.recorded.values[key] != nil {
			return nil, &NeedsDbt{"it sets " + key + " only in some partitions, and the manifest does not say what holds in the others"}
		}
	}
	return c.apply(settings)
}

// apply lays settings over the manifest's config.
func (c *modelConfig) apply(settings *jinja.Dict) (*config, error) {
	applied := &config{values: maps.Clone(c.recorded.values), changed: jinja.NewDict(), hooks: c.recorded.hooks}
	for name, value := range settings.All() {
		key := string(name.(jinja.Str))
		if own, ok := value.(*jinja.Dict); ok && key == "meta" {
			applied.changed.SetStr(key, c.metaWith(own))
		}
		if slices.Contains(mergedKeys, key) || key == "begin" { // dbt turns begin into a datetime
			continue
		}
		plain, err := manifest.Plain(value)
		if err != nil {
			return nil, err
		}
		if i := slices.Index(dbtcontext.HookKeys, key); i >= 0 {
			if applied.hooks[i], err = c.replaceOwnHooks(key, applied.hooks[i], plain.([]any)); err != nil {
				return nil, err
			}
			continue
		}
		if reflect.DeepEqual(plain, applied.values[key]) {
			continue
		}
		if slices.Contains(identityKeys, key) || (key == "incremental_strategy" && (plain == "microbatch" || c.node.IsMicrobatch())) {
			return nil, &NeedsDbt{fmt.Sprintf("its %s %s", key, differsNow)}
		}
		applied.values[key] = plain
		applied.changed.SetStr(key, value)
	}
	return applied, nil
}

// metaWith lays the meta of config() over the manifest's, key by key.
func (c *modelConfig) metaWith(own *jinja.Dict) *jinja.Dict {
	meta, ok := manifest.FromJSON(c.node.Config.Get("meta")).(*jinja.Dict)
	if !ok {
		return own
	}
	for key, value := range own.All() {
		_ = meta.Set(key, value) // it was a key already, so it can be one
	}
	return meta
}

// replaceLastHooks swaps in those of config(), which dbt puts after the project's.
func replaceLastHooks(recorded []manifest.Hook, own []any) ([]manifest.Hook, error) {
	if len(own) > len(recorded) {
		return nil, &NeedsDbt{"it has more hooks under these vars than in the manifest"}
	}
	hooks := slices.Clone(recorded[:len(recorded)-len(own)])
	for _, hook := range own {
		// before_begin() and after_commit() give their hook as JSON.
		if text, ok := hook.(string); ok && json.Unmarshal([]byte(text), &hook) != nil {
			hook = map[string]any{"sql": text}
		}
		fields, _ := hook.(map[string]any)
		sql, ok := fields["sql"].(string)
		if !ok {
			return nil, &NeedsDbt{"one of its hooks is neither text nor a dictionary with sql"}
		}
		hooks = append(hooks, manifest.Hook{SQL: sql, Transaction: fields["transaction"] != false})
	}
	return hooks, nil
}

func (c *modelConfig) replaceOwnHooks(key string, recorded []manifest.Hook, own []any) ([]manifest.Hook, error) {
	hooks, err := replaceLastHooks(recorded, own)
	if err != nil || !slices.Contains(c.imposed, key) {
		return hooks, err
	}
	// The root project's come after a package's own, so the last are not the ones to swap.
	for _, hook := range hooks[len(recorded)-len(own):] {
		if !slices.Contains(recorded, hook) {
			return nil, &NeedsDbt{"its " + key + "s depend on a var, and cannot be told from the root project's in the manifest"}
		}
	}
	return recorded, nil
}
