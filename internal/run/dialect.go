package run

import (
	"fmt"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/sqltext"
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
