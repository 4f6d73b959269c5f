package sqldiff

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/parallel"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// viewpoint is all that differs between two people who call dbt on the same
// sources. Two projects that are seen from one differ only by their sources.
type viewpoint struct {
	Target   dbtcontext.Target
	Settings rewrite.Settings
	// Vars are those of dbt's command line.
	Vars    *jinja.Dict
	Catalog func() *manifest.Catalog // may be nil
	// Names are the tables as dbt named them for Target, for naming macros that only dbt can evaluate. It may be nil.
	Names map[namePart]string
}

// namePart is one part of a node's table name, together with the config that sets it.
type namePart struct{ ID, Part, Config string }

var nameParts = [3]string{"database", "schema", "alias"}

// tableNames returns the table names of the nodes that partitioned models mention.
func tableNames(p *project.Project) map[namePart]string {
	names := map[namePart]string{}
	for _, node := range mentioned(p) {
		for i, name := range pathOf(node) {
			names[namePartOf(node, nameParts[i])] = name
		}
	}
	return names
}

func pathOf(node *manifest.Node) [3]string {
	return [3]string{node.Database, node.Schema, node.Identifier}
}

func namePartOf(node *manifest.Node, part string) namePart {
	if node.Kind == "source" {
		return namePart{node.ID, part, node.Field("unrendered_" + part).Str}
	}
	return namePart{node.ID, part, node.Config.Get(part).Str}
}

// mentioned returns the nodes whose names can stand in the SQL of a partitioned model, of its views or of its tests.
func mentioned(p *project.Project) []*manifest.Node {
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
		// A table here may be a view on another target, so its parents count too.
		for _, parent := range node.Parents {
			visit(parent)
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

// seenFrom returns the project as `dbt parse` would leave it for a viewpoint.
// It changes the manifest in memory, so p must not be used again.
func seenFrom(p *project.Project, view viewpoint) (*project.Project, error) {
	source := p.Project
	source.ForgetCompile(view.Catalog)
	source.Options.Target, source.CommandVars = "", view.Vars
	source.Invocation = &manifest.Invocation{Command: "parse", Vars: view.Vars, KnowsVars: true}

	partitioned := source.Detector.Partitioned()
	rewriter, err := rewrite.NewFor(source, view.Target, partitioned, view.Settings)
	if err != nil {
		return nil, err
	}
	nodes := mentioned(p)
	changed, err := reparse(rewriter, partitioned, nodes)
	if err != nil {
		return nil, err
	}
	rename(rewriter, nodes, view)
	if changed {
		partitioned = source.Detector.Partitioned()
	}
	// Anew, since the first has kept the earlier names.
	rewriter, err = rewrite.NewFor(source, view.Target, partitioned, view.Settings)
	if err != nil {
		return nil, err
	}
	return p.WithRewriter(rewriter, partitioned, view.Settings.Now), nil
}

// reparse replaces the configs that came out of the caller's own inputs, and reports whether there were any.
func reparse(rewriter *rewrite.Rewriter, partitioned []*manifest.Partitioned, nodes []*manifest.Node) (changed bool, err error) {
	models := map[*manifest.Node]*manifest.Partitioned{}
	for _, model := range partitioned {
		if model.Err == nil {
			models[model.Node] = model
		}
	}
	configs := make([]map[string]any, len(nodes))
	_ = parallel.For(len(nodes), func(i int) error {
		if nodes[i].Kind == "model" {
			configs[i] = rewriter.Reparsed(nodes[i], models[nodes[i]])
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
func rename(rewriter *rewrite.Rewriter, nodes []*manifest.Node, view viewpoint) {
	home := homeOf(view.Target)
	var recorded string // the database of the manifest's own target
	if i := slices.IndexFunc(nodes, func(n *manifest.Node) bool { return n.Kind == "model" && n.Config.Get("database").Str == "" }); i >= 0 {
		recorded = nodes[i].Database
	}
	moved := make([]dbtcontext.Relation, len(nodes))
	_ = parallel.For(len(nodes), func(n int) error {
		node := nodes[n]
		moved[n] = *rewriter.Engine.Relation(node)
		for i, part := range nameParts {
			switch known := view.Names[namePartOf(node, part)]; {
			case moved[n].Path[i] == "":
			case node.Kind != "source":
				moved[n].Path[i] = modelName(rewriter, node, i, home[i], known)
			default:
				moved[n].Path[i] = sourceName(rewriter, node, i, cmp.Or(known, home[i]), recorded)
			}
		}
		return nil
	})
	for n, node := range nodes {
		node.Rename(moved[n].Path, moved[n].Render())
	}
}

// homeOf returns a target's database and schema, as far as they are known.
func homeOf(target dbtcontext.Target) (path [3]string) {
	path[warehouse.Database], path[warehouse.Schema] = target.Database, target.Schema
	for i, part := range nameParts[:warehouse.Identifier] {
		if target.Output != nil && path[i] == "" {
			value, _ := target.Output.Public(part)
			path[i], _ = jinja.AsString(value)
		}
	}
	return path
}

func modelName(rewriter *rewrite.Rewriter, node *manifest.Node, part int, home, known string) string {
	own, custom := pathOf(node)[part], node.Config.Get(nameParts[part]).Str
	if node.Kind == "snapshot" && node.Config.Get("target_"+nameParts[part]).Str != "" {
		return own
	}
	name, err := rewriter.GeneratedName(node, nameParts[part])
	name = strings.TrimSpace(name)
	switch {
	case err == nil && name != "":
		return name
	case known != "":
		return known
	case part == warehouse.Identifier:
		return cmp.Or(custom, strings.Replace(node.Label[strings.LastIndex(node.Label, node.Name):], ".v", "_v", 1))
	case part == warehouse.Schema && custom != "" && home != "":
		return home + "_" + custom
	}
	return cmp.Or(custom, home, own)
}

func sourceName(rewriter *rewrite.Rewriter, node *manifest.Node, part int, fallback, recordedDatabase string) string {
	key := [3]string{"database", "schema", "identifier"}[part]
	own, declared := pathOf(node)[part], node.Field("unrendered_"+key)
	source := declared.Str
	for _, written := range rewriter.Project.Templated.SourceNames(node) {
		if written.Key == key && !declared.Exists() { // the manifest keeps no Jinja of an identifier, and before dbt 1.9 none at all
			source, _ = jinja.AsString(written.Value)
		}
	}
	if manifest.HasJinja(source) {
		name, personal, err := rewriter.SourceSetting(node, source)
		switch {
		case personal && err == nil:
			return name
		case personal:
			return cmp.Or(fallback, own)
		}
		return own
	}
	// A source without a database is in the target's. Before dbt 1.9, only its value tells that.
	if part == warehouse.Database && declared.Type == gjson.Null && (declared.Exists() || own == recordedDatabase) {
		return cmp.Or(fallback, own)
	}
	return own
}
