package lineage

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// limit is a condition that may bound a column in time. It is handed down from a SELECT to the tables that have the column.
type limit struct {
	// Term is the column, with the steps between it and the comparison.
	Term
	// spelled is the column's name in its own case.
	spelled string
	// at is a token of the condition, in the SELECT that has it.
	at           int
	lower, upper bool
	// first and last are the earliest and the latest time that pass in each trial, or zero.
	first, last [2]time.Time
	// exclusive says that first is just after the bound.
	exclusive bool
	// zones are those that the bound is converted to or from.
	zones             []string
	zonedBound, batch bool
	// loose is set where the condition is not understood, or other rows get past it.
	loose bool
	// looksBack is set where a bound that is not understood subtracts something.
	looksBack bool
	// joined is set where the bound is other data, and not the partition.
	joined bool
	// windowed is set where a window function or a LIMIT comes first, and so sees other rows too.
	windowed bool
	// earlier and later are set where a window function or an aggregate comes first, and reads all rows on that side.
	earlier, later bool
	guess          Guess
	// optional is set where an OR lets rows past the condition.
	optional bool
	// named is set where the condition follows the partition and names no other column.
	named bool
	// isTime is set where the column is, or gives, a view's time column.
	isTime bool
	// starred is set where the column comes from one of several stars.
	starred bool
	// crossing is set once the limit has gone into a view.
	crossing *crossing
}

// isKey reports whether a limit is a join that tells no times.
func (l limit) isKey() bool { return l.joined && l.first[0].IsZero() }

// newLimit returns the limit of a comparison with the column on its left.
func (w *Windowed) newLimit(column *Term, operator string, at int) limit {
	return limit{
		Term: *column, spelled: w.dialect.Unquote(w.At(column.At)), at: at,
		lower: strings.HasPrefix(operator, ">") || operator == "=", upper: operator == "<" || operator == "<=" || operator == "=",
		exclusive: operator == ">",
	}
}

// limits returns those of each SELECT of a query.
func (w *Windowed) limits() map[*Block][]limit {
	found := map[*Block][]limit{}
	understood := map[int]bool{}
	batches := w.batchFilters()
	for _, f := range slices.Concat(w.Filters, w.shifted) {
		understood[f.Bound.At] = true
		l := w.limitOf(f)
		l.batch = slices.ContainsFunc(batches, func(s Span) bool { return s.holds(f.At) })
		found[f.Block] = append(found[f.Block], l)
	}
	for at := range w.Tokens {
		if understood[at] || !w.varies(Span{at, at + 1}) {
			continue
		}
		if b := w.conditionBlock(at); b != nil {
			found[b] = append(found[b], w.looseLimits(at)...)
		}
	}
	for _, c := range w.Comparisons() {
		b := w.blockAround(c.At)
		isFilter := slices.ContainsFunc(found[b], func(l limit) bool { return l.at == c.At && !l.joined })
		if b == nil || isFilter || c.Optional || w.varies(c.Right) || w.varies(c.Left) {
			continue
		}
		found[b] = slices.Concat(found[b], w.joinLimits(c, b), w.joinLimits(c.mirror(), b))
	}
	return found
}

func (s Span) holds(at int) bool { return at >= s.From && at < s.To }

func (w *Windowed) limitOf(f *Filter) limit {
	l := w.newLimit(f.Column, f.Operator, f.At)
	l.loose = f.Optional || f.Times[0].IsZero() || f.Times[1].IsZero()
	moment, err := partition.ParseMoment(Unquoted(w.At(f.Bound.At)))
	l.zonedBound = err == nil && moment.Zoned && !w.reader.dropsZone(f.Bound.Steps)
	l.zones = zonesOf(f.Bound.Steps)
	l.named = true
	l.optional = f.Optional
	if f.Times[0].IsZero() || f.Times[1].IsZero() {
		l.guess = GuessedWindow
		l.looksBack = l.lower && slices.ContainsFunc(f.Bound.Steps, func(s Step) bool { return s.count < 0 })
		return l
	}
	l.setTimes(f.Operator, f.Times, f.Times)
	return l
}

// setTimes takes the range of the bound's own values.
func (l *limit) setTimes(operator string, first, last [2]time.Time) {
	for i := range first {
		l.first[i], l.last[i] = first[i], last[i]
		if operator == ">" && !first[i].IsZero() {
			l.first[i] = first[i].Add(time.Nanosecond)
		}
		if operator == "<" && !last[i].IsZero() {
			l.last[i] = last[i].Add(-time.Nanosecond)
		}
	}
}

