package check

import (
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
)

// windowed is a model's SELECT, with its filters on the partition.
type windowed struct {
	*lineage.Windowed
	model *checkedModel
	sql   *modelSQL
	// wide is the SELECT for several partitions at once, if that was needed.
	wide *lineage.Query
}

func (s *checkedModel) readFilters(sql *modelSQL) *windowed {
	return &windowed{Windowed: s.Filters(s.Node, [2]*lineage.Query{sql.query, sql.second}, sql.windows), model: s, sql: sql}
}

func isStart(at time.Time, w partition.Window) bool   { return at.Equal(w.Start) }
func isEnd(at time.Time, w partition.Window) bool     { return at.Equal(w.End) }
func isLastDay(at time.Time, w partition.Window) bool { return at.AddDate(0, 0, 1).Equal(w.End) }
func isInside(at time.Time, w partition.Window) bool  { return !at.Before(w.Start) && at.Before(w.End) }

// filtersBare reports whether the SELECT compares a node's column with the partition, as it is stored.
func (w *windowed) filtersBare(node *manifest.Node, column string) bool {
	return slices.ContainsFunc(w.Filters, func(f *lineage.Filter) bool {
		return f.Origin != nil && f.Origin.Node == node && f.Origin.Column == column && len(f.Origin.Steps)+len(f.Bound.Steps) == 0 &&
			strings.Contains(w.At(f.Bound.At).Text, ":")
	})
}

// place finds a filter in the source by its operator and its column. The filter may come from a macro.
func (w *windowed) place(f *lineage.Filter) manifest.Place {
	s := w.model
	alike := func(q *lineage.Query) (found []int) {
		for _, c := range q.Comparisons() {
			names := func(side lineage.Span) bool {
				t := q.Term(side, 0)
				return t != nil && t.Column == f.Column.Column
			}
			if strings.EqualFold(q.At(c.At).Text, w.At(f.At).Text) && (names(c.Left) || names(c.Right)) {
				found = append(found, c.At)
			}
		}
		return slices.Compact(found)
	}
	compiled := alike(w.Query)
	for _, node := range lineage.Inlined(s.Node) {
		sketch, origin := s.Sketch(node)
		found := alike(sketch)
		if i := slices.Index(compiled, f.At); i >= 0 && len(found) == len(compiled) {
			found = found[i:]
		}
		if len(found) > 0 {
			return s.places.InSource(node, origin(found[0]))
		}
	}
	return s.placeOf(func(source string) int {
		return strings.Index(strings.ToLower(source), f.Column.Column+" "+w.At(f.At).Text)
	})
}
