package run

import (
	"testing"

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
					p.call(Run, hours(3, 4)).steps("m", "failed").says("has lost its oldest rows", unchanged)
				})
				expect(t, "status", p.reasons(scheduledAt(5), "m")[:1], "2024-01-01T00 done: it keeps its rows, since raw.events has lost its oldest rows")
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
					p.call(Run, hours(1, 2)).steps("m", "failed").says("has lost its oldest rows", unchanged)
					p.addLate(900, 0)
					expect(t, "--stale", p.run(staleAt(4)).ran())
				})
			})
		})
	}
}

func TestAReaderKeepsItsRowsWhileItsParentHasLostThem(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, declares(begins)), countsOf("counts", "m"))
		p.run(scheduledAt(4))
		db.MustExec("delete from mart.m where id between 4 and 7")
		p.leaves("counts", func() { expect(t, "the reader's job", p.run(staleAt(4), "counts").ran()) })
	})
}
