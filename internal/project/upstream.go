package project

import (
	"slices"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
)

// Upstream is a partitioned model that another reads, perhaps through unpartitioned ones.
type Upstream struct {
	*manifest.Partitioned
	Margin partition.Margin
}

// Upstream returns the partitioned models that a partitioned model reads, selected or not.
func (m *Model) Upstream() (upstream []Upstream) {
	for _, parent := range m.Parents {
		seen := map[*manifest.Node]bool{}
		var visit func(node *manifest.Node)
		visit = func(node *manifest.Node) {
			if seen[node] {
				return
			}
			seen[node] = true
			if !m.project.IsPartitioned(node) {
				for _, above := range node.Parents {
					visit(above)
				}
				return
			}
			read := m.project.graph.Partitioned(node)
			margin, _ := m.MarginOn(parent, node)
			if read.Err == nil {
				upstream = append(upstream, Upstream{read, margin})
			}
		}
		visit(parent)
	}
	return upstream
}

// MarginOn returns what the model reads of a parent, or of the model that shows through it: what
// meta.dbtpart.reads declares, or else what its SQL plainly shows. Known is false where neither tells.
func (m *Model) MarginOn(parent, through *manifest.Node) (margin partition.Margin, known bool) {
	for _, node := range []*manifest.Node{parent, through} {
		if margin, declared := m.Partitioned.Reads[node]; declared {
			return margin, true
		}
	}
	if !m.project.IsPartitioned(through) || !m.project.showsOnlyDirectly(parent, through) {
		return margin, false
	}
	if margin, declared := m.DeclaredReads(through); declared {
		return margin, true
	}
	for _, in := range m.Inputs() {
		if in.Node == through {
			return in.Reads, in.Plain
		}
	}
	return margin, false
}

// showsOnlyDirectly reports whether a model's rows reach a node through views, and through no unpartitioned table, whose SQL is not read.
func (p *Project) showsOnlyDirectly(node, model *manifest.Node) bool {
	tables := lineage.Tables(node)
	return slices.Contains(tables, model) && !slices.ContainsFunc(tables, func(table *manifest.Node) bool {
		return !p.IsPartitioned(table) && slices.Contains(manifest.Ancestors(table), model)
	})
}
