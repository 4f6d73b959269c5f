package lineage

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

// maxDepth bounds the nesting that is followed, and so ends a recursive CTE.
const maxDepth = 64

// StepKind tells steps apart.
type StepKind int

// The kinds of step.
const (
	Casts     StepKind = iota // to the type in argument
	Truncates                 // to the unit in argument
	Shifts                    // by count of the unit in argument
	Rezones                   // to or from the zone in argument
)

// Step is an operation that keeps a time a time.
type Step struct {
	Kind     StepKind
	Argument string
	count    int
}

// Term is a column or a literal, with the steps that are applied to it in order.
type Term struct {
	At                int // the token of the literal or of the column's name
	Column, Qualifier string
	Steps             []Step
}

// Then returns the term, which may be nil, with more steps.
func (t *Term) Then(steps ...Step) *Term {
	if t == nil {
		return nil
	}
	next := *t
	next.Steps = slices.Concat(t.Steps, steps)
	return &next
}

// Has reports whether the term has a step of some kind.
func (t *Term) Has(kind StepKind) bool {
	return slices.ContainsFunc(t.Steps, func(s Step) bool { return s.Kind == kind })
}

// Span is the tokens from one index up to another.
type Span struct{ From, To int }

// Split cuts a span at the given words, outside any parentheses in it.
func (q *Query) Split(s Span, words ...string) (parts []Span) {
	start := s.From
	for i := s.From; i < s.To; i++ {
		if q.Within[i] == q.Within[s.From] && q.IsAny(i, words...) {
			parts = append(parts, Span{start, i})
			start = i + 1
		}
	}
	return append(parts, Span{start, s.To})
}

// Words returns a span in lower case, without the quotes of its strings.
func (q *Query) Words(s Span) string {
	var words []string
	for _, token := range q.Tokens[s.From:s.To] {
		words = append(words, strings.ToLower(Unquoted(token)))
	}
	return strings.Join(words, " ")
}

// Unquoted returns a token's text without its quotes.
func Unquoted(token sqltext.Token) string { return strings.Trim(token.Text, `'"`) }

// Term reads a span, or returns nil for an expression of any other shape.
func (q *Query) Term(s Span, depth int) *Term {
	if s.From >= s.To || depth > maxDepth {
		return nil
	}
	if parts := q.Split(s, "+", "-"); len(parts) > 1 {
		last := parts[len(parts)-1]
		isMinus := q.At(last.From - 1).Is("-")
		if shift, ok := q.interval(last, isMinus); ok {
			return q.Term(Span{s.From, last.From - 1}, depth+1).Then(shift)
		}
		if shift, ok := q.interval(parts[0], false); ok && len(parts) == 2 && !isMinus {
			return q.Term(last, depth+1).Then(shift)
		}
		return nil
	}
	if zone := s.To - 1; zone-3 > s.From && q.At(zone-3).Is("at") && q.At(zone-1).Is("zone") {
		return q.Term(Span{s.From, zone - 3}, depth+1).Then(q.zoneStep(Span{zone, s.To}))
	}
	if parts := q.Split(s, "::"); len(parts) > 1 {
		last := parts[len(parts)-1]
		if len(q.Split(last, "|", "||", "*", "/", "%")) > 1 {
			return nil
		}
		return q.Term(Span{s.From, last.From - 1}, depth+1).Then(Step{Kind: Casts, Argument: q.Words(last)})
	}
	first, last := q.At(s.From), q.At(s.To-1)
	switch {
	case s.To == s.From+1 && (first.Kind == sqltext.String || first.Kind == sqltext.Number):
		return &Term{At: s.From}
	case last.Kind == sqltext.String && q.isTypeName(Span{s.From, s.To - 1}):
		return &Term{At: s.To - 1, Steps: []Step{{Kind: Casts, Argument: q.Words(Span{s.From, s.To - 1})}}}
	case q.passesExtremes && last.Is(")") && q.At(q.opening(s.To-1)-1).Is("over"):
		return q.Term(Span{s.From, q.opening(s.To-1) - 1}, depth+1)
	case first.Is("(") && q.Closing(s.From) == s.To-1:
		return q.Term(Span{s.From + 1, s.To - 1}, depth+1)
	case first.Kind == sqltext.Word && q.At(s.From+1).Is("(") && q.Closing(s.From+1) == s.To-1:
		return q.call(q.Name(s.From), Span{s.From + 2, s.To - 1}, depth+1)
	case q.pathEnd(s.From) == s.To && !q.IsClock(s.From):
		column := &Term{At: s.To - 1, Column: q.Name(s.To - 1)}
		if s.To > s.From+1 {
			column.Qualifier = q.Name(s.To - 3)
		}
		return column
	}
	return nil
}

