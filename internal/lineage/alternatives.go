package lineage

import (
	"slices"
	"strings"
)

// alternatives returns the other columns that an OR lets a scan's rows in by. There are none where
// the chosen column bounds every row.
func (g *Graph) alternatives(r *Reader, s scan, chosen string) (found []reading) {
	boundsAll := slices.ContainsFunc(s.limits, func(l limit) bool {
		return strings.EqualFold(l.Column, chosen) && !l.optional && !l.isKey() && l.lower
	})
	if boundsAll {
		return nil
	}
	seen := []string{strings.ToLower(chosen)}
	for _, l := range s.limits {
		if !l.optional || !l.lower && !l.upper || slices.Contains(seen, l.Column) {
			continue
		}
		if g.isTimeColumn(s.node, l.Column) || l.named && r.mayHoldTime(s.node, l.Column) {
			seen = append(seen, l.Column)
			found = append(found, reading{r.rangeOf(r.limitsOn(s, l.Column)), l.spelled, s.windows})
		}
	}
	return found
}

// alternativeAround narrows a condition in parentheses to the side of an OR that holds a token.
func (q *Query) alternativeAround(at int, condition Span) Span {
	for open := q.Within[at]; open >= condition.From; open = q.Within[open] {
		sides := q.Split(Span{open + 1, q.Closing(open)}, "or")
		side := slices.IndexFunc(sides, func(side Span) bool { return side.holds(at) })
		if len(sides) > 1 && side >= 0 {
			return sides[side]
		}
	}
	return condition
}
