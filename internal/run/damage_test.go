package run

import (
	"testing"

	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

const (
	lo         = `cast('{{ var("lo") }}' as timestamp)`
	hi         = `cast('{{ var("hi") }}' as timestamp)`
	upToTheEnd = eventRows + " where ts >= " + lo + " and ts <= " + hi
	bounds     = `"column": "_partition_hourly", "vars": {"lo": "{start:%Y-%m-%d %H:%M:%S}", "hi": "{end:%Y-%m-%d %H:%M:%S}"}`
)

func TestAnInclusiveEndIsRefusedWhereItDoesHarm(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("wipes", upToTheEnd, declares(bounds)), hourly("doubles", upToTheEnd, declares(bounds), appends),
			hourly("declared", upToTheEnd, declares(bounds+`, "writes": {"before": 0, "after": 0}`), `"unique_key": "id"`),
			hourly("harmless", upToTheEnd, declares(bounds), `"unique_key": "id"`))
		p.call(Run, hours(0, 3)).steps("wipes", "failed skipped skipped").steps("doubles", "failed skipped skipped").steps("declared", "failed skipped skipped").
			says("one would overwrite the other", "would be doubled", "meta.dbtpart.writes allows", unchanged)
		p.lacks("wipes")
		p.run(hours(0, 1), "harmless").steps("harmless", "done")
		p.holds("harmless", "0|4 1|4 2|4 3|1")
		db.MustExec("create table mart.wipes as select *, date_trunc('hour', ts) as _partition_hourly from raw.events")
		p.leaves("wipes", func() { p.call(Run, hours(1, 2), "wipes").says(unchanged) })
	})
}

func TestAKeyCoarserThanTheGrainIsRefused(t *testing.T) {
	for name, day := range map[string]string{"a date": "cast(ts as date)", "text": "cast(cast(ts as date) as text)", "a number": "cast(extract(year from ts) * 100 + 1 as int)"} {
		t.Run(name, func(t *testing.T) {
			onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
				p := newProject(t, db, hourly("m", "select *, "+day+" as period"+ownRows, `"unique_key": "period"`),
					hourly("blind", "select "+day+" as period, sum(id) as total"+ownRows+" group by 1", merges, `"unique_key": "period"`, noColumn))
				p.call(Run, hours(0, 2)).steps("m", "done failed").steps("blind", "done failed").says(unchanged, "as fine as the grain")
				p.holds("m", "0|4")
				db.MustExec("insert into mart.m select 99, ts, _partition_hourly + interval '1 hour', worth, period from mart.m where id = 0")
				p.leaves("m", func() { p.call(Run, hours(0, 1), "m").says(unchanged) })
			})
		})
	}
}

func TestAModelMayRewriteWholeEarlierPartitions(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const soFar = "select cast(ts as date) as day, count(*) as n from {{ source('raw', 'events') }} where ts < " + thisHour + " + interval '1 hour' group by 1"
		p := newProject(t, db, hourly("looks_back", eventRows+" where date_trunc('hour', ts) between "+thisHour+" - interval '1 hour' and "+thisHour),
			hourly("so_far", soFar, `"unique_key": "day"`, declares(`"writes": {"before": 23}`)))
		p.run(hours(0, 4))
		p.run(hours(1, 2)).steps("looks_back", "done")
		p.holds("looks_back", "0|4 1|4 2|4 3|4")
		p.has("select n from mart.so_far", "16")
	})
}

func TestASessionZoneThatSplitsDaysIsRefused(t *testing.T) {
	for _, zone := range []string{"Asia/Tokyo", "America/New_York"} {
		t.Run(zone, func(t *testing.T) {
			onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
				key := map[bool]string{true: keyless, false: `"unique_key": "day"`}[db.Adapter() == "duckdb"]
				p := newProject(t, db, microbatch(db, "m", "select cast(ts as date) as day, count(*) as n from {{ source('raw', 'events') }} group by 1",
					`"event_time": "day", "batch_size": "day"`, key))
				db.MustExec("alter table raw.events alter column ts type timestamptz using ts at time zone 'UTC'")
				p.SetZone(zone)
				p.call(Run, between("2024-01-01", "2024-01-03")).says(unchanged)
			})
		})
	}
}

func TestAnEventTimeKeptAsTextIsRefused(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, microbatch(db, "m", "select id, cast(ts as timestamp) as ts from {{ source('raw', 'events') }}"))
		db.MustExec("alter table raw.events alter column ts type text")
		p.call(Run, hours(0, 2)).says("is text", unchanged)
		p.lacks("m")
	})
}

func TestValuesThatAColumnWouldAlterAreRefused(t *testing.T) {
	for _, c := range []struct{ stored, fits, altered string }{
		{"int", "2.0", "2.5"},
		{"decimal(10, 2)", "cast(0.25 as decimal(10, 4))", "0.125"},
		{"date", "timestamp '2024-01-01'", "timestamp '2024-01-01 10:00'"},
		{"real", "cast(0.5 as double precision)", "cast(16777217 as double precision)"},
	} {
		t.Run(c.stored, func(t *testing.T) {
			onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
				p := newProject(t, db, hourly("m", "select _partition_hourly, case id when 4 then "+c.altered+" else "+c.fits+" end as value"+ownRows))
				db.MustExec("create schema mart; create table mart.m (_partition_hourly timestamp, value " + c.stored + ")")
				p.call(Run, hours(0, 2)).steps("m", "done failed").says("column value", "would alter", unchanged)
				p.holds("m", "0|4")
			})
		})
	}
}

func TestAColumnThatTheTableLacksKeepsItsPartitionChanged(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		source, begins := testproject.Source("events", `"event_time": "ts"`), declares(`"column": "_partition_hourly", "begin": "2024-01-01"`)
		changed := func(p *testProject) []string {
			return partitionsWhere(p.status(hours(0, 2), "m"), func(r state.PartitionReport) bool { return r.Changed })
		}
		p := newProject(t, db, hourly("m", hourOfRows, begins))
		p.run(hours(0, 2))
		p.Define(source, hourly("m", "select *, id * 2 as twice"+ownRows, begins))
		p.run(hours(1, 2)).says("twice", "left out")
		expect(t, "changed", changed(p), "2024-01-01T00", "2024-01-01T01")
		p.call(Run, hours(0, 2).but(func(o *Options) { o.Changed = true })).steps("m", "failed failed").says("twice", unchanged, "on_schema_change")
		p.run(refreshAsOf(2))
		p.has("select sum(twice) from mart.m", "56")
		expect(t, "changed", changed(p))
	})
}
