package warehouse

import (
	"fmt"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// TimeColumn is a table's partition column. A zoneless one holds the clock of its calendar's zone.
// One of another type than time holds it in a spelling that only its model knows.
type TimeColumn struct {
	Name string // as stored
	Type TimeType

	// isParsed is set for a column of text that is cast to Type.
	isParsed bool
	spec     *Spec
	calendar partition.Calendar
}

// TimeColumn returns a table's column of that name, or nil if it has none or that is too coarse for the calendar.
func (s *Spec) TimeColumn(table *Table, name string, calendar partition.Calendar) *TimeColumn {
	column := table.Column(name)
	if column == nil {
		return nil
	}
	kind := s.Types.TimeType(column.Type)
	if kind == Date && calendar.Grain == partition.Hour {
		return nil
	}
	return &TimeColumn{Name: column.Name, Type: kind, spec: s, calendar: calendar}
}

// IsTime reports whether the column, which may be nil, can be compared with a window.
func (c *TimeColumn) IsTime() bool { return c != nil && c.Type.IsTime() }

// Parsed returns a column of text as the times that it spells. No warehouse prunes by that.
func (c *TimeColumn) Parsed() *TimeColumn {
	parsed := *c
	parsed.Type, parsed.isParsed = Zoneless, true
	return &parsed
}

// SQL returns the column's value.
func (c *TimeColumn) SQL() string {
	if c.isParsed {
		return "cast(" + c.spec.QuoteName(c.Name) + " as " + c.spec.Types.Zoneless + ")"
	}
	return c.spec.QuoteName(c.Name)
}

// Comparison has literals of the column's type, so that the session's time zone has no say.
func (c *TimeColumn) Comparison() Comparison {
	comparison := Comparison{Bound: "cast(? as " + c.spec.Types.NameOf(c.Type) + ")"}
	switch c.Type {
	case Date:
		comparison.Layout, comparison.Zone = time.DateOnly, c.calendar.Location()
	case Zoneless:
		comparison.Layout, comparison.Zone = time.DateTime, c.calendar.Location()
	}
	return comparison
}

// Within is the condition for the rows of a window.
func (c *TimeColumn) Within(window partition.Window) string {
	return c.Comparison().Within(c.SQL(), window)
}

// WithinAny is the condition for the rows of any of spans.
func (c *TimeColumn) WithinAny(spans []partition.Window) string {
	conditions := make([]string, len(spans))
	for i, span := range spans {
		conditions[i] = "(" + c.Within(span) + ")"
	}
	return "(" + strings.Join(conditions, " or ") + ")"
}

// clock is a value of the column without a zone, on the clock of bucketZone.
func (c *TimeColumn) clock(value string) string {
	types := c.spec.Types
	if c.Type == Zoned {
		value = fmt.Sprintf(types.InZone, value, c.spec.QuoteString(c.bucketZone().String()))
	}
	return "cast(" + value + " as " + types.Zoneless + ")"
}

// Period truncates a value of the column to its hour, or to its day where partitions are no finer.
// Printed by the warehouse's Types, it is a bucket for PartitionOf.
func (c *TimeColumn) Period(value string) string {
	types := c.spec.Types
	if c.calendar.Grain == partition.Hour {
		return fmt.Sprintf(types.Hour, c.clock(value))
	}
	return "cast(cast(" + c.clock(value) + " as date) as " + types.Zoneless + ")"
}

// Printed spells a value of the column, such as its minimum, for TimeOf.
func (c *TimeColumn) Printed(value string) string { return c.spec.Types.Printed(c.clock(value)) }

// TimeOf reads what Printed gave. It returns the zero time for a null.
func (c *TimeColumn) TimeOf(text string) time.Time {
	moment, err := partition.ParseMoment(text)
	if err != nil {
		return time.Time{}
	}
	return moment.In(c.bucketZone())
}

// buckets is a query for each hour, or each of the column's own texts, with its number of rows. Without spans it takes all time.
func (c *TimeColumn) buckets(relation string, spans []partition.Window) string {
	bucket, where := c.SQL(), ""
	if c.IsTime() {
		bucket = fmt.Sprintf(c.spec.Types.Hour, c.clock(bucket))
	}
	if c.IsTime() && len(spans) > 0 {
		where = " where " + c.WithinAny(spans)
	}
	return "(select " + bucket + " as bucket, count(*) as n from " + relation + where + " group by 1) counted"
}

// bucketZone is UTC for hours of zoned times, since a local hour can occur twice.
func (c *TimeColumn) bucketZone() *time.Location {
	_, offset := time.Date(2024, 1, 1, 0, 0, 0, 0, c.calendar.Location()).Zone()
	if c.Type == Zoned && c.calendar.Grain == partition.Hour && offset%3600 == 0 {
		return time.UTC
	}
	return c.calendar.Location()
}

// CountQuery gives buckets of a relation's rows, each with its number of rows.
func (c *TimeColumn) CountQuery(relation string, spans ...partition.Window) string {
	printed := "cast(bucket as " + c.spec.Types.Text + ")"
	if c.IsTime() {
		printed = c.spec.Types.Printed("bucket")
	}
	return "select " + printed + " as bucket_start, n from " + c.buckets(relation, spans)
}

// DigestQuery gives each hour of spans that has rows: its start, its number of rows, its first time, and the text of an aggregate, which may be "".
func (c *TimeColumn) DigestQuery(relation, aggregate string, spans []partition.Window) string {
	types, value := c.spec.Types, "''"
	if aggregate != "" {
		value = "cast(" + aggregate + " as " + types.Text + ")"
	}
	return "select " + types.Printed("bucket") + " as bucket_start, n, " + c.Printed("earliest") + " as first_time, content_digest from (select " +
		fmt.Sprintf(types.Hour, c.clock(c.SQL())) + " as bucket, count(*) as n, min(" + c.SQL() + ") as earliest, " + value + " as content_digest from " +
		relation + " where " + c.WithinAny(spans) + " group by 1) digested"
}

// PartitionOf returns the partition that holds a bucket of CountQuery, or false if its text is no time.
func (c *TimeColumn) PartitionOf(bucket string) (partition.Window, bool) {
	start := c.TimeOf(bucket)
	return c.calendar.At(start), !start.IsZero()
}

// PresenceQuery gives each day with a number that has a bit for each hour with rows, since years of hours are slow to send.
func (c *TimeColumn) PresenceQuery(relation string, spans []partition.Window) string {
	if !c.IsTime() {
		return c.CountQuery(relation)
	}
	types := c.spec.Types
	return "select " + types.Printed("cast(bucket_day as "+types.Zoneless+")") + " as bucket_start, hour_bits from (select cast(bucket as date) as bucket_day, " +
		"cast(sum(power(2, cast(extract(hour from bucket) as " + types.Integer + "))) as " + types.Integer + ") as hour_bits from " + c.buckets(relation, spans) + " group by 1) by_day"
}

// Present returns the partitions that one row of PresenceQuery stands for.
func (c *TimeColumn) Present(bucket string, hourBits int64) (spans []partition.Window) {
	const wholeDay = 1<<24 - 1
	day, err := partition.ParseMoment(bucket)
	hour := func(n int) time.Time {
		return partition.Moment{Time: day.Time.Add(time.Duration(n) * time.Hour), Zoned: day.Zoned}.In(c.bucketZone())
	}
	switch {
	case err != nil:
		return nil
	case !c.IsTime():
		return []partition.Window{c.calendar.At(hour(0))}
	case hourBits == wholeDay:
		return []partition.Window{c.calendar.Widen(partition.Window{Start: hour(0), End: hour(24)}, partition.Margin{})}
	}
	for n := range 24 {
		if hourBits>>n&1 == 1 {
			spans = append(spans, c.calendar.At(hour(n)))
		}
	}
	return spans
}
