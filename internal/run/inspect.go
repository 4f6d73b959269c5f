package run

import (
	"context"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
)

// Inspection is a hold on the warehouse for a command that only reads it.
type Inspection struct {
	Graph   *plan.Graph
	Pool    *conn.Pool
	State   *state.Reader
	Threads int
	// Unverified holds the models whose SQL could not be checked against dbt's, and why.
	Unverified map[*project.Model]string
}

// Inspect connects, holds each model's SQL to dbt's as a run does, and calls work. It takes no lock and runs no hook.
func Inspect(ctx context.Context, p *project.Project, options Options, work func(Inspection) error) error {
	c, err := open(ctx, p, options, true)
	defer c.end()
	if err != nil {
		return err
	}
	unverified, err := verify(ctx, c)
	if err != nil {
		return err
	}
	return work(Inspection{c.graph, c.pool, c.state, c.options.Threads, unverified})
}

// Repair builds some partitions of each model, by its ID, and then those of the selected models that read them.
func Repair(ctx context.Context, p *project.Project, options Options, partitions map[string][]partition.Window) (*Summary, error) {
	return execute(ctx, p, options, func(ctx context.Context, c *call) (choice, error) {
		chosen, found := newChoice(c.graph), make([][]partition.Window, len(c.graph.Models))
		for i, model := range c.graph.Models {
			found[i] = partitions[model.ID]

		}
		return chosen, chosen.add(ctx, c, found)
	})
}
