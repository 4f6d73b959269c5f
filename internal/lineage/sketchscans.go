package lineage

import (
	"slices"

	"github.com/dbtpart/dbtpart/manifest"
)

// sketchScans walks the source of a model that only dbt can compile, for the columns that it filters on the partition.
// Every branch of its Jinja is taken, so the bounds tell nothing, and each column is given the partition's own window.
func (p *pushdown) sketchScans() (scans []scan) {
	node := p.reader.model.Node
	if node.IsPython() {
		return nil
	}
	first, _ := p.reader.Sketch(node)
	if len(first.Varying) == 0 {
		return nil
	}
	second := *first
	second.Tokens = slices.Clone(first.Tokens)
	for i, token := range second.Tokens {
		if first.Varying[token.Text] {
			second.Tokens[i].Text = partitionWord + "_next"
		}
	}
	walk := &pushdown{Graph: p.Graph, reader: p.reader, windows: p.windows, views: p.views, budget: scanBudget}
	walk.query(walk.statementOf(node, [2]*Query{first, &second}), -1, nil, 0)
	if walk.budget < 0 {
		return nil
	}
	for _, s := range walk.scans {
		named := namedLimits(s.limits)
		if len(named) == 0 {
			continue
		}
		s.limits = p.reader.ownWindowOf(named)
		scans = append(scans, s)
	}
	return scans
}

// ownWindowOf returns limits on the same columns that have the partition's window for bounds.
func (r *Reader) ownWindowOf(limits []limit) (own []limit) {
	for _, l := range limits {
		window := r.ownWindow(Term{Column: l.Column, Steps: l.Steps}, l.spelled)
		window.named = true
		window.optional = l.optional
		window.guess = GuessedWindow
		own = append(own, window.spilled(spill{earlier: l.earlier, later: l.later}))
	}
	return own
}

// preferSketched replaces each guessed scan of a table by what the sketch shows of it. A batch filter is no guess.
func preferSketched(guessed, sketched []scan) []scan {
	shows := func(node *manifest.Node) bool {
		return slices.ContainsFunc(sketched, func(s scan) bool { return s.node == node })
	}
	kept := slices.DeleteFunc(guessed, func(s scan) bool {
		return shows(s.node) && !slices.ContainsFunc(s.limits, func(l limit) bool { return l.batch })
	})
	return append(kept, sketched...)
}
