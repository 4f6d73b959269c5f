package check

import (
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/manifest"
)

// clockFilters returns the tokens at which a condition on one of some columns reads the clock. Without columns, any condition counts.
func clockFilters(q *lineage.Query, columns []string, isClock func(int) bool) (found []int) {
	for at := range q.Tokens {
		if !isClock(at) || !slices.Contains([]string{"where", "on", "having", "qualify"}, clauseOf(q, at)) {
			continue
		}
		from, to := q.Condition(at)
		// A bare upper bound only keeps out rows from the future.
		isUpper := q.IsAny(at-1, "<", "<=") || (q.At(at-1).Is("and") && at > from) // within a comparison, AND is that of BETWEEN
		if isUpper && (at+1 == to || (q.At(at+1).Is("(") && q.Closing(at+1)+1 == to)) {
			continue
		}
		concerned := columns == nil
		for i := from; i < to; i++ {
			concerned = concerned || (q.Name(i) != "" && slices.Contains(columns, q.Name(i))) || (q.Varying[q.At(i).Text] && !isClock(i))
		}
		if concerned && (len(found) == 0 || found[len(found)-1] < from) {
			found = append(found, at)
		}
	}
	return found
}

// checkClock reports a partition whose rows hang on when it is built.
func (s *checkedModel) checkClock(sql *modelSQL) {
	columns := []string{strings.ToLower(s.Partitioned.Column)}
	// A time column keeps its name through the models that hand it on.
	for _, ancestor := range manifest.Ancestors(s.Node) {
		columns = append(columns, strings.ToLower(ancestor.EventTime()))
		if s.partitioned[ancestor] != nil {
			columns = append(columns, strings.ToLower(s.partitioned[ancestor].Column))
		}
	}
	if sql.known && len(sql.query.Varying) == 0 {
		columns = nil // the clock is all the partition filter that it has
	}
	fromJinja := s.jinjaClockWords(sql)
	readsClock := func(q *lineage.Query) bool {
		return q != nil && len(clockFilters(q, columns, func(at int) bool { return q.IsClock(at) || fromJinja[q.At(at).Text] })) > 0
	}
	if !readsClock(sql.query) && (sql.loadsHistory || !readsClock(sql.firstRun)) {
		return
	}
	var places []manifest.Place
	for _, node := range lineage.Inlined(s.Node) {
		sketch, origin := s.Sketch(node)
		for _, at := range clockFilters(sketch, columns, sketch.IsClock) {
			places = append(places, s.places.InSource(node, origin(at)))
		}
	}
	if len(places) == 0 {
		places = append(places, s.placeOfClock())
	}
	bound := "model.batch.event_time_start"
	if !s.Partitioned.Microbatch {
		bound = s.Partitioned.MainInput()
	}
	for _, place := range places {
		s.report(WallClock, place, "a filter on time reads the clock, so a late run or a backfill gets other rows than a run on time", "compute the bound from "+bound)
	}
}

// placeOfClock finds a clock that reaches a filter through a variable or a macro, and so not in a stamp.
func (s *checkedModel) placeOfClock() manifest.Place {
	return s.placeOf(func(source string) int {
		for _, match := range lineage.ClockInSource.FindAllStringIndex(source, -1) {
			if line, _, _ := strings.Cut(source[match[0]:], "\n"); !strings.Contains(strings.ToLower(line), " as ") || strings.Contains(line, " as date") {
				return match[0]
			}
		}
		return -1
	})
}

// jinjaClockWords returns the tokens that Jinja made from the clock.
func (s *checkedModel) jinjaClockWords(sql *modelSQL) map[string]bool {
	r := s.project.Rewriter
	now, trace, err := r.Replay(s.Partitioned, sql.windows[0].Start, s.project.Now, true)
	if err != nil || !trace.Clock {
		return nil
	}
	later, _, _ := r.Replay(s.Partitioned, sql.windows[0].Start, s.project.Now.AddDate(1, 1, 1).Add(time.Hour), true)
	return s.Parse(now).WordsMissingFrom(s.Parse(later))
}
