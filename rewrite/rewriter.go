// Package rewrite turns a model and a window into the SELECT that dbt would
// compile for it, or says why only dbt can. It reads no clock.
package rewrite

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// Settings are the inputs of one call that are not in the project's files.
type Settings struct {
	Now    time.Time
	Getenv func(name string) (string, bool)
	// Tables answers questions about columns and relations. Nil means catalog.json.
	Tables dbtcontext.Tables
}

// Rewriter makes the SQL of one project. It is safe for concurrent use.
type Rewriter struct {
	Project *manifest.Project
	Engine  *dbtcontext.Engine
	Target  dbtcontext.Target
	Dialect sqltext.Dialect

	settings     Settings
	vars, env    map[string]binding // of every partitioned model
	invocationID string             // of a run; SQL that is only written out keeps the manifest's
	definitions  sync.Map           // *manifest.Node to a func() Definition
	movingNames  sync.Map           // *manifest.Node to the reason, or ""
}

// binding is a partition var together with the calendar of the model that declares it.
type binding struct {
	format   partition.Format
	calendar partition.Calendar
}

// New prepares a project. Models are all its partitioned ones, selected or
// not, because each call of dbt needs the vars of all.
func New(project *manifest.Project, profile *manifest.Profile, models []*manifest.Partitioned, settings Settings) (*Rewriter, error) {
	r := &Rewriter{Project: project, Dialect: project.Warehouse.Dialect, settings: settings}
	r.vars, r.env = map[string]binding{}, map[string]binding{}
	if settings.Tables == nil {
		r.settings.Tables = catalogTables{project}
	}
	for _, model := range models {
		if model.Err == nil {
			share(r.vars, model.Vars, model.Calendar)
			share(r.env, model.Env, model.Calendar)
		}
	}
	var err error
	if r.Target, err = r.chooseTarget(profile); err != nil {
		return nil, err
	}
	r.Engine = dbtcontext.New(project, r.Target)
	return r, nil
}

// share records bindings. Where models differ over a name, the finest grain has it.
func share(all map[string]binding, bindings []manifest.Binding, calendar partition.Calendar) {
	for _, own := range bindings {
		if other, taken := all[own.Name]; !taken || calendar.Grain.FinerThan(other.calendar.Grain) {
			all[own.Name] = binding{own.Format, calendar}
		}
	}
}

// ReadsPartition reports whether reach includes any model's partition var.
func (r *Rewriter) ReadsPartition(reach *manifest.Reach) bool {
	return r.readsAny(reach.Vars, reach.Envs)
}

func (r *Rewriter) readsAny(vars, envs []string) bool {
	in := func(bindings map[string]binding) func(string) bool {
		return func(name string) bool { _, ok := bindings[name]; return ok }
	}
	return slices.ContainsFunc(vars, in(r.vars)) || slices.ContainsFunc(envs, in(r.env))
}

// valueAt spells a partition var for a window: as own declares it, or else as
// the model that does declare it would at the window's start.
func valueAt(shared map[string]binding, own []manifest.Binding, name string, window partition.Window) (string, bool) {
	for _, declared := range own {
		if declared.Name == name {
			return declared.Format.Spell(window), true
		}
	}
	other, ok := shared[name]
	if !ok {
		return "", false
	}
	return other.format.Spell(other.calendar.At(window.Start)), true
}

// asGiven makes a partition var a date or a number if it was one on the command line, where it stood without quotes.
func (r *Rewriter) asGiven(name, text string) jinja.Value {
	given, _ := r.Project.CommandVars.GetStr(name)
	if given == nil && r.Project.Invocation != nil {
		given, _ = r.Project.Invocation.Vars.GetStr(name)
	}
	if _, isText := given.(jinja.Str); given == nil || isText {
		return jinja.Str(text)
	}
	// YAML would read the hour 07 as 7.
	if value, err := manifest.ParseYAML([]byte(text)); err == nil && value.Type() == given.Type() && (value.Type() != "int" || text[0] != '0') {
		return value
	}
	return jinja.Str(text)
}

// CommandVar returns a var of the command line, or nil. One that holds a secret is withheld.
func (r *Rewriter) CommandVar(name string) jinja.Value {
	return commandVar(r.Project.CommandVars, name)
}

func commandVar(vars *jinja.Dict, name string) jinja.Value {
	value, ok := vars.GetStr(name)
	if !ok {
		return nil
	}
	if text, _ := jinja.ToStr(value); strings.Contains(manifest.Scrub(text), manifest.Masked) {
		return dbtcontext.Withheld{}
	}
	return value
}

// inputsAt are those of the dbt call that would build a window. Model may be nil.
func (r *Rewriter) inputsAt(model *manifest.Partitioned, window partition.Window, tableExists bool) *dbtcontext.Inputs {
	model = cmp.Or(model, &manifest.Partitioned{})
	in := &dbtcontext.Inputs{
		TableExists: tableExists, Tables: r.settings.Tables, Command: "run",
		Now: r.settings.Now, InvocationID: cmp.Or(r.invocationID, r.Project.InvocationID),
		Var: func(name string) jinja.Value {
			if value, ok := valueAt(r.vars, model.Vars, name, window); ok {
				return r.asGiven(name, value)
			}
			return r.CommandVar(name)
		},
		Env: func(name string) (string, bool) {
			if value, ok := valueAt(r.env, model.Env, name, window); ok {
				return value, true
			}
			return r.settings.Getenv(name)
		},
	}
	if model.Microbatch {
		in.Batch = &dbtcontext.Batch{Window: window, Grain: model.Grain}
	}
	return in
}

// recordedInputs are those of the dbt call that wrote the manifest, as far as they are known.
func (r *Rewriter) recordedInputs() *dbtcontext.Inputs {
	invocation := cmp.Or(r.Project.Invocation, &manifest.Invocation{Command: "compile"})
	vars := r.Project.CommandVars
	if invocation.KnowsVars {
		vars = invocation.Vars
	}
	return &dbtcontext.Inputs{
		Var: func(name string) jinja.Value { return commandVar(vars, name) }, Env: r.settings.Getenv,
		Tables: r.settings.Tables, Command: invocation.Command, FullRefresh: invocation.FullRefresh,
		Now: r.Project.StartedAt, InvocationID: r.Project.InvocationID,
	}
}

// ExampleSelect returns a node's SELECT on a first run, good for telling its
// columns, or "" if it cannot be evaluated.
func (r *Rewriter) ExampleSelect(node *manifest.Node) string {
	var trace dbtcontext.Trace
	sql, err := r.Engine.Select(node, r.inputsAt(nil, r.ExampleWindow(), false), &trace)
	if err != nil || len(trace.Assumed) > 0 {
		return ""
	}
	return sql
}

// catalogTables answers from catalog.json, which cannot tell that a relation is missing.
type catalogTables struct{ project *manifest.Project }

func (c catalogTables) Table(relation *dbtcontext.Relation) (*warehouse.Table, bool) {
	table := c.project.Catalog().Table(relation.Path[:]...)
	return table, table != nil
}
