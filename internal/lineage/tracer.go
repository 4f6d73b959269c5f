package lineage

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/manifest"
)

// Block is one SELECT of a query.
type Block struct {
	Items                []Span
	From, Where, GroupBy Span
	tables               []table
	// whole runs from the word SELECT to the end of its last clause.
	whole Span
}

// table is an entry of a FROM clause. It has a body or a node, or neither if nothing is known of it.
type table struct {
	alias string
	body  *Block
	node  *manifest.Node
	// opaque is set for a union, a function or a list of new names.
	opaque bool
	// entry includes its alias and its join condition.
	entry Span
	// open is the parenthesis of its subquery or CTE, or 0.
	open int
	// renames is set where a list gives its columns new names.
	renames bool
}

// Origin is a term that was followed to a literal, or to a column of a table.
type Origin struct {
	*Term
	Node *manifest.Node // nil for a literal, and for a table that dbt does not know
	Path []Hop
}

// Hop is a SELECT that a value passes through, and the name under which that reads it.
type Hop struct {
	*Block
	Column string
}

// Tracer follows columns through the CTEs and subqueries of a query.
type Tracer struct {
	*Query
	reader  *Reader
	parents []*manifest.Node
	Blocks  map[int]*Block
	// budget keeps CTEs that each join the one before to itself from taking exponential time.
	budget int
}

func (r *Reader) tracer(q *Query, readers ...*manifest.Node) *Tracer {
	l := &Tracer{Query: q, reader: r, Blocks: map[int]*Block{}, budget: 100_000}
	for _, reader := range readers {
		l.parents = append(l.parents, reader.Parents...)
	}
	return l
}

// blockAround returns the SELECT that holds a token, or nil.
func (l *Tracer) blockAround(at int) *Block {
	for level := l.Within[at]; at >= 0; at-- {
		if at == level {
			level = l.Within[at]
		}
		if l.Within[at] == level && l.At(at).Is("select") {
			return l.blockAt(at)
		}
	}
	return nil
}

// BlockIn returns the only SELECT in a parenthesis, or in the whole query for -1. A union has none.
func (l *Tracer) BlockIn(open int) *Block {
	found, end := -1, l.Closing(open)
	for i := open + 1; i < end; i++ {
		if l.Within[i] == open && (l.At(i).Is("union") || found >= 0 && l.At(i).Is("select")) {
			return nil
		}
		if l.Within[i] == open && l.At(i).Is("select") {
			found = i
		}
	}
	if found < 0 {
		return nil
	}
	return l.blockAt(found)
}

// branches returns the SELECTs in a parenthesis, or in the whole query for -1: one, or those of a union.
func (l *Tracer) branches(open int) (found []*Block) {
	for i, end := open+1, l.Closing(open); i < end; i++ {
		switch {
		case l.Within[i] != open:
		case l.At(i).Is("select"):
			found = append(found, l.blockAt(i))
		case !l.At(i).Is("(") || !l.StartsQuery(i):
		case i == open+1, found == nil && l.At(i-1).Is(")"), l.IsAny(i-1, "union", "intersect", "except"), l.At(i - 2).Is("union"):
			found = append(found, l.branches(i)...)
		}
	}
	return found
}

func (l *Tracer) blockAt(at int) *Block {
	if b := l.Blocks[at]; b != nil {
		return b
	}
	level := l.Within[at]
	end := l.Closing(level)
	b := &Block{whole: Span{at, end}}
	l.Blocks[at] = b
	list := Span{at + 1, end}
	current := &list
	for i := at + 1; i < end; i++ {
		if l.Within[i] != level || l.At(i-1).Is(".") || l.At(i-1).Is("distinct") ||
			!l.IsAny(i, "from", "where", "group", "having", "qualify", "window", "order", "limit", "union", "intersect", "select", ";") {
			continue
		}
		current.To = i
		if l.IsAny(i, "union", "intersect", "select") {
			b.whole.To = i
			break
		}
		switch l.Name(i) {
		case "from":
			current = &b.From
		case "where":
			current = &b.Where
		case "group":
			current = &b.GroupBy
			i++
		default:
			current = new(Span)
		}
		*current = Span{min(i+1, end), end}
	}
	if list.From < list.To && l.IsAny(list.From, "distinct", "all") {
		list.From++
	}
	if l.At(list.From).Is("on") && l.At(list.From+1).Is("(") {
		list.From = min(l.Closing(list.From+1)+1, list.To)
	}
	b.Items = l.Split(list, ",")
	for _, entry := range l.Split(b.From, ",", "join") {
		t := l.table(entry)
		t.entry = entry
		b.tables = append(b.tables, t)
	}
	return b
}

