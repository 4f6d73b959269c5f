package sqltext

import (
	"slices"
	"strings"
)

// Conversion is an operation that keeps a time a time.
type Conversion struct {
	Kind ConversionKind
	// Argument is the type, the zone or the unit, in lower case and without quotes.
	Argument string
}

// ConversionKind tells conversions apart.
type ConversionKind int

// The conversions that Origins sees through.
const (
	Cast     ConversionKind = iota
	AtZone                  // AT TIME ZONE, and timezone()
	ToZone                  // convert_timezone() with one zone
	Truncate                // date_trunc() and its like
)

// Origin is where a query takes a column's value from, in some of its rows.
type Origin struct {
	// Expression is the innermost one; "" for a table's column and for a Filtered one.
	Expression string
	// Filtered is set when the value comes through a WHERE that the caller knows.
	Filtered bool
	// Conversions are applied to it in this order.
	Conversions []Conversion
	// Nullable is set when an outer join or an aggregate may put null in its place.
	Nullable bool

	guessed bool // from a star over a table, which may lack the column
}

// Origins follows an output column, named as Name resolves it, through the CTEs,
// subqueries, joins and unions of a query. It returns nil if the column is missing
// or its origin uncertain. It stops at each SELECT from one table for which filters,
// which may be nil, accepts the WHERE clause and the column that is read there.
func (d Dialect) Origins(query, column string, filters func(where, column string) bool) []Origin {
	s, err := d.parse(nil, query)
	if err != nil {
		return nil
	}
	t := tracer{resolver: &resolver{Dialect: d, seen: map[string]bool{}}, sql: query, filters: filters}
	origins := t.fromQuery(s, column, scope{})
	if t.unsure {
		return nil
	}
	return origins
}

// A tracer's methods return nil for a column that is not there, and set unsure when they cannot tell.
type tracer struct {
	*resolver
	sql     string
	filters func(where, column string) bool
	unsure  bool
}

func (t *tracer) giveUp() []Origin {
	t.unsure = true
	return nil
}

func (t *tracer) fromQuery(s span, name string, in scope) []Origin {
	t.depth++
	defer func() { t.depth-- }()
	if t.unsure || t.depth > maxQueryDepth || !t.spend(len(s)) || s.has(";", "|>") {
		return t.giveUp()
	}
	if s.is(0, "with") {
		tables, end := t.commonTables(s)
		if tables == nil {
			return t.giveUp()
		}
		outer := in
		s, in = s[end:], scope{tables, len(tables), &outer}
	}
	var operands []span
	for start := 0; start < len(s); {
		end := s.find(start, func(i int) bool { return t.isSetOperator(s, i) })
		operands, start = append(operands, s[start:end]), s.after(end+1, "all", "distinct")
	}
	if len(operands) == 1 {
		return t.fromOperand(s, name, in)
	}
	return t.fromUnion(operands, name, in)
}

// fromUnion matches the operands' columns by position.
func (t *tracer) fromUnion(operands []span, name string, in scope) (origins []Origin) {
	position := -1
	for i, operand := range operands {
		columns := t.operand(operand, in)
		if i == 0 && columns != nil {
			position = indexOf(columns, name)
			if position < 0 {
				return nil
			}
		}
		if columns == nil || position >= len(columns) {
			return t.giveUp()
		}
		var found []Origin
		if !isUnnamed(columns[position]) {
			found = t.fromOperand(operand, columns[position].name, in)
		} else if q, ok := t.readSelect(operand, in); ok && !slices.ContainsFunc(q.items, func(item span) bool { return item.starIndex() >= 0 }) {
			found = t.fromExpression(q, q.items[position])
		}
		if found == nil {
			return t.giveUp()
		}
		origins = append(origins, found...)
	}
	return origins
}

// A selection is one SELECT.
type selection struct {
	items []span
	from  span // all that follows FROM
	in    scope
}

func (t *tracer) readSelect(s span, in scope) (selection, bool) {
	if !s.is(0, "select") {
		return selection{}, false
	}
	q, end := selection{in: in}, s.find(1, s.startsFrom)
	if end < len(s) {
		q.from = s[end+1:]
	} else {
		end = s.find(1, s.startsClause)
	}
	list := s[1:end]
	q.items = slices.Collect(list[t.quantifiersEnd(list):].items)
	return q, true
}

