package sqltext

import (
	"slices"
	"strings"
)

// selectList returns the columns of what follows SELECT. It reads from, all that follows FROM, only for a star.
func (r *resolver) selectList(list, from span, in scope) []column {
	list = list[r.quantifiersEnd(list):]
	if list.is(0, "as", "with") || list.has("into") { // SELECT AS STRUCT and the like
		return nil
	}
	count := 0
	for range list.items {
		count++
	}
	columns := make([]column, 0, count)
	var sources []source
	for item := range list.items {
		if star := item.starIndex(); star >= 0 {
			if sources == nil {
				sources = r.sources(from)
			}
			expanded := r.modified(r.star(item[:star], sources, in), item[star+1:])
			if expanded == nil {
				return nil
			}
			columns = append(columns, expanded...)
		} else if c, ok := r.item(item); ok {
			columns = append(columns, c)
		} else {
			return nil
		}
		if len(columns) > maxColumns {
			return nil
		}
	}
	if len(columns) == 0 || !r.spend(len(columns)) {
		return nil
	}
	return r.withoutRepeats(columns)
}

func (r *resolver) quantifiersEnd(s span) int {
	for i := 0; ; {
		switch {
		case s.is(i, "distinct") && s.is(i+1, "on") && s.is(i+2, "("):
			i = s.next(i + 2)
		case s.is(i, "distinct", "all"):
			i++
		case s.is(i, "top") && s.at(i+1).Kind == Number:
			i += 2
		default:
			return i
		}
	}
}

// starIndex returns the index of the star in * or t.*, or -1.
func (s span) starIndex() int {
	if s.is(0, "*") {
		return 0
	}
	if end := s.pathEnd(0); s.at(0).IsName() && s.is(end, ".") && s.is(end+1, "*") {
		return end + 1
	}
	return -1
}

// item returns the column of a select item, or false if it might not be one column.
func (r *resolver) item(s span) (column, bool) {
	last := len(s) - 1
	switch {
	case r.mayExpand(s):
		return column{}, false
	case last >= 2 && s.keyword(last-1, "as") && s[last].IsName():
		return r.columnNamed(s[last].Token), true
	case r.has(PrefixAliases) && s.at(0).IsName() && s.is(1, ":"):
		return r.columnNamed(s[0].Token), true
	case last == 0 && s[0].IsName() && classOf(s[0].Token)&syntax == 0:
		return r.implicitName(s), true
	}
	switch end, ok := s.expressionEnd(0); {
	case ok && end == len(s):
		return r.implicitName(s), true
	case ok && end == last && s.isBareAlias(last):
		return r.columnNamed(s[last].Token), true
	}
	return column{}, false
}

func (s span) isBareAlias(i int) bool {
	gluedToNumber := s[i-1].Kind == Number && s[i-1].end() == s[i].Offset
	return isPlainName(s[i].Token) && !gluedToNumber
}

// mayExpand reports whether an item may give several columns, whatever its alias.
func (r *resolver) mayExpand(s span) bool {
	for inner := s; len(inner) > 0; inner = inner.inside(0) {
		if inner.is(0, "select", "with") {
			break
		}
		if inner.find(0, func(i int) bool { return inner[i].Text == "*" && (i == 0 || inner.is(i-1, ".", ":")) }) < len(inner) {
			return true
		}
		if !inner.is(0, "(") {
			break
		}
	}
	if !r.has(ExpandingFunctions) {
		return false
	}
	for i := range s {
		if s[i].IsName() && s.is(i+1, "(") {
			switch r.Name(s[i].Token) {
			case "columns":
				return true
			case "unnest", "unlist": // a struct becomes one column for each field
				if s.is(i-1, ".") || !s.inside(i+1).isListValue() {
					return true
				}
			}
		}
	}
	return false
}

func (s span) isListValue() bool {
	if s.is(0, "generate_series", "range", "split", "string_split", "str_split", "string_to_array", "regexp_split_to_array") {
		return s[1:].isParenthesised()
	}
	return s.is(0, "[") && s[0].size == len(s)
}

// implicitName returns the column of an expression that has no alias.
func (r *resolver) implicitName(s span) column {
	castsKeepNames := r.has(CastsKeepNames)
	if len(s) == 0 {
		return column{}
	}
	var operand span
	end := s.pathEnd(0)
	switch {
	case s.is(0, "(") && r.has(ParenthesesKeepNames):
		operand, end = s.inside(0), s.next(0)
	case s.is(0, "cast") && s.is(1, "(") && castsKeepNames:
		inner := s.inside(1)
		operand, end = inner[:inner.find(0, func(i int) bool { return inner.keyword(i, "as") })], s.next(1)
	case !isPlainName(s[0].Token):
		return column{}
	}
	name := s[end-1].Token
	for castsKeepNames && s.castEnd(end) > end {
		end = s.castEnd(end)
	}
	switch {
	case end < len(s), r.has(QuotedPaths) && strings.Contains(name.Text, "."):
		return column{}
	case !name.IsName():
		return r.implicitName(operand)
	}
	return r.columnNamed(name)
}

// modified applies the EXCEPT, EXCLUDE, REPLACE and RENAME that follow a star.
func (r *resolver) modified(columns []column, s span) []column {
	if len(s) == 0 || columns == nil {
		return columns
	}
	if r.has(TrailingExclude) || slices.ContainsFunc(columns, isUnnamed) || !r.spend(len(columns)*len(s)) {
		return nil
	}
	columns = slices.Clone(columns)
	for i := 0; i < len(s) && columns != nil; {
		var arguments span
		modifier := s[i]
		if s.is(i+1, "(") {
			arguments, i = s.inside(i+1), s.next(i+1)
		} else {
			end := s.find(i+1, func(j int) bool { return s.is(j, "replace", "rename") })
			arguments, i = s[i+1:end], end
		}
		switch {
		case modifier.Is("except"), modifier.Is("exclude"):
			columns = without(columns, r.nameList(arguments))
		case modifier.Is("replace"):
			columns = r.replaced(columns, arguments)
		case modifier.Is("rename"):
			columns = r.renamedByName(columns, arguments)
		default:
			return nil
		}
	}
	return columns
}

func without(columns, excluded []column) []column {
	if excluded == nil {
		return nil
	}
	for _, c := range excluded {
		if indexOf(columns, c.name) < 0 {
			return nil
		}
		columns = slices.DeleteFunc(columns, func(other column) bool { return other.name == c.name })
	}
	return columns
}

// onlyIndexOf returns the index of the one column with that name, or -1.
func onlyIndexOf(columns []column, name string) int {
	i := indexOf(columns, name)
	if i < 0 || indexOf(columns[i+1:], name) >= 0 {
		return -1
	}
	return i
}

func (r *resolver) replaced(columns []column, replacements span) []column {
	for item := range replacements.items {
		if c, ok := r.item(item); !ok || onlyIndexOf(columns, c.name) < 0 {
			return nil
		}
	}
	return columns
}

func (r *resolver) renamedByName(columns []column, pairs span) []column {
	renamed := slices.Clone(columns)
	for pair := range pairs.items {
		last := pair.after(1, "as")
		if last != len(pair)-1 || !pair[0].IsName() || !pair[last].IsName() {
			return nil
		}
		i := onlyIndexOf(columns, r.Name(pair[0].Token))
		if i < 0 {
			return nil
		}
		renamed[i] = r.columnNamed(pair[last].Token)
	}
	return renamed
}
