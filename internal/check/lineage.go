package check

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/manifest"
)

// block is one SELECT of a query.
type block struct {
	items                []span
	from, where, groupBy span
	tables               []table
}

// table is an entry of a FROM clause. It has a body or a node, or neither if nothing is known of it.
type table struct {
	alias string
	body  *block
	node  *manifest.Node
	// opaque is set for a union, a function or a list of new names.
	opaque bool
}

// origin is a term that was followed to a literal, or to a column of a table.
type origin struct {
	*term
	node *manifest.Node // nil for a literal, and for a table that dbt does not know
	path []hop
}

// hop is a SELECT that a value passes through, and the name under which that reads it.
type hop struct {
	*block
	column string
}

// lineage follows columns through the CTEs and subqueries of a query.
type lineage struct {
	*query
	model   *checkedModel
	parents []*manifest.Node
	blocks  map[int]*block
	// budget keeps CTEs that each join the one before to itself from taking exponential time.
	budget int
}

func (s *checkedModel) lineageOf(q *query, readers ...*manifest.Node) *lineage {
	l := &lineage{query: q, model: s, blocks: map[int]*block{}, budget: 100_000}
	for _, reader := range readers {
		l.parents = append(l.parents, reader.Parents...)
	}
	return l
}

// blockAround returns the SELECT that holds a token, or nil.
func (l *lineage) blockAround(at int) *block {
	for level := l.within[at]; at >= 0; at-- {
		if at == level {
			level = l.within[at]
		}
		if l.within[at] == level && l.at(at).Is("select") {
			return l.blockAt(at)
		}
	}
	return nil
}

// blockIn returns the only SELECT in a parenthesis, or in the whole query for -1. A union has none.
func (l *lineage) blockIn(open int) *block {
	found, end := -1, l.closing(open)
	for i := open + 1; i < end; i++ {
		if l.within[i] == open && (l.at(i).Is("union") || found >= 0 && l.at(i).Is("select")) {
			return nil
		}
		if l.within[i] == open && l.at(i).Is("select") {
			found = i
		}
	}
	if found < 0 {
		return nil
	}
	return l.blockAt(found)
}

func (l *lineage) blockAt(at int) *block {
	if b := l.blocks[at]; b != nil {
		return b
	}
	b := &block{}
	l.blocks[at] = b
	level := l.within[at]
	end := l.closing(level)
	list := span{at + 1, end}
	current := &list
	for i := at + 1; i < end; i++ {
		if l.within[i] != level || l.at(i-1).Is(".") || l.at(i-1).Is("distinct") ||
			!l.isAny(i, "from", "where", "group", "having", "qualify", "window", "order", "limit", "union", "intersect", "select", ";") {
			continue
		}
		current.to = i
		if l.isAny(i, "union", "intersect", "select") {
			break
		}
		switch l.name(i) {
		case "from":
			current = &b.from
		case "where":
			current = &b.where
		case "group":
			current = &b.groupBy
			i++
		default:
			current = new(span)
		}
		*current = span{min(i+1, end), end}
	}
	if list.from < list.to && l.isAny(list.from, "distinct", "all") {
		list.from++
	}
	b.items = l.split(list, ",")
	for _, entry := range l.split(b.from, ",", "join") {
		b.tables = append(b.tables, l.table(entry))
	}
	return b
}

func (l *lineage) table(entry span) table {
	var t table
	end := l.pathEnd(entry.from)
	switch {
	case entry.from >= entry.to:
		return table{opaque: true}
	case l.at(entry.from).Is("("):
		end = l.closing(entry.from) + 1
		t.body = l.blockIn(entry.from)
		t.opaque = t.body == nil
	case end == entry.from || l.at(end).Is("("):
		return table{opaque: true}
	default:
		t = l.namedTable(span{entry.from, end})
	}
	if l.at(end).Is("as") {
		end++
	}
	if end < entry.to && l.at(end).IsName() && !l.isAny(end, afterTable...) {
		t.alias = l.name(end)
		t.opaque = t.opaque || l.at(end+1).Is("(")
	}
	return t
}

