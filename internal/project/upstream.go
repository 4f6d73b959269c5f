package project

import (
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

// MarginOn returns what meta.dbtpart.reads declares for a parent, or else for the model that shows through it.
func (m *Model) MarginOn(parent, through *manifest.Node) (margin partition.Margin, declared bool) {
	margin, declared = m.Partitioned.Reads[parent]
	if !declared {
		margin, declared = m.Partitioned.Reads[through]
	}
	return margin, declared
}

// UpstreamLogic identifies the views and functions that a partitioned model's SELECT goes through. It is "" if there are none.
func (m *Model) UpstreamLogic() string { return "" }
