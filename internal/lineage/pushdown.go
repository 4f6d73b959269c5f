package lineage

import (
	"slices"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
)

// pushdown hands each condition on time down to the stored tables, as a warehouse's planner does.
type pushdown struct {
	*Graph
	reader  *Reader
	windows [2]partition.Window
	views   map[*manifest.Node]*statement
	scans   []scan
	// walking holds the model's SELECT, and those of the views that the walk is in.
	walking []*statement
	// budget keeps CTEs and views that each read the one before twice from taking exponential time.
	budget int
}

const scanBudget = 50_000

// statement is the SELECT of a model or a view, with the limits of each of its blocks.
type statement struct {
	*Windowed
	own map[*Block][]limit
	// seen holds the nodes that the walk has met in it.
	seen manifest.Selection
}

// scan is one place at which a table is read, with the limits that reach it.
type scan struct {
	node    *manifest.Node
	windows [2]partition.Window
	limits  []limit
	// doubts are the columns of limits that may be this table's or another's.
	doubts []string
	// behind is a view whose limit could not be followed to any table.
	behind *manifest.Node
}

// crossing records whether the limits that went into a view came out at a table.
type crossing struct{ traced bool }

func (p *pushdown) statementOf(node *manifest.Node, queries [2]*Query) *statement {
	w := p.reader.Filters(node, queries, p.windows)
	return &statement{Windowed: w, own: w.limits(), seen: manifest.Selection{}}
}

// statement walks a whole SELECT. A table that it names in some form that is not understood is guessed at.
func (p *pushdown) statement(s *statement, limits []limit) {
	p.walking = append(p.walking, s)
	p.query(s, -1, limits, 0)
	p.walking = p.walking[:len(p.walking)-1]
	for _, parent := range s.parents {
		if !s.seen[parent] && !parent.IsEphemeral() && len(s.Find(p.reader.Parse(p.rewriter.Engine.Relation(parent).Render()))) > 0 {
			p.guess(parent, false)
		}
	}
}

// query walks the SELECTs in a parenthesis, given the limits on its result.
func (p *pushdown) query(s *statement, open int, limits []limit, depth int) {
	branches := s.branches(open)
	for _, b := range branches {
		var inner []limit
		for _, l := range limits {
			inner = append(inner, p.through(s, b, branches[0], l)...)
		}
		p.block(s, b, inner, depth)
	}
}

func (p *pushdown) block(s *statement, b *Block, inherited []limit, depth int) {
	p.budget -= 1 + len(inherited)
	if p.budget < 0 || depth > maxDepth {
		p.budget = -1
		return
	}
	limits := make([][]limit, len(b.tables))
	doubts := make([][]string, len(b.tables))
	for i, l := range slices.Concat(inherited, s.own[b], s.usingLimits(b)) {
		isOwn := i >= len(inherited)
		if isOwn {
			l = p.unaliased(s, b, p.afterGrouping(s, b, l))
		}
		owners, certain := p.owners(s, b, l)
		for _, n := range owners {
			switch {
			case isOwn && s.keepsRows(b, n, l.at):
			case certain:
				limits[n] = append(limits[n], l)
			case !l.joined && (!l.loose || l.earlier):
				doubts[n] = append(doubts[n], l.spelled)
			}
		}
	}
	for n, t := range b.tables {
		if t.renames {
			limits[n] = nil
		}
		switch {
		case t.open > 0:
			p.query(s, t.open, limits[n], depth+1)
		case t.node != nil:
			s.seen[t.node] = true
			p.node(t.node, limits[n], doubts[n])
		}
	}
	for i := b.whole.From; i < b.whole.To; i++ {
		if !s.At(i).Is("(") || !s.IsAny(i+1, "select", "with") {
			continue
		}
		if !slices.ContainsFunc(b.tables, func(t table) bool { return t.open == i }) {
			p.query(s, i, nil, depth+1)
		}
		i = s.Closing(i)
	}
}

