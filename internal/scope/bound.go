package scope

import (
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Bound says how far from its window a partition's rows can lie.
type Bound struct {
	Column
	// Type is the column's type, or "" if it is not known.
	Type     string
	Calendar partition.Calendar
	// Margin is what the model declares, and Declared says that it does. The column is then
	// not known to have passed dbt's own filter.
	Margin   partition.Margin
	Declared bool
	// Spelling is the layout in which the model gets its partition, if that is text like ISO 8601.
	Spelling string

	// A column that is converted after dbt's filter lies within slack units of the window.
	unit  partition.Grain
	slack int
	// zonedBounds is set when dbt's filter wrapped its bounds, which older adapters did not.
	zonedBounds bool
}

// ReadBound returns the bound of a microbatch whose SELECT takes its event time from
// an input that dbt filters by window, or nil if it does not.
func (n Narrower) ReadBound(query string, column Column, window partition.Window) *Bound {
	bound := &Bound{Column: column}
	boundWords := keywordsOf(n.filter.Bound)
	wrapping := slices.Concat([]string{"(", ")"}, boundWords, keywordsOf(n.filter.Column))
	origins := n.Origins(query, column.Name, func(where, name string) bool {
		tokens := n.words(where)
		wrapped := holds(tokens, boundWords...)
		tokens = slices.DeleteFunc(tokens, func(token sqltext.Token) bool { return isOneOf(token, wrapping...) })
		compares := func(i int, operator string, edge time.Time) bool {
			return tokens[i].IsName() && n.Name(tokens[i]) == name && tokens[i+1].Is(operator) && tokens[i+2].Text == "'"+edge.UTC().Format(warehouse.BatchLayout)+"'"
		}
		isFilter := len(tokens) == 7 && compares(0, ">=", window.Start) && tokens[3].Is("and") && compares(4, "<", window.End)
		bound.zonedBounds = bound.zonedBounds || isFilter && wrapped
		return isFilter
	})
	for _, origin := range origins {
		if !origin.Filtered || !bound.allowFor(n, origin.Conversions) {
			return nil
		}
	}
	if origins == nil {
		return nil
	}
	return bound
}

func keywordsOf(wrapper string) []string {
	return strings.FieldsFunc(wrapper, func(c rune) bool { return strings.ContainsRune("(?) ", c) })
}

var truncations = map[string]partition.Grain{
	"second": partition.Hour, "minute": partition.Hour, "hour": partition.Hour, "day": partition.Day,
	"week": partition.Week, "month": partition.Month, "quarter": partition.Year, "year": partition.Year,
}

// allowFor widens the bound. In a session outside UTC, each conversion can move a time into the next unit.
func (b *Bound) allowFor(n Narrower, conversions []sqltext.Conversion) bool {
	for _, conversion := range conversions {
		unit := partition.Day
		switch kind := n.types.TimeType(conversion.Argument); {
		case conversion.Kind == sqltext.Truncate:
			unit = truncations[conversion.Argument]
		case conversion.Kind == sqltext.Cast && (kind == warehouse.Text || kind == warehouse.NotTime):
			return false
		}
		if unit == "" {
			return false
		}
		if b.unit == "" || b.unit.FinerThan(unit) {
			b.unit = unit
		}
	}
	b.slack = max(b.slack, len(conversions))
	if b.unit == partition.Month || b.unit == partition.Year {
		b.slack = 1
	}
	return true
}

// TypeOf returns the type that a SELECT plainly gives a column, or "".
func (n Narrower) TypeOf(query string, column Column) string {
	origins := n.Origins(query, column.Name, nil)
	if len(origins) != 1 || len(origins[0].Conversions) == 0 {
		return ""
	}
	if last := origins[0].Conversions[len(origins[0].Conversions)-1]; last.Kind == sqltext.Cast {
		return last.Argument
	}
	return ""
}

// Comparable reports whether Within can compare the column with times.
func (n Narrower) Comparable(b *Bound) bool {
	kind := n.types.TimeType(b.Type)
	return kind != warehouse.NotTime && (!b.Declared || kind != warehouse.Text && (kind != warehouse.UnknownType || b.Spelling != ""))
}

// Past this many separate ranges, one that covers them all is cheaper to plan.
const maxRanges = 32

// Within returns a condition that holds for every row that the windows' partitions write.
func (n Narrower) Within(b *Bound, windows []partition.Window) string {
	spans := partition.Merge(windows, 0)
	for i, span := range spans {
		span = b.Calendar.Widen(span, b.Margin)
		units := (partition.Calendar{Grain: b.unit})
		if b.slack > 0 {
			// The input may be a date, which passes the filter of the hour that ends its day.
			if days := (partition.Calendar{Grain: partition.Day}); b.unit == partition.Hour && days.Floor(span.End).After(span.Start) {
				units = days
			}
			span = partition.Window{Start: units.Shift(span.Start, -b.slack), End: units.Shift(span.End.Add(-time.Nanosecond), b.slack+1)}
		}
		spans[i] = span
	}
	spans = partition.Merge(spans, 0)
	if len(spans) > maxRanges {
		spans = []partition.Window{{Start: spans[0].Start, End: spans[len(spans)-1].End}}
	}
	var ranges []string
	for _, span := range spans {
		if b.Declared {
			ranges = append(ranges, n.declaredRanges(b, span)...)
		} else {
			ranges = append(ranges, n.batchRange(b, span))
		}
	}
	return "(" + strings.Join(slices.Compact(ranges), " or ") + " or " + b.SQL + " is null)"
}

func (n Narrower) between(operand string, kind warehouse.TimeType, start, operator, end string) string {
	return strings.Join(n.types.Literals(kind).Between(operand, start, operator, end), " and ")
}

func (n Narrower) dateRange(b *Bound, span partition.Window, zone *time.Location) string {
	return n.between(b.SQL, warehouse.Date, span.Start.In(zone).Format(time.DateOnly), "<=", span.End.Add(-time.Nanosecond).In(zone).Format(time.DateOnly))
}

// batchRange is dbt's own filter, which the rows have passed whatever the column's type
// and the session's zone. It gains a type only where that cannot change its meaning.
func (n Narrower) batchRange(b *Bound, span partition.Window) string {
	kind, operand, layout := n.types.TimeType(b.Type), b.SQL, warehouse.BatchLayout
	switch {
	case b.zonedBounds:
		kind = warehouse.Zoned
	case n.filter.Bound != "":
		kind = warehouse.UnknownType
	case slices.Contains(n.types.CastToZoned, kind):
		kind, operand = warehouse.Zoned, "cast("+operand+" as timestamp)"
	case kind == warehouse.Date:
		return n.dateRange(b, span, time.UTC)
	case kind == warehouse.Zoneless:
		layout = time.DateTime
	}
	return n.between(operand, kind, span.Start.UTC().Format(layout), "<", span.End.UTC().Format(layout))
}

// declaredRanges covers both things that a model may do with its partition's name: read
// it as a wall clock, which a column with a zone does in the session's, or as an instant.
func (n Narrower) declaredRanges(b *Bound, span partition.Window) []string {
	kind, operand, zone := n.types.TimeType(b.Type), b.SQL, b.Calendar.Location()
	if kind == warehouse.Date {
		return []string{n.dateRange(b, span, zone)}
	}
	if kind == warehouse.UnknownType && n.types.AlwaysUTC {
		kind, operand = warehouse.Zoned, "cast("+operand+" as timestamp)"
	}
	last := span.End.Add(-time.Microsecond)
	if kind == warehouse.UnknownType {
		// An untyped literal takes the column's type. A date drops the time, so the end is inclusive.
		separator := " "
		if strings.Contains(b.Spelling, "T") {
			separator = "T"
		}
		return []string{
			n.between(operand, kind, span.Start.In(zone).Format(b.Spelling), "<=", last.In(zone).Format("2006-01-02"+separator+"15:04:05.000000")),
			n.between(operand, kind, span.Start.UTC().Format(warehouse.BatchLayout), "<=", last.UTC().Format("2006-01-02 15:04:05.000000-07:00")),
		}
	}
	// The wall clock's end follows the last instant, also where the clocks go back at that moment.
	_, offset := last.In(zone).Zone()
	wall := n.between(operand, kind, span.Start.In(zone).Format(time.DateTime), "<", span.End.In(time.FixedZone("", offset)).Format(time.DateTime))
	layout := warehouse.BatchLayout
	if kind == warehouse.Zoneless || n.types.AlwaysUTC {
		layout = time.DateTime
	}
	return []string{wall, n.between(operand, kind, span.Start.UTC().Format(layout), "<", span.End.UTC().Format(layout))}
}

// Spelling returns the layout of a partition's name if a warehouse can read it as a time, or "".
func Spelling(name string) string {
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04"} {
		if _, err := time.Parse(layout, name); err == nil {
			return layout
		}
	}
	return ""
}
