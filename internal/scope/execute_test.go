package scope_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/scope"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

var zones = []string{"UTC", "Asia/Tokyo", "America/Los_Angeles", "Asia/Kolkata"}

func eachDatabase(t *testing.T, test func(t *testing.T, db testdb.DB, w scope.Narrower)) {
	for adapter, open := range map[string]func(testing.TB) testdb.DB{"duckdb": testdb.DuckDB, "postgres": testdb.Postgres} {
		t.Run(adapter, func(t *testing.T) { test(t, open(t), narrower(adapter)) })
	}
}

func narrower(name string) scope.Narrower {
	w, _ := scope.For(adapter.Spec(name))
	return w
}

// The clock is replaced by chosen instants, among them both turns of the hour that Los Angeles repeats.
func TestStampHoldsWhatWasWrittenSince(t *testing.T) {
	expressions := []string{
		"now()", "now()::timestamp", "cast(now() as timestamp(0))", "now() at time zone 'utc'", "timezone('UTC', now())",
		"date_trunc('second', now())", "(now() at time zone 'utc') at time zone 'utc'", "(now() at time zone 'utc')::timestamptz",
		"'STARTED+00:00'", "'STARTED'", "cast('STARTED+00:00' as timestamp)", "'STARTED+00:00'::timestamptz", "timestamptz 'STARTED'",
	}
	eachDatabase(t, func(t *testing.T, db testdb.DB, w scope.Narrower) {
		for _, zone := range zones {
			db.MustExec("set timezone = '" + zone + "'")
			for _, expression := range expressions {
				stamp, why := w.ReadStamp("select "+strings.Replace(expression, "STARTED", scope.StartedAt.Format("2006-01-02 15:04:05.000000"), 1)+" as at_run", w.Column("at_run"), "")
				if stamp == nil {
					t.Fatalf("%s: %s", expression, why)
				}
				row := func(name string, at time.Time) string {
					text := at.Format("2006-01-02 15:04:05.000000")
					return fmt.Sprintf("select '%s' as name, %s as at_run", name, strings.NewReplacer("now()", "(timestamptz '"+text+"+00')", "STARTED", text).Replace(expression))
				}
				for _, since := range []time.Time{time.Date(2024, 6, 1, 12, 0, 0, 300e6, time.UTC), time.Date(2024, 11, 3, 8, 50, 0, 0, time.UTC), time.Date(2024, 11, 3, 9, 10, 0, 0, time.UTC)} {
					rows := []string{row("old", since.Add(-2*time.Hour)), row("first", since.Add(time.Millisecond)), row("later", since.Add(20*time.Minute))}
					got := db.Rows("select name from (" + strings.Join(rows, " union all ") + ") t where " + stamp.Since(stamp.Earliest(since).Format(scope.MomentLayout)) + " order by 1")
					if !slices.Equal(got, []string{"first", "later"}) {
						t.Errorf("%s in %s since %s holds %v", expression, zone, since, got)
					}
				}
			}
		}
	})
}

func someWindows(random *rand.Rand, calendar partition.Calendar) (windows []partition.Window) {
	start := time.Date(2024, 10, 31, random.IntN(96), 0, 0, 0, time.UTC)
	for range 1 + random.IntN(4) {
		windows = append(windows, calendar.At(start))
		start = calendar.Shift(start, 1+random.IntN(2)*random.IntN(20))
	}
	return windows
}

// holdsWritten requires a bound to hold all that the windows' SELECTs give, and little else.
func holdsWritten(t *testing.T, db testdb.DB, condition string, windows []partition.Window, query func(partition.Window) string) (written int) {
	t.Helper()
	for _, window := range windows {
		counts := db.Rows("select count(*), count(case when " + condition + " then null else 1 end) from (" + query(window) + ") written")[0]
		if !strings.HasSuffix(counts, "|0") {
			t.Errorf("%s\nmisses rows (all|missed: %s) of %s", condition, counts, query(window))
		}
		if counts != "0|0" {
			written++
		}
	}
	return written
}

func loadTimes(db testdb.DB) {
	db.MustExec(`set timezone = 'UTC'; create table times as select t, t at time zone 'UTC' as tz, cast(t as date) as d, cast(cast(t as date) as text) as txt
		from (select timestamp '2024-10-25' + n * interval '50 minutes' as t from generate_series(0, 2000) as g(n)) s`)
}

func TestBatchBoundHoldsWhatPassedTheFilter(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db testdb.DB, w scope.Narrower) {
		loadTimes(db)
		random, written := rand.New(rand.NewPCG(1, 2)), 0
		types := map[string]string{"t": "timestamp", "tz": "timestamptz", "d": "date", "txt": "text"}
		for range 300 {
			column := []string{"t", "tz", "d", "txt"}[random.IntN(4)]
			expression := []string{"?", "?", "?", "cast(? as date)", "date_trunc('hour', ?)", "date_trunc('day', ?)", "?::timestamp", "cast(date_trunc('month', ?) as date)"}[random.IntN(8)]
			if column == "txt" {
				expression = "?"
			}
			calendar := partition.Calendar{Grain: []partition.Grain{partition.Hour, partition.Day}[random.IntN(2)]}
			windows := someWindows(random, calendar)
			query := func(window partition.Window) string {
				const layout = "2006-01-02 15:04:05-07:00"
				return fmt.Sprintf("select %s as c from (select * from times where %s >= '%s' and %[2]s < '%[4]s') f",
					strings.Replace(expression, "?", column, 1), column, window.Start.Format(layout), window.End.Format(layout))
			}
			bound := w.ReadBound(query(windows[0]), w.Column("c"), windows[0])
			if bound == nil {
				t.Fatalf("no bound for %s", query(windows[0]))
			}
			bound.Calendar = calendar
			if expression == "?" && random.IntN(2) == 0 {
				bound.Type = types[column]
			}
			db.MustExec("set timezone = '" + zones[random.IntN(len(zones))] + "'")
			written += holdsWritten(t, db, w.Within(bound, windows), windows, query)
		}
		if written < 300 {
			t.Errorf("only %d partitions had rows", written)
		}
	})
}