// node records the scan of a table, or goes on into a view.
func (p *pushdown) node(node *manifest.Node, limits []limit, doubts []string) {
	p.budget--
	switch {
	case p.budget < 0, node.IsFunction():
	case IsView(node):
		p.view(node, limits)
	default:
		for _, l := range limits {
			if l.crossing != nil {
				l.crossing.traced = true
			}
		}
		p.scans = append(p.scans, scan{node: node, windows: p.windows, limits: limits, doubts: doubts})
	}
}

func (p *pushdown) view(view *manifest.Node, limits []limit) {
	start := len(p.scans)
	crossed := &crossing{}
	inner := slices.Clone(limits)
	isBounded := false
	for i, l := range inner {
		inner[i].isTime = l.isTime || p.isTimeColumn(view, l.Column)
		// A join on a key is no limit in time, and says nothing of the view.
		if !l.joined || inner[i].isTime {
			inner[i].crossing, isBounded = crossed, true
		}
	}
	switch s := p.viewStatement(view); {
	case s != nil:
		p.statement(s, inner)
	case !isBounded && p.rewriter.ReadsPartition(p.rewriter.Project.Reaches.Of(view)):
		for _, parent := range view.Parents {
			p.guess(parent, false)
		}
	default:
		for _, table := range Tables(view) {
			p.node(table, nil, nil)
		}
	}
	if isBounded && !crossed.traced {
		for i := start; i < len(p.scans); i++ {
			p.scans[i].behind = view
		}
		if view.IsEphemeral() || p.TimeColumn(view) == "" || joinsNodes(view) {
			return
		}
		p.scans = append(p.scans, scan{node: view, windows: p.windows, limits: limits})
	}
	for _, l := range limits {
		if l.crossing != nil {
			l.crossing.traced = true
		}
	}
}

// joinsNodes reports whether more than one table shows through a view.
func joinsNodes(view *manifest.Node) bool { return len(Tables(view)) > 1 }

// viewStatement returns nil for a view whose SQL cannot be told.
func (p *pushdown) viewStatement(view *manifest.Node) *statement {
	s, known := p.views[view]
	if !known {
		if queries := p.viewQueries(view, p.reader, p.windows); queries[0] != nil {
			s = p.statementOf(view, queries)
		}
		p.views[view] = s
	}
	return s
}

// guess takes a node to be read in the partition's own window of its time column, where the SQL cannot tell.
func (p *pushdown) guess(node *manifest.Node, batch bool) {
	p.budget--
	name := p.TimeColumn(node)
	if name == "" && IsView(node) && p.budget >= 0 {
		for _, parent := range node.Parents {
			p.guess(parent, false)
		}
		return
	}
	p.node(node, p.reader.assumedLimits(name, batch), nil)
}

// assumedLimits returns a limit on a time column, which may be quoted or an expression, or none for "".
func (r *Reader) assumedLimits(column string, batch bool) []limit {
	q := r.Parse(column)
	term := q.Term(Span{0, len(q.Tokens)}, 0)
	if term == nil || term.Column == "" {
		return nil
	}
	l := r.ownWindow(*term, q.dialect.Unquote(q.At(term.At)))
	l.batch = batch
	if !batch {
		l.guess = GuessedColumn
	}
	return []limit{l}
}

// ownWindow returns the limit that takes a column to be read in the partition's own window.
func (r *Reader) ownWindow(column Term, spelled string) limit {
	l := limit{Term: column, spelled: spelled, lower: true, upper: true, loose: true}
	l.zonedBound = r.model.Microbatch
	for _, binding := range slices.Concat(r.model.Vars, r.model.Env) {
		moment, err := partition.ParseMoment(binding.Format.Spell(r.model.At(trials[0])))
		l.zonedBound = l.zonedBound || err == nil && moment.Zoned
	}
	return l
}
