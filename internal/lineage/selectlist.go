package lineage

import (
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/manifest"
)

// through turns a limit on a block's result into limits on what the block reads. First is the
// first SELECT of its union, which names the columns.
func (p *pushdown) through(s *statement, b, first *Block, l limit) []limit {
	l.windowed = l.windowed || s.seesOtherRows(b, l.Column)
	item := s.itemNamed(first, l.Column)
	if b != first && (item < 0 || item >= len(b.Items) || len(s.stars(b))+len(s.stars(first)) > 0 || s.At(b.whole.From-1).Is("name")) {
		item = s.itemNamed(b, l.Column)
	}
	if !l.isKey() {
		l = l.spilled(p.windowSpill(s, b, s.filteredTime(b, item, l.Column)))
	}
	var found []limit
	if item < 0 {
		for _, qualifier := range s.stars(b) {
			l.Qualifier = qualifier
			l.starred = len(s.stars(b)) > 1
			found = append(found, l)
		}
		return found
	}
	expression, _ := s.Item(b.Items[item])
	if term := s.Term(expression, 0); term != nil {
		if term.Column == "" {
			return nil
		}
		return []limit{s.moved(l, term)}
	}
	if term, beyond := s.aggregated(b, expression); term != nil && !l.isKey() {
		return []limit{s.moved(l, term).asLoose().spilled(beyond)}
	}
	// A view is watched itself where its column is computed, which is surer than a guess.
	if l.crossing != nil || l.joined {
		return nil
	}
	l.loose, l.first, l.last = true, [2]time.Time{}, [2]time.Time{}
	columns := s.columnsIn(expression)
	for _, name := range s.namesIn(expression) {
		part := s.moved(l, name)
		part.named = l.named && isOnly(name, columns)
		part.guess = GuessedColumn
		if part.named {
			part.guess = GuessedWindow
		}
		found = append(found, part)
	}
	return found
}

// moved returns a limit on the column that another is made from.
func (s *statement) moved(l limit, term *Term) limit {
	l.Term, l.spelled, l.starred = *term.Then(l.Steps...), s.dialect.Unquote(s.At(term.At)), false
	return l
}

// itemNamed returns the position of a column in a select list, or -1.
func (s *statement) itemNamed(b *Block, column string) int {
	return slices.IndexFunc(b.Items, func(item Span) bool {
		_, name := s.Item(item)
		return name == column
	})
}

// stars returns the qualifier of each star in a select list, which is "" for a bare one.
func (s *statement) stars(b *Block) (qualifiers []string) {
	for _, item := range b.Items {
		end := s.pathEnd(item.From)
		switch {
		case s.At(item.From).Is("*"):
			qualifiers = append(qualifiers, "")
		case s.At(end).Is(".") && s.At(end+1).Is("*"):
			qualifiers = append(qualifiers, s.Name(end-1))
		}
	}
	return qualifiers
}

// seesOtherRows reports whether rows that a later filter on a column drops can still change a block's result.
func (s *statement) seesOtherRows(b *Block, column string) bool {
	for i := b.whole.From; i < b.whole.To; i++ {
		if s.At(i).Is("limit") || s.At(i).Is("distinct") && s.At(i+1).Is("on") {
			return true
		}
		if !s.At(i).Is("over") {
			continue
		}
		if !s.At(i + 2).Is("partition") {
			return true
		}
		keys := s.Split(Span{i + 2, s.Closing(i + 1)}, "order")[0]
		if !slices.ContainsFunc(s.namesIn(keys), func(name *Term) bool { return name.Column == column }) {
			return true
		}
	}
	return false
}

// unaliased follows a condition that names an entry of its own select list, as some warehouses allow.
func (p *pushdown) unaliased(s *statement, b *Block, l limit) limit {
	item := s.itemNamed(b, l.Column)
	if item < 0 || l.Qualifier != "" || l.joined {
		return l
	}
	expression, _ := s.Item(b.Items[item])
	term := s.Term(expression, 0)
	if term == nil || term.Column == "" || term.Column == l.Column ||
		slices.ContainsFunc(b.tables, func(t table) bool { return p.has(s, t, l.Column, 0) == yes }) {
		return l
	}
	return s.moved(l, term)
}

// answer says whether a table has a column.
type answer int

const (
	no answer = iota
	maybe
	yes
)

// owners returns the positions of a block's tables that have a limit's column or, unless certain, may have it.
func (p *pushdown) owners(s *statement, b *Block, l limit) (owners []int, certain bool) {
	for n, t := range b.tables {
		if l.Qualifier == "" || l.Qualifier == t.alias {
			owners = append(owners, n)
		}
	}
	if len(owners) < 2 && !l.starred {
		return owners, true
	}
	byAnswer := map[answer][]int{}
	for _, n := range owners {
		has := p.has(s, b.tables[n], l.Column, 0)
		byAnswer[has] = append(byAnswer[has], n)
	}
	if len(byAnswer[yes]) > 0 {
		return byAnswer[yes], true
	}
	return byAnswer[maybe], len(byAnswer[maybe]) == 1 && !l.starred
}

func (p *pushdown) has(s *statement, t table, column string, depth int) answer {
	p.budget--
	switch {
	case t.renames || depth > maxDepth || p.budget < 0:
	case t.open > 0:
		return p.gives(s, t.open, column, depth)
	case t.node == nil:
	case p.isTimeColumn(t.node, column) || p.reader.hasColumn(t.node, column):
		return yes
	case IsView(t.node):
		if view := p.viewStatement(t.node); view != nil {
			return p.gives(view, -1, column, depth)
		}
	case slices.ContainsFunc(p.columns(t.node), func(name string) bool { return strings.EqualFold(name, column) }):
		return yes
	case p.columns(t.node) != nil:
		return no
	}
	return maybe
}

// gives says whether the query in a parenthesis has a column.
func (p *pushdown) gives(s *statement, open int, column string, depth int) (found answer) {
	branches := s.branches(open)
	if len(branches) == 0 {
		return maybe
	}
	b := branches[0]
	if s.itemNamed(b, column) >= 0 {
		return yes
	}
	for _, qualifier := range s.stars(b) {
		for _, t := range b.tables {
			if qualifier == "" || qualifier == t.alias {
				found = max(found, p.has(s, t, column, depth+1))
			}
		}
	}
	return found
}

// isTimeColumn reports whether a name in lower case is a node's event_time or its partition column.
func (g *Graph) isTimeColumn(node *manifest.Node, column string) bool {
	is := func(name string) bool { return strings.EqualFold(strings.Trim(name, "\"`"), column) }
	model := g.partitioned[node]
	return is(node.EventTime()) || model != nil && is(model.Column)
}
