package scope

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

// clockConditions returns the conditions of a test's where that keep only recently
// stamped rows. If the test cannot be narrowed, it says why.
func (n Narrower) clockConditions(test Test, stamp Column) (conditions []string, why string) {
	if test.Source == test.Relation {
		return nil, ""
	}
	where, ok := n.whereOf(test)
	conjuncts, err := n.Conjuncts(where)
	if !ok || err != nil {
		return nil, "get_where_subquery does more than filter the table"
	}
	for _, conjunct := range conjuncts {
		tokens := n.words(conjunct)
		if !slices.ContainsFunc(tokens, n.isColumn(stamp)) || !slices.ContainsFunc(tokens, n.isClock) {
			continue
		}
		if !n.keepsRecent(tokens, stamp) || strings.Count(test.Source, conjunct) != 1 {
			return nil, "its where compares " + stamp.SQL + " with the clock in a way that a scope cannot replace"
		}
		conditions = append(conditions, conjunct)
	}
	return conditions, ""
}

// whereOf returns the W of a source such as `(select * from RELATION where W) alias`.
func (n Narrower) whereOf(test Test) (string, bool) {
	tokens, relation := n.words(test.Source), n.words(test.Relation)
	where := 4 + len(relation)
	if len(tokens) < where+3 || !tokens[0].Is("(") || !tokens[1].Is("select") || !tokens[2].Is("*") || !tokens[3].Is("from") ||
		!strings.HasPrefix(test.Source[tokens[4].Offset:], test.Relation) || !tokens[where].Is("where") {
		return "", false
	}
	end := len(tokens) - 1
	for !tokens[end].Is(")") && end > len(tokens)-3 {
		end--
	}
	return test.Source[tokens[where+1].Offset:max(tokens[end].Offset, tokens[where+1].Offset)], tokens[end].Is(")")
}

func (n Narrower) isColumn(column Column) func(sqltext.Token) bool {
	return func(token sqltext.Token) bool { return token.IsName() && n.Name(token) == column.Name }
}

func (n Narrower) isClock(token sqltext.Token) bool {
	return token.Kind == sqltext.Word && (n.clock(strings.ToLower(token.Text)) != noClock || isOneOf(token, "current_date", "today"))
}

var timeWords = names("", `interval at time zone with without as from between and epoch date datetime
	timestamp timestamptz timestamp_tz timestamp_ntz timestamp_ltz second minute hour day week month seconds minutes hours days weeks months`)

// keepsRecent reports whether a condition on the stamp and the clock is a lower bound on
// the stamp, or an upper bound on its age, and reads no other column.
func (n Narrower) keepsRecent(tokens []sqltext.Token, stamp Column) bool {
	operator, depth := -1, 0
	for i, token := range tokens {
		isCall := i+1 < len(tokens) && tokens[i+1].Is("(")
		switch {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case isOneOf(token, "<", "<=", ">", ">=", "=", "between"):
			if depth > 0 || operator >= 0 {
				return false
			}
			operator = i
		case isOneOf(token, "or", "not", "in", "exists"),
			token.IsName() && !isCall && !n.isColumn(stamp)(token) && !n.isClock(token) && !isOneOf(token, timeWords...):
			return false
		}
	}
	if operator < 0 {
		return false
	}
	own, other, below := tokens[:operator], tokens[operator+1:], isOneOf(tokens[operator], "<", "<=")
	above := isOneOf(tokens[operator], ">", ">=")
	if slices.ContainsFunc(other, n.isColumn(stamp)) {
		own, other, below, above = other, own, above, below
	}
	switch {
	case slices.ContainsFunc(other, n.isColumn(stamp)):
		return false
	case slices.ContainsFunc(own, n.isClock):
		return below && !holds(other, "-")
	case tokens[operator].Is("between"):
		and := slices.IndexFunc(other, func(token sqltext.Token) bool { return token.Is("and") })
		return and >= 0 && slices.ContainsFunc(other[and:], n.isClock) && !shiftsBack(other[and:])
	}
	return above || !below && !shiftsBack(other)
}

func shiftsBack(tokens []sqltext.Token) bool {
	return slices.ContainsFunc(tokens, func(token sqltext.Token) bool {
		return token.Kind != sqltext.Comment && strings.Contains(token.Text, "-") || strings.HasSuffix(strings.ToLower(token.Text), "_sub")
	})
}
