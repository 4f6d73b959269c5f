package dbtcontext

import (
	"fmt"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/manifest"
)

// MissingVar is the error for a var that nothing sets and that has no default.
type MissingVar struct{ Name string }

func (e *MissingVar) Error() string {
	return fmt.Sprintf("the var %s is not set; give it with --vars, or in dbt_project.yml", e.Name)
}

// Withheld stands for a var whose value must not reach SQL files.
type Withheld struct{}

// Type implements jinja.Value.
func (Withheld) Type() string { return "str" }

func (c *context) varObject() jinja.Value {
	return callableObject{object{"RuntimeVar", c.varAttr}, c.variable}
}

func (c *context) varAttr(name string) (jinja.Value, error) {
	if name != "has_var" {
		return nil, jinja.Unsupportedf("it reads var.%s", name)
	}
	return textFunction(name, func(name string, _ []jinja.Value) (jinja.Value, error) {
		value, err := c.rawVar(name, true, true)
		return jinja.Bool(value != nil), err
	}, "var_name"), nil
}

// rawVar returns a var unrendered, or nil. Optional says that its absence is no error.
func (c *context) rawVar(name string, fromProject, optional bool) (jinja.Value, error) {
	note(&c.trace.Vars, name)
	value, known := c.in.Var(name), true
	if value == nil && fromProject {
		value, known = c.Project.Vars.Lookup(c.node.Package, name)
	}
	switch value.(type) {
	case Withheld:
		return nil, &MissingInput{"the var " + name + " holds a secret"}
	case *jinja.List, *jinja.Dict:
		return c.keep("var "+name, func() jinja.Value { return jinja.DeepCopy(value) }), nil
	}
	if !known {
		reason := fmt.Sprintf("it reads the var %s, and the dbt_project.yml of %s is not at hand", name, c.node.Package)
		if !optional {
			return nil, &MissingInput{reason}
		}
		note(&c.trace.Assumed, reason)
	}
	return value, nil
}

func (c *context) variable(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	value, fallback, err := c.lookUpVar(args, true)
	if source, ok := value.(jinja.Str); ok {
		rendered, err := c.render(th, string(source))
		return jinja.Str(rendered), err
	}
	return firstValue(value, fallback), err
}

// yamlVar is var() in a YAML file, which does not render the value, and in
// dbt_project.yml sees only the command line.
func (g yamlGlobals) yamlVar(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	value, fallback, err := g.lookUpVar(args, g.inSchema || g.Project.Vars.FromVarsFile())
	return firstValue(value, fallback), err
}

func (c *context) lookUpVar(args jinja.Args, fromProject bool) (value, fallback jinja.Value, err error) {
	bound, err := args.Bind("var", "var_name", "default?")
	if err != nil {
		return nil, nil, err
	}
	name, ok := jinja.AsString(bound[0])
	if !ok {
		return nil, nil, jinja.Unsupportedf("var() of a %s", bound[0].Type())
	}
	fallback = bound[1]
	if fallback == nil && c.parse != nil {
		fallback = jinja.None
	}
	if value, err = c.rawVar(name, fromProject, fallback != nil); err == nil && value == nil && fallback == nil {
		err = &MissingVar{name}
	}
	return value, fallback, err
}

func (c *context) envVar(name string, args []jinja.Value) (jinja.Value, error) {
	if strings.HasPrefix(name, manifest.SecretPrefix) {
		return nil, &Rejected{"it reads " + name + ", and dbt allows secrets only in profiles.yml and packages.yml"}
	}
	note(&c.trace.Envs, name)
	if value, ok := c.in.Env(name); ok {
		return jinja.Str(value), nil
	}
	if !given(args[1]) {
		return nil, &MissingInput{"it reads the environment variable " + name + ", which is not set"}
	}
	return args[1], nil
}
