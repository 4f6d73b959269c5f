package check

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

// maxDepth bounds the nesting that is followed, and so ends a recursive CTE.
const maxDepth = 64

type stepKind int

const (
	casts     stepKind = iota // to the type in argument
	truncates                 // to the unit in argument
	shifts                    // by count of the unit in argument
	rezones                   // to or from the zone in argument
)

// step is an operation that keeps a time a time.
type step struct {
	kind     stepKind
	argument string
	count    int
}

// term is a column or a literal, with the steps that are applied to it in order.
type term struct {
	at                int // the token of the literal or of the column's name
	column, qualifier string
	steps             []step
}

func (t *term) then(steps ...step) *term {
	if t == nil {
		return nil
	}
	next := *t
	next.steps = slices.Concat(t.steps, steps)
	return &next
}

func (t *term) has(kind stepKind) bool {
	return slices.ContainsFunc(t.steps, func(s step) bool { return s.kind == kind })
}

// span is the tokens from one index up to another.
type span struct{ from, to int }

// split cuts a span at the given words, outside any parentheses in it.
func (q *query) split(s span, words ...string) (parts []span) {
	start := s.from
	for i := s.from; i < s.to; i++ {
		if q.within[i] == q.within[s.from] && q.isAny(i, words...) {
			parts = append(parts, span{start, i})
			start = i + 1
		}
	}
	return append(parts, span{start, s.to})
}

// words returns a span in lower case, without the quotes of its strings.
func (q *query) words(s span) string {
	var words []string
	for _, token := range q.tokens[s.from:s.to] {
		words = append(words, strings.ToLower(unquoted(token)))
	}
	return strings.Join(words, " ")
}

func unquoted(token sqltext.Token) string { return strings.Trim(token.Text, `'"`) }

// term reads a span, or returns nil for an expression of any other shape.
func (q *query) term(s span, depth int) *term {
	if s.from >= s.to || depth > maxDepth {
		return nil
	}
	if parts := q.split(s, "+", "-"); len(parts) > 1 {
		last := parts[len(parts)-1]
		isMinus := q.at(last.from - 1).Is("-")
		if shift, ok := q.interval(last, isMinus); ok {
			return q.term(span{s.from, last.from - 1}, depth+1).then(shift)
		}
		if shift, ok := q.interval(parts[0], false); ok && len(parts) == 2 && !isMinus {
			return q.term(last, depth+1).then(shift)
		}
		return nil
	}
	if zone := s.to - 1; zone-3 > s.from && q.at(zone-3).Is("at") && q.at(zone-1).Is("zone") {
		return q.term(span{s.from, zone - 3}, depth+1).then(q.zoneStep(span{zone, s.to}))
	}
	if parts := q.split(s, "::"); len(parts) > 1 {
		last := parts[len(parts)-1]
		if len(q.split(last, "|", "||", "*", "/", "%")) > 1 {
			return nil
		}
		return q.term(span{s.from, last.from - 1}, depth+1).then(step{kind: casts, argument: q.words(last)})
	}
	first, last := q.at(s.from), q.at(s.to-1)
	switch {
	case s.to == s.from+1 && (first.Kind == sqltext.String || first.Kind == sqltext.Number):
		return &term{at: s.from}
	case last.Kind == sqltext.String && q.isTypeName(span{s.from, s.to - 1}):
		return &term{at: s.to - 1, steps: []step{{kind: casts, argument: q.words(span{s.from, s.to - 1})}}}
	case first.Is("(") && q.closing(s.from) == s.to-1:
		return q.term(span{s.from + 1, s.to - 1}, depth+1)
	case first.Kind == sqltext.Word && q.at(s.from+1).Is("(") && q.closing(s.from+1) == s.to-1:
		return q.call(q.name(s.from), span{s.from + 2, s.to - 1}, depth+1)
	case q.pathEnd(s.from) == s.to && !q.isClock(s.from):
		column := &term{at: s.to - 1, column: q.name(s.to - 1)}
		if s.to > s.from+1 {
			column.qualifier = q.name(s.to - 3)
		}
		return column
	}
	return nil
}

func (q *query) isTypeName(s span) bool {
	name := q.name(s.from)
	return (strings.HasPrefix(name, "date") || strings.HasPrefix(name, "timestamp")) &&
		!slices.ContainsFunc(q.tokens[s.from:s.to], func(token sqltext.Token) bool { return token.Kind != sqltext.Word })
}

