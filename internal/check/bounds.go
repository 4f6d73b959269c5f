package check

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
)

// checkBounds reports a filter that takes more or less than its window at the upper end.
func (s *checkedModel) checkBounds(w *windowed) {
	end := "a var that holds {end}"
	if s.Partitioned.Microbatch {
		end = "model.batch.event_time_end"
	}
	for _, f := range w.filters {
		column := w.at(f.column.at).Text
		switch {
		case f.operator == "<=" && w.always(f, isEnd) && w.takesNext(f):
			s.report(InclusiveEnd, w.place(f), "the filter on "+column+" includes the end of the window, which is the start of the next partition",
				"compare "+column+" with < at the end, and with >= at the start")
		case f.operator == "<" && !w.always(f, isEnd) && w.closesWindow(f) && w.isLast(f):
			s.report(ExclusiveLast, w.place(f), "the filter on "+column+" stops before {last}, which is inside the window, so the window's last rows are lost",
				"compare "+column+" with < and "+end)
		case w.stopsAtMidnight(f) && f.origin != nil && s.hasTimeOfDay(f.origin):
			s.report(OnlyMidnight, w.place(f), column+" is a timestamp and is compared with a day, so only midnight of that day is read",
				"compare cast("+column+" as date), or compare "+column+" with >= the start and < "+end)
		}
	}
}

// beside returns the other filters of the same SELECT on the same column, with one of some operators.
func (w *windowed) beside(f *filter, operators ...string) (found []*filter) {
	for _, other := range w.filters {
		isSame := other.column.column == f.column.column && (other.column.qualifier == f.column.qualifier || f.origin.sameColumn(other.origin))
		if other != f && other.block == f.block && isSame && slices.Contains(operators, other.operator) {
			found = append(found, other)
		}
	}
	return found
}

// takesNext reports whether a filter that includes the end lets the next partition's rows in, and not by design.
func (w *windowed) takesNext(f *filter) bool {
	p := w.model.Partitioned
	if p.Writes != nil && p.Writes.After > 0 {
		return false
	}
	for node, margin := range p.Reads {
		if margin.After > 0 && (f.origin == nil || f.origin.node == nil || f.origin.node == node) {
			return false
		}
	}
	for _, other := range w.filters {
		excludes := w.always(other, isEnd) && slices.Contains([]string{"<", "<>", "!="}, other.operator) ||
			w.always(other, isInside) && slices.Contains([]string{"<", "<=", "="}, other.operator)
		// A wide read that is cut to the window before or after is sound.
		if excludes && !other.optional && w.narrowsToo(other, f) {
			return false
		}
	}
	if len(w.beside(f, ">")) > 0 {
		return false // windows that are open at the start do not overlap
	}
	// Without a start, it may ask what held at the end: valid_from <= end.
	return len(w.beside(f, ">=")) > 0 || len(w.filters) == 1 && !w.unread && f.column.column == strings.ToLower(p.Column)
}

// narrowsToo reports whether a filter may apply to the rows that another lets through.
func (w *windowed) narrowsToo(other, f *filter) bool {
	if other.origin == nil || f.origin == nil {
		return true
	}
	return other.origin.passes(f.block) && other.block != f.block || f.origin.sameColumn(other.origin) ||
		other.block == f.block && other.column.qualifier == f.column.qualifier ||
		other.column.column == f.column.column && other.origin.node == f.origin.node
}

// closesWindow reports whether an upper bound ends the partition's own rows, rather than those of the time before.
func (w *windowed) closesWindow(f *filter) bool {
	starts := w.beside(f, ">=")
	if len(w.filters) == len(starts)+1 && !w.unread {
		return len(starts) > 0
	}
	return w.opensAtStart(f) && (!f.optional || len(w.beside(f, "=", "<", "<=")) == 0)
}

func (w *windowed) opensAtStart(f *filter) bool {
	return slices.ContainsFunc(w.beside(f, ">="), func(start *filter) bool { return w.always(start, isStart) })
}

// isLast reports whether a bound is a var that holds {last}. One day's last day is spelled as its start is,
// so this asks for the SELECT of a longer window.
func (w *windowed) isLast(f *filter) bool {
	p := w.model.Partitioned
	window := p.Widen(w.sql.windows[0], partition.Margin{After: 2})
	if f.bound.has(shifts) || f.bound.has(truncates) {
		return false
	}
	for _, binding := range slices.Concat(p.Vars, p.Env) {
		format := binding.Format.String()
		if strings.Count(format, "{") != 1 || !strings.Contains(format, "{last") {
			continue
		}
		if w.wide == nil {
			sql, _ := w.model.Compile(project.Request{Window: window}) // one that fails has no SELECT, and so matches nothing
			w.wide = w.model.parse(sql.Select)
		}
		if len(w.wide.tokens) == len(w.tokens) && strings.HasPrefix(unquoted(w.wide.at(f.bound.at)), binding.Format.Spell(window)) {
			return true
		}
	}
	return false
}

// stopsAtMidnight reports whether a filter means to take the whole of a day that it names.
func (w *windowed) stopsAtMidnight(f *filter) bool {
	if w.model.Partitioned.Grain == partition.Hour {
		isDay := !strings.Contains(w.at(f.bound.at).Text, ":") && !f.times[0].IsZero() && f.times[0].Hour() == 0
		return f.operator == "<=" && isDay && w.opensAtStart(f) && w.isLast(f)
	}
	if !w.always(f, isLastDay) {
		return false
	}
	switch f.operator {
	case "=":
		// Beside other filters it may pick an opening balance, and with a time it asks for midnight.
		return !strings.Contains(w.at(f.bound.at).Text, ":") && !w.unread &&
			!slices.ContainsFunc(w.filters, func(other *filter) bool { return other.operator != "=" })
	case "<=":
		return w.opensAtStart(f) || len(w.beside(f, ">")) == 0 && w.isLast(f)
	}
	return false
}