func zonesOf(steps []Step) (zones []string) {
	for _, step := range steps {
		if step.Kind == Rezones {
			zones = append(zones, step.Argument)
		}
	}
	return zones
}

// dropsZone reports whether some steps cast a time to a type without a zone.
func (r *Reader) dropsZone(steps []Step) bool {
	return slices.ContainsFunc(steps, func(s Step) bool {
		kind := r.TimeType(s.Argument)
		return s.Kind == Casts && (kind == warehouse.Date || kind == warehouse.Zoneless)
	})
}

// batchFilters returns where dbt has put a filtered subquery in place of a ref().
func (w *Windowed) batchFilters() (found []Span) {
	model := w.reader.model
	if !model.Microbatch || w.second == nil {
		return nil
	}
	for _, parent := range w.parents {
		if parent.EventTime() == "" {
			continue
		}
		text, _ := w.reader.rewriter.Engine.Ref(parent, &dbtcontext.Batch{Window: w.windows[0], Grain: model.Grain}).Str()
		filtered := w.reader.Parse(text)
		for _, at := range w.Find(filtered) {
			found = append(found, Span{at, at + len(filtered.Tokens)})
		}
	}
	return found
}

// conditionBlock returns the SELECT that has a token in its conditions, or nil.
func (w *Windowed) conditionBlock(at int) *Block {
	b := w.blockAround(at)
	// A subquery without tables only computes a value for the SELECT around it.
	for b != nil && b.From == (Span{}) && w.Within[b.whole.From] >= 0 && !w.IsAny(w.Within[b.whole.From]-1, "as", "materialized", "from", "join") {
		at = w.Within[b.whole.From]
		b = w.blockAround(at)
	}
	if b == nil {
		return nil
	}
	for i := at; i > b.whole.From; i-- {
		if w.Within[i] == w.Within[b.whole.From] && w.IsAny(i, "where", "on", "having", "qualify", "join", "from", "group", "order") {
			if w.IsAny(i, clauseStarts...) {
				return b
			}
			break
		}
	}
	return nil
}

var subtracts = regexp.MustCompile(`^-$|_sub$|^subtract`)

// looseLimits returns a limit on each name of a condition that follows the partition in some way that is not understood.
func (w *Windowed) looseLimits(at int) (found []limit) {
	for open := w.Within[at]; open >= 0 && w.At(open+1).Is("select") && w.blockAt(open+1).From == (Span{}); open = w.Within[at] {
		at = open
	}
	from, to := w.Condition(at)
	side := w.alternativeAround(at, Span{from, to})
	from, to = side.From, side.To
	_, optional := w.isFilter(from)
	var times [2]time.Time
	looksBack := false
	for i := from; i < to; i++ {
		looksBack = looksBack || i > from && w.At(i).Kind != sqltext.String && subtracts.MatchString(strings.ToLower(w.At(i).Text))
	}
	// Only in a list is the literal itself the time that is read.
	if open := w.Within[at]; open > 0 && w.At(open-1).Is("in") && !w.At(open-2).Is("not") {
		for i, q := range []*Query{w.Query, w.second} {
			times[i] = w.reader.literalTime(Unquoted(q.At(at)), w.windows[i])
		}
	}
	for i := from; i < to; i++ {
		if w.IsAny(i, "<", "<=") && w.Within[i] == w.Within[from] && i < at {
			looksBack = false // it only ends the window early
		}
	}
	columns := w.columnsIn(Span{from, to})
	for _, column := range w.namesIn(Span{from, to}) {
		l := w.newLimit(column, "=", at)
		l.optional = optional
		l.named = isOnly(column, columns)
		switch {
		case !l.named:
			l.guess = GuessedColumn
		case times[0].IsZero():
			l.guess = GuessedWindow
		}
		l.loose, l.looksBack, l.first, l.last = true, looksBack, times, times
		found = append(found, l)
	}
	return found
}

// namesIn returns each name of an expression that may be a column.
func (q *Query) namesIn(s Span) (names []*Term) {
	for i := s.From; i < s.To; i++ {
		if !q.At(i).IsName() || q.IsAny(i+1, "(", ".") || q.IsAny(i-1, "::", "as") || q.At(i+1).Kind == sqltext.String || q.IsAny(i, conditionWords...) {
			continue
		}
		if q.At(i).Is("at") && q.At(i+1).Is("time") {
			continue
		}
		name := &Term{At: i, Column: q.Name(i)}
		if q.At(i - 1).Is(".") {
			name.Qualifier = q.Name(i - 2)
		}
		names = append(names, name)
	}
	return names
}

var conditionWords = strings.Fields("and or not in is null like between as case when then else end from interval select true false")
