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
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// The tags of the hooks of dbt_project.yml.
const (
	onRunStart = "on-run-start"
	onRunEnd   = "on-run-end"
)

// projectHooks returns the hooks of one kind in dbt's order: packages by name, and the project's own last.
func (s *session) projectHooks(kind string) (hooks []*manifest.Node) {
	var own []*manifest.Node
	for _, node := range s.project.Nodes {
		switch {
		case node.Kind != "operation" || !slices.Contains(node.Tags(), kind):
		case node.Package == s.project.ProjectName:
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

func (s *session) hookSQL(hook *manifest.Node, in *dbtcontext.Inputs) (string, error) {
	sql, err := s.project.Rewriter.Engine.Select(hook, in, &dbtcontext.Trace{})
	if parsed := gjson.Parse(sql); gjson.Valid(sql) && parsed.IsObject() {
		sql = parsed.Get("sql").Str
	}
	return strings.TrimSpace(sql), err
}

// dbtHooks says why dbt must run the project's hooks: at the start, at the end, or with each partition.
type dbtHooks struct{ start, end, each string }

// findDbtHooks tries each hook before anything is written. dbt runs hooks only around
// a model, so one that we cannot evaluate takes steps to dbt with it.
func (s *session) findDbtHooks(ctx context.Context, command string, models []*modelRun) (found dbtHooks) {
	if s.SkipProjectHooks {
		return found
	}
	for kind, reason := range map[string]*string{onRunStart: &found.start, onRunEnd: &found.end} {
		for _, hook := range s.projectHooks(kind) {
			_, err := s.hookSQL(hook, s.hookInputs(ctx, kind, command, models, func(m *modelRun) bool { return len(m.windows) > 0 }))
			if err == nil {
				continue
			}
			cause, _, _ := strings.Cut(err.Error(), "\n")
			*reason = cmp.Or(*reason, fmt.Sprintf("only dbt can run the hook %s (%s)", hook.Name, cause))
			if s.project.Rewriter.ReadsPartition(s.project.Reaches.Of(hook)) {
				found.each = "a hook of the project reads the partition's var"
			}
		}
	}
	return found
}

// runProjectHooks runs the hooks of one kind on one session, and reports whether none failed.
// Command is dbt's name for the call.
func (s *session) runProjectHooks(ctx context.Context, kind, command string, models []*modelRun) bool {
	hooks := s.projectHooks(kind)
	if len(hooks) == 0 || s.SkipProjectHooks {
		return true
	}
	in := s.hookInputs(ctx, kind, command, models, func(m *modelRun) bool { return m.built })
	err := s.with(ctx, true, func(session conn.Session) error {
		for ; len(hooks) > 0; hooks = hooks[1:] {
			sql, err := s.hookSQL(hooks[0], in)
			if err == nil && sql != "" {
				err = session.Exec(ctx, sql)
				s.forgetAll()
			}
			if err != nil {
				return err
			}
			s.add(Event{Kind: HookEvent, Hook: hooks[0].Name, State: Done})
		}
		return nil
	})
	for i, hook := range hooks {
		event := Event{Kind: HookEvent, Hook: hook.Name, State: Skipped}
		if i == 0 && ctx.Err() == nil {
			event.State, event.Message = Failed, fmt.Sprint(err)
		}
		s.add(event)
	}
	return err == nil
}

// startHooks runs the on-run-start hooks, and reports whether the call may go on, as dbt decides it.
func (s *session) startHooks(ctx context.Context, command string, models []*modelRun) bool {
	if s.runProjectHooks(ctx, onRunStart, command, models) || (!s.FailFast && s.project.Flags["skip_nodes_if_on_run_start_fails"] != true) {
		return true
	}
	s.summary.Stopped = "an on-run-start hook failed"
	return false
}

func (s *session) hookInputs(ctx context.Context, kind, command string, models []*modelRun, built func(*modelRun) bool) *dbtcontext.Inputs {
	rewriter := s.project.Rewriter
	in := &dbtcontext.Inputs{
		Tables: s.liveTables(ctx), Command: command, FullRefresh: s.FullRefresh, Now: s.project.Now, InvocationID: s.id,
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
