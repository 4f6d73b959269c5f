package sqltext

// Conjuncts splits a predicate at its top-level ANDs, also inside parentheses
// that change nothing. A predicate with a top-level OR is one piece, and keeps
// any parentheses around it. No piece starts or ends with a comment.
func (d Dialect) Conjuncts(predicate string) ([]string, error) {
	nodes, err := d.parse(nil, predicate)
	if err != nil || len(nodes) == 0 {
		return nil, err
	}
	return appendConjuncts(nil, predicate, nodes)
}

func appendConjuncts(pieces []string, sql string, s span) ([]string, error) {
	inner := s
	for inner.isParenthesised() {
		inner = inner.inside(0)
	}
	ands, divisible, err := topLevelAnds(sql, inner)
	switch {
	case err != nil:
		return nil, err
	case !divisible:
		return append(pieces, s.text(sql)), nil
	case len(ands) == 0:
		return append(pieces, inner.text(sql)), nil
	}
	start := 0
	for _, end := range append(ands, len(inner)) {
		if start == end {
			return nil, errorAt(sql, inner[min(end, len(inner)-1)].Offset, "AND needs a condition on both sides")
		}
		if pieces, err = appendConjuncts(pieces, sql, inner[start:end]); err != nil {
			return nil, err
		}
		start = end + 1
	}
	return pieces, nil
}

// topLevelAnds finds the ANDs that join conditions. A disjunction, a row and a subquery are not divisible.
func topLevelAnds(sql string, s span) (ands []int, divisible bool, err error) {
	if len(s) == 0 || s.is(0, "with", "from", "values", "table") {
		return nil, false, nil
	}
	openBetweens := 0
	for i := 0; i < len(s); {
		switch {
		case s.opensCase(i):
			end, closed := s.caseEnd(i)
			if !closed {
				return nil, false, errorAt(sql, s[i].Offset, "CASE has no END")
			}
			i = end
			continue
		case s.keyword(i, "or", ",", "select", "union", "intersect", "except"):
			return nil, false, nil
		case s.keyword(i, "between"):
			openBetweens++
		case s.keyword(i, "and"):
			if openBetweens > 0 {
				openBetweens--
			} else {
				ands = append(ands, i)
			}
		}
		i = s.next(i)
	}
	return ands, true, nil
}

func (s span) text(sql string) string { return sql[s[0].Offset:s[len(s)-1].end()] }