func (t *tracer) fromOperand(s span, name string, in scope) (origins []Origin) {
	if s.isParenthesised() {
		return t.fromQuery(s.inside(0), name, in)
	}
	q, ok := t.readSelect(s, in)
	if !ok {
		return t.giveUp()
	}
	for _, item := range q.items {
		var found []Origin
		if star := item.starIndex(); star >= 0 {
			found = t.fromStar(q, item[:max(star-1, 0)], item[star+1:], name)
		} else if c, ok := t.item(item); ok && c.name == name {
			found = stated(t.fromExpression(q, t.withoutAlias(item)))
		}
		origins = t.either(origins, found)
	}
	return origins
}

// either chooses between two candidates for one name. A query that gave the name twice would not run.
func (t *tracer) either(a, b []Origin) []Origin {
	switch {
	case b == nil || a != nil && b[0].guessed:
		return a
	case a == nil || a[0].guessed:
		return b
	}
	return t.giveUp()
}

func stated(origins []Origin) []Origin {
	for i := range origins {
		origins[i].guessed = false
	}
	return origins
}

func (t *tracer) withoutAlias(item span) span {
	last := len(item) - 1
	if last >= 2 && item.keyword(last-1, "as") && item[last].IsName() {
		return item[:last-1]
	}
	if end, ok := item.expressionEnd(0); ok && end == last {
		return item[:last]
	}
	return item
}

func (t *tracer) fromStar(q selection, qualifier, modifiers span, name string) []Origin {
	if !slices.ContainsFunc(modifiers, func(n node) bool { return n.IsName() && t.Name(n.Token) == name }) {
		return t.fromSources(q, qualifier, name)
	}
	if modifiers.is(0, "except", "exclude") && !modifiers.has("replace", "rename") {
		return nil
	}
	if modifiers.is(0, "replace") && modifiers[1:].isParenthesised() {
		for item := range modifiers.inside(1).items {
			if c, ok := t.item(item); ok && c.name == name {
				return stated(t.fromExpression(q, t.withoutAlias(item)))
			}
		}
	}
	return t.giveUp()
}

func (t *tracer) fromExpression(q selection, s span) []Origin {
	var conversions []Conversion
	nullable := false
	for range maxNesting {
		if inner, conversion, ok := t.unconverted(s); ok {
			s, conversions = inner, append(conversions, conversion)
		} else if s.isParenthesised() && !s.is(1, "select", "with") {
			s = s.inside(0)
		} else if s.is(0, "min", "max", "any_value") && s[1:].isParenthesised() {
			s, nullable = s.inside(1), true
		} else {
			break
		}
	}
	if len(s) == 0 {
		return t.giveUp()
	}
	origins := []Origin{{Expression: s.text(t.sql)}}
	last := len(s) - 1
	if isPlainName(s[0].Token) && s.pathEnd(0) == len(s) {
		origins = t.fromSources(q, s[:max(last-1, 0)], t.Name(s[last].Token))
		if origins == nil {
			return t.giveUp()
		}
	}
	slices.Reverse(conversions)
	for i := range origins {
		origins[i].Conversions = append(origins[i].Conversions, conversions...)
		origins[i].Nullable = origins[i].Nullable || nullable
	}
	return origins
}

func (t *tracer) fromSources(q selection, qualifier span, name string) (origins []Origin) {
	sources := t.sources(q.from)
	if sources == nil {
		return t.giveUp()
	}
	for i, table := range sources {
		merged := table.natural || slices.ContainsFunc(table.using, func(n node) bool { return n.IsName() && t.Name(n.Token) == name })
		if merged && len(qualifier) == 0 && q.from.has("right", "full") {
			return t.giveUp()
		}
		if table.filterOnly || len(qualifier) > 0 && !t.answersTo(table, qualifier) {
			continue
		}
		var found []Origin
		if where := q.where(); len(sources) == 1 && len(where) > 0 && t.filters != nil && t.filters(where.text(t.sql), name) {
			found = []Origin{{Filtered: true}}
		} else {
			found = t.fromSource(table, name, q.in)
		}
		if q.from.has("right", "full", "positional", "rollup", "cube", "sets") || i > 0 && q.from.has("left") {
			for n := range found {
				found[n].Nullable = true
			}
		}
		if !merged || origins == nil {
			origins = t.either(origins, found)
		}
	}
	return origins
}

