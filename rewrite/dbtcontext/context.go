package dbtcontext

import (
	"maps"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/manifest"
)

// context is the globals of one evaluation of one node.
type context struct {
	*Engine
	node   *manifest.Node
	in     *Inputs
	trace  *Trace
	parse  *parseState // nil while dbt would be executing
	inHook bool

	ephemerals []*manifest.Node // in the order of their first ref()
	// kept holds the values that a template may change and expect to find changed.
	kept        map[string]jinja.Value
	renderDepth int
}

func (e *Engine) newContext(node *manifest.Node, in *Inputs, trace *Trace) *context {
	return &context{Engine: e, node: node, in: in, trace: trace}
}

// Now gives modules.datetime the invocation's clock.
func (c *context) Now() time.Time {
	c.trace.Clock = true
	return c.in.Now
}

func (c *context) keep(key string, build func() jinja.Value) jinja.Value {
	value, ok := c.kept[key]
	if !ok {
		value = build()
		if c.kept == nil {
			c.kept = map[string]jinja.Value{}
		}
		c.kept[key] = value
	}
	return value
}

// Lookup resolves a global. As in dbt, macros and packages hide built-ins.
func (c *context) Lookup(th *jinja.Thread, name string) (jinja.Value, error) {
	if value := c.in.Globals[name]; value != nil {
		return value, nil
	}
	if macro := c.Project.Macros.Find(c.node.Package, name); macro != nil {
		return c.macro(macro)
	}
	if macros := c.Project.Macros.Package(name); macros != nil {
		return &record{
			keys: func() ([]string, error) { return slices.Sorted(maps.Keys(macros)), nil },
			get:  func(name string) (jinja.Value, error) { return c.macro(macros[name]) },
		}, nil
	}
	switch name {
	case "context":
		return &record{get: func(name string) (jinja.Value, error) { return c.Lookup(th, name) }}, nil
	case "builtins":
		return &record{get: c.builtin}, nil
	case "_dbt_generic_test_kwargs":
		return c.testArguments(th)
	}
	return c.builtin(name)
}

func (c *context) macro(macro *manifest.Macro) (jinja.Value, error) {
	if macro == nil {
		return nil, nil
	}
	template, err := macro.Template()
	if err != nil {
		return nil, err
	}
	if bound := template.Macro(macro.Name, c); bound != nil {
		return bound, nil
	}
	return nil, &MissingInput{"the manifest lacks the source of the macro " + macro.Name}
}

func (c *context) renderNode() (string, error) {
	source, ok := c.node.RawCode()
	switch {
	case c.classes == nil:
		return "", jinja.Unsupportedf("dbtpart does not know the %s adapter", c.Project.Adapter)
	case c.node.IsPython():
		return "", jinja.Unsupportedf("it is a Python model")
	case !ok:
		return "", &MissingInput{"the manifest lacks its source"}
	case !manifest.HasJinja(source):
		return source, nil
	}
	template, err := c.node.Template()
	if err != nil {
		return "", err
	}
	return template.Render(jinja.NewThread(c), c)
}

// maxRenderDepth stops a var or a render() that refers to itself.
const maxRenderDepth = 50

func (c *context) render(th *jinja.Thread, source string) (string, error) {
	if !manifest.HasJinja(source) {
		return source, nil
	}
	template, err := c.Project.Snippets.Parse(source)
	if err != nil {
		return "", err
	}
	if c.renderDepth == maxRenderDepth {
		return "", jinja.Errorf(jinja.KindLimit, "a var or render() refers to itself more than %d times", maxRenderDepth)
	}
	c.renderDepth++
	defer func() { c.renderDepth-- }()
	return template.Render(th, c)
}

// yamlGlobals are the few names that dbt gives to Jinja in a YAML file.
type yamlGlobals struct {
	*context
	inSchema bool
}

func (g yamlGlobals) Lookup(_ *jinja.Thread, name string) (jinja.Value, error) {
	switch name {
	case "var":
		return jinja.NewBuiltin(name, g.yamlVar), nil
	case "this", "ref", "source", "config", "model", "adapter", "api", "execute", "graph", "schema", "database":
		return nil, nil
	}
	return g.builtin(name)
}