func TestDeclaredBoundHoldsBothReadingsOfAPartition(t *testing.T) {
	tokyo, _ := time.LoadLocation("Asia/Tokyo")
	pacific, _ := time.LoadLocation("America/Los_Angeles")
	eachDatabase(t, func(t *testing.T, db testdb.DB, w scope.Narrower) {
		random := rand.New(rand.NewPCG(3, 4))
		for range 300 {
			calendar := partition.Calendar{Grain: []partition.Grain{partition.Hour, partition.Day}[random.IntN(2)], Zone: []*time.Location{time.UTC, tokyo, pacific}[random.IntN(3)]}
			bound := &scope.Bound{Column: w.Column("c"), Calendar: calendar, Declared: true, Margin: partition.Margin{Before: random.IntN(2)}, Spelling: "2006-01-02T15:04"}
			if calendar.Grain == partition.Day {
				bound.Spelling = time.DateOnly
			}
			kind, asInstant := []string{"timestamp", "timestamptz", "date", "text"}[random.IntN(4)], random.IntN(2) == 0
			if kind != "text" && random.IntN(2) == 0 {
				bound.Type = kind
			}
			windows := someWindows(random, calendar)
			db.MustExec("set timezone = '" + zones[random.IntN(len(zones))] + "'")
			holdsWritten(t, db, w.Within(bound, windows), windows, func(window partition.Window) string {
				at := calendar.Shift(window.Start, -bound.Margin.Before)
				text := at.In(calendar.Zone).Format(bound.Spelling)
				if asInstant && strings.HasPrefix(kind, "timestamp") {
					text = at.UTC().Format("2006-01-02 15:04:05+00")
				}
				return fmt.Sprintf("select cast('%s' as %s) as c union all select null", text, kind)
			})
			if far := "select 1 from (select cast('2024-10-20' as " + kind + ") as c) t where " + w.Within(bound, windows); len(db.Rows(far)) > 0 {
				t.Errorf("%s holds an old row", far)
			}
		}
	})
}

func TestKeysFindEveryDuplicateOfAWrittenRow(t *testing.T) {
	eachDatabase(t, func(t *testing.T, db testdb.DB, w scope.Narrower) {
		random, found := rand.New(rand.NewPCG(5, 6)), 0
		value := func(n int) string { return strings.Replace(fmt.Sprint(random.IntN(n)), "0", "null", 1) }
		for range 40 {
			var rows []string
			for range 12 {
				rows = append(rows, fmt.Sprintf("(%s, %s, %s, %t)", value(7), value(3), value(4), random.IntN(4) == 0))
			}
			db.MustExec("drop table if exists t; create table t (a int, b int, p int, fresh bool); insert into t values " + strings.Join(rows, ", "))
			for _, keys := range [][]string{{"a"}, {"a", "b"}, {"a + b", "b"}, {"a", "p"}} {
				list := strings.Join(keys, ", ")
				test := scope.Test{Name: "dbt_utils.unique_combination_of_columns", Source: `"t"`, Relation: `"t"`, Arguments: gjson.Parse(`{"combination_of_columns": ["` + strings.Join(keys, `", "`) + `"]}`)}
				having := "count(*) > 1"
				if len(keys) == 1 {
					test.Name, test.Arguments, having = "unique", gjson.Parse(`{"column_name": "a"}`), "count(a) > 1"
				}
				test.Select = "select " + list + `, count(*) from "t" group by ` + list + " having " + having
				rule := w.Decide(test, w.Column("stamp"), w.Column("p"))
				if rule.Kind == scope.Whole {
					t.Fatalf("%s: %s", list, rule.Why)
				}
				all, must := db.Rows(test.Select), db.Rows(test.Select+" and bool_or(fresh)")
				got := db.Rows(w.Narrow(test, rule, scope.Scope{Stamp: "fresh"}))
				missed := slices.ContainsFunc(must, func(row string) bool { return !slices.Contains(got, row) })
				extra := slices.ContainsFunc(got, func(row string) bool {
					return !slices.Contains(all, row) || rule.Kind == scope.Keys && !strings.Contains(row, "NULL") && !slices.Contains(must, row)
				})
				found += len(must)
				if missed || extra {
					t.Errorf("%s over %v:\n got %v, want %v", list, rows, got, must)
				}
			}
		}
		if found < 50 {
			t.Errorf("only %d duplicates were planted", found)
		}
	})
}
