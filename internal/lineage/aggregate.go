package lineage

// aggregated returns the column of which an expression takes the first or the last, and what that reads
// beyond a filter on the result. It returns nil for any other expression.
func (s *statement) aggregated(b *Block, expression Span) (*Term, spill) {
	for i := expression.From; i < expression.To; i++ {
		if !s.IsAny(i, "min", "max") || !s.At(i+1).Is("(") {
			continue
		}
		through := *s.Query
		through.passesExtremes = true
		term := through.Term(expression, 0)
		if term == nil || term.Column == "" {
			break
		}
		return term, s.groupSpill(b, term.Column, s.At(i).Is("max"))
	}
	return nil, spill{}
}

// groupSpill returns what the first or the last of a column reads beyond a filter on it.
func (s *statement) groupSpill(b *Block, column string, isLast bool) spill {
	keys := s.Split(b.GroupBy, ",")
	// GROUP BY may give a key by its position or its alias. A plain entry of the list can only be a key.
	for _, item := range b.Items {
		if expression, _ := s.Item(item); s.Term(expression, 0) != nil {
			keys = append(keys, expression)
		}
	}
	if keyed, coarser := s.keyedBy(keys, filteredTime{name: column}); keyed {
		return spill{unsure: coarser}
	}
	return spill{earlier: true, later: isLast}
}

// afterGrouping returns a block's own limit as it stands if HAVING or QUALIFY has it, and so comes late.
func (p *pushdown) afterGrouping(s *statement, b *Block, l limit) limit {
	if l.joined || b.Where.holds(l.at) || b.From.holds(l.at) {
		return l
	}
	item := s.itemNamed(b, l.Column)
	if s.holdsWord(Span{b.From.To, l.at}, "qualify") {
		l = l.spilled(p.windowSpill(s, b, s.filteredTime(b, item, l.Column)))
	}
	for open := s.Within[l.At]; open > b.whole.From; open = s.Within[open] {
		if s.IsAny(open-1, "min", "max") {
			return l.spilled(s.groupSpill(b, l.Column, s.At(open-1).Is("max")))
		}
	}
	if item < 0 || l.Qualifier != "" {
		return l
	}
	expression, _ := s.Item(b.Items[item])
	if term, beyond := s.aggregated(b, expression); term != nil {
		return s.moved(l, term).asLoose().spilled(beyond)
	}
	return l
}

// asLoose returns the limit as one that gives way to any that is understood.
func (l limit) asLoose() limit {
	l.loose = true
	return l
}