func (q *Query) isTypeName(s Span) bool {
	name := q.Name(s.From)
	return (strings.HasPrefix(name, "date") || strings.HasPrefix(name, "timestamp")) &&
		!slices.ContainsFunc(q.Tokens[s.From:s.To], func(token sqltext.Token) bool { return token.Kind != sqltext.Word })
}

// pathEnd returns the index after the dotted name that starts at a token.
func (q *Query) pathEnd(at int) int {
	if !q.At(at).IsName() {
		return at
	}
	for q.At(at+1).Is(".") && q.At(at+2).IsName() {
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

func (q *Query) call(function string, inside Span, depth int) *Term {
	args := q.Split(inside, ",")
	arg := func(i int, steps ...Step) *Term { return q.Term(args[i], depth).Then(steps...) }
	if kind, isCast := castFunctions[function]; isCast {
		cast := Step{Kind: Casts, Argument: kind}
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
		if parts := q.Split(inside, "as"); len(parts) == 2 {
			return q.Term(parts[0], depth).Then(Step{Kind: Casts, Argument: q.Words(parts[1])})
		}
	case "date_trunc", "datetrunc", "datetime_trunc", "timestamp_trunc", "trunc":
		if len(args) < 2 {
			return nil
		}
		time, unit := 1, 0
		if function == "trunc" || q.dialect.Features&sqltext.UnitLast != 0 {
			time, unit = 0, 1
		}
		truncation := Step{Kind: Truncates, Argument: unitOf(q.Words(args[unit]))}
		if len(args) > 2 {
			return arg(time, q.zoneStep(args[2]), truncation)
		}
		return arg(time, truncation)
	case "min", "max":
		if q.passesExtremes && len(args) == 1 {
			return arg(0)
		}
	case "timezone", "convert_timezone":
		if len(args) > 1 {
			return arg(len(args)-1, q.zoneStep(args[len(args)-2]))
		}
	case "from_utc_timestamp", "to_utc_timestamp":
		return arg(0, Step{Kind: Rezones})
	case "dateadd", "timestampadd", "date_add", "datetime_add", "timestamp_add", "date_sub", "datetime_sub", "timestamp_sub", "add_months":
		return q.shiftingCall(function, args, depth)
	}
	return nil
}

func (q *Query) shiftingCall(function string, args []Span, depth int) *Term {
	switch len(args) {
	case 2:
		shift, ok := q.interval(args[1], strings.HasSuffix(function, "_sub"))
		if function == "add_months" {
			shift.Argument = "month"
		}
		if ok {
			return q.Term(args[0], depth).Then(shift)
		}
	case 3:
		count, err := strconv.Atoi(strings.ReplaceAll(q.Words(args[1]), " ", ""))
		if err == nil {
			return q.Term(args[2], depth).Then(Step{Shifts, unitOf(q.Words(args[0])), count})
		}
	}
	return nil
}

// zoneStep keeps the case of a zone's name. One that is not a literal is "".
func (q *Query) zoneStep(s Span) Step {
	if s.To != s.From+1 || q.At(s.From).Kind != sqltext.String {
		return Step{Kind: Rezones}
	}
	return Step{Kind: Rezones, Argument: Unquoted(q.At(s.From))}
}

// interval reads a count of one unit. A bare number counts days.
func (q *Query) interval(s Span, negated bool) (Step, bool) {
	words := strings.Fields(q.Words(s))
	if len(words) == 1 && q.At(s.From).Kind == sqltext.Number {
		words = append(words, "day")
	}
	words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(intervalWords, word) })
	step := Step{Kind: Shifts, count: 1}
	if negated {
		step.count = -1
	}
	// dbt.dateadd multiplies one unit by the count.
	for factor := range strings.SplitSeq(strings.ReplaceAll(strings.Join(words, " "), "- ", "-"), " * ") {
		number, unit, hasUnit := strings.Cut(factor, " ")
		count, err := strconv.Atoi(number)
		if err != nil || hasUnit && (step.Argument != "" || strings.Contains(unit, " ")) {
			return Step{}, false
		}
		step.count *= count
		if hasUnit {
			step.Argument = unitOf(unit)
		}
	}
	return step, step.Argument != ""
}

// intervalWords have no say in the length of an interval.
var intervalWords = strings.Fields("interval :: ( ) cast as int integer bigint")

// unitOf spells a unit as a grain is spelled.
func unitOf(words string) string {
	unit, _, _ := strings.Cut(words, " ") // week(monday)
	return strings.TrimPrefix(strings.TrimSuffix(unit, "s"), "iso")
}
