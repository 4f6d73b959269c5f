package sqltext

// expressionEnd returns the index after the expression that starts at i. It
// stops before whatever it does not know, so callers must check what follows.
func (s span) expressionEnd(i int) (int, bool) {
	for {
		var ok bool
		if i, ok = s.operandEnd(i); !ok {
			return i, false
		}
		for end := s.postfixEnd(i); end > i; end = s.postfixEnd(i) {
			i = end
		}
		end := s.infixEnd(i)
		if end == i {
			return i, true
		}
		i = end
	}
}

func (s span) operandEnd(i int) (int, bool) {
	// Operators that the lexer does not know, such as @> and ~~, arrive in pieces.
	for s.is(i, "not", "-", "+", "~", "!", ">", "<", "&", "@", "/", "|") && s[i].size == 1 {
		i++
	}
	switch token := s.at(i); {
	case token.Kind == Number, token.Kind == String, s.is(i, "(", "[", "{"):
		return s.next(i), true
	case token.Is("case"):
		return s.caseEnd(i)
	case token.Is("interval"):
		return s.intervalEnd(i + 1)
	case token.Kind == Word && s.at(i+1).Kind == String && isPlainName(token): // date '2024-01-01'
		return i + 2, true
	case token.IsName():
		return i + 1, classOf(token)&syntax == 0 || s.is(i+1, "(") && s.is(i, "left", "right", "all")
	}
	return i, false
}

// intervalEnd reads what follows INTERVAL: an amount and its unit, as in '1' day or '1-2' year to month.
func (s span) intervalEnd(i int) (int, bool) {
	i = s.after(i, "-")
	if kind := s.at(i).Kind; kind != String && kind != Number && !s.is(i, "(") {
		return i, false
	}
	return s.suffixesEnd(s.next(i)), true
}

func (s span) suffixesEnd(i int) int {
	for {
		switch {
		case classOf(s.at(i))&suffix != 0:
			i++
		case s.is(i, "to") && classOf(s.at(i+1))&suffix != 0:
			i += 2
		case s.is(i, "with", "without") && s.is(i+1, "time") && s.is(i+2, "zone"):
			i += 3
		case s.is(i, "(", "[", "<") && s[i].size > 1:
			i = s.next(i)
		default:
			return i
		}
	}
}

// castEnd returns the index after the ::type at i, or i.
func (s span) castEnd(i int) int {
	if !s.is(i, "::") || !s.at(i+1).IsName() {
		return i
	}
	return s.suffixesEnd(s.pathEnd(i + 1))
}

// postfixEnd returns the index after the call, subscript, field, cast or test at i, or i.
func (s span) postfixEnd(i int) int {
	switch {
	case i >= len(s):
		return i
	case s[i].size > 1:
		return s.next(i)
	case s.is(i, ".", ":", "collate") && s.at(i+1).IsName(), s.is(i, "collate") && s.at(i+1).Kind == String,
		s.is(i, "ignore", "respect") && s.is(i+1, "nulls"), s.is(i, "within") && s.is(i+1, "group"),
		s.is(i, "not") && s.is(i+1, "null"):
		return i + 2
	case s.is(i, "over") && i+1 < len(s), s.is(i, "filter") && s.is(i+1, "("):
		return s.next(i + 1)
	case s.is(i, "isnull", "notnull", "export_state"):
		return i + 1
	case s.is(i, "is") && s.is(s.after(i+1, "not"), "null", "true", "false", "unknown"):
		return s.after(i+1, "not") + 1
	}
	return s.castEnd(i)
}

// infixEnd returns the index after the binary operator at i, or i.
func (s span) infixEnd(i int) int {
	switch negated, tested := s.after(i, "not"), s.after(i+1, "not"); {
	case s.at(i).Kind == Symbol && !s.is(i, ",", ";", ".", ":", "::", "$"), s.is(i, "and", "or", "escape"):
		return i + 1
	case s.is(negated, "in", "between", "like", "ilike", "rlike", "regexp", "glob"):
		return negated + 1
	case s.is(negated, "similar") && s.is(negated+1, "to"):
		return negated + 2
	case s.is(i, "is") && s.is(tested, "distinct") && s.is(tested+1, "from"):
		return tested + 2
	case s.is(i, "at") && s.is(i+1, "time") && s.is(i+2, "zone"):
		return i + 3
	}
	return i
}
