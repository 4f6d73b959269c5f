package plan

import (
	"errors"
	"slices"
	"sync"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// Graph is the models that a plan has steps for, with how they read each other.
type Graph struct {
	Project *project.Project
	Models  []*project.Model // what Step.Model indexes; each comes after those that it reads
	Range   partition.Range
	// Planned describes Models to the planner.
	Planned []partition.Model
	// Ranges holds each partitioned model's range, which --vars may have set.
	Ranges map[*project.Model]partition.Range
	// Assumptions say where a change was spread without knowing what a model reads.
	Assumptions []string

	unknownInputs map[*project.Model][]string // per reader, the inputs whose window is not known
}

// NewGraph links the selected models.
func NewGraph(p *project.Project, span partition.Range, rebuild Rebuild) (*Graph, error) {
	selected, err := p.Selected()
	if err = errors.Join(span.Validate(), err); err != nil {
		return nil, err
	}
	g := linker{
		Graph:    &Graph{Project: p, Range: span, unknownInputs: map[*project.Model][]string{}},
		selected: map[*manifest.Node]*project.Model{}, visited: map[*manifest.Node][]reading{}, rebuild: rebuild, roots: roots(p),
	}
	if rebuild.Absent == nil {
		g.rebuild.Absent = func(*manifest.Node) bool { return false }
	}
	g.firstRun = sync.OnceValue(func() bool {
		return slices.ContainsFunc(selected, func(model *project.Model) bool { return g.rebuild.Absent(model.Node) })
	})
	if g.Ranges, err = rangesOf(p, selected, inZoneOfRoots(span, selected, g.roots)); err != nil {
		return nil, err
	}
	for _, model := range selected {
		g.selected[model.Node] = model
	}
	for _, model := range selected {
		g.visit(model.Node)
	}
	return g.Graph, nil
}

// linker reduces dbt's DAG to the models that have steps.
type linker struct {
	*Graph
	rebuild  Rebuild
	roots    manifest.Selection
	firstRun func() bool // of any selected model
	selected map[*manifest.Node]*project.Model
	visited  map[*manifest.Node][]reading
}

// reading is a planned model whose rows show through a node.
type reading struct {
	model int
	node  *manifest.Node
}

// visit plans a node after its parents, and returns the planned models that a reader of it reads.
func (g *linker) visit(node *manifest.Node) []reading {
	if readings, ok := g.visited[node]; ok {
		return readings
	}
	g.visited[node] = nil // dbt refuses cycles, but a damaged manifest may have one
	model := g.selected[node]
	var inputs []partition.Input
	var readings []reading
	for _, parent := range node.Parents {
		for _, read := range g.visit(parent) {
			inputs = append(inputs, g.input(model, parent, read))
			if !slices.Contains(readings, read) {
				readings = append(readings, read)
			}
		}
	}
	if model == nil {
		model = g.rebuilt(node, inputs)
	}
	if model != nil {
		planned := partition.Model{Name: model.Label, Role: model.Role, Order: model.Order, Inputs: inputs}
		if model.Partitioned != nil {
			planned.Schedule = model.Partitioned.Schedule
		}
		readings = []reading{{len(g.Models), node}}
		g.Models, g.Planned = append(g.Models, model), append(g.Planned, planned)
	}
	g.visited[node] = readings
	return readings
}

func (g *linker) input(reader *project.Model, parent *manifest.Node, read reading) partition.Input {
	input := partition.Input{Model: read.model}
	if reader == nil {
		return input
	}
	margin, declared := reader.MarginOn(parent, read.node)
	input.Margin = margin
	// dbt builds all of a microbatch's parents first, which matters wherever its filter does not bound what is read.
	bounded := parent == read.node && parent.EventTime() != "" && !reader.Partitioned.Reach.Unfiltered
	input.Whole = reader.Partitioned.Microbatch && !declared && !bounded && g.Models[read.model].Partitioned != nil &&
		!g.Project.Rewriter.ReadsPartition(reader.Partitioned.Reach)
	if !declared && (!bounded || !reader.Partitioned.Microbatch) && !slices.Contains(g.unknownInputs[reader], parent.Label) {
		g.unknownInputs[reader] = append(g.unknownInputs[reader], parent.Label)
	}
	return input
}

// roots returns the nodes that a selector names, as opposed to those that a tag, a glob or a + takes in.
func roots(p *project.Project) manifest.Selection {
	named := manifest.Selection{}
	for _, name := range p.Selectors.Names() {
		for _, node := range p.Nodes {
			if node.Kind == "model" && (node.Name == name || node.Label == name) {
				named[node] = true
			}
		}
	}
	return named
}

// Partitioned returns the graph's partitioned models, in a new list.
func (g *Graph) Partitioned() []*project.Model {
	return slices.DeleteFunc(slices.Clone(g.Models), func(model *project.Model) bool { return model.Partitioned == nil })
}
