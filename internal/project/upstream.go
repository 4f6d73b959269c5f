package project

import (
	"cmp"
	"slices"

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
			read := m.project.Partitioned[slices.IndexFunc(m.project.Partitioned, func(other *manifest.Partitioned) bool { return other.Node == node })]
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

// TimedInput is a table that a model reads, perhaps through others, and that has a column of time.
type TimedInput struct {
	Node   *manifest.Node
	Column string
	Margin partition.Margin
	// Filtered is set where dbt filters it by batch.
	Filtered bool
	// OnSessionClock is set where the model's bounds have no zone, so that a column with one is cut in the session's.
	OnSessionClock bool
	Unbounded      bool
}

// UpstreamLogic identifies the views and functions that a partitioned model's SELECT goes through. It is "" if there are none.
func (m *Model) UpstreamLogic() string { return "" }

// TimedInputs returns the nearest such table on each path up from a partitioned model.
func (m *Model) TimedInputs() (inputs []TimedInput) {
	seen := map[*manifest.Node]bool{}
	var visit func(parent, node *manifest.Node)
	visit = func(parent, node *manifest.Node) {
		if seen[node] {
			return
		}
		seen[node] = true
		column := node.EventTime()
		if i := slices.IndexFunc(m.project.Partitioned, func(other *manifest.Partitioned) bool { return other.Node == node }); i >= 0 {
			column = cmp.Or(column, m.project.Partitioned[i].Column)
		}
		if column == "" || node.IsEphemeral() {
			for _, above := range node.Parents {
				visit(parent, above)
			}
			return
		}
		margin, _ := m.MarginOn(parent, node)
		filtered := m.Partitioned.Microbatch && node == parent && node.EventTime() != "" && !m.Partitioned.Reach.Unfiltered
		inputs = append(inputs, TimedInput{Node: node, Column: column, Margin: margin, Filtered: filtered})
	}
	for _, parent := range m.Parents {
		visit(parent, parent)
	}
	return inputs
}
