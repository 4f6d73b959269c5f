package project

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/manifest"
)

// ViewsAndFunctions returns the unpartitioned views and the functions that a model's SELECT goes through, in the order of their IDs.
func (m *Model) ViewsAndFunctions() (nodes []*manifest.Node) {
	seen := manifest.Selection{}
	for queue := slices.Clone(m.Parents); len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		if seen[node] || !node.IsFunction() && (!lineage.IsView(node) || m.project.IsPartitioned(node)) {
			continue
		}
		seen[node] = true
		queue = append(queue, node.Parents...)
		// An ephemeral model is a part of its reader's SQL.
		if !node.IsEphemeral() {
			nodes = append(nodes, node)
		}
	}
	slices.SortFunc(nodes, func(a, b *manifest.Node) int { return strings.Compare(a.ID, b.ID) })
	return nodes
}

// UpstreamLogic identifies the views and functions that a partitioned model's SELECT goes through. It is "" if there are none.
func (m *Model) UpstreamLogic() string {
	m.upstreamLogic.once.Do(func() {
		nodes := m.ViewsAndFunctions()
		if len(nodes) == 0 {
			return
		}
		hash := sha256.New()
		for _, node := range nodes {
			fmt.Fprintln(hash, node.ID, m.project.Rewriter.Definition(node).Hash)
		}
		m.upstreamLogic.hash = hex.EncodeToString(hash.Sum(nil)[:8])
	})
	return m.upstreamLogic.hash
}
