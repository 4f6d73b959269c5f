// Package plan works out which partitions of a project's models a call takes, and in what order.
package plan

import (
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
)

// Plan is the steps of a range, in order.
type Plan struct {
	*partition.Plan
	*Graph
}

// New orders the selected models' partitions in a range.
func New(p *project.Project, span partition.Range) (*Plan, error) {
	graph, err := NewGraph(p, span, Rebuild{})
	if err != nil {
		return nil, err
	}
	windows, err := graph.Windows(nil)
	if err != nil {
		return nil, err
	}
	return graph.Plan(windows)
}

// Plan orders the given ascending windows of each partitioned model.
func (g *Graph) Plan(windows [][]partition.Window) (*Plan, error) {
	steps, err := partition.NewPlan(g.Planned, func(i int) ([]partition.Window, error) { return windows[i], nil })
	return &Plan{steps, g}, err
}

// Request returns the write that a step stands for, when its table exists.
func (p *Plan) Request(step *partition.Step) project.Request {
	model := p.Models[step.Model]
	batched := model.Partitioned != nil && model.Partitioned.Microbatch
	return project.Request{Window: step.Window, SkipPreHooks: batched && !step.First, SkipPostHooks: batched && !step.Last}
}

// StepID names a step, as plan.json does.
func (p *Plan) StepID(step *partition.Step) string {
	return p.Models[step.Model].Label + "/" + step.Name
}
