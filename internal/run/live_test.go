package run

import (
	"encoding/json"
	"testing"

	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

func TestThroughDbtsConnection(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		needDbt(t)
		p := newProject(t, db, hourly("m", stamped), dataTest("not_null", "m", "worth", nil), microbatch(db, "batches", eventRows))
		manifest := testproject.Read(t, p.Dir, "target/manifest.json")
		p.setWorth("null", 1)
		p.setWorth("0", 2)
		p.call(Run, hours(0, 4).tested().but(func(o *Options) { o.Via = ViaDbt })).steps("m", "done failed failed done").steps("batches", "done done failed done").says("worthless")
		p.holds("m", "0|4 3|4")
		if testproject.Read(t, p.Dir, "target/manifest.json") != manifest {
			t.Error("the manifest was overwritten")
		}
	})
}

func TestAnUnpartitionedModelIsRebuiltForEachPartition(t *testing.T) {
	t.Parallel()
	p := newLiveProject(t, testdb.DuckDB(t), nil, hourly("m", hourOfRows),
		testproject.Model("slice", "select * from {{ ref('m') }} where _partition_hourly = "+thisHour, `"materialized": "table"`),
		hourly("reader", "select * from {{ ref('slice') }}", declares(`"vars": {"target_partition": "{start:%Y-%m-%dT%H:%M}"}`)))
	p.call(Run, hours(0, 2)).succeeds().steps("slice", "dbt:done dbt:done").steps("reader", "done done")
	p.holds("reader", "0|4 1|4")
}

func TestAnUnpartitionedModelIsRebuiltBetweenItsNeighbours(t *testing.T) {
	t.Parallel()
	p := newLiveProject(t, testdb.Postgres(t), nil, hourly("m", hourOfRows),
		testproject.Model("whole", "select count(*) as n from {{ ref('m') }}", `"materialized": "table"`),
		hourly("reader", "select "+thisHour+" as _partition_hourly, n from {{ ref('whole') }}"))
	p.call(Run, hours(0, 3)).succeeds().steps("whole", "dbt:done")
	p.has("select n from mart.reader", "12 12 12")
}

func TestDbtRunsPartitionsUntilItHasAppliedWhatOnlyItCan(t *testing.T) {
	t.Parallel()
	db := testdb.Postgres(t)
	p := newLiveProject(t, db, []object{{"name": "m", "description": "Described"}}, hourly("m", hourOfRows, `"persist_docs": {"relation": true}`))
	db.MustExec("create schema mart; create table mart.m as select id, ts, ts as _partition_hourly, worth from raw.events limit 0")
	p.setWorth("0", 0)
	p.call(Run, hours(0, 3).but(func(o *Options) { o.Threads = 1 })).steps("m", "dbt:failed dbt:done done")
	p.has("select obj_description(cast('mart.m' as regclass))", "Described")
	p.has("select row_count from mart.dbtpart_ledger where state = 'done'", "4 4")
}

func TestDbtRunsTheHooksThatOnlyItCan(t *testing.T) {
	t.Parallel()
	p := newLiveProject(t, testdb.Postgres(t), nil, hourly("m", hourOfRows),
		projectHook(onRunStart, "{% if execute %}{% do run_query(\"insert into raw.log values ('start')\") %}{% endif %}"),
		projectHook(onRunEnd, "{% for r in results if r.node.name == 'm' %}insert into raw.log select '{{ r.status }} with ' || count(*) from mart.m;{% endfor %}"))
	p.call(Run, hours(0, 4)).succeeds().steps("m", "dbt:done done done dbt:done")
	p.has("select entry from raw.log", "start success with 4 start success with 16")
}

func TestCheckingOneModelKeepsAnotherFromGoingToDbt(t *testing.T) {
	t.Parallel()
	p := newLiveProject(t, testdb.DuckDB(t), nil, hourly("checked", hourOfRows), hourly("unchecked", hourOfRows))
	var file object
	if err := json.Unmarshal([]byte(testproject.Read(t, p.Dir, "target/manifest.json")), &file); err != nil {
		t.Fatal(err)
	}
	delete(file["nodes"].(object)["model.p.unchecked"].(object), "compiled_code")
	p.Put("target/manifest.json", file)
	p.call(Run, hours(0, 2)).succeeds().says("dbt compiles unchecked").steps("checked", "done done").steps("unchecked", "done done")
	p.run(hours(0, 1), "unchecked").says("dbt compiles unchecked")
	expect(t, "the first selection again", p.run(hours(0, 1)).notes())
}

func TestWhichUnpartitionedInputsAreBuilt(t *testing.T) {
	t.Parallel()
	p := newLiveProject(t, testdb.DuckDB(t), nil, testproject.Model("staged", eventRows, `"materialized": "table"`),
		testproject.Model("seen", "select * from {{ ref('staged') }}"), copyOf("m", "seen"),
		testproject.Model("between", "select * from {{ ref('m') }}", `"materialized": "table"`), copyOf("reader", "between"))
	p.call(Run, hours(0, 1)).succeeds().steps("staged", "dbt:done").says("does not exist yet")
	dry := hours(0, 1).but(func(o *Options) { o.DryRun = true })
	p.call(Run, dry).steps("staged", "").steps("seen", "").steps("between", "planned")
	p.call(Run, dry, "m").steps("staged", "").steps("seen", "")
	p.call(Run, dry, "seen+1").steps("staged", "").steps("seen", "planned")
	p.call(Run, dry, "1+m").steps("seen", "")

	p.setWorth("5", 0)
	p.call(Run, hours(0, 1), "source:raw.events+3").succeeds().steps("staged", "dbt:done").steps("reader", "")
	p.has("select sum(worth) from mart.m", "8")
	p.call(Run, hours(0, 1).but(func(o *Options) { o.Stale = true }), "reader").succeeds().steps("between", "dbt:done")
	p.has("select sum(worth) from mart.reader", "8")
}
