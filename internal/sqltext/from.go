package sqltext

import (
	"slices"
	"strings"
)

// A source is one table of a FROM clause, with the join that brings it in.
type source struct {
	path     span // a table's name; a function has neither this nor a subquery
	subquery span
	alias    string
	renames  span

	afterComma bool
	filterOnly bool // a semi or anti join, which adds no columns
	natural    bool
	using      span
}

func (s source) mergesColumns() bool { return s.natural || s.using != nil }

// sources reads what follows FROM. It returns nil if there is anything that it does not know, such as PIVOT.
func (r *resolver) sources(s span) []source {
	var sources []source
	var next source
	for i, ok := 0, true; ok; {
		if i, ok = r.readTable(s, i, &next); !ok {
			break
		}
		switch {
		case s.is(i, "on"):
			if i, ok = s.expressionEnd(i + 1); !ok {
				return nil
			}
		case s.is(i, "using") && s.is(i+1, "("):
			next.using, i = s.inside(i+1), s.next(i+1)
		}
		sources = append(sources, next)
		if i == len(s) || s.startsClause(i) {
			return sources
		}
		next = source{}
		i, ok = r.readJoin(s, i, &next)
	}
	return nil
}

func (r *resolver) readTable(s span, i int, table *source) (int, bool) {
	i = s.after(i, "lateral")
	switch {
	case s.is(i, "("):
		table.subquery, i = s.inside(i), s.next(i)
	case s.at(i).IsName() && s.is(s.pathEnd(i), "("):
		i = s.next(s.pathEnd(i))
	case isPlainName(s.at(i)):
		table.path, i = s[i:s.pathEnd(i)], s.pathEnd(i)
	default:
		return i, false
	}
	if alias := s.after(i, "as"); isPlainName(s.at(alias)) && !s.startsClause(alias) {
		table.alias, i = r.Name(s.at(alias)), alias+1
		if s.is(i, "(") {
			table.renames, i = s.inside(i), s.next(i)
		}
	}
	return i, true
}

func (r *resolver) readJoin(s span, i int, table *source) (int, bool) {
	if s.is(i, ",") {
		table.afterComma = true
		return i + 1, true
	}
	table.natural = s.is(i, "natural")
	i = s.after(i, "natural")
	if r.has(AsOfJoins) {
		i = s.after(i, "asof", "positional")
	}
	if kind := s.after(i, "left"); r.has(SemiJoins) && s.is(kind, "semi", "anti") {
		table.filterOnly, i = true, kind+1
	} else {
		i = s.after(s.after(i, "inner", "cross", "left", "right", "full"), "outer")
	}
	return i + 1, s.is(i, "join")
}

// star returns the columns of *, or of qualifier* where the qualifier ends in its dot.
func (r *resolver) star(qualifier span, sources []source, in scope) []column {
	if !r.spend(len(sources)) {
		return nil
	}
	if len(qualifier) == 0 {
		return r.joined(sources, in)
	}
	if r.has(UnstableMergedColumns) && slices.ContainsFunc(sources, source.mergesColumns) {
		return nil
	}
	match := -1
	for i, table := range sources {
		if r.answersTo(table, qualifier[:len(qualifier)-1]) {
			if match >= 0 || table.filterOnly {
				return nil
			}
			match = i
		}
	}
	if match < 0 {
		return nil
	}
	return r.sourceColumns(sources, match, in)
}

func (r *resolver) answersTo(table source, path span) bool {
	if table.alias != "" {
		return len(path) == 1 && table.alias == r.Name(path[0].Token)
	}
	extra := len(table.path) - len(path)
	return extra >= 0 && slices.EqualFunc(table.path[extra:], path, func(a, b node) bool {
		return r.Name(a.Token) == r.Name(b.Token)
	})
}

func (r *resolver) label(table source) string {
	if table.alias != "" {
		return table.alias
	}
	return r.Name(table.path.at(len(table.path) - 1))
}

func (r *resolver) joined(sources []source, in scope) []column {
	var columns []column
	leftStart := 0 // a join binds tighter than a comma
	for i, table := range sources {
		if table.filterOnly {
			// A warehouse may also drop the columns of an earlier table with the same label.
			sameLabel := func(earlier source) bool { return r.label(earlier) == r.label(table) }
			if table.mergesColumns() && !r.has(MergedColumnsInPlace) || !r.spend(i) || slices.ContainsFunc(sources[:i], sameLabel) {
				return nil
			}
			continue
		}
		right := r.sourceColumns(sources, i, in)
		if right == nil || len(columns) > maxColumns {
			return nil
		}
		if table.afterComma {
			leftStart = len(columns)
		}
		if table.mergesColumns() {
			right = r.merged(columns[leftStart:], right, table)
			if right == nil || leftStart > 0 && !r.has(JoinsBindTighter) {
				return nil
			}
			columns = columns[:leftStart]
		}
		columns = append(columns, right...)
	}
	return columns
}

// merged returns the columns of a USING or NATURAL join.
func (r *resolver) merged(left, right []column, join source) []column {
	if !r.spend(len(left)*(len(right)+len(join.using))/8) || slices.ContainsFunc(left, isUnnamed) || slices.ContainsFunc(right, isUnnamed) {
		return nil
	}
	shared := r.nameList(join.using)
	for _, c := range left {
		if join.natural && indexOf(right, c.name) >= 0 {
			shared = append(shared, c)
		}
	}
	if shared == nil {
		return nil
	}
	for _, c := range shared {
		if onlyIndexOf(left, c.name) < 0 || onlyIndexOf(right, c.name) < 0 {
			return nil
		}
	}
	if !r.has(MergedColumnsInPlace) {
		left = slices.Concat(shared, without(slices.Clone(left), shared))
	}
	return slices.Concat(left, without(slices.Clone(right), shared))
}

func (r *resolver) sourceColumns(sources []source, i int, in scope) []column {
	table := sources[i]
	var columns []column
	switch {
	case table.subquery != nil && r.spend(len(table.subquery)):
		columns = r.query(table.subquery, in)
	case table.path != nil:
		isOwner := func(earlier source) bool { return r.answersTo(earlier, table.path[:1]) }
		if len(table.path) == 1 || !r.has(CorrelatedArrays) || !slices.ContainsFunc(sources[:i], isOwner) {
			columns = r.tableColumns(table.path, in)
		}
	}
	if !r.spend(len(columns) + i) {
		return nil
	}
	return r.renamed(columns, table.renames)
}

func (r *resolver) tableColumns(path span, in scope) []column {
	if len(path) == 1 {
		if columns, found := r.commonTable(r.Name(path[0].Token), in); found {
			return columns
		}
	}
	if r.relationColumns == nil {
		return nil
	}
	parts := make([]string, 0, 3)
	for i := 0; i < len(path); i += 2 {
		if r.has(QuotedPaths) {
			parts = append(parts, strings.Split(r.Unquote(path[i].Token), ".")...)
		} else {
			parts = append(parts, r.Name(path[i].Token))
		}
	}
	names := r.relationColumns(parts)
	if len(names) == 0 {
		return nil
	}
	columns := make([]column, len(names))
	for i, name := range names {
		columns[i] = r.columnNamed(Token{Kind: QuotedName, Text: r.QuoteName(name)})
	}
	return columns
}
