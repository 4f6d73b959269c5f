package lineage

import (
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

// Condition returns the bounds of the comparison around a token.
func (q *Query) Condition(at int) (from, to int) {
	ends := func(i, level int) bool {
		isCall := q.IsAny(i, "left", "right") && q.At(i+1).Is("(")
		return q.Within[i] == level && !isCall && q.IsAny(i, "where", "on", "having", "qualify", "and", "or", "group", "order", "limit", "union",
			"join", "left", "right", "inner", "full", "cross", "select")
	}
	for level := q.Within[at]; ; level = q.Within[level] {
		for from = at; from > level && !ends(from, level); {
			from--
		}
		if from == level && level >= 0 { // a function's argument, or mere parentheses
			continue
		}
		// The AND of BETWEEN joins no two conditions.
		before := from - 1
		for before > level && !ends(before, level) && !q.At(before).Is("between") {
			before--
		}
		if q.At(from).Is("and") && q.At(before).Is("between") {
			return q.Condition(before)
		}
		between := false
		for to = from + 1; to < q.Closing(level) && (!ends(to, level) || (between && q.At(to).Is("and"))); to++ {
			between = q.Within[to] == level && q.At(to).Is("between") || between && !ends(to, level)
		}
		return from + 1, to
	}
}

// Comparison is one of a WHERE, ON, HAVING or QUALIFY clause. BETWEEN makes two.
type Comparison struct {
	At          int // the operator
	Operator    string
	Left, Right Span
	// Optional says that an OR lets rows past it.
	Optional bool
}

var (
	mirrored      = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "<>": "<>", "!=": "!="}
	clauseStarts  = []string{"where", "on", "having", "qualify"}
	operandLimits = strings.Fields(`and or not where on having qualify when then else select from , ; is
		group order limit window union intersect except join left right inner full cross`)
)

// mirror returns the same comparison with its sides swapped.
func (c Comparison) mirror() Comparison {
	return Comparison{c.At, mirrored[c.Operator], c.Right, c.Left, c.Optional}
}

// Comparisons returns those that select rows.
func (q *Query) Comparisons() (found []Comparison) {
	for at, token := range q.Tokens {
		isBetween := token.Is("between")
		if !isBetween && (token.Kind != sqltext.Symbol || mirrored[token.Text] == "") {
			continue
		}
		c := Comparison{At: at, Operator: token.Text, Left: Span{q.operandLimit(at, -1) + 1, at}, Right: Span{at + 1, q.operandLimit(at, 1)}}
		isFilter, optional := q.isFilter(c.Left.From)
		if !isFilter {
			continue
		}
		c.Optional = optional
		if isBetween && q.At(c.Right.To).Is("and") {
			c.Operator = ">="
			found = append(found, c)
			c.Operator, c.Right = "<=", Span{c.Right.To + 1, q.operandLimit(c.Right.To, 1)}
		}
		found = append(found, c)
	}
	return found
}

// operandLimit returns the index of the first token past the operand on one side of an operator.
func (q *Query) operandLimit(at, direction int) int {
	level := q.Within[at]
	i := at + direction
	for i > level && i < len(q.Tokens) && q.Within[i] >= level && (q.Within[i] != level || !q.IsAny(i, operandLimits...)) {
		i += direction
	}
	return i
}

// isFilter reports whether the condition that starts at a token selects rows, as one under NOT or in a CASE or a call does not.
func (q *Query) isFilter(at int) (isFilter, optional bool) {
	if !q.IsAny(at-1, "and", "or", "(") && !q.IsAny(at-1, clauseStarts...) {
		return false, false
	}
	level := q.Within[at]
	end := q.Closing(level)
	for i := at; i < end && (q.Within[i] != level || !q.IsAny(i, "where", "join", "group", "select")); i++ {
		optional = optional || q.Within[i] == level && q.At(i).Is("or")
	}
	cases := 0
	for i := at - 1; i > level; i-- {
		switch {
		case q.Within[i] != level:
		case q.At(i).Is("or"):
			optional = true
		case q.At(i).Is("end"):
			cases++
		case q.At(i).Is("case") && cases > 0:
			cases--
		case q.IsAny(i, "case", "select", ","):
			return false, false
		case q.IsAny(i, clauseStarts...):
			return q.StartsQuery(level), optional
		}
	}
	if level < 0 {
		return false, false
	}
	isFilter, outer := q.isFilter(level)
	return isFilter, optional || outer
}
