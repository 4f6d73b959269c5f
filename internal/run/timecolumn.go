package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
)

// timeKind is how a column holds time.
type timeKind int

const (
	asText timeKind = iota // or as a number, in a spelling that only the model knows
	asDate
	asWallTime // the clock of the model's own zone
	asInstant
)

func (d dialect) timeKindOf(columnType string) timeKind {
	switch name := strings.ToLower(columnType); {
	case name == "date":
		return asDate
	case !strings.HasPrefix(name, "timestamp") && !strings.HasPrefix(name, "datetime"), strings.HasSuffix(name, "]"):
		return asText
	case strings.Contains(name, "with time zone"), strings.HasPrefix(name, "timestamptz"),
		strings.HasPrefix(name, "timestamp_tz"), strings.HasPrefix(name, "timestamp_ltz"), name == d.instant:
		return asInstant
	}
	return asWallTime
}

// timeColumn is a table's partition column.
type timeColumn struct {
	dialect  dialect
	calendar partition.Calendar
	name     string // as stored
	kind     timeKind
}

// timeColumnOf returns nil when a model has no such column, or one too coarse for its grain.
func (d dialect) timeColumnOf(model *manifest.Partitioned, table *manifest.Table) *timeColumn {
	name := model.Column
	// delete+insert on one key that holds time replaces whole windows of it.
	keys := manifest.Strings(model.Config.Get("unique_key"))
	inferred := name == "" && len(keys) == 1
	if inferred {
		name = keys[0]
	}
	name = strings.Trim(name, "\"`")
	i := slices.IndexFunc(table.Columns, func(column manifest.Column) bool { return column.Name == name })
	if i < 0 {
		i = slices.IndexFunc(table.Columns, func(column manifest.Column) bool { return strings.EqualFold(column.Name, name) })
	}
	if i < 0 {
		return nil
	}
	kind := d.timeKindOf(table.Columns[i].Type)
	if (inferred && kind == asText) || (kind == asDate && model.Grain == partition.Hour) {
		return nil
	}
	return &timeColumn{d, model.Calendar, table.Columns[i].Name, kind}
}

// bounds reports whether within can be used.
func (c *timeColumn) bounds() bool { return c != nil && c.kind != asText }

// within is the condition for the rows of a window. Its literals have the
// column's type, so that the session's time zone has no say.
func (c *timeColumn) within(window partition.Window) string {
	literal := func(t time.Time) string {
		switch local := t.In(c.calendar.Location()); c.kind {
		case asDate:
			return cast(local.Format(time.DateOnly), "date")
		case asInstant:
			return cast(t.UTC().Format(time.DateTime+"+00:00"), c.dialect.instant)
		default:
			return cast(local.Format(time.DateTime), c.dialect.wallTime)
		}
	}
	name := c.dialect.QuoteName(c.name)
	return name + " >= " + literal(window.Start) + " and " + name + " < " + literal(window.End)
}

// withinAny is the condition for the rows of any of spans.
func (c *timeColumn) withinAny(spans []partition.Window) string {
	conditions := make([]string, len(spans))
	for i, span := range spans {
		conditions[i] = "(" + c.within(span) + ")"
	}
	return "(" + strings.Join(conditions, " or ") + ")"
}

// buckets is a query for each hour, or each of the column's own texts, with its number of rows. Without spans it takes all time.
func (c *timeColumn) buckets(relation string, spans []partition.Window) string {
	d, bucket, where := c.dialect, c.dialect.QuoteName(c.name), ""
	if c.kind != asText {
		if c.kind == asInstant {
			bucket = fmt.Sprintf(d.inZone, bucket, d.QuoteString(c.bucketZone().String()))
		}
		bucket = fmt.Sprintf(d.hour, "cast("+bucket+" as "+d.wallTime+")")
		if len(spans) > 0 {
			where = " where " + c.withinAny(spans)
		}
	}
	return "(select " + bucket + " as bucket, count(*) as n from " + relation + where + " group by 1) counted"
}

// countQuery counts a relation's rows by bucket.
func (c *timeColumn) countQuery(relation string, spans ...partition.Window) string {
	shown := fmt.Sprintf(c.dialect.show, "bucket")
	if c.kind == asText {
		shown = "cast(bucket as " + c.dialect.text + ")"
	}
	return "select " + shown + " as bucket_start, n from " + c.buckets(relation, spans)
}

// presenceQuery tells which hours have rows, as a bit for each in a number for each day, since years of hours are slow to send.
func (c *timeColumn) presenceQuery(relation string, spans []partition.Window) string {
	if c.kind == asText {
		return c.countQuery(relation)
	}
	d := c.dialect
	return "select " + fmt.Sprintf(d.show, "cast(bucket_day as "+d.wallTime+")") + " as bucket_start, hour_bits from (select cast(bucket as date) as bucket_day, " +
		"cast(sum(power(2, cast(extract(hour from bucket) as " + d.integer + "))) as " + d.integer + ") as hour_bits from " + c.buckets(relation, spans) + " group by 1) by_day"
}

// readPresence returns the partitions in the answer to presenceQuery, joined into spans.
func (c *timeColumn) readPresence(rows [][]string) []partition.Window {
	const wholeDay = 1<<24 - 1
	var spans []partition.Window
	for _, row := range rows {
		day, err := partition.ParseMoment(row[0])
		if err != nil {
			continue
		}
		hour := func(n int) time.Time {
			return partition.Moment{Time: day.Time.Add(time.Duration(n) * time.Hour), Zoned: day.Zoned}.In(c.bucketZone())
		}
		switch bits := number(row[1]); {
		case c.kind == asText:
			spans = append(spans, c.calendar.At(hour(0)))
		case bits == wholeDay:
			spans = append(spans, c.calendar.Widen(partition.Window{Start: hour(0), End: hour(24)}, partition.Margin{}))
		default:
			for n := range 24 {
				if bits>>n&1 == 1 {
					spans = append(spans, c.calendar.At(hour(n)))
				}
			}
		}
	}
	return partition.Merge(spans, 0)
}

// bucketZone is UTC for hours of instants, since a local hour can occur twice.
func (c *timeColumn) bucketZone() *time.Location {
	if _, offset := time.Date(2024, 1, 1, 0, 0, 0, 0, c.calendar.Location()).Zone(); c.kind == asInstant && c.calendar.Grain == partition.Hour && offset%3600 == 0 {
		return time.UTC
	}
	return c.calendar.Location()
}

// readCounts sums the answer to countQuery by the start of each partition, in Unix seconds.
func (c *timeColumn) readCounts(rows [][]string) map[int64]int64 {
	counts := map[int64]int64{}
	for _, row := range rows {
		if moment, err := partition.ParseMoment(row[0]); err == nil {
			counts[c.calendar.Floor(moment.In(c.bucketZone())).Unix()] += number(row[1])
		}
	}
	return counts
}
