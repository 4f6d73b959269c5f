package check

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/manifest"
)

var (
	clockWords     = strings.Fields("current_timestamp current_date current_datetime localtimestamp sysdate")
	clockFunctions = strings.Fields(`now today getdate curdate systimestamp get_current_timestamp clock_timestamp
		statement_timestamp transaction_timestamp`)
	clockInSource = regexp.MustCompile(`(?i)` + jinjaClock.String() + `|\b(?:` + strings.Join(clockWords, "|") + `)\b|\b(?:` + strings.Join(clockFunctions, "|") + `)\s*\(`)
)

func (q *query) isClock(at int) bool {
	return q.at(at).Kind == sqltext.Word && !q.at(at-1).Is(".") && (q.isAny(at, clockWords...) || (q.at(at+1).Is("(") && q.isAny(at, clockFunctions...)))
}

// condition returns the bounds of the comparison around a token.
func (q *query) condition(at int) (from, to int) {
	ends := func(i, level int) bool {
		return q.within[i] == level && q.isAny(i, "where", "on", "having", "qualify", "and", "or", "group", "order", "limit", "union",
			"join", "left", "right", "inner", "full", "cross", "select")
	}
	for level := q.within[at]; ; level = q.within[level] {
		for from = at; from > level && !ends(from, level); {
			from--
		}
		if from == level && level >= 0 { // a function's argument, or mere parentheses
			continue
		}
		// The AND of BETWEEN joins no two conditions.
		before := from - 1
		for before > level && !ends(before, level) && !q.at(before).Is("between") {
			before--
		}
		if q.at(from).Is("and") && q.at(before).Is("between") {
			return q.condition(before)
		}
		between := false
		for to = from + 1; to < q.closing(level) && (!ends(to, level) || (between && q.at(to).Is("and"))); to++ {
			between = q.within[to] == level && q.at(to).Is("between") || between && !ends(to, level)
		}
		return from + 1, to
	}
}

// clockFilters returns the tokens at which a condition on one of some columns reads the clock. Without columns, any condition counts.
func (q *query) clockFilters(columns []string, isClock func(int) bool) (found []int) {
	for at := range q.tokens {
		if !isClock(at) || !slices.Contains([]string{"where", "on", "having", "qualify"}, q.clauseOf(at)) {
			continue
		}
		from, to := q.condition(at)
		// A bare upper bound only keeps out rows from the future.
		isUpper := q.isAny(at-1, "<", "<=") || (q.at(at-1).Is("and") && at > from) // within a comparison, AND is that of BETWEEN
		if isUpper && (at+1 == to || (q.at(at+1).Is("(") && q.closing(at+1)+1 == to)) {
			continue
		}
		concerned := columns == nil
		for i := from; i < to; i++ {
			concerned = concerned || (q.name(i) != "" && slices.Contains(columns, q.name(i))) || (q.varying[q.at(i).Text] && !isClock(i))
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
	if sql.known && len(sql.query.varying) == 0 {
		columns = nil // the clock is all the partition filter that it has
	}
	fromJinja := s.jinjaClockWords(sql)
	readsClock := func(q *query) bool {
		return q != nil && len(q.clockFilters(columns, func(at int) bool { return q.isClock(at) || fromJinja[q.at(at).Text] })) > 0
	}
	if !readsClock(sql.query) && (sql.loadsHistory || !readsClock(sql.firstRun)) {
		return
	}
	var places []manifest.Place
	for _, node := range s.inlined() {
		sketch, origin := s.sketch(node)
		for _, at := range sketch.clockFilters(columns, sketch.isClock) {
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
		for _, match := range clockInSource.FindAllStringIndex(source, -1) {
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
	return s.parse(now).wordsMissingFrom(s.parse(later))
}
