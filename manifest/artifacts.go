package manifest

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Invocation is what run_results.json records of a dbt command.
type Invocation struct {
	Command     string
	Vars        *jinja.Dict
	Target      string // "" when it was left to the profile's default
	FullRefresh bool
	// AltersRefs is set for --defer, --empty and --sample, under which ref() gives other SQL.
	AltersRefs bool
	// KnowsVars is false for dbt 2.0, which does not record them.
	KnowsVars bool
}

// Artifacts reads the other JSON files that dbt leaves beside the manifest.
type Artifacts struct{ dir string }

// RunResults returns run_results.json, whichever call of dbt wrote it. It is empty if there is none.
func (a Artifacts) RunResults() gjson.Result { return a.read("run_results.json") }

// read returns one of them. One that is missing or
// damaged only means that less can be checked.
func (a Artifacts) read(name string) gjson.Result {
	data, _ := readFile(filepath.Join(a.dir, name))
	r := newJSONReader(data)
	value := r.value()
	if r.valid() {
		return value
	}
	return gjson.Result{}
}

// invocationOf returns the call of dbt that wrote a manifest, or nil if another came after it.
func (a Artifacts) invocationOf(m *Manifest) *Invocation {
	results := a.RunResults()
	if m.InvocationID == "" || results.Get("metadata.invocation_id").Str != m.InvocationID {
		return nil
	}
	args := results.Get("args").Map()
	return &Invocation{
		Command:     args["which"].Str,
		Vars:        withDates(dictAt(FromJSON(args["vars"])), args["invocation_command"].Str),
		Target:      args["target"].Str,
		FullRefresh: args["full_refresh"].Bool(),
		AltersRefs:  args["defer"].Bool() || args["empty"].Bool() || args["sample"].Type != gjson.Null,
		KnowsVars:   args["vars"].Exists() || !m.DbtVersion.AtLeast(2),
	}
}

// withDates gives back their type to the vars that were dates, which JSON
// records as text. The command line shows whether they stood in quotes.
func withDates(vars *jinja.Dict, command string) *jinja.Dict {
	_, rest, found := strings.CutLast(command, " --vars")
	if !found {
		return vars
	}
	// The words were joined without their quotes, so any later flag may end the YAML.
	rest = strings.TrimPrefix(rest, "=") + " -"
	const maxTries = 50
	words := strings.SplitN(rest, " -", maxTries)
	for end := 1; end < len(words); end++ {
		typed, _ := ParseYAML([]byte(strings.TrimSpace(strings.Join(words[:end], " -"))))
		if dictAt(typed).Len() == vars.Len() {
			return restoreDates(vars, typed).(*jinja.Dict)
		}
	}
	return vars
}

func restoreDates(recorded, typed jinja.Value) jinja.Value {
	switch recorded := recorded.(type) {
	case jinja.Str:
		if isDate(typed) {
			return typed
		}
	case *jinja.List:
		for i, item := range listOf(typed)[:min(len(listOf(typed)), len(recorded.Items))] {
			recorded.Items[i] = restoreDates(recorded.Items[i], item)
		}
	case *jinja.Dict:
		for key, item := range dictAt(typed).All() {
			if own := at(recorded, text(key)); own != nil {
				recorded.SetStr(text(key), restoreDates(own, item))
			}
		}
	}
	return recorded
}

// Catalog is what `dbt docs generate` found in the warehouse.
type Catalog struct{ tables map[string]*warehouse.Table }

// Table returns the relation with this database, schema and name, in any case, or nil.
func (c *Catalog) Table(path ...string) *warehouse.Table {
	return c.tables[strings.ToLower(strings.Join(path, "."))]
}

func (a Artifacts) readCatalog() *Catalog {
	catalog, file := &Catalog{tables: map[string]*warehouse.Table{}}, a.read("catalog.json")
	for _, section := range []string{"nodes", "sources"} {
		for entry := range file.Get(section).Values() {
			about := entry.Get("metadata").Map()
			table := &warehouse.Table{IsView: strings.EqualFold(about["type"].Str, "view")}
			columns := slices.SortedStableFunc(entry.Get("columns").Values(), func(a, b gjson.Result) int {
				return cmp.Compare(a.Get("index").Int(), b.Get("index").Int())
			})
			for _, column := range columns {
				table.Columns = append(table.Columns, warehouse.Column{Name: column.Get("name").Str, Type: column.Get("type").Str})
			}
			catalog.tables[strings.ToLower(about["database"].Str+"."+about["schema"].Str+"."+about["name"].Str)] = table
		}
	}
	return catalog
}
