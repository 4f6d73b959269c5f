package sqltext

import (
	"slices"
	"sync"
)

// Bounds on the work for one query.
const (
	maxColumns        = 10_000    // in one SELECT; no warehouse allows more in a table
	maxColumnsVisited = 2_000_000 // in all
	maxQueryDepth     = 1000      // of queries that take their columns from one another
)

// A column has no name if it is an expression without an alias, or repeats a name.
type column struct {
	sql  string // as an INSERT list spells it
	name string // as the warehouse resolves it
}

func isUnnamed(c column) bool { return c.name == "" }

func indexOf(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return c.name == name })
}

// A resolver finds the columns of queries. Its methods return nil when they are unsure.
type resolver struct {
	Dialect
	relationColumns func(name []string) []string
	depth, visited  int
	nodes           span
	seen            map[string]bool
}

var resolvers = sync.Pool{New: func() any { return &resolver{seen: map[string]bool{}} }}

// OutputColumns returns the names of the columns of a SELECT in order, each as
// it would stand in an INSERT list, or false if they are not certain or not
// distinct. A name is spelled as in the query, but a keyword gains quotes.
//
// For a star over a table it calls relationColumns, which may be nil, with the
// parts of the table's name as Name resolves them (with QuotedPaths, in their own
// case). That returns the column names as the warehouse stores them, without
// quotes, or nil if it does not know them.
func (d Dialect) OutputColumns(query string, relationColumns func(name []string) []string) ([]string, bool) {
	r := resolvers.Get().(*resolver)
	defer resolvers.Put(r)
	r.Dialect, r.relationColumns, r.depth, r.visited = d, relationColumns, 0, 0
	var err error
	if r.nodes, err = d.parse(r.nodes[:0], query); err != nil {
		return nil, false
	}
	s := r.nodes
	for s.is(len(s)-1, ";") {
		s = s[:len(s)-1]
	}
	columns := r.query(s, scope{})
	if columns == nil || slices.ContainsFunc(columns, isUnnamed) {
		return nil, false
	}
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.sql
	}
	return names, true
}

func (r *resolver) columnNamed(token Token) column {
	c := column{token.Text, r.Name(token)}
	if classOf(token)&(syntax|constant|reserved) != 0 {
		c.sql = r.QuoteName(c.name)
	}
	return c
}

// spend counts columns against the bound on all work.
func (r *resolver) spend(columns int) bool {
	r.visited += columns
	return r.visited <= maxColumnsVisited
}

// A commonTable is one query of a WITH. It is resolved only if a star needs it.
type commonTable struct {
	name     string
	renames  span
	body     span
	columns  []column
	resolved bool
}

// A scope is the tables of a WITH, as seen from after the first `visible` of them.
type scope struct {
	tables  []commonTable
	visible int
	outer   *scope
}

func (r *resolver) query(s span, outer scope) []column {
	r.depth++
	defer func() { r.depth-- }()
	// Pipes reshape the result after the SELECT.
	if r.depth > maxQueryDepth || s.has(";", "|>") || r.has(ArrowPipes) && s.has("->>") {
		return nil
	}
	if !s.is(0, "with") {
		return r.setOperation(s, outer)
	}
	tables, end := r.commonTables(s)
	if tables == nil {
		return nil
	}
	enclosing := outer
	return r.setOperation(s[end:], scope{tables, len(tables), &enclosing})
}

func (r *resolver) commonTables(s span) (tables []commonTable, end int) {
	tables = make([]commonTable, 0, 8)
	for i := s.after(1, "recursive"); s.at(i).IsName(); {
		table := commonTable{name: r.Name(s.at(i))}
		i++
		if s.is(i, "(") {
			table.renames, i = s.inside(i), s.next(i)
		}
		if !s.is(i, "as") {
			break
		}
		i = s.after(s.after(i+1, "not"), "materialized")
		if !s.is(i, "(") {
			break
		}
		table.body, i = s.inside(i), s.next(i)
		tables = append(tables, table)
		if !s.is(i, ",") || s.is(i+1, "select") {
			return tables, s.after(i, ",")
		}
		i++
	}
	return nil, 0
}

// commonTable returns the columns of the WITH query with that name, if there is one.
func (r *resolver) commonTable(name string, from scope) (columns []column, found bool) {
	for in := &from; in != nil && r.spend(len(in.tables)); in = in.outer {
		i := slices.IndexFunc(in.tables, func(t commonTable) bool { return t.name == name })
		if i < 0 {
			continue
		}
		// Warehouses differ on whether a query sees itself and those after it.
		if i >= in.visible {
			return nil, true
		}
		table := &in.tables[i]
		if !table.resolved {
			table.columns = r.renamed(r.query(table.body, scope{in.tables, i, in.outer}), table.renames)
			table.resolved = true
		}
		return table.columns, true
	}
	return nil, !r.spend(0)
}

