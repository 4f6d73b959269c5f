package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// The tags of the hooks of dbt_project.yml.
const (
	onRunStart = "on-run-start"
	onRunEnd   = "on-run-end"
)

// hooksOf returns the hooks of one kind in dbt's order: packages by name, and the project's own last.
func hooksOf(p *manifest.Project, kind string) (hooks []*manifest.Node) {
	var own []*manifest.Node
	for _, node := range p.Nodes {
		switch {
		case node.Kind != "operation" || !slices.Contains(node.Tags(), kind):
		case node.Package == p.ProjectName:
			own = append(own, node)
		default:
			hooks = append(hooks, node)
		}
	}
	order := func(a, b *manifest.Node) int {
		return cmp.Or(strings.Compare(a.Package, b.Package), cmp.Compare(a.Field("index").Int(), b.Field("index").Int()))
	}
	slices.SortFunc(hooks, order)
	slices.SortFunc(own, order)
	return append(hooks, own...)
}

// projectHooks runs the hooks of dbt_project.yml around one call.
type projectHooks struct {
	call    *call
	command string // dbt's name for the call
	models  []*modelRun
	// needDbt says why dbt must run them, and so which of each model's steps.
	needDbt dbtShare
}

func (h *projectHooks) sql(hook *manifest.Node, in *dbtcontext.Inputs) (string, error) {
	sql, err := h.call.project.Rewriter.Engine.Select(hook, in, &dbtcontext.Trace{})
	if parsed := gjson.Parse(sql); gjson.Valid(sql) && parsed.IsObject() {
		sql = parsed.Get("sql").Str
	}
	return strings.TrimSpace(sql), err
}

// newProjectHooks tries each hook before anything is written. dbt runs hooks only around
// a model, so one that we cannot evaluate takes steps to dbt with it.
func newProjectHooks(ctx context.Context, c *call, command string, models []*modelRun) *projectHooks {
	h := &projectHooks{call: c, command: command, models: models}
	if h.call.options.SkipProjectHooks {
		return h
	}
	for kind, reason := range map[string]*string{onRunStart: &h.needDbt.first, onRunEnd: &h.needDbt.last} {
		for _, hook := range hooksOf(h.call.project.Project, kind) {
			_, err := h.sql(hook, h.inputs(ctx, kind, func(m *modelRun) bool { return len(m.windows) > 0 }))
			if err == nil {
				continue
			}
			cause, _, _ := strings.Cut(err.Error(), "\n")
			*reason = cmp.Or(*reason, fmt.Sprintf("only dbt can run the hook %s (%s)", hook.Name, cause))
			if h.call.project.Rewriter.ReadsPartition(h.call.project.Reaches.Of(hook)) {
				h.needDbt.all = "a hook of the project reads the partition's var"
			}
		}
	}
	return h
}

// run runs the hooks of one kind on one session, and reports whether none failed.
func (h *projectHooks) run(ctx context.Context, kind string) bool {
	hooks := hooksOf(h.call.project.Project, kind)
	if len(hooks) == 0 || h.call.options.SkipProjectHooks {
		return true
	}
	in := h.inputs(ctx, kind, func(m *modelRun) bool { return m.soFar().built })
	err := h.call.pool.WithOwn(ctx, func(session *conn.Session) error {
		for ; len(hooks) > 0; hooks = hooks[1:] {
			sql, err := h.sql(hooks[0], in)
			if err == nil && sql != "" {
				err = session.Exec(ctx, sql)
				h.call.pool.Tables.ForgetAll()
			}
			if err != nil {
				return err
			}
			h.call.journal.add(Event{Kind: HookEvent, Hook: hooks[0].Name, State: ledger.Done})
		}
		return nil
	})
	for i, hook := range hooks {
		event := Event{Kind: HookEvent, Hook: hook.Name, State: ledger.Skipped}
		if i == 0 && ctx.Err() == nil {
			event.State, event.Message = ledger.Failed, fmt.Sprint(err)
		}
		h.call.journal.add(event)
	}
	return err == nil
}

// start runs the on-run-start hooks, and reports whether the call may go on, as dbt decides it.
func (h *projectHooks) start(ctx context.Context) bool {
	if h.run(ctx, onRunStart) || (!h.call.options.FailFast && h.call.project.Flags["skip_nodes_if_on_run_start_fails"] != true) {
		return true
	}
	h.call.journal.summary.Stopped = "an on-run-start hook failed"
	return false
}

func (h *projectHooks) inputs(ctx context.Context, kind string, built func(*modelRun) bool) *dbtcontext.Inputs {
	c, models, rewriter := h.call, h.models, h.call.project.Rewriter
	in := &dbtcontext.Inputs{
		Tables: c.liveTables(ctx), Command: h.command, FullRefresh: c.options.FullRefresh, Now: c.project.Now, InvocationID: c.id,
		Var: func(name string) jinja.Value {
			if rewriter.IsPartitionVar(name) {
				if value, ok := soleValue(models, name); ok {
					return jinja.Str(value)
				}
				return unknown("the var " + name + ", which has no single value in this call")
			}
			return rewriter.CommandVar(name)
		},
		Env: func(name string) (string, bool) {
			if value, ok := soleValue(models, name); ok {
				return value, true
			}
			return os.LookupEnv(name)
		},
	}
	if kind == onRunEnd {
		schemas, pairs, seen := jinja.NewList(), jinja.NewList(), map[[2]string]bool{}
		for _, m := range models {
			if !slices.Contains(schemas.Items, jinja.Value(jinja.Str(m.Schema))) && built(m) {
				schemas.Items = append(schemas.Items, jinja.Str(m.Schema))
			}
			if pair := [2]string{m.Database, m.Schema}; !seen[pair] && built(m) {
				seen[pair], pairs.Items = true, append(pairs.Items, jinja.Tuple{jinja.Str(m.Database), jinja.Str(m.Schema)})
			}
		}
		in.Globals = map[string]jinja.Value{"schemas": schemas, "database_schemas": pairs, "results": unknown("results")}
	}
	return in
}

// soleValue returns a partition variable's value, if it is the same for every partition of the call.
func soleValue(models []*modelRun, name string) (string, bool) {
	var values []string
	for _, m := range models {
		if m.Partitioned == nil || len(m.windows) == 0 {
			continue
		}
		for _, binding := range slices.Concat(m.Partitioned.Vars, m.Partitioned.Env) {
			for _, window := range []partition.Window{m.windows[0], m.windows[len(m.windows)-1]} {
				if binding.Name == name {
					values = append(values, binding.Format.Spell(window))
				}
			}
		}
	}
	values = slices.Compact(values)
	if len(values) != 1 {
		return "", false
	}
	return values[0], true
}

// unknown stands for what dbt would give a hook and we cannot. Any use of it is an error.
type unknown string

func (u unknown) err() error                            { return jinja.Unsupportedf("it reads %s", string(u)) }
func (u unknown) Type() string                          { return string(u) }
func (u unknown) Truth() (bool, error)                  { return false, u.err() }
func (u unknown) Repr() (string, error)                 { return "", u.err() }
func (u unknown) Attr(string) (jinja.Value, error)      { return nil, u.err() }
func (u unknown) Equal(jinja.Value) (bool, error)       { return false, u.err() }
func (u unknown) Is(string) (bool, error)               { return false, u.err() }
func (u unknown) Item(jinja.Value) (jinja.Value, error) { return nil, u.err() }
