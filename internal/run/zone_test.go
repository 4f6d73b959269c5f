package run

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

// Each model reads the instants of its local window, and keys its rows by instant or by local date.
func localModels(grain string) []model {
	meta := func(column string) object {
		return object{
			"grain": grain, "timezone": "America/New_York", "week_start": "sunday", "column": column,
			"vars": object{"lo": "{start:%Y-%m-%d %H:%M:%S%z}", "hi": "{end:%Y-%m-%d %H:%M:%S%z}"},
		}
	}
	const from = ` from {{ source('raw', 'events') }} where "at" >= '{{ var("lo") }}' and "at" < '{{ var("hi") }}'`
	return []model{
		{name: "by_date", meta: meta("day"), config: object{"unique_key": "day"},
			sql: `select id, cast('{{ var("lo")[:10] }}' as date) as day` + from},
		// With no key, it is dbtpart that deletes the window before a rerun.
		{name: "by_instant", meta: meta("at"), config: object{"unique_key": nil}, sql: `select id, "at"` + from},
	}
}

func TestLocalDaysHoldEveryRowOnceAcrossClockChanges(t *testing.T) {
	changes := []struct {
		start, end, firstEvent string
		rows                   []int64
	}{
		{"2024-03-09", "2024-03-12", "2024-03-09 05:00:00+00", []int64{48, 46, 48}},
		{"2024-11-02", "2024-11-05", "2024-11-02 04:00:00+00", []int64{48, 50, 48}},
	}
	for _, change := range changes {
		t.Run(change.start, func(t *testing.T) {
			onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
				total := change.rows[0] + change.rows[1] + change.rows[2]
				loadEvents(db, "timestamptz", change.firstEvent, int(total)+10, "30 minutes")
				p := projectOf(t, db, localModels("day")...)
				days := between(change.start, change.end)
				for _, zone := range []string{"UTC", "Asia/Tokyo", "America/Los_Angeles"} {
					p.SetZone(zone)
					p.run(days)
					for _, name := range []string{"by_date", "by_instant"} {
						expect(t, name+" in "+zone, db.Rows("select count(*), count(distinct id), min(id), max(id) from mart."+name), fmt.Sprintf("%d|%[1]d|0|%d", total, total-1))
					}
				}
				// Without the ledger, status finds the same days in the tables.
				db.MustExec("drop table mart." + ledger.Table)
				for _, name := range []string{"by_date", "by_instant"} {
					for i, day := range p.status(days, name).Partitions {
						if day.Rows == nil || *day.Rows != change.rows[i] {
							t.Errorf("%s %s: %+v, want %d rows", name, day.Partition, day, change.rows[i])
						}
					}
				}
			})
		})
	}
}

func TestLocalWeeksStartOnTheirDay(t *testing.T) {
	db := testdb.DuckDB(t)
	loadEvents(db, "timestamptz", "2024-03-01 00:00:00+00", 24*20, "1 hour")
	p := projectOf(t, db, localModels("week")[0])
	expect(t, "steps", p.run(between("2024-03-05", "2024-03-12")).ran(), "by_date/2024-03-03", "by_date/2024-03-10")
	expect(t, "hours in each", db.Rows("select count(*) from mart.by_date group by day order by day"), "168", "167")
}

func hoursUnderLocalDays(t *testing.T, more ...model) *testProject {
	db := testdb.DuckDB(t)
	loadEvents(db, "timestamp", "2024-01-01 00:10:00", 24*5, "1 hour")
	return projectOf(t, db, append(more, sumOf("hourly", "hour", "events"), model{
		name: "daily",
		meta: object{"grain": "day", "timezone": "America/New_York", "vars": object{"lo": "{start:%Y-%m-%d %H:%M:%S%z}", "hi": "{end:%Y-%m-%d %H:%M:%S%z}"}},
		sql: `select cast('{{ var("lo")[:10] }}' as date) as "at", cast(sum(worth) as bigint) as worth from {{ ref('hourly') }}
			where "at" >= timestamptz '{{ var("lo") }}' and "at" < timestamptz '{{ var("hi") }}'`,
	})...)
}

func TestADayBuiltWithoutAllItsHoursStaysOpenUntilTheyAreThere(t *testing.T) {
	copied := sumOf("copied", "day", "daily")
	copied.meta["timezone"] = "America/New_York"
	p := hoursUnderLocalDays(t, copied)
	const days = `select worth from mart.daily order by "at"`
	// The hours end at midnight in UTC, five hours before the last local day does.
	r := p.run(between("2024-01-01", "2024-01-03"))
	expect(t, "notes", r.notes()[:1], "daily: 2024-01-02 reads hourly 2024-01-03T00, which is missing or incomplete, so it stays open; `dbtpart run --missing` builds both")
	expect(t, "days", p.DB.Rows(days), "24", "19")
	later := asOf("2024-01-04T06")
	isOpen := func(s state.PartitionReport) bool { return s.State == ledger.Open }
	expect(t, "open", partitionsWhere(p.status(later, "daily"), isOpen), "2024-01-02")
	expect(t, "open downstream", partitionsWhere(p.status(later, "copied"), isOpen), "2024-01-02")
	p.run(only("2024-01-02"), "daily")
	expect(t, "open after a run of the day alone", partitionsWhere(p.status(later, "daily"), isOpen), "2024-01-02")

	p.run(later)
	expect(t, "days after the next scheduled run", p.DB.Rows(days), "24", "24", "24")
	expect(t, "open at last", partitionsWhere(p.status(later, "daily"), isOpen))
}

func TestATimeWithoutAnOffsetIsOnTheClockOfTheNamedModel(t *testing.T) {
	p := hoursUnderLocalDays(t)
	p.run(between("2024-01-01", "2024-01-04"))
	expect(t, "downstream", p.run(only("2024-01-02T04"), "hourly+").ran(), "daily/2024-01-01", "hourly/2024-01-02T04")
	expect(t, "upstream", p.run(only("2024-01-02"), "+daily").ran(),
		slices.Concat([]string{"daily/2024-01-02"}, stepsOf("hourly", "2024-01-02", 5, 24), stepsOf("hourly", "2024-01-03", 0, 5))...)
}
