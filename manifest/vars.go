package manifest

import (
	"cmp"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// Vars are the values that the project's files give to var().
type Vars struct {
	root  string // the project's name
	yaml  projectYAML
	files *Files
}

// Lookup returns what a var is set to for a node of the given package, or nil.
// Known is false when a file that could set it is not at hand.
func (v *Vars) Lookup(nodePackage, name string) (value jinja.Value, known bool) {
	if value := v.yaml.varOf(nodePackage, name); value != nil {
		return value, true
	}
	if nodePackage == v.root {
		return nil, v.files.dir != ""
	}
	own, installed := v.files.packages()[nodePackage]
	return own.yaml.varOf(nodePackage, name), installed
}

// FromVarsFile reports whether the vars come from vars.yml, and so also apply within dbt_project.yml.
func (v *Vars) FromVarsFile() bool {
	return v.yaml.vars.Len() > 0 && dictAt(v.yaml.values, "vars").Len() == 0
}

func (y projectYAML) varOf(nodePackage, name string) jinja.Value {
	return cmp.Or(at(y.vars, nodePackage, name), at(y.vars, name))
}
