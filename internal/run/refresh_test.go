package run

import (
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

// refreshAsOf is a full refresh up to the end of an hour.
func refreshAsOf(hour int) Options {
	return noRange().but(func(o *Options) { o.FullRefresh, o.Range.Now = true, hourAt(hour) })
}

func TestAFullRefreshKeepsHistory(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, microbatch(db, "m", eventRows), hourly("no_begin", hourOfRows), hourly("whole", hourOfRows, `"materialized": "table"`))
		refresh := func(o *Options) { o.FullRefresh = true }
		p.call(Run, hours(0, 3), "m", "no_begin").succeeds()
		p.leaves(ledger.Table, func() {
			p.call(Run, hours(1, 2).but(refresh), "m").says(unchanged, "leave out --full-refresh")
			p.call(Run, noRange().but(refresh), "no_begin").says(unchanged, "'begin'")
			p.call(Run, hours(0, 2), "whole").says("would replace the whole table", unchanged, "run one partition")
		})
		p.holds("m", "0|4 1|4 2|4")
	})
}

func TestAFullRefreshTakesDbtsBranchInEveryBatch(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, microbatch(db, "m", eventRows+" where {{ flags.FULL_REFRESH }} {% if is_incremental() %} and id % 2 = 0 {% endif %}"))
		for range 2 { // without a table, and with one
			p.run(refreshAsOf(3))
			p.holds("m", "0|4 1|4 2|4")
		}
	})
}

func TestAFullRefreshLeavesTheOldTableUntilARetryHasFinishedIt(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, microbatch(db, "m", eventRows), copyOf("reader", "m", declares(`"column": "_partition_hourly", "begin": "2024-01-01"`)))
		p.run(hours(0, 3))
		p.setWorth("2", 0)
		p.setWorth("0", 2)
		p.leaves("m", func() {
			p.leaves("reader", func() {
				p.call(Run, refreshAsOf(3).but(func(o *Options) { o.Threads = 1 })).steps("m", "done done failed")
			})
		})
		// The old table goes on being written, and the new one must not lose that.
		p.setWorth("1", 2)
		p.run(asOf("2024-01-01T04"), "m")
		p.call(Retry, asOf("2024-01-01T04")).succeeds().steps("m", "done done")
		p.has("select count(*), sum(worth) from mart.m union all select count(*), sum(worth) from mart.reader", "16|17 12|13")
		p.has("select count(*) from information_schema.tables where table_name like '%refresh%'", "0")
		p.call(Retry, noRange()).steps("m", "").steps("reader", "")
		expect(t, "not done", partitionsWhere(p.status(hours(0, 3), "reader"), func(r state.PartitionReport) bool { return r.State != ledger.Done || r.Stale || r.Changed || r.Pending }))
	})
}

func TestAFullRefreshThatFailsItsTestsLeavesTheOldTable(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, microbatch(db, "m", eventRows), dataTest("not_null", "m", "worth", nil))
		p.run(hours(0, 3))
		p.setWorth("null", 1)
		p.leaves("m", func() { p.call(Run, refreshAsOf(3).tested()).says("not_null_m_worth failed") })
	})
}

func TestAFullRefreshWithoutBeginMustGiveAllOfHistory(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const filter = " where date_trunc('hour', ts) {% if is_incremental() %} = {% else %} <= {% endif %} " + thisHour
		p := newProject(t, db, hourly("all", eventRows+filter), hourly("one", hourOfRows+" {% if is_incremental() %} and true {% endif %}"))
		p.run(hours(0, 3))
		p.leaves("one", func() { p.call(Run, refreshAsOf(4)).steps("all", "done").says("'begin'", unchanged) })
		p.holds(`"all"`, "0|4 1|4 2|4 3|4")
		p.call(Retry, noRange()).steps("one", "")
	})
}

func TestAFullRefreshOfAModelThatReadsItselfReadsTheNewTable(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const running = "select _partition_hourly, sum(worth) {% if is_incremental() %} + (select max(total) from {{ this }}) {% endif %} as total" + ownRows + " group by 1"
		p := newProject(t, db, hourly("m", running, declares(`"column": "_partition_hourly", "begin": "2024-01-01"`), `"indexes": []`))
		p.run(hours(0, 3))
		p.setWorth("2", 0)
		p.run(refreshAsOf(3))
		p.has("select total from mart.m order by 1", "5 9 13")
		expect(t, "stale", partitionsWhere(p.status(hours(0, 3), "m"), func(r state.PartitionReport) bool { return r.Stale }))
	})
}

func TestAFullRefreshOnPostgreSQLKeepsViewsGrantsAndIndexes(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	p := newProject(t, db, microbatch(db, "m", eventRows))
	p.run(hours(0, 2))
	db.MustExec(`create view raw.first with (security_barrier) as select id, worth from mart.m;
create materialized view raw.second as select count(*) as n from raw.first join mart.m using (id);
create unique index second_n on raw.second (n);
create index by_time on mart.m (ts);
alter table mart.m add primary key (id), enable row level security;
create policy early on mart.m to public using (id < 100);
grant select on mart.m, raw.first to pg_monitor;
grant update (worth) on mart.m to public;
comment on column mart.m.id is 'it''s the key'`)
	const settings = `select relname, relkind, relacl, reloptions, relrowsecurity, col_description(oid, 1),
(select string_agg(cast(attacl as text), '') from pg_attribute where attrelid = c.oid), (select count(*) from pg_policy where polrelid = c.oid)
from pg_class c where relname in ('m', 'first', 'second', 'second_n', 'by_time', 'm_pkey') order by 1`
	before := strings.Join(db.Rows(settings), " ")
	source := testproject.Source("events", `"event_time": "ts"`)
	p.Define(source, microbatch(db, "m", "select id, ts, worth * 1.5 as worth from {{ source('raw', 'events') }}"))
	p.run(refreshAsOf(3))
	p.has(settings, before)
	p.has("select n, (select sum(worth) from raw.first) from raw.second", "12|18.0")

	p.Define(source, microbatch(db, "m", "select id, ts from {{ source('raw', 'events') }}"))
	p.leaves("m", func() { p.call(Run, refreshAsOf(3)).says("worth", "create view raw.first", "dbtpart retry") })
	db.MustExec("drop view raw.first cascade")
	p.call(Retry, asOf("2024-01-01T03")).succeeds().steps("m", "")
	p.has("select count(*) from information_schema.columns where table_name = 'm'", "2")
}

func TestAFullRefreshMakesTheConfiguredIndexesAndKeepsAContract(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, microbatch(db, "indexed", eventRows, `"indexes": [{"columns": ["id"], "unique": true}]`), microbatch(db, "bound", eventRows, `"contract": {"enforced": true}`))
		db.MustExec("create schema mart; create table mart.indexed (id int); create table mart.bound (id int, ts timestamp, _partition_hourly timestamp, worth int not null)")
		p.run(refreshAsOf(2))
		p.run(refreshAsOf(2))
		p.holds("bound", "0|4 1|4")
		for _, statement := range []string{"insert into mart.indexed (id) values (0)", "insert into mart.bound (id) values (99)"} {
			if db.Exec(statement) == nil {
				t.Errorf("nothing stopped: %s", statement)
			}
		}
	})
}
