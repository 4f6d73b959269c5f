// Package dbtcontext evaluates a node's Jinja with the names that dbt gives it:
// ref, var, config, adapter, the manifest's macros and the rest. Whatever it
// cannot give exactly as dbt would is an error.
package dbtcontext

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// Engine evaluates the nodes of one project. It is safe for concurrent use.
type Engine struct {
	Project *manifest.Project
	target  Target
	classes *classes
	quoting policy

	relations sync.Map // *manifest.Node to *Relation
	graph     sync.Map // section name to its keys
}

// New returns an engine for a project and a target.
func New(project *manifest.Project, target Target) *Engine {
	e := &Engine{Project: project, target: target, classes: classesOf(project)}
	e.quoting = e.projectQuoting()
	return e
}

// KnowsAdapter reports whether the engine reproduces the project's adapter.
func (e *Engine) KnowsAdapter() bool { return e.classes != nil }

// Inputs are what differs between two calls of dbt on the same project.
type Inputs struct {
	// Var returns a var of the command line, or nil.
	Var func(name string) jinja.Value
	Env func(name string) (string, bool)
	// Batch is set for one batch of a microbatch model.
	Batch *Batch
	// Config holds the keys whose value differs from the manifest's.
	Config *jinja.Dict
	// Globals hide macros and built-ins of the same names.
	Globals map[string]jinja.Value
	// TableExists says whether the node's own table does.
	TableExists bool
	// Tables answers questions about other relations; it may be nil.
	Tables       Tables
	Command      string
	FullRefresh  bool
	Now          time.Time
	InvocationID string
}

// Batch is one window of a microbatch model.
type Batch struct {
	partition.Window
	Grain partition.Grain
	// Dummy marks the batch that dbt 2.0 compiles with, which has no ID and filters nothing.
	Dummy bool
}

// Tables knows what some relations look like in the warehouse.
type Tables interface {
	// Table returns nil for a relation that does not exist, and false if it cannot tell.
	Table(relation *Relation) (table *warehouse.Table, known bool)
}

// Trace records which inputs an evaluation read.
type Trace struct {
	Vars, Envs []string
	Target     bool // a part of target other than its type
	Tables     bool
	OwnTable   bool
	Clock      bool
	Invocation bool // its ID or its command
	// Assumed lists what was taken on trust, and holds only if dbt's SQL confirms it.
	Assumed []string
}

func note(list *[]string, item string) {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

// NeedsWarehouse is the error for a question that only the warehouse can answer.
type NeedsWarehouse struct {
	Call string
	// Metadata is set when the question is which columns or relations exist.
	Metadata bool
}

func (e *NeedsWarehouse) Error() string {
	if e.Metadata {
		return "it asks the warehouse for columns or relations (" + e.Call + ")"
	}
	return "it queries the warehouse (" + e.Call + ")"
}

// MissingInput is the error for something that dbt would know and we do not.
type MissingInput struct{ Reason string }

func (e *MissingInput) Error() string { return e.Reason }

// Rejected is the error for input on which dbt itself would stop.
type Rejected struct{ Reason string }

func (e *Rejected) Error() string { return e.Reason }

// Select returns the node's compiled SQL, with its ephemeral parents inlined.
func (e *Engine) Select(node *manifest.Node, in *Inputs, trace *Trace) (string, error) {
	c := e.newContext(node, in, trace)
	sql, err := c.renderNode()
	if err != nil || len(c.ephemerals) == 0 {
		return sql, err
	}
	return c.inlineEphemerals(sql)
}

// Render evaluates a hook of the node.
func (e *Engine) Render(node *manifest.Node, source string, in *Inputs, trace *Trace) (string, error) {
	c := e.newContext(node, in, trace)
	c.inHook = true
	return c.render(jinja.NewThread(c), source)
}

// ConfigCall is what a node's config() calls came to.
type ConfigCall struct {
	Values *jinja.Dict // hooks are gathered in lists under "pre-hook" and "post-hook"
	// Inputs is the trace up to the last call, or of everything if a call may have been skipped.
	Inputs Trace
}

// ConfigCalls evaluates the node as dbt does while parsing. Places is the
// number of places that call config().
func (e *Engine) ConfigCalls(node *manifest.Node, in *Inputs, places int) (*ConfigCall, error) {
	c := e.newContext(node, in, &Trace{})
	c.parse = &parseState{Values: jinja.NewDict()}
	_, err := c.renderNode()
	if c.parse.calls >= places {
		// dbt forgives undefined values while it parses, and what follows the last call cannot matter.
		return &c.parse.ConfigCall, nil
	}
	c.parse.Inputs = *c.trace
	return &c.parse.ConfigCall, err
}

// TemplatedConfig evaluates a config that a YAML file sets with Jinja.
func (e *Engine) TemplatedConfig(node *manifest.Node, config manifest.TemplatedConfig, in *Inputs, trace *Trace) (jinja.Value, error) {
	c := e.newContext(node, in, trace)
	return e.Project.Snippets.RenderNative(jinja.NewThread(c), config.Value, yamlGlobals{c, config.InSchema})
}

// GeneratedName evaluates generate_schema_name or generate_database_name for a node.
func (e *Engine) GeneratedName(node *manifest.Node, part string, in *Inputs, trace *Trace) (string, error) {
	c := e.newContext(node, in, trace)
	c.parse = &parseState{Values: jinja.NewDict()}
	macro, err := c.macro(e.Project.Macros.Find(node.Package, "generate_"+part+"_name"))
	if macro == nil || e.classes == nil {
		return "", cmp.Or(err, error(&MissingInput{"generate_" + part + "_name cannot be evaluated"}))
	}
	custom := manifest.FromJSON(node.Config.Get(part))
	name, err := jinja.NewThread(c).Call(macro, jinja.Args{Positional: []jinja.Value{custom, c.nodeRecord(node, false)}})
	if err != nil {
		return "", err
	}
	return jinja.ToStr(name)
}
