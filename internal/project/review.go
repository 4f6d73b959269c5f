package project

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/scope"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// FromState prepares every model of a manifest that is taken as it is, however stale.
func FromState(source *manifest.Project, profile *manifest.Profile, now time.Time) (p *Project, err error) {
	p = &Project{Project: source, Profile: profile, Partitioned: source.Partitioned(), Now: now}
	if p.Rewriter, err = rewrite.New(source, profile, p.Partitioned, rewrite.Settings{Now: now, Getenv: os.LookupEnv}); err != nil {
		return nil, err
	}
	p.Selection, err = source.Select(nil, nil)
	p.index()
	return p, err
}

// InParallel calls work for 0 to count-1 on every core, and stops at an error.
func InParallel(count int, work func(i int) error) error { return inParallel(count, work) }

// HasSelectors reports whether --select narrowed the project.
func (p *Project) HasSelectors() bool { return len(p.options.Select) > 0 }

// Stored returns a test as compile writes it: with a placeholder for the moment at which the run began.
func (t *Test) Stored(windows []partition.Window) (TestSQL, error) {
	return t.within(t.table.scopeOf(Written{Windows: windows}, func(*scope.Stamp) string { return scope.SincePlaceholder }), windows)
}

// Viewpoint is all that differs between two people who call dbt on the same
// sources. Two projects that are seen from one differ only by their sources.
type Viewpoint struct {
	Target   dbtcontext.Target
	Settings rewrite.Settings
	// Vars are those of dbt's command line.
	Vars    *jinja.Dict
	Catalog func() *manifest.Catalog // may be nil
	// Names are the tables as dbt named them for Target, for naming macros that only dbt can evaluate. It may be nil.
	Names map[Naming]string
}

// Naming is one part of a node's table name, together with the config that sets it.
type Naming struct{ ID, Part, Config string }

var nameParts = [3]string{"database", "schema", "alias"}

// Names returns the table names of the nodes that partitioned models mention.
func (p *Project) Names() map[Naming]string {
	names := map[Naming]string{}
	for _, node := range p.mentioned() {
		for i, name := range pathOf(node) {
			names[namingOf(node, nameParts[i])] = name
		}
	}
	return names
}

func pathOf(node *manifest.Node) [3]string {
	return [3]string{node.Database, node.Schema, node.Identifier}
}

func namingOf(node *manifest.Node, part string) Naming {
	if node.Kind == "source" {
		return Naming{node.ID, part, node.Field("unrendered_" + part).Str}
	}
	return Naming{node.ID, part, node.Config.Get(part).Str}
}

// mentioned returns the nodes whose names can stand in the SQL of a partitioned model or of its tests.
func (p *Project) mentioned() []*manifest.Node {
	var nodes []*manifest.Node
	seen := map[*manifest.Node]bool{}
	var visit func(node *manifest.Node)
	visit = func(node *manifest.Node) {
		if seen[node] {
			return
		}
		seen[node] = true
		if node.Kind != "test" {
			nodes = append(nodes, node)
		}
		if _, partitioned := p.folders[node]; partitioned || node.IsEphemeral() || node.Kind == "test" {
			for _, parent := range node.Parents {
				visit(parent)
			}
		}
	}
	for _, model := range p.Partitioned {
		visit(model.Node)
		for _, child := range p.Children(model.Node) {
			if child.Kind == "test" {
				visit(child)
			}
		}
	}
	return nodes
}

// SeenFrom returns the project as `dbt parse` would leave it for a viewpoint.
// It changes the manifest in memory, so p must not be used again.
func (p *Project) SeenFrom(view Viewpoint) (*Project, error) {
	source := p.Project
	source.Unbuilt(view.Catalog)
	source.Options.Target, source.CommandVars = "", view.Vars
	source.Invocation = &manifest.Invocation{Command: "parse", Vars: view.Vars, KnowsVars: true}

	seen := &Project{Project: source, Profile: p.Profile, Selection: p.Selection, Now: view.Settings.Now, options: p.options}
	seen.options.Exclude = nil // it has had its say in Selection, and may name what a state lacks
	prepare := func() (err error) {
		seen.Rewriter, err = rewrite.NewFor(source, view.Target, seen.Partitioned, view.Settings)
		return err
	}
	seen.Partitioned = source.Partitioned()
	if err := prepare(); err != nil {
		return nil, err
	}
	nodes := p.mentioned()
	changed, err := seen.reparse(nodes)
	if err != nil {
		return nil, err
	}
	seen.rename(nodes, view)
	if changed {
		seen.Partitioned = source.Partitioned()
	}
	seen.index()
	return seen, prepare() // anew, since the first has kept the earlier names
}

