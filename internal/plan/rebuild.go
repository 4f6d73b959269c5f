package plan

import (
	"slices"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// Rebuild is what a runner knows of the unpartitioned models that a plan must build.
type Rebuild struct {
	// Absent, which may be nil, tells the models whose relation does not exist.
	Absent func(*manifest.Node) bool
	// Views takes those that read a planned model, as when its table is replaced.
	Views bool
	// Between takes each table that reads a partitioned model, planned or not.
	Between bool
}

// rebuilt returns the model for an unpartitioned node that must be built for
// its readers to see the right rows, or nil if it passes them through or is unaffected.
func (g *linker) rebuilt(node *manifest.Node, inputs []partition.Input) *project.Model {
	p := g.Project
	if node.Kind != "model" || node.IsEphemeral() || p.IsPartitioned(node) {
		return nil
	}
	model := p.Unpartitioned(node)
	reads := func(role partition.Role) bool {
		return slices.ContainsFunc(inputs, func(input partition.Input) bool { return g.Models[input.Model].Role == role })
	}
	isView, asked := node.Materialized == "view", p.Selection[node] && p.HasSelectors()
	switch holdsOne := reads(partition.RebuiltEach) || p.Rewriter.ReadsPartition(p.Reaches.Of(node)); {
	case holdsOne && p.Excludes(node):
		return nil
	case holdsOne:
		model.Role, model.OrderReason = partition.RebuiltEach, "it is not partitioned, and holds the rows of one partition at a time"
	// On some warehouses, dbt drops a view along with a table that it rebuilds.
	case len(inputs) > 0 && (!isView || reads(partition.RebuiltOnce) || g.rebuild.Views || g.rebuild.Absent(node)),
		g.rebuild.Between && !isView && slices.ContainsFunc(manifest.Ancestors(node), p.IsPartitioned):
		model.OrderReason = "it is not partitioned, and stands between partitioned models"
	// A view that only a + or a tag took in shows new rows as it is.
	case asked && (!isView || g.roots[node]):
		model.OrderReason = "it is not partitioned, and was selected"
	case p.Selection[node] && g.firstRun() && g.rebuild.Absent(node):
		model.OrderReason = "it is not partitioned, and does not exist yet"
	default:
		return nil
	}
	return model
}
