package lineage

import "slices"

// windowSpill returns what a block's window functions read beyond a later filter on a time.
func (p *pushdown) windowSpill(s *statement, b *Block, t filteredTime) (all spill) {
	for i := b.whole.From; i < b.whole.To; i++ {
		switch {
		case s.At(i).Is("(") && s.IsAny(i+1, "select", "with"):
			i = s.Closing(i)
		case s.At(i).Is("limit"), s.At(i).Is("distinct") && s.At(i+1).Is("on"):
			all.unsure = true
		case s.At(i).Is("over") && s.IsAny(i-1, ")", "nulls"):
			one := p.spillOver(s, b, i, t)
			all = spill{all.earlier || one.earlier, all.later || one.later, all.unsure || one.unsure}
		}
	}
	return all
}

// spillOver returns that of the one function whose OVER is at a token.
func (p *pushdown) spillOver(s *statement, b *Block, over int, t filteredTime) spill {
	w, known := s.windowAt(b, over)
	if !known {
		return spill{unsure: true}
	}
	if keyed, coarser := s.keyedBy(w.keys, t); keyed {
		return spill{unsure: coarser}
	}
	name := s.functionBefore(over)
	ranks := s.IsAny(name, "row_number", "rank", "dense_rank")
	if ranks && len(w.keys) > 0 && p.keepsFirst(s, b, over) {
		return spill{unsure: true}
	}
	isReversed := len(w.order) > 0 && t.isIn(s.Query, w.order[0]) && s.holdsWord(w.order[0], "desc")
	isWhole := len(w.order) == 0 && !ranks || s.IsAny(name, "ntile", "percent_rank", "cume_dist")
	// Rows that follow cannot change the first.
	follows := s.holdsWord(w.frame, "following") && !s.At(name).Is("first_value")
	return spill{earlier: true, later: isReversed || isWhole || follows || s.At(name).Is("lead")}
}

// window is what an OVER clause says.
type window struct {
	keys, order []Span
	frame       Span
}

// windowAt reads an OVER clause, and the WINDOW clause that it may name.
func (s *statement) windowAt(b *Block, over int) (w window, known bool) {
	name := over + 1
	if s.At(name).Is("(") {
		s.readWindow(&w, name)
		name++
		if s.IsAny(name, ")", "partition", "order", "rows", "range", "groups") {
			return w, true
		}
	}
	for i := b.whole.From; i < b.whole.To; i++ {
		if s.IsAny(i-1, "window", ",") && s.Name(i) == s.Name(name) && s.At(i+1).Is("as") && s.At(i+2).Is("(") {
			s.readWindow(&w, i+2)
			return w, true
		}
	}
	return w, false
}

func (s *statement) readWindow(w *window, open int) {
	end := s.Closing(open)
	for i := end - 1; i > open; i-- {
		switch {
		case s.Within[i] != open:
		case s.IsAny(i, "rows", "range", "groups"):
			w.frame = Span{i, end}
			end = i
		case s.At(i).Is("order") && i+2 < end:
			w.order = s.Split(Span{i + 2, end}, ",")
			end = i
		case s.At(i).Is("partition") && i+2 < end:
			w.keys = s.Split(Span{i + 2, end}, ",")
		}
	}
}

// functionBefore returns the index of the name of the function that an OVER belongs to.
func (q *Query) functionBefore(over int) int {
	at := over - 1
	for at > 0 {
		switch {
		case q.IsAny(at, "nulls", "ignore", "respect", "filter"):
			at--
		case q.At(at).Is(")") && q.At(at-1).Is("("):
			at -= 2
		case q.At(at).Is(")"):
			at = q.opening(at) - 1
		default:
			return at
		}
	}
	return at
}

// opening returns the index of the parenthesis that the one at a token closes.
func (q *Query) opening(closing int) int {
	at := closing - 1
	for at > 0 && q.Within[at] != q.Within[closing] {
		at--
	}
	return at
}

// keepsFirst reports whether a rank serves to keep one row of each key: in QUALIFY, or where some SELECT compares it with 1.
func (p *pushdown) keepsFirst(s *statement, b *Block, over int) bool {
	item := slices.IndexFunc(b.Items, func(item Span) bool { return item.holds(over) })
	if item < 0 {
		return true
	}
	if s.At(over+1).Is("(") && s.picksFirst(s.Closing(over+1)) {
		return true
	}
	_, alias := s.Item(b.Items[item])
	for _, reader := range p.walking {
		for i := range reader.Tokens {
			if reader.picksFirst(i) && alias != "" && reader.Name(i) == alias {
				return true
			}
		}
	}
	return false
}

// picksFirst reports whether the value that ends at a token is tested for being 1.
func (q *Query) picksFirst(at int) bool {
	switch q.At(at + 2).Text {
	case "1":
		return q.IsAny(at+1, "=", "<=")
	case "2":
		return q.At(at + 1).Is("<")
	}
	return q.At(at-2).Text == "1" && q.At(at-1).Is("=")
}

func (q *Query) holdsWord(s Span, word string) bool {
	for i := s.From; i < s.To; i++ {
		if q.At(i).Is(word) {
			return true
		}
	}
	return false
}
