package project

import "github.com/dbtpart/dbtpart/manifest"

// HasPartitionedReaders reports whether a partitioned model reads this one, however indirectly.
func (m *Model) HasPartitionedReaders() bool {
	seen := map[*manifest.Node]bool{}
	for pending := []*manifest.Node{m.Node}; len(pending) > 0; pending = pending[1:] {
		for _, child := range m.project.Children(pending[0]) {
			if m.project.IsPartitioned(child) {
				return true
			}
			if !seen[child] {
				seen[child], pending = true, append(pending, child)
			}
		}
	}
	return false
}
