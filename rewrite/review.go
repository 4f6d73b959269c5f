package rewrite

import (
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// NewFor is New for a given target, whichever the manifest was made for.
func NewFor(project *manifest.Project, target dbtcontext.Target, models []*manifest.Partitioned, settings Settings) (*Rewriter, error) {
	r, err := New(project, nil, models, settings)
	if err != nil {
		return nil, err
	}
	r.Target, r.Engine = target, dbtcontext.New(project, target)
	return r, nil
}

// IsPartitionVar reports whether a var or an environment variable names some model's partition.
func (r *Rewriter) IsPartitionVar(name string) bool {
	return r.readsAny([]string{name}, []string{name})
}

// Replay evaluates a model as dbt did when it compiled the manifest. Where dbt's
// partition vars were not recorded, they are taken for the partition that holds at.
func (r *Rewriter) Replay(model *manifest.Partitioned, at, now time.Time, tableExists bool) (string, dbtcontext.Trace, error) {
	in, guess := r.recordedInputs(), r.inputsAt(model, model.At(at), true)
	in.TableExists, in.Now, in.Env = tableExists, now, guess.Env
	if !r.knowsRecordedVars() {
		in.Var = guess.Var
	}
	var trace dbtcontext.Trace
	sql, err := r.Engine.Select(model.Node, in, &trace)
	return sql, trace, err
}

// Reparsed returns the keys of a model's config that hang on the target, the
// environment, the clock or the partition, with their values under this rewriter's.
// The manifest has the values of whoever called dbt. Model is nil for an unpartitioned node.
func (r *Rewriter) Reparsed(node *manifest.Node, model *manifest.Partitioned) map[string]any {
	if model == nil {
		model = &manifest.Partitioned{Node: node, Reach: r.Project.Reaches.Of(node)}
		model.Grain = partition.Hour
	}
	c := r.newModelConfig(node, model.Reach)
	settings, trace, err := c.evaluate(r.inputsAt(model, model.At(trialTimes[0]), true))
	personal := trace.Target || trace.Clock || trace.Invocation || len(trace.Envs) > 0
	if err != nil || (!personal && !r.readsAny(trace.Vars, nil)) {
		return nil
	}
	later := jinja.NewDict()
	if !personal {
		if later, _, err = c.evaluate(r.inputsAt(model, model.At(trialTimes[1]), true)); err != nil {
			return nil
		}
	}
	values := map[string]any{}
	for name, value := range settings.All() {
		key := string(name.(jinja.Str))
		if other, isSet := later.GetStr(key); isSet && sameValue(value, other) {
			continue // what dbt recorded may show a var's earlier default
		}
		plain, err := manifest.Plain(value)
		switch {
		case err != nil:
		case slices.Contains(dbtcontext.HookKeys, key):
			if hooks, err := replaceLastHooks(node.Hooks(key), plain.([]any)); err == nil {
				values[key] = asRecorded(hooks)
			}
		case !slices.Contains(mergedKeys, key) || key == "begin" || key == "batch_size" || key == "lookback":
			values[key] = plain
		}
	}
	return values
}

func sameValue(a, b jinja.Value) bool { return flowYAML(a) == flowYAML(b) }

func asRecorded(hooks []manifest.Hook) []map[string]any {
	recorded := []map[string]any{}
	for _, hook := range hooks {
		recorded = append(recorded, map[string]any{"sql": hook.SQL, "transaction": hook.Transaction})
	}
	return recorded
}

// GeneratedName returns the database, schema or alias that dbt would give a model under
// this rewriter's target.
func (r *Rewriter) GeneratedName(node *manifest.Node, part string) (string, error) {
	var trace dbtcontext.Trace
	return r.Engine.GeneratedName(node, part, r.inputsAt(nil, r.ExampleWindow(), true), &trace)
}

// SourceSetting evaluates the database or schema that a source declares with Jinja,
// and tells whether it hangs on the target or the environment.
func (r *Rewriter) SourceSetting(node *manifest.Node, source string) (name string, personal bool, err error) {
	var trace dbtcontext.Trace
	setting := manifest.TemplatedConfig{Value: jinja.Str(source), InSchema: true}
	value, err := r.Engine.TemplatedConfig(node, setting, r.inputsAt(nil, r.ExampleWindow(), true), &trace)
	if err == nil {
		name, err = jinja.ToStr(value)
	}
	return name, trace.Target || len(trace.Envs) > 0 || r.readsAny(trace.Vars, nil), err
}
