package run

import (
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/testdb"
)

func TestRowsThatAPurgeLeavesBehindDoNotHideIt(t *testing.T) {
	purges := map[string]string{
		"a placeholder time": "delete from raw.events where id < 14; insert into raw.events select 900 + id, '1970-01-01', 1 from raw.events",
		"a late row":         "delete from raw.events where id < 14; insert into raw.events values (900, '2024-01-01 00:20', 1)",
		"rows on hold":       "delete from raw.events where id < 14 and id not in (0, 5)",
	}
	for name, purge := range purges {
		t.Run(name, func(t *testing.T) {
			onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
				p := newProject(t, db, hourly("m", hourOfRows, declares(begins)))
				p.run(scheduledAt(5))
				db.MustExec(purge)
				p.leaves("m", func() {
					expect(t, "--stale", p.run(staleAt(5)).says("behind 4 partitions, as by a purge").ran())
					p.run(scheduledAt(5))
					p.call(Run, hours(3, 4)).steps("m", "failed").says("looks purged", unchanged)
				})
				expect(t, "status", p.reasons(scheduledAt(5), "m")[:1], "2024-01-01T00 done: it keeps its rows, since raw.events looks purged up to its time")
			})
		})
	}
}

func TestTheRemovalOfADoubleLoadIsNoPurge(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, declares(begins)))
		db.MustExec("insert into raw.events select 1000 + id, '2024-01-01 02:20', 1 from raw.events where id < 20")
		p.run(scheduledAt(4))
		db.MustExec("delete from raw.events where id >= 1000")
		p.run(staleAt(4)).steps("m", "done")
		p.holds("m", "0|4 1|4 2|4 3|4")
	})
}

func TestMarkDoesNotEndTheGuardAgainstAPurge(t *testing.T) {
	for name, forget := range map[string]string{"recorded": "select 1", "adopted": "delete from mart.dbtpart_ledger"} {
		t.Run(name, func(t *testing.T) {
			onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
				p := newProject(t, db, hourly("m", hourOfRows, declares(begins)))
				p.run(scheduledAt(4))
				db.MustExec(forget + "; delete from raw.events where id < 6")
				db.Release()
				must(Mark(t.Context(), p.open(longAfter, "m"), hours(0, 4), false))
				p.leaves("m", func() {
					p.call(Run, hours(1, 2)).steps("m", "failed").says("looks purged", unchanged)
					p.addLate(900, 0)
					expect(t, "--stale", p.run(staleAt(4)).ran())
				})
			})
		})
	}
}

func TestAReaderKeepsItsRowsWhileItsParentHasLostThem(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		rolling := "select " + thisHour + " as _partition_hourly, count(*) as n from {{ ref('m') }} where _partition_hourly between " + thisHour + " - interval '2 hours' and " + thisHour
		p := newProject(t, db, hourly("m", hourOfRows, declares(begins)), countsOf("counts", "m"), hourly("rolling", rolling, declares(begins)))
		p.run(scheduledAt(4))
		db.MustExec("delete from mart.m where id between 4 and 7")
		expect(t, "the readers' job", p.run(staleAt(4), "counts", "rolling").ran())
	})
}

func TestALargeDeleteOverAllHistoryIsNoPurge(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, declares(begins)))
		db.MustExec("insert into raw.events select 1000 + id, ts, 1 from raw.events union all select 2000 + id, ts, 1 from raw.events")
		p.run(scheduledAt(3))
		db.MustExec("delete from raw.events where id >= 1000")
		p.run(staleAt(3)).steps("m", "done done done")
		p.holds("m", "0|4 1|4 2|4")
	})
}

func TestTotalsToDateOutliveAPurgeAndAnOpenOneGoesOn(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		total := "select " + thisHour + " as _partition_hourly, count(*) as n from {{ source('raw', 'events') }} where ts < " + thisHour + " + interval '1 hour'"
		p := newProject(t, db, hourly("m", total, declares(begins)))
		during := func(o *Options) { o.Range.Now = hourAt(5).Add(30 * time.Minute) }
		p.run(hours(0, 6).but(during))
		db.MustExec("delete from raw.events where id between 1 and 15")
		p.addLate(900, 5)
		p.run(scheduledAt(6))
		p.has("select n from mart.m order by _partition_hourly", "4 8 12 16 20 10")
	})
}

func TestALateRowEmptiesThePartitionThatHadSeenItsKeyFirst(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		sql := "select distinct worth, _partition_hourly" + ownRows + ifIncremental(" where worth not in (select worth from {{ this }})")
		p := newProject(t, db, hourly("m", sql, appends, declares(begins)))
		p.setWorth("7", 2)
		p.run(scheduledAt(4))
		p.setWorth("7", 1)
		p.run(staleAt(4))
		p.holds("m", "0|1 1|1")
	})
}