// reparse replaces the configs that came out of the caller's own inputs, and reports whether there were any.
func (p *Project) reparse(nodes []*manifest.Node) (changed bool, err error) {
	models := map[*manifest.Node]*manifest.Partitioned{}
	for _, model := range p.Partitioned {
		if model.Err == nil {
			models[model.Node] = model
		}
	}
	configs := make([]map[string]any, len(nodes))
	_ = inParallel(len(nodes), func(i int) error {
		if nodes[i].Kind == "model" {
			configs[i] = p.Rewriter.Reparsed(nodes[i], models[nodes[i]])
		}
		return nil
	})
	for i, config := range configs {
		if len(config) > 0 {
			changed, err = true, errors.Join(err, nodes[i].Reconfigure(config))
		}
	}
	return changed, err
}

// rename puts each node where the viewpoint's target would.
func (p *Project) rename(nodes []*manifest.Node, view Viewpoint) {
	home := p.home(view.Target)
	var recorded string // the database of the manifest's own target
	if i := slices.IndexFunc(nodes, func(n *manifest.Node) bool { return n.Kind == "model" && n.Config.Get("database").Str == "" }); i >= 0 {
		recorded = nodes[i].Database
	}
	moved := make([]dbtcontext.Relation, len(nodes))
	_ = inParallel(len(nodes), func(n int) error {
		node := nodes[n]
		moved[n] = *p.Rewriter.Engine.Relation(node)
		for i, part := range nameParts {
			switch known := view.Names[namingOf(node, part)]; {
			case moved[n].Path[i] == "":
			case node.Kind != "source":
				moved[n].Path[i] = p.modelName(node, i, home[i], known)
			default:
				moved[n].Path[i] = p.sourceName(node, i, cmp.Or(known, home[i]), recorded)
			}
		}
		return nil
	})
	for n, node := range nodes {
		node.Rename(moved[n].Path, moved[n].Render())
	}
}

// home returns a target's database and schema, as far as they are known.
func (p *Project) home(target dbtcontext.Target) (path [3]string) {
	path[dbtcontext.Database], path[dbtcontext.Schema] = target.Database, target.Schema
	for i, part := range nameParts[:dbtcontext.Identifier] {
		if target.Output != nil && path[i] == "" {
			value, _ := target.Output.Public(part)
			path[i], _ = jinja.AsString(value)
		}
	}
	return path
}

func (p *Project) modelName(node *manifest.Node, part int, home, known string) string {
	own, custom := pathOf(node)[part], node.Config.Get(nameParts[part]).Str
	if node.Kind == "snapshot" && node.Config.Get("target_"+nameParts[part]).Str != "" {
		return own
	}
	name, err := p.Rewriter.GeneratedName(node, nameParts[part])
	name = strings.TrimSpace(name)
	switch {
	case err == nil && name != "":
		return name
	case known != "":
		return known
	case part == dbtcontext.Identifier:
		return cmp.Or(custom, strings.Replace(node.Label[strings.LastIndex(node.Label, node.Name):], ".v", "_v", 1))
	case part == dbtcontext.Schema && custom != "" && home != "":
		return home + "_" + custom
	}
	return cmp.Or(custom, home, own)
}

func (p *Project) sourceName(node *manifest.Node, part int, fallback, recordedDatabase string) string {
	key := [3]string{"database", "schema", "identifier"}[part]
	own, declared := pathOf(node)[part], node.Field("unrendered_"+key)
	source := declared.Str
	for _, written := range p.SourceNames(node) {
		if written.Key == key && !declared.Exists() { // the manifest keeps no Jinja of an identifier, and before dbt 1.9 none at all
			source, _ = jinja.AsString(written.Value)
		}
	}
	if manifest.HasJinja(source) {
		name, personal, err := p.Rewriter.SourceSetting(node, source)
		switch {
		case personal && err == nil:
			return name
		case personal:
			return cmp.Or(fallback, own)
		}
		return own
	}
	// A source without a database is in the target's. Before dbt 1.9, only its value tells that.
	if part == dbtcontext.Database && declared.Type == gjson.Null && (declared.Exists() || own == recordedDatabase) {
		return cmp.Or(fallback, own)
	}
	return own
}
