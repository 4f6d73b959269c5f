package run

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

const begins = `"column": "_partition_hourly", "begin": "2024-01-01"`

// scheduledAt is the call that a schedule makes at the start of an hour.
func scheduledAt(hour int) Options {
	return noRange().but(func(o *Options) { o.Range.Now = hourAt(hour) })
}

func staleAt(hour int) Options   { return scheduledAt(hour).but(func(o *Options) { o.Stale = true }) }
func missingAt(hour int) Options { return scheduledAt(hour).but(func(o *Options) { o.Missing = true }) }

func (p *testProject) addLate(id, hour int) {
	p.DB.MustExec(fmt.Sprintf("insert into raw.events values (%d, '%s', 1)", id, hourAt(hour).Add(20*time.Minute).Format(time.DateTime)))
}

// countsOf has a row for each hour of its parent.
func countsOf(name, parent string) node {
	return hourly(name, "select _partition_hourly, count(*) as n from {{ ref('"+parent+"') }} where _partition_hourly = "+thisHour+" group by 1", declares(begins))
}

// reasons lists the partitions of a status that have one.
func (p *testProject) reasons(options Options, name string) (reasons []string) {
	for _, found := range p.status(options, name).Partitions {
		if found.Reason != "" {
			reasons = append(reasons, found.Partition+" "+string(found.State)+": "+found.Reason)
		}
	}
	return reasons
}

func TestTheScheduledRunMendsLateRowsAndTheirReaders(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, declares(begins)), countsOf("counts", "m"))
		db.MustExec("create table raw.later as select * from raw.events where id between 8 and 11; delete from raw.events where id between 8 and 11")
		p.run(scheduledAt(4)).steps("m", "done done empty done")
		db.MustExec("insert into raw.events select * from raw.later; delete from raw.events where id = 5")
		expect(t, "reasons", p.reasons(scheduledAt(4), "m"), "2024-01-01T01 done: raw.events lost 1 row", "2024-01-01T02 empty: raw.events gained 4 rows")
		p.call(Run, scheduledAt(5).but(func(o *Options) { o.DryRun = true })).says("raw.events gained 4 rows", "reads a partition that is rebuilt")
		expect(t, "ran", p.run(scheduledAt(5)).ran(), append([]string{"counts/2024-01-01T01", "counts/2024-01-01T02", "counts/2024-01-01T04"},
			"m/2024-01-01T01", "m/2024-01-01T02", "m/2024-01-01T04")...)
		p.has("select n from mart.counts order by _partition_hourly", "4 3 4 4 4")
		expect(t, "then", p.run(scheduledAt(6)).ran(), "counts/2024-01-01T05", "m/2024-01-01T05")
	})
}

func TestWatchSaysHowFarBackTheScheduledRunLooks(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		watching := func(name, watch string) node { return hourly(name, hourOfRows, declares(begins+`, "watch": `+watch)) }
		p := newProject(t, db, watching("off", "false"), watching("short", `"3h"`), watching("counted", "5"))
		p.run(scheduledAt(6))
		p.addLate(900, 0)
		p.addLate(901, 2)
		p.addLate(902, 4)
		p.run(scheduledAt(7)).steps("off", "done").steps("short", "done done").steps("counted", "done done done")
		p.run(staleAt(7)).steps("off", "done done done").steps("short", "done done").steps("counted", "done")
		p.addLate(903, 4)
		p.run(scheduledAt(7)).says("short: the oldest partition that it watches is stale")
	})
}

func TestStaleSeesUpdatesAndLeavesReadersOfTheSameRows(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		stamped := hourly("m", "select *, now() as _last_dbt_run_at"+ownRows, declares(begins))
		p := newProject(t, db, stamped, countsOf("counts", "m"), copyOf("last", "counts", declares(begins)))
		db.MustExec("alter table raw.events add column extra json")
		p.run(scheduledAt(4))
		// Two rows trade a value, which no count or sum shows.
		db.MustExec("update raw.events set id = 11 - id where id in (5, 6); update raw.events set extra = '{}' where id = 8")
		expect(t, "the schedule", p.run(scheduledAt(4)).ran(), "counts/2024-01-01T03", "last/2024-01-01T03", "m/2024-01-01T03")
		o := p.run(staleAt(4)).says("has rows that were updated", "did not need to run")
		expect(t, "--stale", o.ran(), "counts/2024-01-01T01", "m/2024-01-01T01", "m/2024-01-01T02")
		expect(t, "again", p.run(staleAt(4)).ran())
		p.call(Retry, noRange()).steps("counts", "").steps("last", "")
	})
}

func TestAPartitionWhoseInputLostAllItsRowsIsEmptied(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, declares(begins)), countsOf("counts", "m"))
		p.run(scheduledAt(3))
		db.MustExec("delete from raw.events where id between 4 and 7")
		p.run(staleAt(3)).steps("m", "empty").steps("counts", "empty")
		p.holds("counts", "0|1 2|1")
	})
}

func TestPurgesEditsAndMasterTablesRewriteNoHistory(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		source, master := testproject.Source("events", `"event_time": "ts"`), testproject.Source("log", `"enabled": true`)
		model := func(factor string) node {
			return hourly("m", "select id, _partition_hourly, "+factor+" * (select count(*) from {{ source('raw', 'log') }}) as n"+ownRows, declares(begins))
		}
		p := newProject(t, db, model("1"), master)
		p.run(scheduledAt(4))
		db.MustExec("delete from raw.events where id < 6; insert into raw.log values ('new')")
		p.Define(source, master, model("2"))
		p.leaves("m", func() { expect(t, "--stale", p.run(staleAt(4)).ran()) })
		expect(t, "the schedule", p.run(scheduledAt(5)).ran(), "m/2024-01-01T04")
		db.MustExec("delete from raw.events")
		p.leaves("m", func() { expect(t, "with an emptied source", p.run(staleAt(5)).ran()) })
	})
}