func (q selection) where() span {
	s := q.from
	start := s.find(0, func(i int) bool { return s.keyword(i, "where") })
	if start == len(s) {
		return nil
	}
	return s[start+1 : s.find(start+1, s.startsClause)]
}

func (t *tracer) fromSource(table source, name string, from scope) []Origin {
	switch {
	case len(table.renames) > 0:
		if indexOf(t.nameList(table.renames), name) >= 0 || table.subquery != nil || table.path != nil {
			return t.giveUp()
		}
	case table.subquery != nil:
		return t.fromQuery(table.subquery, name, from)
	}
	for in := &from; in != nil && len(table.path) == 1; in = in.outer {
		i := slices.IndexFunc(in.tables, func(c commonTable) bool { return c.name == t.Name(table.path[0].Token) })
		if i >= in.visible || i >= 0 && len(in.tables[i].renames) > 0 {
			return t.giveUp()
		} else if i >= 0 {
			return t.fromQuery(in.tables[i].body, name, scope{in.tables, i, in.outer})
		}
	}
	return []Origin{{guessed: true}}
}

// unconverted takes the outermost conversion off an expression.
func (t *tracer) unconverted(s span) (span, Conversion, bool) {
	argument := func(s span) string {
		words := make([]string, len(s))
		for i, n := range s {
			words[i] = strings.ToLower(strings.Trim(n.Text, "'"))
		}
		return strings.Join(words, " ")
	}
	if len(s) < 2 {
		return nil, Conversion{}, false
	}
	if operator := s.lastPostfix(); s.is(operator, "::") {
		return s[:operator], Conversion{Cast, argument(s[operator+1:])}, true
	} else if s.is(operator, "at") {
		return s[:operator], Conversion{AtZone, argument(s[operator+3:])}, true
	}
	if last := len(s) - 1; s[last].Kind == String && s.is(0, "date", "datetime", "timestamp", "timestamptz") && (last == 1 || s.suffixesEnd(1) == last) {
		return s[last:], Conversion{Cast, argument(s[:last])}, true
	}
	if s[0].Kind != Word || !s[1:].isParenthesised() {
		return nil, Conversion{}, false
	}
	function, inside := strings.ToLower(s[0].Text), s.inside(1)
	args := slices.Collect(inside.items)
	as := inside.find(0, func(i int) bool { return inside.keyword(i, "as") })
	switch {
	case s.is(0, "cast", "try_cast", "safe_cast") && as < len(inside):
		return inside[:as], Conversion{Cast, argument(inside[as+1:])}, true
	case len(args) == 1 && s.is(0, "date", "datetime", "timestamp", "to_date", "to_timestamp_tz", "to_timestamp_ntz", "to_timestamp_ltz"):
		return args[0], Conversion{Cast, strings.TrimPrefix(function, "to_")}, true
	case len(args) != 2:
	case function == "timezone":
		return args[1], Conversion{AtZone, argument(args[0])}, true
	case function == "convert_timezone":
		return args[1], Conversion{ToZone, argument(args[0])}, true
	case t.has(UnitLast) && s.is(0, "date_trunc", "datetime_trunc", "timestamp_trunc"):
		return args[0], Conversion{Truncate, argument(args[1])}, true
	case function == "date_trunc":
		return args[1], Conversion{Truncate, argument(args[0])}, true
	}
	return nil, Conversion{}, false
}

// lastPostfix returns the index of the :: or AT TIME ZONE that applies to all before it, or -1.
func (s span) lastPostfix() int {
	i, ok := s.operandEnd(0)
	if !ok || s[0].Kind == Symbol && !s.is(0, "(") {
		return -1
	}
	for operator := -1; ; {
		switch {
		case i == len(s):
			return operator
		case s.castEnd(i) > i && !s.is(operator, "at"):
			operator, i = i, s.castEnd(i)
		case s.is(i, "at") && s.is(i+1, "time") && s.is(i+2, "zone") && s.at(i+3).Kind == String:
			operator, i = i, i+4
		case operator < 0 && s.is(i, "("):
			i = s.next(i)
		case operator < 0 && s.is(i, ".") && s.at(i+1).IsName():
			i += 2
		default:
			return -1
		}
	}
}
