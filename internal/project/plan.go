package project

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
)

// Plan is the steps of a range, in order.
type Plan struct {
	*partition.Plan
	*Graph
}

// Graph is the models that a plan has steps for, with how they read each other.
type Graph struct {
	Project *Project
	Models  []*Model // what Step.Model indexes; each comes after those that it reads
	Range   partition.Range
	// Planned describes Models to the planner.
	Planned []partition.Model
	// Ranges holds each partitioned model's range, which --vars may have set.
	Ranges map[*Model]partition.Range
	// Assumptions say where a change was spread without knowing what a model reads.
	Assumptions []string

	guesses map[*Model][]string // per reader, the inputs whose window is not known
}

// Plan orders the selected models' partitions in a range.
func (p *Project) Plan(span partition.Range) (*Plan, error) {
	graph, err := p.Graph(span, Rebuild{})
	if err != nil {
		return nil, err
	}
	windows, err := graph.Windows(nil)
	if err != nil {
		return nil, err
	}
	return graph.Plan(windows)
}

// Graph links the selected models.
func (p *Project) Graph(span partition.Range, rebuild Rebuild) (*Graph, error) {
	selected, err := p.Selected()
	if err = errors.Join(span.Validate(), err); err != nil {
		return nil, err
	}
	g := linker{
		Graph:    &Graph{Project: p, Range: span, guesses: map[*Model][]string{}},
		selected: map[*manifest.Node]*Model{}, visited: map[*manifest.Node][]reading{}, rebuild: rebuild, roots: p.roots(),
	}
	if rebuild.Absent == nil {
		g.rebuild.Absent = func(*manifest.Node) bool { return false }
	}
	g.firstRun = sync.OnceValue(func() bool {
		return slices.ContainsFunc(selected, func(model *Model) bool { return g.rebuild.Absent(model.Node) })
	})
	if g.Ranges, err = p.rangesOf(selected, inZoneOfRoots(span, selected, g.roots)); err != nil {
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

// Plan orders the given ascending windows of each partitioned model.
func (g *Graph) Plan(windows [][]partition.Window) (*Plan, error) {
	steps, err := partition.NewPlanOf(g.Planned, func(i int) ([]partition.Window, error) { return windows[i], nil })
	return &Plan{steps, g}, err
}

// Request returns the write that a step stands for, when its table exists.
func (p *Plan) Request(step *partition.Step) Request {
	model := p.Models[step.Model]
	batched := model.Partitioned != nil && model.Partitioned.Microbatch
	return Request{Window: step.Window, SkipPreHooks: batched && !step.First, SkipPostHooks: batched && !step.Last}
}

// StepID names a step, as plan.json does.
func (p *Plan) StepID(step *partition.Step) string {
	return p.Models[step.Model].Label + "/" + step.Name
}

// linker reduces dbt's DAG to the models that have steps.
type linker struct {
	*Graph
	rebuild  Rebuild
	roots    manifest.Selection
	firstRun func() bool // of any selected model
	selected map[*manifest.Node]*Model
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

func (g *linker) input(reader *Model, parent *manifest.Node, read reading) partition.Input {
	input := partition.Input{Model: read.model}
	if reader == nil {
		return input
	}
	margin, declared := reader.marginOn(parent, read.node)
	input.Margin = margin
	// dbt builds all of a microbatch's parents first, which matters wherever its filter does not bound what is read.
	bounded := parent == read.node && parent.EventTime() != "" && !reader.Partitioned.Reach.Unfiltered
	input.Whole = reader.Partitioned.Microbatch && !declared && !bounded && g.Models[read.model].Partitioned != nil &&
		!g.Project.Rewriter.ReadsPartition(reader.Partitioned.Reach)
	if !declared && (!bounded || !reader.Partitioned.Microbatch) && !slices.Contains(g.guesses[reader], parent.Label) {
		g.guesses[reader] = append(g.guesses[reader], parent.Label)
	}
	return input
}

// LastWindow returns the newest partition of a range, for a command that takes just one.
func (p *Project) LastWindow(model *Model, span partition.Range) (partition.Window, error) {
	ranges, err := p.rangesOf([]*Model{model}, span)
	if err = cmp.Or(span.Validate(), err); err != nil {
		return partition.Window{}, err
	}
	schedule := model.Partitioned.Schedule
	covered, err := schedule.Span(ranges[model])
	return schedule.At(schedule.Shift(covered.End, -1)), err
}
