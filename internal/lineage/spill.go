package lineage

import (
	"cmp"
	"slices"
)

// spill says which rows outside a filter's window still count, because the filter comes after they were used.
type spill struct {
	earlier, later bool
	// unsure is set where they may count, and the window is kept all the same.
	unsure bool
}

// spilled returns the limit without the ends that rows get past.
func (l limit) spilled(by spill) limit {
	l.earlier = l.earlier || by.earlier
	l.later = l.later || by.later
	// A filter further down decides what is read, if there is one.
	l.loose = l.loose || by.earlier || by.later
	if by.unsure {
		l.guess = cmp.Or(l.guess, GuessedRows)
	}
	return l
}

// filteredTime is the column that a filter bounds, as one SELECT knows it.
type filteredTime struct {
	name string
	// term is what the select list makes it from, or nil.
	term *Term
	// words is its expression in the select list, or "".
	words string
}

func (s *statement) filteredTime(b *Block, item int, name string) filteredTime {
	if item < 0 {
		return filteredTime{name: name}
	}
	expression, _ := s.Item(b.Items[item])
	return filteredTime{name, s.Term(expression, 0), s.Words(expression)}
}

// isIn reports whether an expression is made from the time.
func (t filteredTime) isIn(q *Query, expression Span) bool {
	return q.Words(expression) == t.words && t.words != "" || slices.ContainsFunc(q.namesIn(expression), func(name *Term) bool {
		return name.Column == t.name || t.term != nil && name.Column == t.term.Column
	})
}

// keyedBy reports whether the keys of a window or a group hold the time, and if so whether they cut it coarser than the filter may.
func (s *statement) keyedBy(keys []Span, t filteredTime) (keyed, coarser bool) {
	for _, key := range keys {
		if !t.isIn(s.Query, key) {
			continue
		}
		if s.Words(key) == t.words || !s.isCoarse(s.Term(key, 0)) {
			return true, false
		}
		keyed = true
	}
	return keyed, keyed
}

// isCoarse reports whether a key may hold several of the model's partitions.
func (s *statement) isCoarse(key *Term) bool {
	if key == nil {
		return true
	}
	unit := s.reader.UnitAfter(key.Steps)
	return IsLonger(unit, s.reader.model.Grain)
}
