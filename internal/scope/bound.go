package scope

import (
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/sqltext"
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
	// zonedBounds is how dbt filters on Snowflake since 1.11.
	zonedBounds bool
}

const batchLayout = "2006-01-02 15:04:05-07:00"

// ReadBound returns the bound of a microbatch whose SELECT takes its event time from
// an input that dbt filters by window, or nil if it does not.
func (w Warehouse) ReadBound(query string, column Column, window partition.Window) *Bound {
	bound := &Bound{Column: column}
	origins := w.Origins(query, column.Name, func(where, name string) bool {
		tokens := w.words(where)
		wrapped := holds(tokens, "to_timestamp_tz")
		tokens = slices.DeleteFunc(tokens, func(token sqltext.Token) bool {
			return isOneOf(token, "(", ")", "to_timestamp_tz") || w.adapter == "bigquery" && isOneOf(token, "cast", "as", "timestamp")
		})
		compares := func(i int, operator string, edge time.Time) bool {
			return tokens[i].IsName() && w.Name(tokens[i]) == name && tokens[i+1].Is(operator) && tokens[i+2].Text == "'"+edge.UTC().Format(batchLayout)+"'"
		}
		isFilter := len(tokens) == 7 && compares(0, ">=", window.Start) && tokens[3].Is("and") && compares(4, "<", window.End)
		bound.zonedBounds = bound.zonedBounds || isFilter && wrapped
		return isFilter
	})
	for _, origin := range origins {
		if !origin.Filtered || !bound.allowFor(w, origin.Conversions) {
			return nil
		}
	}
	if origins == nil {
		return nil
	}
	return bound
}

var truncations = map[string]partition.Grain{
	"second": partition.Hour, "minute": partition.Hour, "hour": partition.Hour, "day": partition.Day,
	"week": partition.Week, "month": partition.Month, "quarter": partition.Year, "year": partition.Year,
}

// allowFor widens the bound. In a session outside UTC, each conversion can move a time into the next unit.
func (b *Bound) allowFor(w Warehouse, conversions []sqltext.Conversion) bool {
	for _, conversion := range conversions {
		unit := partition.Day
		switch kind := w.typeOf(conversion.Argument); {
		case conversion.Kind == sqltext.Truncate:
			unit = truncations[conversion.Argument]
		case conversion.Kind == sqltext.Cast && (kind == text || kind == notTime):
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
func (w Warehouse) TypeOf(query string, column Column) string {
	origins := w.Origins(query, column.Name, nil)
	if len(origins) != 1 || len(origins[0].Conversions) == 0 {
		return ""
	}
	if last := origins[0].Conversions[len(origins[0].Conversions)-1]; last.Kind == sqltext.Cast {
		return last.Argument
	}
	return ""
}

// Comparable reports whether Within can compare the column with times.
func (w Warehouse) Comparable(b *Bound) bool {
	kind := w.typeOf(b.Type)
	return kind != notTime && (!b.Declared || kind != text && (kind != unknown || b.Spelling != ""))
}

// Past this many separate ranges, one that covers them all is cheaper to plan.
const maxRanges = 32

// Merge joins the windows that touch. The result is ascending.
func Merge(windows []partition.Window) []partition.Window {
	var spans []partition.Window
	for _, window := range slices.SortedFunc(slices.Values(windows), func(a, b partition.Window) int { return a.Start.Compare(b.Start) }) {
		if last := len(spans) - 1; last < 0 || window.Start.After(spans[last].End) {
			spans = append(spans, window)
		} else if window.End.After(spans[last].End) {
			spans[last].End = window.End
		}
	}
	return spans
}

// Within returns a condition that holds for every row that the windows' partitions write.
func (w Warehouse) Within(b *Bound, windows []partition.Window) string {
	spans := Merge(windows)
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
	spans = Merge(spans)
	if len(spans) > maxRanges {
		spans = []partition.Window{{Start: spans[0].Start, End: spans[len(spans)-1].End}}
	}
	var ranges []string
	for _, span := range spans {
		if b.Declared {
			ranges = append(ranges, w.declaredRanges(b, span)...)
		} else {
			ranges = append(ranges, w.batchRange(b, span))
		}
	}
	return "(" + strings.Join(slices.Compact(ranges), " or ") + " or " + b.SQL + " is null)"
}

func (w Warehouse) between(operand string, kind timeType, start, operator, end string) string {
	before, after := w.literal(kind)
	return operand + " >= " + before + start + after + " and " + operand + " " + operator + " " + before + end + after
}

func (w Warehouse) dateRange(b *Bound, span partition.Window, zone *time.Location) string {
	return w.between(b.SQL, date, span.Start.In(zone).Format(time.DateOnly), "<=", span.End.Add(-time.Nanosecond).In(zone).Format(time.DateOnly))
}

// batchRange is dbt's own filter, which the rows have passed whatever the column's type
// and the session's zone. It gains a type only where that cannot change its meaning.
func (w Warehouse) batchRange(b *Bound, span partition.Window) string {
	kind, operand, layout := w.typeOf(b.Type), b.SQL, batchLayout
	switch {
	case w.adapter == "snowflake" && b.zonedBounds:
		kind = zoned
	case w.adapter == "snowflake":
		kind = unknown
	case w.adapter == "databricks" && kind != zoned, w.adapter == "bigquery" && (kind == unknown || kind == text):
		kind, operand = zoned, "cast("+operand+" as timestamp)"
	case kind == date:
		return w.dateRange(b, span, time.UTC)
	case kind == zoneless:
		layout = time.DateTime
	}
	return w.between(operand, kind, span.Start.UTC().Format(layout), "<", span.End.UTC().Format(layout))
}

// declaredRanges covers both things that a model may do with its partition's name: read
// it as a wall clock, which a column with a zone does in the session's, or as an instant.
func (w Warehouse) declaredRanges(b *Bound, span partition.Window) []string {
	kind, operand, zone := w.typeOf(b.Type), b.SQL, b.Calendar.Location()
	if kind == date {
		return []string{w.dateRange(b, span, zone)}
	}
	if kind == unknown && w.adapter == "bigquery" {
		kind, operand = zoned, "cast("+operand+" as timestamp)"
	}
	last := span.End.Add(-time.Microsecond)
	if kind == unknown {
		// An untyped literal takes the column's type. A date drops the time, so the end is inclusive.
		separator := " "
		if strings.Contains(b.Spelling, "T") {
			separator = "T"
		}
		return []string{
			w.between(operand, kind, span.Start.In(zone).Format(b.Spelling), "<=", last.In(zone).Format("2006-01-02"+separator+"15:04:05.000000")),
			w.between(operand, kind, span.Start.UTC().Format(batchLayout), "<=", last.UTC().Format("2006-01-02 15:04:05.000000-07:00")),
		}
	}
	// The wall clock's end follows the last instant, also where the clocks go back at that moment.
	_, offset := last.In(zone).Zone()
	wall := w.between(operand, kind, span.Start.In(zone).Format(time.DateTime), "<", span.End.In(time.FixedZone("", offset)).Format(time.DateTime))
	layout := batchLayout
	if kind == zoneless || w.adapter == "bigquery" {
		layout = time.DateTime
	}
	return []string{wall, w.between(operand, kind, span.Start.UTC().Format(layout), "<", span.End.UTC().Format(layout))}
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
