package manifest

import (
	"slices"
	"sync"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// Macro is one macro of the project, of a package or of dbt itself.
type Macro struct {
	ID, Name, Package string
	Path              string
	Source            string
	BuiltIn           bool // it came with dbt or the adapter
	template          parsedTemplate
}

// Macros resolves names as dbt's namespace does.
type Macros struct {
	All []*Macro
	// Prefixes are those that adapter.dispatch tries, in order.
	Prefixes []string
	root     string
	packages map[string]map[string]*Macro // the built-ins are all under "dbt"
	// searchOrders is the dispatch block of dbt_project.yml.
	searchOrders map[string][]string
}

func readMacro(id string, r *jsonReader) *Macro {
	macro := &Macro{ID: id}
	for key := range r.keys() {
		switch key {
		case "name":
			macro.Name = r.value().Str
		case "package_name":
			macro.Package = r.value().Str
		case "original_file_path":
			macro.Path = slashed(r.value().Str)
		case "macro_sql":
			macro.Source = r.value().Str
		default:
			r.skip()
		}
	}
	return macro
}

func indexMacros(all []*Macro, root string, prefixes []string) *Macros {
	macros := &Macros{All: all, root: root, Prefixes: prefixes, packages: map[string]map[string]*Macro{"dbt": {}}}
	var builtIn []string // the first wins
	for _, prefix := range prefixes[:len(prefixes)-1] {
		builtIn = append(builtIn, "dbt_"+prefix)
	}
	builtIn = append(builtIn, "dbt")

	for _, macro := range all {
		home := macro.Package
		if rank := slices.Index(builtIn, home); rank >= 0 {
			macro.BuiltIn, home = true, "dbt"
			if other := macros.packages[home][macro.Name]; other != nil && slices.Index(builtIn, other.Package) < rank {
				continue
			}
		}
		if macros.packages[home] == nil {
			macros.packages[home] = map[string]*Macro{}
		}
		macros.packages[home][macro.Name] = macro
	}
	return macros
}

// Package returns the macros under a name such as dbt_utils, or nil.
func (m *Macros) Package(name string) map[string]*Macro { return m.packages[name] }

// Find returns the macro that a bare name means in a node of the given package.
// As in dbt, it is the node's package that counts, never the calling macro's.
func (m *Macros) Find(nodePackage, name string) *Macro {
	if macro := m.packages[nodePackage][name]; macro != nil {
		return macro
	}
	if macro := m.packages[m.root][name]; macro != nil {
		return macro
	}
	if m.packages[name] != nil {
		return nil
	}
	return m.packages["dbt"][name]
}

// Dispatch is adapter.dispatch; namespace is "" when none was given.
func (m *Macros) Dispatch(nodePackage, name, namespace string) *Macro {
	search := m.searchOrders[namespace]
	switch {
	case len(search) > 0:
	case namespace != "" && (m.packages[namespace] != nil || namespace == m.root):
		search = []string{m.root, namespace}
	default:
		search = []string{""}
	}
	for _, home := range search {
		for _, prefix := range m.Prefixes {
			macro := m.packages[home][prefix+"__"+name]
			if home == "" {
				macro = m.Find(nodePackage, prefix+"__"+name)
			}
			if macro != nil {
				return macro
			}
		}
	}
	return nil
}

// parsedTemplate parses a source when it is first needed.
type parsedTemplate struct {
	once     sync.Once
	template *jinja.Template
	err      error
}

// dbt renames every macro as it parses, so a call always goes through its namespace.
var dbtSyntax = jinja.Options{HiddenMacros: true, MacroTags: map[string]string{"test": "test_", "data_test": "test_"}}

func (t *parsedTemplate) get(name, source string) (*jinja.Template, error) {
	t.once.Do(func() { t.template, t.err = jinja.Parse(name, source, dbtSyntax) })
	return t.template, t.err
}

// Template returns the macro's parsed source. Its lines count from the macro's first.
func (m *Macro) Template() (*jinja.Template, error) { return m.template.get(m.ID, m.Source) }

// Template returns the node's parsed source.
func (n *Node) Template() (*jinja.Template, error) { return n.template.get(n.ID, n.rawCode.Str) }
