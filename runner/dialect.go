package runner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/partition"
	"github.com/dbtpart/dbtpart/rewrite/sqltext"
)

// dialect is the SQL that the runner needs beside the writes themselves.
type dialect struct {
	sqltext.Dialect
	// Type names. A wall time has no zone, and an instant has one.
	text, integer, wallTime, instant string
	// Formats. Now gives the wall time in UTC; show prints %s, a wall time, as wallLayout;
	// inZone turns %[1]s, an instant, into the wall time of the zone %[2]s; hour truncates %s.
	now, show, inZone, hour string
	intersect               string
}

const wallLayout = "2006-01-02 15:04:05.999999"

var postgresLike = dialect{
	text: "text", integer: "bigint", wallTime: "timestamp", instant: "timestamptz",
	now: "clock_timestamp() at time zone 'UTC'", show: "to_char(%s, 'YYYY-MM-DD HH24:MI:SS.US')",
	inZone: "(%[1]s at time zone %[2]s)", hour: "date_trunc('hour', %s)", intersect: "intersect",
}

func dialectOf(adapter string) (dialect, error) {
	d := postgresLike
	switch adapter {
	case "postgres":
	case "redshift":
		d.text, d.now = "varchar(65535)", "current_timestamp at time zone 'UTC'"
	case "duckdb":
		d.now, d.show = "make_timestamp(epoch_us(now()))", "strftime(%s, '%%Y-%%m-%%d %%H:%%M:%%S.%%f')"
	case "snowflake":
		d.wallTime, d.instant, d.now = "timestamp_ntz", "timestamp_tz", "sysdate()"
		d.show, d.inZone = "to_char(%s, 'YYYY-MM-DD HH24:MI:SS.FF6')", "cast(convert_timezone(%[2]s, %[1]s) as timestamp_ntz)"
	case "bigquery":
		d.text, d.integer, d.wallTime, d.instant, d.now = "string", "int64", "datetime", "timestamp", "current_datetime('UTC')"
		d.show, d.inZone = "format_datetime('%%F %%H:%%M:%%E6S', %s)", "datetime(%[1]s, %[2]s)"
		d.hour, d.intersect = "datetime_trunc(%s, hour)", "intersect distinct"
	case "databricks":
		d.text, d.wallTime, d.instant = "string", "timestamp_ntz", "timestamp"
		d.inZone = "convert_timezone(current_timezone(), %[2]s, cast(%[1]s as timestamp_ntz))"
		d.now, d.show = fmt.Sprintf(d.inZone, "current_timestamp()", "'UTC'"), "cast(%s as string)"
		// date_format and date_trunc would pass a wall time through the session's zone, which skips some hours.
		d.hour = "cast(concat(substr(cast(%s as string), 1, 13), ':00:00') as timestamp_ntz)"
	default:
		return d, fmt.Errorf("dbtpart cannot run on the %s adapter; `dbtpart compile` writes the dbt command of each partition to plan.json", adapter)
	}
	d.Dialect = sqltext.DialectOf(adapter)
	return d, nil
}

func cast(literal, to string) string { return "cast('" + literal + "' as " + to + ")" }

func (d dialect) utc(t time.Time) string { return cast(t.UTC().Format(wallLayout), d.wallTime) }

// parseWall reads what dialect.show printed. dbt may have read it as a time and printed it its own way.
func parseWall(text string) (time.Time, error) {
	return time.Parse(wallLayout, strings.TrimSuffix(strings.Replace(text, "T", " ", 1), "+00:00"))
}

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

// countQuery counts a relation's rows by hour, or by the column's own text. Without spans it takes all time.
func (c *timeColumn) countQuery(relation string, spans ...partition.Window) string {
	d, bucket, where := c.dialect, c.dialect.QuoteName(c.name), ""
	shown := "cast(bucket as " + d.text + ")"
	if c.kind != asText {
		if c.kind == asInstant {
			bucket = fmt.Sprintf(d.inZone, bucket, d.QuoteString(c.bucketZone().String()))
		}
		bucket, shown = fmt.Sprintf(d.hour, "cast("+bucket+" as "+d.wallTime+")"), fmt.Sprintf(d.show, "bucket")
		if len(spans) > 0 {
			where = " where " + c.withinAny(spans)
		}
	}
	return "select " + shown + " as bucket_start, n from (select " + bucket + " as bucket, count(*) as n from " + relation + where + " group by 1) counted"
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