func (l *Tracer) table(entry Span) table {
	var t table
	end := l.pathEnd(entry.From)
	switch {
	case entry.From >= entry.To:
		return table{opaque: true}
	case l.At(entry.From).Is("("):
		end = l.Closing(entry.From) + 1
		t.open, t.body = entry.From, l.BlockIn(entry.From)
		t.opaque = t.body == nil
	case end == entry.From || l.At(end).Is("("):
		return table{opaque: true}
	default:
		t = l.namedTable(Span{entry.From, end})
	}
	if l.At(end).Is("as") {
		end++
	}
	if end < entry.To && l.At(end).IsName() && !l.IsAny(end, AfterTable...) {
		t.alias = l.Name(end)
		t.renames = t.renames || l.At(end+1).Is("(")
		t.opaque = t.opaque || t.renames
	}
	return t
}

func (l *Tracer) namedTable(name Span) table {
	var parts []string
	for i := name.From; i < name.To; i += 2 {
		parts = append(parts, l.Name(i))
	}
	t := table{alias: parts[len(parts)-1]}
	for i := name.From - 1; i >= 0 && len(parts) == 1; i-- {
		if l.At(i).Is("(") && l.IsAny(i-1, "as", "materialized") && l.Name(l.CTEName(i)) == t.alias && l.Closing(i) < name.From {
			t.open, t.body = i, l.BlockIn(i)
			t.renames = !l.At(l.CTEName(i) + 1).Is("as")
			t.opaque = t.body == nil || t.renames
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

// Item returns the expression of an entry of a select list, and its name.
func (l *Tracer) Item(s Span) (Span, string) {
	last := s.To - 1
	before := l.At(last - 1)
	switch {
	case s.From > last:
		return s, ""
	case last > s.From && before.Is("as"):
		return Span{s.From, last - 1}, l.Name(last)
	case last > s.From && l.At(last).IsName() && (before.Is(")") || before.Kind != sqltext.Symbol):
		return Span{s.From, last}, l.Name(last)
	case l.At(s.From).IsName() && l.At(l.pathEnd(s.From)).Is("::"):
		return s, l.Name(l.pathEnd(s.From) - 1)
	}
	return s, l.Name(last)
}

// Follow returns the origin of a term that stands in a block, or nil if that is not certain.
func (l *Tracer) Follow(t *Term, b *Block) *Origin {
	found, _ := l.input(t, b, 0)
	return found
}

// Output returns the origin of a column that a block gives, or nil if that is not certain.
func (l *Tracer) Output(column string, b *Block) *Origin {
	found, _ := l.selected(column, b, 0)
	return found
}

// input is Follow. It also reports whether some table is known to have the column, rather than may have it.
func (l *Tracer) input(t *Term, b *Block, depth int) (found *Origin, stated bool) {
	l.budget--
	if t == nil || b == nil || depth > maxDepth || l.budget < 0 {
		return nil, true
	}
	if t.Column == "" {
		return &Origin{Term: t, Path: []Hop{{Block: b}}}, true
	}
	candidates := 0
	for _, table := range b.tables {
		if t.Qualifier != "" && t.Qualifier != table.alias {
			continue
		}
		candidates++
		found, stated = nil, false
		switch {
		case table.opaque:
		case table.body != nil:
			found, stated = l.selected(t.Column, table.body, depth+1)
		default:
			found = &Origin{Term: &Term{Column: t.Column}, Node: table.node}
			stated = depth+len(b.tables) > 1 && l.reader.hasColumn(table.node, t.Column)
		}
		if stated {
			break
		}
	}
	if found == nil || !stated && candidates > 1 {
		return nil, stated
	}
	return &Origin{found.Then(t.Steps...), found.Node, append(slices.Clip(found.Path), Hop{b, t.Column})}, stated
}

func (l *Tracer) selected(column string, b *Block, depth int) (found *Origin, stated bool) {
	if b == nil {
		return nil, false
	}
	var stars []*Term
	for _, item := range b.Items {
		expression, name := l.Item(item)
		switch end := l.pathEnd(item.From); {
		case name == column:
			found, _ = l.input(l.Term(expression, 0), b, depth)
			return found, true
		case item.To == item.From+1 && l.At(item.From).Is("*"):
			stars = append(stars, &Term{Column: column})
		case item.To == end+2 && l.At(end).Is(".") && l.At(end+1).Is("*"):
			stars = append(stars, &Term{Column: column, Qualifier: l.Name(end - 1)})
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

// SameColumn reports whether two origins are one column of one table.
func (o *Origin) SameColumn(other *Origin) bool {
	return o != nil && other != nil && o.Column == other.Column && o.Path[0].Block == other.Path[0].Block
}

// Passes reports whether the value goes through a SELECT.
func (o *Origin) Passes(b *Block) bool {
	return slices.ContainsFunc(o.Path, func(h Hop) bool { return h.Block == b })
}