// renamed applies the list of t(a, b), which may name only the first columns.
func (r *resolver) renamed(columns []column, names span) []column {
	if columns == nil || len(names) == 0 {
		return columns
	}
	renamed := r.nameList(names)
	if renamed == nil || len(renamed) > len(columns) {
		return nil
	}
	if len(renamed) < len(columns) && (!r.has(ShortAliasLists) || slices.ContainsFunc(columns, isUnnamed)) {
		return nil
	}
	return r.withoutRepeats(append(renamed, columns[len(renamed):]...))
}

func (r *resolver) nameList(s span) []column {
	var columns []column
	for item := range s.items {
		if len(item) != 1 || !item[0].IsName() {
			return nil
		}
		columns = append(columns, r.columnNamed(item[0].Token))
	}
	return columns
}

// withoutRepeats takes the name from each column that repeats one: warehouses rename or refuse those.
func (r *resolver) withoutRepeats(columns []column) []column {
	clear(r.seen)
	for i, c := range columns {
		if r.seen[c.name] {
			columns[i] = column{}
		}
		r.seen[c.name] = true
	}
	return columns
}

// setOperation names the columns after the first operand; UNION BY NAME adds those of others.
func (r *resolver) setOperation(s span, in scope) []column {
	isOperator := func(i int) bool { return r.isSetOperator(s, i) }
	end := s.find(0, isOperator)
	columns := r.operand(s[:end], in)
	for columns != nil && end < len(s) {
		operator := end
		start := s.after(operator+1, "all", "distinct")
		end = s.find(start, isOperator)
		switch {
		case s.is(operator-1, "full", "outer", "left", "inner"), s.is(start, "corresponding", "strict"):
			return nil
		case s.is(start, "by"):
			if !s.is(operator, "union") || !s.is(start+1, "name") {
				return nil
			}
			columns = r.unionByName(columns, r.operand(s[start+2:end], in))
		}
	}
	return columns
}

func (r *resolver) isSetOperator(s span, i int) bool {
	if !s.keyword(i, "union", "intersect", "except") && (!r.has(Minus) || !s.keyword(i, "minus")) {
		return false
	}
	if s.is(i, "except") && s.is(i-1, "*") && s.is(i+1, "(") {
		return false
	}
	return !r.has(UnreservedSetOperators) || s.is(i+1, "all", "distinct", "select", "values", "table", "(")
}

func (r *resolver) unionByName(left, right []column) []column {
	if right == nil || !r.spend(len(left)+len(right)) {
		return nil
	}
	both := slices.Concat(left, right)
	if slices.ContainsFunc(both, isUnnamed) {
		return nil
	}
	return slices.DeleteFunc(r.withoutRepeats(both), isUnnamed)
}

func (r *resolver) operand(s span, in scope) []column {
	switch {
	case s.is(0, "select"):
		from := s.find(1, s.startsFrom)
		if from == len(s) {
			return r.selectList(s[1:s.find(1, s.startsClause)], nil, in)
		}
		return r.selectList(s[1:from], s[from+1:], in)
	case s.is(0, "from") && r.has(FromFirst):
		start := s.find(1, func(i int) bool { return s.keyword(i, "select") })
		if start == len(s) {
			return r.selectList(span{{Token{Kind: Symbol, Text: "*"}, 1}}, s[1:], in)
		}
		return r.selectList(s[start+1:s.find(start+1, s.startsClause)], s[1:start], in)
	case s.is(0, "values") && s.is(1, "("):
		var columns []column
		for range s.inside(1).items {
			columns = append(columns, column{})
		}
		return columns
	case s.is(0, "(") && (s.isParenthesised() || s.startsClause(s.next(0))):
		return r.query(s.inside(0), in)
	}
	return nil
}

func (s span) startsFrom(i int) bool {
	return s.keyword(i, "from") && (!s.is(i-1, "distinct") || !s.is(i-2, "is", "not")) && !s.is(i-1, ":")
}

// startsClause tells the clauses after FROM, none of which changes the columns.
func (s span) startsClause(i int) bool {
	switch {
	case s.keyword(i, "group", "order", "cluster", "distribute", "sort"):
		return s.is(i+1, "by")
	case s.keyword(i, "limit", "offset"):
		return s.at(i+1).Kind == Number || s.is(i+1, "all", "null")
	case s.keyword(i, "window"):
		return s.is(i+2, "as")
	case s.keyword(i, "fetch"):
		return s.is(i+1, "first", "next")
	}
	return s.keyword(i, "where", "having", "qualify") && i+1 < len(s) && !s.is(i+1, ",", "as", "join")
}
