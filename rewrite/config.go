package rewrite

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/partition"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
	"github.com/dbtpart/dbtpart/rewrite/jinja"
)

// modelConfig gives a model's config under any inputs. The manifest holds it
// only as it came out under the vars of dbt's last call.
type modelConfig struct {
	rewriter  *Rewriter
	node      *manifest.Node
	places    int // that call config()
	templated []manifest.TemplatedConfig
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

// mergedKeys are combined from several places, or say how to partition, so the manifest's value stands.
var mergedKeys = strings.Fields(`tags meta grants docs contract quoting column_types persist_docs packages group access
	begin batch_size lookback`)

// identityKeys decide which table a model is and how it is read.
var identityKeys = []string{"alias", "schema", "database", "materialized", "enabled", "event_time"}

// trialTimes differ in hour, weekday and place in the month, to bring out a config() behind a condition.
var trialTimes = []time.Time{
	time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2023, 12, 31, 23, 0, 0, 0, time.UTC), time.Date(2024, 6, 15, 12, 0, 0, 0, time.UTC),
}

func (r *Rewriter) prepareConfig(model *manifest.Partitioned) (*modelConfig, error) {
	c := &modelConfig{rewriter: r, node: model.Node, places: model.Reach.ConfigCalls, templated: r.Project.TemplatedConfigs(model.Node)}
	c.recorded.values, _ = model.Config.Value().(map[string]any)
	for i, key := range dbtcontext.HookKeys {
		c.recorded.hooks[i] = model.Hooks(key)
	}
	first := r.inputsAt(model, model.At(r.settings.Now), true)
	settings, trace, err := c.evaluate(first)
	switch {
	case len(trace.Vars)+len(trace.Envs) == 0 && !trace.Clock:
		c.fixed = &c.recorded
		return c, nil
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
		if shape[name] = 0; slices.Contains(dbtcontext.HookKeys, name) {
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
		if slices.Contains(mergedKeys, key) {
			continue
		}
		plain, err := manifest.Plain(value)
		if err != nil {
			return nil, err
		}
		if i := slices.Index(dbtcontext.HookKeys, key); i >= 0 {
			if applied.hooks[i], err = replaceLastHooks(applied.hooks[i], plain.([]any)); err != nil {
				return nil, err
			}
			continue
		}
		if reflect.DeepEqual(plain, applied.values[key]) {
			continue
		}
		if slices.Contains(identityKeys, key) || (key == "incremental_strategy" && (plain == "microbatch" || c.node.IsMicrobatch())) {
			return nil, &NeedsDbt{fmt.Sprintf("its %s depends on a var, and differs here from the manifest's", key)}
		}
		applied.values[key] = plain
		applied.changed.SetStr(key, value)
	}
	return applied, nil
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

// refuseMovingNames finds a table, the node's own or one that it reads, whose
// name depends on the partition. The manifest has only one of its names.
func (r *Rewriter) refuseMovingNames(node *manifest.Node) error {
	for _, named := range append([]*manifest.Node{node}, node.Parents...) {
		moves, known := r.movingNames.Load(named)
		if !known {
			moves, _ = r.movingNames.LoadOrStore(named, r.nameMoves(named))
		}
		if moves.(bool) {
			return &NeedsDbt{"the table name of " + named.Label + " depends on the partition"}
		}
		if named != node && named.IsEphemeral() {
			if err := r.refuseMovingNames(named); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Rewriter) nameMoves(node *manifest.Node) bool {
	if r.ReadsPartition(r.Project.NameReach(node)) {
		return true
	}
	if node.Kind != "model" || cmp.Or(node.Config.Get("alias").Str, node.Config.Get("schema").Str, node.Config.Get("database").Str) == "" {
		return false
	}
	reach := r.Project.Reach(node)
	if !r.ReadsPartition(reach) {
		return false
	}
	c := &modelConfig{rewriter: r, node: node, places: reach.ConfigCalls, templated: r.Project.TemplatedConfigs(node)}
	for _, at := range trialTimes {
		settings, trace, err := c.evaluate(r.inputsAt(nil, partition.Window{Start: at}, true))
		if err != nil {
			return r.readsAny(trace.Vars, trace.Envs)
		}
		for _, key := range []string{"alias", "schema", "database"} {
			value, isSet := settings.GetStr(key)
			if name, _ := jinja.AsString(value); isSet && r.readsAny(trace.Vars, trace.Envs) && name != node.Config.Get(key).Str {
				return true
			}
		}
	}
	return false
}
