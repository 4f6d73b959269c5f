package sqltext

import "fmt"

// maxNesting bounds brackets, and so every recursion over them.
const maxNesting = 200

// A node is a token other than a blank. A bracket and all that it holds count
// as one element of the enclosing span.
type node struct {
	Token
	size int // the nodes in the element that starts here
}

// A span is a run of whole elements. Indexes outside it read as an empty token.
type span []node

// parse appends the nodes of sql to nodes.
func (d Dialect) parse(nodes span, sql string) (span, error) {
	var stack [maxNesting]int32
	open := stack[:0]
	var problem error
	err := d.Scan(sql, func(token Token) {
		if token.IsBlank() || problem != nil {
			return
		}
		if len(nodes) == MaxTokens {
			problem = errTooManyTokens
			return
		}
		nodes = append(nodes, node{token, 1})
		if token.Kind != Symbol || len(token.Text) > 1 {
			return
		}
		last, innermost := len(nodes)-1, byte(0)
		if len(open) > 0 {
			innermost = nodes[open[len(open)-1]].Text[0]
		}
		switch c := token.Text[0]; {
		case c == '(', c == '[', c == '{', c == '<' && d.opensTypeParameters(nodes, last, innermost == '<'):
			if len(open) == maxNesting {
				problem = errorAt(sql, token.Offset, fmt.Sprintf("brackets nest more than %d deep", maxNesting))
				return
			}
			open = append(open, int32(last))
		case c == ')' && innermost == '(', c == ']' && innermost == '[', c == '}' && innermost == '{', c == '>' && innermost == '<':
			opener := int(open[len(open)-1])
			nodes[opener].size = last - opener + 1
			open = open[:len(open)-1]
		case c == ')', c == ']', c == '}':
			problem = errorAt(sql, token.Offset, token.Text+" has no matching opening bracket")
		}
	})
	switch {
	case problem != nil:
		err = problem
	case err == nil && len(open) > 0:
		opener := nodes[open[len(open)-1]]
		err = errorAt(sql, opener.Offset, opener.Text+" is never closed")
	}
	return nodes, err
}

// opensTypeParameters tells the < of struct<a int, b int>, whose commas separate no columns.
func (d Dialect) opensTypeParameters(s span, i int, withinType bool) bool {
	if d.has(TypeParameters) {
		return s.is(i-1, "struct", "array", "range") && !s.is(i-2, ".")
	}
	return d.has(CastTypeParameters) && s.is(i-1, "struct", "array", "map") && (withinType || s.is(i-2, "::"))
}

func (s span) at(i int) Token {
	if i < 0 || i >= len(s) {
		return Token{}
	}
	return s[i].Token
}

// is reports whether the token at i is one of the keywords or symbols.
func (s span) is(i int, texts ...string) bool {
	if i < 0 || i >= len(s) {
		return false
	}
	for _, text := range texts {
		if len(s[i].Text) == len(text) && s[i].Is(text) {
			return true
		}
	}
	return false
}

// keyword is like is, but not where the word can only be a name, as in t.end or `as from`.
func (s span) keyword(i int, words ...string) bool {
	return s.is(i, words...) && !s.is(i-1, ".", "as")
}

// after returns the index after the element at i if that is one of the texts, and otherwise i.
func (s span) after(i int, texts ...string) int {
	if s.is(i, texts...) {
		return s.next(i)
	}
	return i
}

func (s span) next(i int) int { return i + s[i].size }

// inside returns what the bracket at i holds.
func (s span) inside(i int) span { return s[i+1 : s.next(i)-1] }

func (s span) isParenthesised() bool { return s.is(0, "(") && s[0].size == len(s) }

// find returns the first element from i on that matches, or len(s).
func (s span) find(i int, matches func(i int) bool) int {
	for i < len(s) && !matches(i) {
		i = s.next(i)
	}
	return min(i, len(s))
}

func (s span) has(texts ...string) bool {
	return s.find(0, func(i int) bool { return s.is(i, texts...) }) < len(s)
}

// items yields the pieces between commas. A trailing comma adds none.
func (s span) items(yield func(span) bool) {
	for start := 0; start < len(s); {
		end := s.find(start, func(i int) bool { return s[i].Text == "," })
		if !yield(s[start:end]) {
			return
		}
		start = end + 1
	}
}

// pathEnd returns the index after the dotted name that starts at i.
func (s span) pathEnd(i int) int {
	for i++; s.is(i, ".") && s.at(i+1).IsName(); {
		i += 2
	}
	return i
}

// followsOperand tells an operator or closing keyword at i from a column of the same name.
func (s span) followsOperand(i int) bool {
	if s.at(i-1).Kind == Symbol {
		return s.is(i-1, ")", "]", "}")
	}
	return i > 0 && !s.keyword(i-1, "case", "when", "then", "else", "and", "or", "not", "between", "like", "ilike")
}

func (s span) opensCase(i int) bool { return s.keyword(i, "case") && !s.is(i-1, ":") }

// caseEnd returns the index after the END of the CASE at i.
func (s span) caseEnd(i int) (int, bool) {
	for depth := 0; i < len(s); i = s.next(i) {
		if s.opensCase(i) {
			depth++
		} else if s.is(i, "end") && s.followsOperand(i) {
			depth--
			if depth == 0 {
				return i + 1, true
			}
		}
	}
	return i, false
}
