package lineage

import (
	"cmp"
	"slices"
	"sync"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Graph holds what the models of a project share in finding their inputs. It is safe for concurrent use.
type Graph struct {
	rewriter    *rewrite.Rewriter
	partitioned map[*manifest.Node]*manifest.Partitioned
	columns     func(*manifest.Node) []string
	views       sync.Map // a view to its *Query, unless that follows the partition
}

// NewGraph returns a project's graph. Columns gives the names of a table's columns, or nil if they are not known.
func NewGraph(rewriter *rewrite.Rewriter, models []*manifest.Partitioned, columns func(*manifest.Node) []string) *Graph {
	g := &Graph{rewriter: rewriter, partitioned: map[*manifest.Node]*manifest.Partitioned{}, columns: columns}
	for _, model := range models {
		g.partitioned[model.Node] = model
	}
	return g
}

// Partitioned returns a node as a partitioned model, or nil.
func (g *Graph) Partitioned(node *manifest.Node) *manifest.Partitioned { return g.partitioned[node] }

// TimeColumn returns a node's event_time, or else its partition column, or "".
func (g *Graph) TimeColumn(node *manifest.Node) string {
	if model := g.partitioned[node]; model != nil {
		return cmp.Or(node.EventTime(), model.Column)
	}
	return node.EventTime()
}

// IsView reports whether a node stores no rows, so that its query runs as a part of its reader's.
func IsView(node *manifest.Node) bool {
	return node.Kind == "model" && (node.Materialized == "view" || node.IsEphemeral())
}

// Tables returns the stored tables that show through some nodes: each itself, or those that a view reads.
func Tables(nodes ...*manifest.Node) (tables []*manifest.Node) {
	walkViews(nodes, func(node *manifest.Node) {
		if !IsView(node) && !node.IsFunction() {
			tables = append(tables, node)
		}
	})
	return tables
}

// walkViews visits some nodes, and all that shows through the views among them, once each.
func walkViews(nodes []*manifest.Node, visit func(*manifest.Node)) {
	seen := manifest.Selection{}
	for queue := slices.Clone(nodes); len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		if seen[node] {
			continue
		}
		seen[node] = true
		visit(node)
		if IsView(node) {
			queue = append(queue, node.Parents...)
		}
	}
}

// viewQueries returns a view's SELECT for two windows of its reader. The first is nil if it cannot be told,
// and the second if it is the same for all.
func (g *Graph) viewQueries(view *manifest.Node, r *Reader, windows [2]partition.Window) (queries [2]*Query) {
	if known, ok := g.views.Load(view); ok {
		return [2]*Query{known.(*Query)}
	}
	for i, window := range windows {
		sql, varies := g.rewriter.ViewSelect(view, r.model, window)
		if sql != "" {
			queries[i] = r.Parse(sql)
		}
		if !varies && i == 0 {
			g.views.Store(view, queries[0])
			return queries
		}
	}
	if queries[0] == nil || queries[1] == nil || len(queries[0].Tokens) != len(queries[1].Tokens) {
		return [2]*Query{}
	}
	return queries
}
