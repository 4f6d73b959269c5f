package manifest

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// settingRenderer renders the Jinja in dbt_project.yml and profiles.yml.
type settingRenderer struct {
	snippets    *Snippets
	commandVars func() *jinja.Dict // they change once dbt's last call is known
}

func (r settingRenderer) render(value jinja.Value, allowSecrets bool) (jinja.Value, error) {
	if value == nil {
		return jinja.None, nil
	}
	return r.snippets.RenderNative(jinja.NewThread(nil), value, settingGlobals{r.commandVars(), allowSecrets})
}

type settingGlobals struct {
	commandVars  *jinja.Dict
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
	if value := cmp.Or(at(g.commandVars, text(bound[0])), bound[1]); value != nil {
		return value, nil
	}
	return nil, fmt.Errorf("the var %s is not set; give it with --vars", text(bound[0]))
}
