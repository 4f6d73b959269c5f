package run

import (
	"slices"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

func TestATableThatWasEmptiedOrMadeAnewIsNoticed(t *testing.T) {
	for name, accident := range map[string]string{"emptied": "delete from mart.m", "made anew": "delete from mart.m where id < 12", "holed": "delete from mart.m where id between 4 and 7"} {
		for _, config := range []string{appends, `"unique_key": "id"`} {
			t.Run(name+config, func(t *testing.T) {
				onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
					p := newProject(t, db, hourly("m", hourOfRows, declares(begins), config))
					p.run(scheduledAt(4))
					for _, mend := range []Options{missingAt(4), scheduledAt(4)} {
						db.MustExec(accident)
						if reasons := p.reasons(scheduledAt(4), "m"); !slices.Contains(reasons, "2024-01-01T01 missing: its rows are gone from the table") {
							t.Errorf("status gives %v", reasons)
						}
						p.run(mend)
						p.holds("m", "0|4 1|4 2|4 3|4")
					}
				})
			})
		}
	}
}

func TestAnEmptiedTableWithoutAColumnIsNoticed(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", "select id"+ownRows, appends, noColumn))
		p.run(hours(0, 3))
		db.MustExec("delete from mart.m")
		p.run(scheduledAt(4))
		p.has("select count(*) from mart.m", "16")
	})
}

func TestRowsThatMovedOrAgedAreNotLost(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, lastSeen("moved"), hourly("aged", hourOfRows),
			hourly("hooked", hourOfRows, hook("post-hook", "delete from {{ this }} where id between 8 and 11")))
		p.run(hours(0, 5))
		db.MustExec("delete from mart.aged where id < 8")
		expect(t, "ran", p.run(scheduledAt(6)).says("aged: the table has lost 2 partitions at its old end").ran(), "aged/2024-01-01T05", "hooked/2024-01-01T05", "moved/2024-01-01T05")
		expect(t, "--missing", p.run(missingAt(6)).ran(), "aged/2024-01-01T00", "aged/2024-01-01T01")
	})
}

func TestALossIsSeenBesidePartitionsWhoseKeysMoved(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", "select case when id < 8 then id % 4 else id end as customer, _partition_hourly"+ownRows, merges, `"unique_key": "customer"`))
		p.run(hours(0, 5))
		db.MustExec("delete from mart.m where customer between 8 and 11")
		expect(t, "reasons", p.reasons(scheduledAt(5), "m"), "2024-01-01T02 missing: its rows are gone from the table")
		p.run(missingAt(5))
		p.holds("m", "1|4 2|4 3|4 4|4")
	})
}

func TestAnotherPartitionsRowsDoNotMakeOneDone(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const early = "select id, date_trunc('hour', ts - interval '30 minutes') as _partition_hourly" + ownRows
		p := newProject(t, db, hourly("m", early, merges, `"unique_key": "id"`, declares(begins)))
		p.run(hours(0, 2))
		p.run(hours(3, 5))
		expect(t, "--missing", p.run(missingAt(5)).ran(), "m/2024-01-01T02")
		expect(t, "the schedule", p.run(scheduledAt(6)).ran(), "m/2024-01-01T05")
		p.has("select count(*) from mart.m", "24")
	})
}

func TestAPartitionBuiltOnAnOpenOneIsOpen(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows), countsOf("counts", "m"))
		p.run(hours(0, 2).but(func(o *Options) { o.Range.Now = hourAt(2).Add(-time.Minute) }), "m").steps("m", "done open")
		p.run(hours(0, 2), "counts").steps("counts", "done open")
		p.run(scheduledAt(3)).steps("counts", "done done")
	})
}

func TestAChangeOfGrainIsNoticed(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, microbatch(db, "m", eventRows))
		p.run(hours(0, 30))
		p.Define(testproject.Source("events", `"event_time": "ts"`), microbatch(db, "m", eventRows, `"batch_size": "day"`))
		const why = ": it was built while the model had another grain or time zone"
		expect(t, "status", p.reasons(hours(0, 48), "m"), "2024-01-01 done"+why, "2024-01-02 open"+why)
		expect(t, "--missing", p.run(missingAt(48)).ran(), "m/2024-01-02")
		p.has("select count(*) from mart.m", "192")
	})
}

// asDbtBuilt leaves the tables that some calls made, without their ledger.
func (p *testProject) asDbtBuilt(options Options) {
	p.run(options)
	p.DB.MustExec("drop table mart." + ledger.Table)
}

func TestOnAdoptionOnlyDbtsNewestBatchIsOpen(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, microbatch(db, "m", eventRows))
		p.asDbtBuilt(hours(0, 3))
		db.MustExec("delete from mart.m where id = 11")
		expect(t, "in an earlier range", p.reasons(hours(0, 2), "m"))
		expect(t, "status", p.reasons(scheduledAt(6), "m"), "2024-01-01T02 open: it is the newest batch that plain dbt built, which may be incomplete")
		expect(t, "ran", p.run(scheduledAt(6)).ran(), stepsOf("m", "2024-01-01", 2, 6)...)
		expect(t, "--missing", p.run(missingAt(6)).ran())
		p.has("select count(*) from mart.m", "24")
	})
}

func TestPartitionsThatPlainDbtBuiltAreJudgedWhereTheyCanBe(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, declares(begins)), countsOf("counts", "m"))
		p.asDbtBuilt(hours(0, 4))
		p.addLate(900, 1)
		p.run(hours(1, 3), "m")
		expect(t, "--stale", p.run(staleAt(4)).says("counts: 3 partitions that plain dbt built cannot be judged", "dbtpart audit").ran(), "counts/2024-01-01T01")
		changed := func(o *Options) { o.Changed = true }
		expect(t, "--changed", p.run(scheduledAt(4).but(changed), "m").says("m: 2 partitions that plain dbt built cannot be judged").ran())
		expect(t, "with a range", p.run(hours(0, 3).but(changed), "m").ran(), "m/2024-01-01T00")
	})
}

func TestAColumnOfTextShowsThatATableWasMadeAnew(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		labelled := func(name, label string) node {
			return hourly(name, "select id, '"+label+"' as label"+ownRows, appends, declares(`"column": "label", "begin": "2024-01-01"`))
		}
		p := newProject(t, db, labelled("m", `{{ var("target_partition") }}`), labelled("other", "no time"))
		p.run(scheduledAt(4))
		db.MustExec("delete from mart.m where id < 12")
		p.run(missingAt(4)).steps("m", "done done done").steps("other", "")
		p.has("select count(*) from mart.m", "16")
	})
}
