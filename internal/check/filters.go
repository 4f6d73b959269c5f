package check

import (
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// comparison is one of a WHERE, ON, HAVING or QUALIFY clause. BETWEEN makes two.
type comparison struct {
	at          int // the operator
	operator    string
	left, right span
	// optional says that an OR lets rows past it.
	optional bool
}

var (
	mirrored      = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "<>": "<>", "!=": "!="}
	clauseStarts  = []string{"where", "on", "having", "qualify"}
	operandLimits = strings.Fields(`and or not where on having qualify when then else select from , ; is
		group order limit window union intersect except join left right inner full cross`)
)

func (q *query) comparisons() (found []comparison) {
	for at, token := range q.tokens {
		isBetween := token.Is("between")
		if !isBetween && (token.Kind != sqltext.Symbol || mirrored[token.Text] == "") {
			continue
		}
		c := comparison{at: at, operator: token.Text, left: span{q.operandLimit(at, -1) + 1, at}, right: span{at + 1, q.operandLimit(at, 1)}}
		isFilter, optional := q.isFilter(c.left.from)
		if !isFilter {
			continue
		}
		c.optional = optional
		if isBetween && q.at(c.right.to).Is("and") {
			c.operator = ">="
			found = append(found, c)
			c.operator, c.right = "<=", span{c.right.to + 1, q.operandLimit(c.right.to, 1)}
		}
		found = append(found, c)
	}
	return found
}

// operandLimit returns the index of the first token past the operand on one side of an operator.
func (q *query) operandLimit(at, direction int) int {
	level := q.within[at]
	i := at + direction
	for i > level && i < len(q.tokens) && q.within[i] >= level && (q.within[i] != level || !q.isAny(i, operandLimits...)) {
		i += direction
	}
	return i
}

// isFilter reports whether the condition that starts at a token selects rows, as one under NOT or in a CASE or a call does not.
func (q *query) isFilter(at int) (isFilter, optional bool) {
	if !q.isAny(at-1, "and", "or", "(") && !q.isAny(at-1, clauseStarts...) {
		return false, false
	}
	level := q.within[at]
	end := q.closing(level)
	for i := at; i < end && (q.within[i] != level || !q.isAny(i, "where", "join", "group", "select")); i++ {
		optional = optional || q.within[i] == level && q.at(i).Is("or")
	}
	cases := 0
	for i := at - 1; i > level; i-- {
		switch {
		case q.within[i] != level:
		case q.at(i).Is("or"):
			optional = true
		case q.at(i).Is("end"):
			cases++
		case q.at(i).Is("case") && cases > 0:
			cases--
		case q.isAny(i, "case", "select", ","):
			return false, false
		case q.isAny(i, clauseStarts...):
			return q.startsQuery(level), optional
		}
	}
	if level < 0 {
		return false, false
	}
	isFilter, outer := q.isFilter(level)
	return isFilter, optional || outer
}

// filter compares a column with a time that follows the partition. The column is on the left.
type filter struct {
	comparison
	block  *block
	column *term
	origin *origin // of column; nil if it is not known
	bound  *term
	times  [2]time.Time // of bound, in each trial; zero if they cannot be told
}

// windowed is a model's SELECT, with its filters on the partition.
type windowed struct {
	*lineage
	sql     *modelSQL
	filters []*filter
	// unread says that some condition follows the partition in a way that is not understood.
	unread bool
	// wide is the SELECT for several partitions at once, if that was needed.
	wide *query
}

func (s *checkedModel) readFilters(sql *modelSQL) *windowed {
	w := &windowed{lineage: s.lineageOf(sql.query, s.inlined()...), sql: sql}
	// The trials are read side by side, token for token.
	if !sql.known || len(sql.query.tokens) != len(sql.second.tokens) {
		return w
	}
	for _, c := range w.comparisons() {
		b := w.blockAround(c.at)
		f := w.filterOf(c, b)
		if f == nil {
			f = w.filterOf(comparison{c.at, mirrored[c.operator], c.right, c.left, c.optional}, b)
		}
		if f != nil {
			w.filters = append(w.filters, f)
		} else if w.varies(c.left) || w.varies(c.right) {
			w.unread = true
		}
	}
	return w
}

func (w *windowed) varies(s span) bool {
	for i := s.from; i < s.to; i++ {
		if w.tokens[i].Text != w.sql.second.tokens[i].Text {
			return true
		}
	}
	return false
}

func (w *windowed) filterOf(c comparison, b *block) *filter {
	bound := w.follow(w.term(c.right, 0), b)
	if w.at(c.right.from).Is("(") && w.at(c.right.from+1).Is("select") && w.closing(c.right.from) == c.right.to-1 {
		inner := w.blockAt(c.right.from + 1)
		expression, _ := w.item(inner.items[0])
		bound = w.follow(w.term(expression, 0), inner)
	}
	if bound == nil || bound.column != "" || !w.varies(span{bound.at, bound.at + 1}) {
		return nil
	}
	f := &filter{comparison: c, block: b, column: w.term(c.left, 0), bound: bound.term}
	if f.column == nil || f.column.column == "" || f.column.has(shifts) {
		return nil
	}
	f.origin = w.follow(f.column, b)
	if f.origin != nil && (f.origin.column == "" || f.origin.has(shifts)) {
		return nil
	}
	for i, q := range []*query{w.query, w.sql.second} {
		f.times[i] = w.model.evaluate(q.at(bound.at), bound.steps, w.sql.windows[i])
	}
	return f
}

