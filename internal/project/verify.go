package project

import (
	"cmp"
	"slices"

	"github.com/dbtpart/dbtpart/internal/parallel"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Verdict is one node's self-check.
type Verdict struct {
	Node *manifest.Node
	rewrite.Check
}

// Verify runs the self-check on the selected partitioned models or, with all,
// on every selected model that dbt compiled and on its tests.
func (p *Project) Verify(all bool) ([]Verdict, error) {
	var verdicts []Verdict
	for _, node := range p.Nodes {
		_, compiled := node.CompiledCode()
		selected := p.Selection[node] || (node.Kind == "test" && slices.ContainsFunc(node.Parents, func(parent *manifest.Node) bool { return p.Selection[parent] }))
		if selected && (p.IsPartitioned(node) || (all && compiled && (node.Kind == "model" || node.Kind == "test"))) {
			verdicts = append(verdicts, Verdict{Node: node})
		}
	}
	if len(verdicts) == 0 && !all && p.HasSelectors() {
		return nil, p.nothingPartitioned()
	}
	slices.SortStableFunc(verdicts, func(a, b Verdict) int { return cmp.Compare(a.Node.Kind, b.Node.Kind) })
	return verdicts, parallel.For(len(verdicts), func(i int) error {
		verdicts[i].Check = p.Rewriter.SelfCheck(verdicts[i].Node)
		return nil
	})
}
