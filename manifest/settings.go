package manifest

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// renderSetting renders a value of dbt_project.yml or profiles.yml.
func (p *Project) renderSetting(value jinja.Value, allowSecrets bool) (jinja.Value, error) {
	if value == nil {
		return jinja.None, nil
	}
	return p.RenderNative(jinja.NewThread(nil), value, settingGlobals{p, allowSecrets})
}

// RenderNative renders each string in value as dbt does in YAML, where the
// result need not be a string.
func (p *Project) RenderNative(th *jinja.Thread, value jinja.Value, globals jinja.Globals) (jinja.Value, error) {
	return MapStrings(value, func(source string) (jinja.Value, error) {
		if !HasJinja(source) {
			return jinja.Str(strings.TrimSuffix(source, "\n")), nil
		}
		template, err := p.Snippet(source)
		if err != nil {
			return nil, err
		}
		return template.RenderNative(th, globals)
	})
}

type settingGlobals struct {
	project      *Project
	allowSecrets bool
}

func (g settingGlobals) Lookup(_ *jinja.Thread, name string) (jinja.Value, error) {
	switch name {
	case "env_var":
		return jinja.NewBuiltin(name, g.envVar), nil
	case "var":
		return jinja.NewBuiltin(name, g.variable), nil
	case "range", "dict", "namespace":
		return nil, nil
	}
	return nil, jinja.Unsupportedf("%s is not available in this file", name)
}

func (g settingGlobals) envVar(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("env_var", "var", "default?")
	if err != nil {
		return nil, err
	}
	name := text(bound[0])
	if strings.HasPrefix(name, SecretPrefix) && !g.allowSecrets {
		return nil, fmt.Errorf("%s is a secret", name)
	}
	if value, ok := os.LookupEnv(name); ok {
		return jinja.Str(value), nil
	}
	if bound[1] == nil || bound[1].Type() == "NoneType" {
		return nil, fmt.Errorf("the environment variable %s is not set", name)
	}
	return bound[1], nil
}

func (g settingGlobals) variable(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("var", "var_name", "default?")
	if err != nil {
		return nil, err
	}
	if value := cmp.Or(at(g.project.CommandVars, text(bound[0])), bound[1]); value != nil {
		return value, nil
	}
	return nil, fmt.Errorf("the var %s is not set; give it with --vars", text(bound[0]))
}