func TestAParentThatPlainDbtRewroteMakesItsReaderStale(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, declares(begins)), countsOf("counts", "m"))
		p.run(scheduledAt(3))
		db.MustExec("insert into mart.m select * from mart.m where id = 4")
		expect(t, "ran", p.run(staleAt(3), "counts").says("m gained 1 row").ran(), "counts/2024-01-01T01")
	})
}

func TestALedgerWithoutFingerprintsIsNotRebuilt(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, declares(begins)), countsOf("counts", "m"))
		p.run(scheduledAt(4))
		db.MustExec("update mart.dbtpart_ledger set detail = null where state = 'done'")
		both := staleAt(4).but(func(o *Options) { o.Changed = true })
		expect(t, "--stale --changed", p.run(both).says("m: 4 partitions cannot be judged", "dbtpart audit").ran())
		expect(t, "the schedule", p.run(scheduledAt(5)).ran(), "counts/2024-01-01T04", "m/2024-01-01T04")
	})
}

func TestOneQueryOfAnInputServesTheCheckOfAllItsReaders(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	p := newProject(t, db, hourly("a", hourOfRows, declares(begins)), hourly("b", hourOfRows, declares(begins)))
	p.run(scheduledAt(30))
	// Each query of the view takes one number of the sequence.
	db.MustExec("alter table raw.events rename to stored; create sequence raw.queries; create view raw.events as select * from raw.stored where (select nextval('raw.queries')) > 0")
	p.run(hours(0, 30))
	db.MustExec("select setval('raw.queries', 1)")
	expect(t, "ran", p.run(staleAt(30)).ran())
	p.has("select last_value - 1 from raw.queries", "1")
}

func TestStaleReachesEveryReaderOfAllEarlierTimeInOneCall(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		soFar := hourly("so_far", "select "+thisHour+" as _partition_hourly, count(*) as n from {{ ref('m') }} where _partition_hourly <= "+thisHour, declares(begins))
		p := newProject(t, db, hourly("m", hourOfRows, declares(begins)), soFar)
		p.run(scheduledAt(4))
		p.addLate(900, 1)
		p.run(staleAt(4)).steps("so_far", "done done done")
		p.has("select n from mart.so_far order by 1", "4 9 13 17")
		db.MustExec("delete from raw.events where id < 4; delete from mart.m where id < 4")
		p.leaves("so_far", func() {
			p.run(staleAt(4), "so_far")
			p.call(Run, hours(3, 4), "so_far").says("would lose rows")
		})
	})
}

func TestAnInputIsWatchedThroughAViewThatCastsItsText(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const staging = "select id, cast(ts as timestamp) as happened_at from "
		view := testproject.Model("staged", staging+"{{ source('raw', 'events') }}", `"materialized": "view"`)
		p := newProject(t, db, view, hourly("m", "select id, date_trunc('hour', happened_at) as _partition_hourly from {{ ref('staged') }} where date_trunc('hour', happened_at) = "+thisHour, declares(begins)))
		db.MustExec("alter table raw.events alter column ts type text; create schema mart; create view mart.staged as " + staging + "raw.events")
		p.run(scheduledAt(3), "m")
		p.addLate(900, 1)
		expect(t, "ran", p.run(scheduledAt(4), "m").says("raw.events gained 1 row").ran(), "m/2024-01-01T01", "m/2024-01-01T03")
	})
}

func TestAnEditToAViewMakesPartitionsChangedAndNotStale(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		nodes := func(factor string) []node {
			view := testproject.Model("staged", "select id, ts, worth * "+factor+" as worth from {{ source('raw', 'events') }}", `"materialized": "view"`)
			return []node{view, hourly("m", strings.Replace(hourOfRows, "{{ source('raw', 'events') }}", "{{ ref('staged') }}", 1), declares(begins))}
		}
		p := newProject(t, db, nodes("1")...)
		db.MustExec("create schema mart; create view mart.staged as select * from raw.events")
		p.run(scheduledAt(2), "m")
		p.Define(append(nodes("2"), testproject.Source("events", `"event_time": "ts"`))...)
		changed := scheduledAt(2).but(func(o *Options) { o.Changed = true })
		p.call(Run, changed, "m").says("the warehouse still has the old one", unchanged)
		p.run(hours(0, 1), "m")
		db.MustExec("create or replace view mart.staged as select id, ts, worth * 2 as worth from raw.events")
		p.run(hours(0, 1).but(func(o *Options) { o.Stale = true }), "m").steps("m", "")
		p.run(changed, "m").steps("m", "done done")
		p.has("select sum(worth) from mart.m", "16")
	})
}

func TestATableThatHoldsOnePartitionIsNotWatched(t *testing.T) {
	t.Parallel()
	one := testproject.Model("one", hourOfRows, `"materialized": "table", "meta": {"dbtpart": {"enabled": false}}`)
	p := newProject(t, testdb.DuckDB(t), one, copyOf("m", "one"))
	if inputs := must(p.open(longAfter, "m").Selected())[0].TimedInputs(); len(inputs) > 0 {
		t.Errorf("it watches %s", inputs[0].Node.Label)
	}
}
