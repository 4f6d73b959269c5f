package lineage

import "slices"

// joinLimits returns the limit that other data puts on the left side of a comparison, if any.
func (w *Windowed) joinLimits(c Comparison, b *Block) []limit {
	column, other := w.Term(c.Left, 0), w.Term(c.Right, 0)
	if column == nil || column.Column == "" || other != nil && other.Column == "" {
		return nil
	}
	l := w.newLimit(column, c.Operator, c.At)
	l.joined, l.loose = true, true
	if other == nil {
		if !w.At(c.Right.From + 1).Is("select") {
			return []limit{l}
		}
		// The bound is another table's first time, or the like.
		l.upper = l.lower
		return []limit{l}
	}
	w.bindTo(&l, c.Operator, w.Follow(other, b))
	return []limit{l}
}

// bindTo gives a join's limit the times of the other side, where filters on the partition bound that.
func (w *Windowed) bindTo(l *limit, operator string, other *Origin) {
	if other == nil || other.Column == "" {
		return
	}
	var bounds []limit
	for _, f := range w.Filters {
		if other.SameColumn(f.Origin) && other.Passes(f.Block) && !f.Optional {
			bound := w.limitOf(f)
			bound.Steps = f.Origin.Steps
			bounds = append(bounds, bound)
		}
	}
	read := w.reader.rangeOf(bounds)
	if !read.lower || !read.upper || !read.exact {
		return
	}
	for i := range read.first {
		read.first[i] = w.reader.apply(read.first[i], other.Steps)
		read.last[i] = w.reader.apply(read.last[i], other.Steps)
	}
	l.setTimes(operator, read.first, read.last)
	l.loose = read.first[0].IsZero()
	l.zones = slices.Concat(read.zones, zonesOf(other.Steps))
	l.zonedBound = !read.onSessionClock
}

// usingLimits returns the limits that JOIN ... USING puts on both of its sides.
func (w *Windowed) usingLimits(b *Block) (found []limit) {
	for _, joined := range b.tables[1:] {
		parts := w.Split(joined.entry, "using")
		if len(parts) != 2 || !w.At(parts[1].From).Is("(") {
			continue
		}
		for _, name := range w.namesIn(Span{parts[1].From, w.Closing(parts[1].From)}) {
			aliases := [2]string{b.tables[0].alias, joined.alias}
			for i, alias := range aliases {
				l := w.newLimit(name, "=", name.At)
				l.Qualifier, l.joined, l.loose = alias, true, true
				w.bindTo(&l, "=", w.Follow(&Term{Column: name.Column, Qualifier: aliases[1-i]}, b))
				found = append(found, l)
			}
		}
	}
	return found
}

// keepsRows reports whether the condition at a token is that of an outer join which keeps all rows of a block's nth table.
func (w *Windowed) keepsRows(b *Block, n, at int) bool {
	joined := slices.IndexFunc(b.tables, func(t table) bool { return t.entry.holds(at) })
	if joined < 0 {
		return false
	}
	kind := b.tables[joined].entry.From - 2
	if w.At(kind).Is("outer") {
		kind--
	}
	if n == joined {
		return w.IsAny(kind, "right", "full")
	}
	return w.IsAny(kind, "left", "full", "anti")
}
