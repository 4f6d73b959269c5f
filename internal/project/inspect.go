package project

import (
	"cmp"
	"errors"
	"slices"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// List describes the selected models, with the route of the newest partition in
// span. The error lists the models that have none; they are described too.
func (p *Project) List(span partition.Range) ([]Description, error) {
	models, err := p.Selected()
	if models == nil {
		return []Description{}, err
	}
	descriptions, problems := make([]Description, len(models)), make([]error, len(models))
	_ = inParallel(len(models), func(i int) error {
		outcome := Outcome{err: models[i].Partitioned.Err}
		if outcome.err == nil {
			window, err := p.LastWindow(models[i], span)
			outcome.err = err
			if err == nil {
				outcome = outcomeOf(models[i].Compile(Request{Window: window}))
			}
		}
		descriptions[i], problems[i] = models[i].Describe(outcome), outcome.err
		for _, test := range models[i].Tests() {
			descriptions[i].Tests = append(descriptions[i].Tests, test.describe())
		}
		return nil
	})
	return descriptions, errors.Join(problems...)
}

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
		_, partitioned := p.folders[node]
		_, compiled := node.CompiledCode()
		selected := p.Selection[node] || (node.Kind == "test" && slices.ContainsFunc(node.Parents, func(parent *manifest.Node) bool { return p.Selection[parent] }))
		if selected && (partitioned || (all && compiled && (node.Kind == "model" || node.Kind == "test"))) {
			verdicts = append(verdicts, Verdict{Node: node})
		}
	}
	if len(verdicts) == 0 && !all && len(p.options.Select) > 0 {
		return nil, p.nothingPartitioned()
	}
	slices.SortStableFunc(verdicts, func(a, b Verdict) int { return cmp.Compare(a.Node.Kind, b.Node.Kind) })
	return verdicts, inParallel(len(verdicts), func(i int) error {
		verdicts[i].Check = p.Rewriter.SelfCheck(verdicts[i].Node)
		return nil
	})
}