func (l *lineage) namedTable(name span) table {
	var parts []string
	for i := name.from; i < name.to; i += 2 {
		parts = append(parts, l.name(i))
	}
	t := table{alias: parts[len(parts)-1]}
	for i := name.from - 1; i >= 0 && len(parts) == 1; i-- {
		if l.at(i).Is("(") && l.isAny(i-1, "as", "materialized") && l.name(l.cteName(i)) == t.alias && l.closing(i) < name.from {
			t.body = l.blockIn(i)
			t.opaque = t.body == nil || !l.at(l.cteName(i)+1).Is("as")
			return t
		}
	}
	path := "." + strings.Join(parts, ".")
	for _, parent := range l.parents {
		own := strings.ToLower("." + parent.Schema + "." + parent.Identifier)
		if path == own || path == "."+strings.ToLower(parent.Database)+own {
			t.node = parent
		}
	}
	return t
}

// item returns the expression of an entry of a select list, and its name.
func (l *lineage) item(s span) (span, string) {
	last := s.to - 1
	before := l.at(last - 1)
	switch {
	case s.from > last:
		return s, ""
	case last > s.from && before.Is("as"):
		return span{s.from, last - 1}, l.name(last)
	case last > s.from && l.at(last).IsName() && (before.Is(")") || before.Kind != sqltext.Symbol):
		return span{s.from, last}, l.name(last)
	case l.at(s.from).IsName() && l.at(l.pathEnd(s.from)).Is("::"):
		return s, l.name(l.pathEnd(s.from) - 1)
	}
	return s, l.name(last)
}

// follow returns the origin of a term that stands in a block, or nil if that is not certain.
func (l *lineage) follow(t *term, b *block) *origin {
	found, _ := l.input(t, b, 0)
	return found
}

// output returns the origin of a column that a block gives, or nil if that is not certain.
func (l *lineage) output(column string, b *block) *origin {
	found, _ := l.selected(column, b, 0)
	return found
}

// input is follow. It also reports whether some table is known to have the column, rather than may have it.
func (l *lineage) input(t *term, b *block, depth int) (found *origin, stated bool) {
	l.budget--
	if t == nil || b == nil || depth > maxDepth || l.budget < 0 {
		return nil, true
	}
	if t.column == "" {
		return &origin{term: t, path: []hop{{block: b}}}, true
	}
	candidates := 0
	for _, table := range b.tables {
		if t.qualifier != "" && t.qualifier != table.alias {
			continue
		}
		candidates++
		found, stated = nil, false
		switch {
		case table.opaque:
		case table.body != nil:
			found, stated = l.selected(t.column, table.body, depth+1)
		default:
			found = &origin{term: &term{column: t.column}, node: table.node}
			stated = depth+len(b.tables) > 1 && l.model.hasColumn(table.node, t.column)
		}
		if stated {
			break
		}
	}
	if found == nil || !stated && candidates > 1 {
		return nil, stated
	}
	return &origin{found.then(t.steps...), found.node, append(slices.Clip(found.path), hop{b, t.column})}, stated
}

func (l *lineage) selected(column string, b *block, depth int) (found *origin, stated bool) {
	if b == nil {
		return nil, false
	}
	var stars []*term
	for _, item := range b.items {
		expression, name := l.item(item)
		switch end := l.pathEnd(item.from); {
		case name == column:
			found, _ = l.input(l.term(expression, 0), b, depth)
			return found, true
		case item.to == item.from+1 && l.at(item.from).Is("*"):
			stars = append(stars, &term{column: column})
		case item.to == end+2 && l.at(end).Is(".") && l.at(end+1).Is("*"):
			stars = append(stars, &term{column: column, qualifier: l.name(end - 1)})
		}
	}
	for _, star := range stars {
		found, stated = l.input(star, b, depth)
		if stated || len(stars) == 1 {
			return found, stated
		}
	}
	return nil, false
}

// sameColumn reports whether two origins are one column of one table.
func (o *origin) sameColumn(other *origin) bool {
	return o != nil && other != nil && o.column == other.column && o.path[0].block == other.path[0].block
}

func (o *origin) passes(b *block) bool {
	return slices.ContainsFunc(o.path, func(h hop) bool { return h.block == b })
}
