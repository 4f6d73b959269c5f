package check

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
)

// checkBounds reports a filter that takes more or less than its window at the upper end.
func (s *checkedModel) checkBounds(w *windowed) {
	end := "a var that holds {end}"
	if s.Partitioned.Microbatch {
		end = "model.batch.event_time_end"
	}
	for _, f := range w.Filters {
		column := w.At(f.Column.At).Text
		switch {
		case f.Operator == "<=" && w.Always(f, isEnd) && w.takesNext(f):
			s.report(InclusiveEnd, w.place(f), "the filter on "+column+" includes the end of the window, which is the start of the next partition",
				"compare "+column+" with < at the end, and with >= at the start")
		case f.Operator == "<" && !w.Always(f, isEnd) && w.closesWindow(f) && w.isLast(f):
			s.report(ExclusiveLast, w.place(f), "the filter on "+column+" stops before {last}, which is inside the window, so the window's last rows are lost",
				"compare "+column+" with < and "+end)
		case w.stopsAtMidnight(f) && f.Origin != nil && s.hasTimeOfDay(f.Origin):
			s.report(OnlyMidnight, w.place(f), column+" is a timestamp and is compared with a day, so only midnight of that day is read",
				"compare cast("+column+" as date), or compare "+column+" with >= the start and < "+end)
		}
	}
}

// beside returns the other filters of the same SELECT on the same column, with one of some operators.
func (w *windowed) beside(f *lineage.Filter, operators ...string) (found []*lineage.Filter) {
	for _, other := range w.Filters {
		isSame := other.Column.Column == f.Column.Column && (other.Column.Qualifier == f.Column.Qualifier || f.Origin.SameColumn(other.Origin))
		if other != f && other.Block == f.Block && isSame && slices.Contains(operators, other.Operator) {
			found = append(found, other)
		}
	}
	return found
}

// takesNext reports whether a filter that includes the end lets the next partition's rows in, and not by design.
func (w *windowed) takesNext(f *lineage.Filter) bool {
	p := w.model.Partitioned
	if p.Writes != nil && p.Writes.After > 0 {
		return false
	}
	for node, margin := range p.Reads {
		if margin.After > 0 && (f.Origin == nil || f.Origin.Node == nil || f.Origin.Node == node) {
			return false
		}
	}
	for _, other := range w.Filters {
		excludes := w.Always(other, isEnd) && slices.Contains([]string{"<", "<>", "!="}, other.Operator) ||
			w.Always(other, isInside) && slices.Contains([]string{"<", "<=", "="}, other.Operator)
		// A wide read that is cut to the window before or after is sound.
		if excludes && !other.Optional && w.narrowsToo(other, f) {
			return false
		}
	}
	if len(w.beside(f, ">")) > 0 {
		return false // windows that are open at the start do not overlap
	}
	// Without a start, it may ask what held at the end: valid_from <= end.
	return len(w.beside(f, ">=")) > 0 || len(w.Filters) == 1 && !w.Unread && f.Column.Column == strings.ToLower(p.Column)
}

// narrowsToo reports whether a filter may apply to the rows that another lets through.
func (w *windowed) narrowsToo(other, f *lineage.Filter) bool {
	if other.Origin == nil || f.Origin == nil {
		return true
	}
	return other.Origin.Passes(f.Block) && other.Block != f.Block || f.Origin.SameColumn(other.Origin) ||
		other.Block == f.Block && other.Column.Qualifier == f.Column.Qualifier ||
		other.Column.Column == f.Column.Column && other.Origin.Node == f.Origin.Node
}

// closesWindow reports whether an upper bound ends the partition's own rows, rather than those of the time before.
func (w *windowed) closesWindow(f *lineage.Filter) bool {
	starts := w.beside(f, ">=")
	if len(w.Filters) == len(starts)+1 && !w.Unread {
		return len(starts) > 0
	}
	return w.opensAtStart(f) && (!f.Optional || len(w.beside(f, "=", "<", "<=")) == 0)
}

func (w *windowed) opensAtStart(f *lineage.Filter) bool {
	return slices.ContainsFunc(w.beside(f, ">="), func(start *lineage.Filter) bool { return w.Always(start, isStart) })
}

// isLast reports whether a bound is a var that holds {last}. One day's last day is spelled as its start is,
// so this asks for the SELECT of a longer window.
func (w *windowed) isLast(f *lineage.Filter) bool {
	p := w.model.Partitioned
	window := p.Widen(w.sql.windows[0], partition.Margin{After: 2})
	if f.Bound.Has(lineage.Shifts) || f.Bound.Has(lineage.Truncates) {
		return false
	}
	for _, binding := range slices.Concat(p.Vars, p.Env) {
		format := binding.Format.String()
		if strings.Count(format, "{") != 1 || !strings.Contains(format, "{last") {
			continue
		}
		if w.wide == nil {
			sql, _ := w.model.Compile(project.Request{Window: window}) // one that fails has no SELECT, and so matches nothing
			w.wide = w.model.Parse(sql.Select)
		}
		if len(w.wide.Tokens) == len(w.Tokens) && strings.HasPrefix(lineage.Unquoted(w.wide.At(f.Bound.At)), binding.Format.Spell(window)) {
			return true
		}
	}
	return false
}

// stopsAtMidnight reports whether a filter means to take the whole of a day that it names.
func (w *windowed) stopsAtMidnight(f *lineage.Filter) bool {
	if w.model.Partitioned.Grain == partition.Hour {
		isDay := !strings.Contains(w.At(f.Bound.At).Text, ":") && !f.Times[0].IsZero() && f.Times[0].Hour() == 0
		return f.Operator == "<=" && isDay && w.opensAtStart(f) && w.isLast(f)
	}
	if !w.Always(f, isLastDay) {
		return false
	}
	switch f.Operator {
	case "=":
		// Beside other filters it may pick an opening balance, and with a time it asks for midnight.
		return !strings.Contains(w.At(f.Bound.At).Text, ":") && !w.Unread &&
			!slices.ContainsFunc(w.Filters, func(other *lineage.Filter) bool { return other.Operator != "=" })
	case "<=":
		return w.opensAtStart(f) || len(w.beside(f, ">")) == 0 && w.isLast(f)
	}
	return false
}
