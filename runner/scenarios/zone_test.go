//go:build cgo

package scenarios_test

import (
	"fmt"
	"testing"

	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/runner"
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
		{name: "by_date", parents: []string{"events"}, meta: meta("day"), config: object{"unique_key": "day"},
			sql: `select id, cast('{{ var("lo")[:10] }}' as date) as day` + from},
		// With no key, it is dbtpart that deletes the window before a rerun.
		{name: "by_instant", parents: []string{"events"}, meta: meta("at"), config: object{"unique_key": nil}, sql: `select id, "at"` + from},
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
			t.Parallel()
			onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
				total := change.rows[0] + change.rows[1] + change.rows[2]
				loadEvents(db, "timestamptz", change.firstEvent, int(total)+10, "30 minutes")
				p := newProject(t, db, localModels("day")...)
				days := between(change.start, change.end)
				for _, zone := range []string{"UTC", "Asia/Tokyo", "America/Los_Angeles"} {
					p.setZone(zone)
					p.run(days)
					for _, name := range []string{"by_date", "by_instant"} {
						expect(t, name+" in "+zone, db.Rows("select count(*), count(distinct id), min(id), max(id) from built."+name), fmt.Sprintf("%d|%[1]d|0|%d", total, total-1))
					}
				}
				// Without the ledger, status finds the same days in the tables.
				db.MustExec("drop table built." + runner.LedgerTable)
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
	p := newProject(t, db, localModels("week")[0])
	expect(t, "steps", p.run(between("2024-03-05", "2024-03-12")).steps, "by_date/2024-03-03", "by_date/2024-03-10")
	expect(t, "hours in each", db.Rows("select count(*) from built.by_date group by day order by day"), "168", "167")
}