// evaluate returns the time of a literal after some steps, or zero.
func (s *checkedModel) evaluate(literal sqltext.Token, steps []step, window partition.Window) time.Time {
	at := s.literalTime(unquoted(literal), window)
	for _, step := range steps {
		grain, _ := partition.ParseGrain(step.argument)
		calendar := s.Partitioned.Calendar
		switch {
		case at.IsZero():
		case step.kind == casts && s.timeType(step.argument) == warehouse.Date:
			calendar.Grain = partition.Day
			at = calendar.Floor(at)
		case step.kind == truncates && grain != "":
			calendar.Grain = grain
			at = calendar.Floor(at)
		case step.kind == truncates, step.kind == shifts && literal.Kind == sqltext.Number:
			return time.Time{}
		case step.kind == shifts:
			at = shifted(at, step)
		}
	}
	return at
}

func shifted(at time.Time, by step) time.Time {
	switch by.argument {
	case "year":
		return at.AddDate(by.count, 0, 0)
	case "month":
		return at.AddDate(0, by.count, 0)
	case "week":
		return at.AddDate(0, 0, 7*by.count)
	case "day":
		return at.AddDate(0, 0, by.count)
	case "hour":
		return at.Add(time.Duration(by.count) * time.Hour)
	case "minute":
		return at.Add(time.Duration(by.count) * time.Minute)
	case "second":
		return at.Add(time.Duration(by.count) * time.Second)
	}
	return time.Time{}
}

func (s *checkedModel) literalTime(text string, window partition.Window) time.Time {
	p := s.Partitioned
	if moment, err := partition.ParseMoment(text); err == nil {
		return moment.In(p.Location()).In(p.Location())
	}
	for _, layout := range []string{"20060102", "2006010215", "2006/01/02"} {
		if at, err := time.ParseInLocation(layout, text, p.Location()); err == nil {
			return at
		}
	}
	// Any other spelling is known only by its var.
	for _, binding := range slices.Concat(p.Vars, p.Env) {
		format := binding.Format.String()
		if strings.Count(format, "{") != 1 || binding.Format.Spell(window) != text || !binding.Format.Identifies(p.Calendar) {
			continue
		}
		switch {
		case strings.Contains(format, "{start"):
			return window.Start
		case strings.Contains(format, "{end"):
			return window.End
		}
	}
	return time.Time{}
}

// always reports whether a filter's bound passes a test in both trials.
func (w *windowed) always(f *filter, test func(time.Time, partition.Window) bool) bool {
	return !f.times[0].IsZero() && !f.times[1].IsZero() && test(f.times[0], w.sql.windows[0]) && test(f.times[1], w.sql.windows[1])
}

func isStart(at time.Time, w partition.Window) bool   { return at.Equal(w.Start) }
func isEnd(at time.Time, w partition.Window) bool     { return at.Equal(w.End) }
func isLastDay(at time.Time, w partition.Window) bool { return at.AddDate(0, 0, 1).Equal(w.End) }
func isInside(at time.Time, w partition.Window) bool  { return !at.Before(w.Start) && at.Before(w.End) }

// filtersBare reports whether the SELECT compares a node's column with the partition, as it is stored.
func (w *windowed) filtersBare(node *manifest.Node, column string) bool {
	return slices.ContainsFunc(w.filters, func(f *filter) bool {
		return f.origin != nil && f.origin.node == node && f.origin.column == column && len(f.origin.steps)+len(f.bound.steps) == 0 &&
			strings.Contains(w.at(f.bound.at).Text, ":")
	})
}

// place finds a filter in the source by its operator and its column. The filter may come from a macro.
func (w *windowed) place(f *filter) manifest.Place {
	s := w.model
	alike := func(q *query) (found []int) {
		for _, c := range q.comparisons() {
			names := func(side span) bool {
				t := q.term(side, 0)
				return t != nil && t.column == f.column.column
			}
			if strings.EqualFold(q.at(c.at).Text, w.at(f.at).Text) && (names(c.left) || names(c.right)) {
				found = append(found, c.at)
			}
		}
		return slices.Compact(found)
	}
	compiled := alike(w.query)
	for _, node := range s.inlined() {
		sketch, origin := s.sketch(node)
		found := alike(sketch)
		if i := slices.Index(compiled, f.at); i >= 0 && len(found) == len(compiled) {
			found = found[i:]
		}
		if len(found) > 0 {
			return s.places.InSource(node, origin(found[0]))
		}
	}
	return s.placeOf(func(source string) int {
		return strings.Index(strings.ToLower(source), f.column.column+" "+w.at(f.at).Text)
	})
}
