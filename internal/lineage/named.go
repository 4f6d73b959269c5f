package lineage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/manifest"
)

// timeWords stand in a condition on time without being columns, unless nothing else does.
var timeWords = strings.Fields("year quarter month week day hour minute second years months weeks days hours epoch with without time zone varying for")

// columnsIn returns the names of an expression, less those that are surely or probably no columns.
func (q *Query) columnsIn(s Span) []*Term {
	names := slices.DeleteFunc(q.namesIn(s), func(name *Term) bool {
		return strings.Contains(name.Column, partitionWord) || strings.Contains(name.Column, JinjaWord)
	})
	likely := slices.DeleteFunc(slices.Clone(names), func(name *Term) bool {
		return name.Qualifier == "" && q.At(name.At).Kind == sqltext.Word && slices.Contains(timeWords, name.Column)
	})
	if len(likely) == 0 {
		return names
	}
	return likely
}

// isOnly reports whether a name is the one column among some.
func isOnly(name *Term, columns []*Term) bool {
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(other *Term) bool {
		return other.Column != name.Column || other.Qualifier != name.Qualifier
	})
}

// namedLimits returns the limits of the conditions that name one column, or none if those name several that no OR joins.
func namedLimits(limits []limit) (named []limit) {
	for _, l := range limits {
		if !l.named || !l.lower && !l.upper {
			continue
		}
		if len(named) > 0 && named[0].Column != l.Column && (!l.optional || !named[0].optional) {
			return nil
		}
		named = append(named, l)
	}
	return named
}

// mayHoldTime is false for a column whose type is known to be a number, which cannot be watched.
func (r *Reader) mayHoldTime(node *manifest.Node, column string) bool {
	return !numberType.MatchString(r.StoredType(node, column))
}

var numberType = regexp.MustCompile(`(?i)^(?:\w*int|num|dec|float|double|real)`)