// pathEnd returns the index after the dotted name that starts at a token.
func (q *query) pathEnd(at int) int {
	if !q.at(at).IsName() {
		return at
	}
	for q.at(at+1).Is(".") && q.at(at+2).IsName() {
		at += 2
	}
	return at + 1
}

// castFunctions gives the type that each function returns.
var castFunctions = map[string]string{
	"date": "date", "to_date": "date", "try_to_date": "date", "parse_date": "date",
	"datetime": "datetime", "parse_datetime": "datetime", "timestamp": "timestamp", "parse_timestamp": "timestamp",
	"to_timestamp": "timestamp", "try_to_timestamp": "timestamp", "strptime": "timestamp",
	"to_timestamp_ntz": "timestamp_ntz", "to_timestamp_tz": "timestamp_tz", "to_timestamp_ltz": "timestamp_ltz",
}

func (q *query) call(function string, inside span, depth int) *term {
	args := q.split(inside, ",")
	arg := func(i int, steps ...step) *term { return q.term(args[i], depth).then(steps...) }
	if kind, isCast := castFunctions[function]; isCast {
		cast := step{kind: casts, argument: kind}
		switch {
		case len(args) == 1, len(args) == 2 && (strings.Contains(function, "to_") || function == "strptime"):
			return arg(0, cast)
		case len(args) == 2 && strings.HasPrefix(function, "parse_"):
			return arg(1, cast)
		case len(args) == 2:
			return arg(0, q.zoneStep(args[1]), cast)
		}
		return nil
	}
	switch function {
	case "cast", "try_cast", "safe_cast":
		if parts := q.split(inside, "as"); len(parts) == 2 {
			return q.term(parts[0], depth).then(step{kind: casts, argument: q.words(parts[1])})
		}
	case "date_trunc", "datetrunc", "datetime_trunc", "timestamp_trunc", "trunc":
		if len(args) < 2 {
			return nil
		}
		time, unit := 1, 0
		if function == "trunc" || q.dialect.Features&sqltext.UnitLast != 0 {
			time, unit = 0, 1
		}
		truncation := step{kind: truncates, argument: unitOf(q.words(args[unit]))}
		if len(args) > 2 {
			return arg(time, q.zoneStep(args[2]), truncation)
		}
		return arg(time, truncation)
	case "timezone", "convert_timezone":
		if len(args) > 1 {
			return arg(len(args)-1, q.zoneStep(args[len(args)-2]))
		}
	case "from_utc_timestamp", "to_utc_timestamp":
		return arg(0, step{kind: rezones})
	case "dateadd", "timestampadd", "date_add", "datetime_add", "timestamp_add", "date_sub", "datetime_sub", "timestamp_sub", "add_months":
		return q.shiftingCall(function, args, depth)
	}
	return nil
}

func (q *query) shiftingCall(function string, args []span, depth int) *term {
	switch len(args) {
	case 2:
		shift, ok := q.interval(args[1], strings.HasSuffix(function, "_sub"))
		if function == "add_months" {
			shift.argument = "month"
		}
		if ok {
			return q.term(args[0], depth).then(shift)
		}
	case 3:
		count, err := strconv.Atoi(strings.ReplaceAll(q.words(args[1]), " ", ""))
		if err == nil {
			return q.term(args[2], depth).then(step{shifts, unitOf(q.words(args[0])), count})
		}
	}
	return nil
}

// zoneStep keeps the case of a zone's name. One that is not a literal is "".
func (q *query) zoneStep(s span) step {
	if s.to != s.from+1 || q.at(s.from).Kind != sqltext.String {
		return step{kind: rezones}
	}
	return step{kind: rezones, argument: unquoted(q.at(s.from))}
}

// interval reads a count of one unit. A bare number counts days.
func (q *query) interval(s span, negated bool) (step, bool) {
	words := strings.Fields(q.words(s))
	if len(words) == 1 && q.at(s.from).Kind == sqltext.Number {
		words = append(words, "day")
	}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "interval" || word == "::" })
	if len(words) != 2 {
		return step{}, false
	}
	count, err := strconv.Atoi(words[0])
	if negated {
		count = -count
	}
	return step{shifts, unitOf(words[1]), count}, err == nil
}

// unitOf spells a unit as a grain is spelled.
func unitOf(words string) string {
	unit, _, _ := strings.Cut(words, " ") // week(monday)
	return strings.TrimPrefix(strings.TrimSuffix(unit, "s"), "iso")
}
