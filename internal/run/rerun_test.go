package run

import (
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

const (
	noColumn    = `"meta": {"dbtpart": {"grain": "hour"}}`
	merges      = `"incremental_strategy": "merge"`
	ownRows     = " from (" + hourOfRows + ") own"
	withNullIDs = "select nullif(id, 4) as id, 1 as kind, _partition_hourly, worth" + ownRows
)

// doublers are models whose second write, as dbt makes it, adds rows again.
var doublers = map[string][]string{
	"append":                             {appends},
	"no key":                             {keyless},
	"a null key":                         {`"unique_key": "id"`},
	"a null key in a merge":              {merges, `"unique_key": ["id", "kind"]`},
	"a null in an expression":            {`"unique_key": "id + kind"`},
	"a predicate":                        {merges, `"unique_key": "id", "incremental_predicates": ["DBT_INTERNAL_DEST._partition_hourly > '2025-01-01'"]`},
	"a hook that deletes something else": {appends, hook("pre-hook", "{% if is_incremental() %}delete from {{ this }} where id < 0{% endif %}")},
}

func TestARerunReplacesTheRowsThatItsWriteWouldMiss(t *testing.T) {
	for name, config := range doublers {
		t.Run(name, func(t *testing.T) {
			onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
				p := newProject(t, db, hourly("m", withNullIDs, config...))
				p.run(hours(0, 3))
				p.setWorth("5", 1)
				p.run(hours(1, 2)).steps("m", "done")
				p.has("select count(*), sum(worth) from mart.m", "12|16")
				db.MustExec("drop table mart." + ledger.Table) // as if dbt had built it
				p.leaves("m", func() { p.run(hours(0, 3)) })
			})
		})
	}
}

func TestWithoutAColumnARerunThatWouldDoubleRowsIsRefused(t *testing.T) {
	for name, config := range doublers {
		t.Run(name, func(t *testing.T) {
			onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
				config := strings.ReplaceAll(strings.Join(config, ", "), "_partition_hourly > '2025-01-01'", "id < 0")
				p := newProject(t, db, hourly("m", "select nullif(id, 4) as id, 1 as kind, worth"+ownRows, config, noColumn))
				p.run(hours(0, 2))
				p.leaves("m", func() {
					p.run(hours(1, 2)) // the same rows are left as they are
					p.setWorth("5", 1)
					p.call(Run, hours(1, 2)).steps("m", "failed").says(unchanged)
					p.call(Retry, noRange()).steps("m", "")
				})
				p.run(hours(2, 3))
				p.has("select count(*) from mart.m", "12")
			})
		})
	}
}

func TestAPreHookThatDeletesThePartitionMakesAppendRepeatable(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		deleting := func(name, from string) node {
			return hourly(name, `select id, worth, '{{ var("target_partition") }}' as label`+ownRows, appends, declares(`"column": "label"`),
				hook("pre-hook", "{% if is_incremental() %} delete from "+from+" = '{{ var('target_partition') }}' {% endif %}"))
		}
		p := newProject(t, db, deleting("m", "{{ this }} where label"), deleting("other", "raw.log where entry"))
		p.run(hours(0, 2))
		p.setWorth("5", 1)
		p.call(Run, hours(1, 2)).steps("m", "done").steps("other", "failed")
		p.has("select sum(worth) from mart.m union all select sum(worth) from mart.other", "12 8")
	})
}

func TestAKeylessModelReplacesOnlyItsOwnRows(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		// The first hour has a row that belongs to the second.
		const sql = "select id, worth, case id when 0 then timestamp '2024-01-01 01:00' else _partition_hourly end as _partition_hourly" + ownRows
		p := newProject(t, db, hourly("m", sql, keyless), hourly("declared", hourOfRows, keyless, declares(`"column": "_partition_hourly", "writes": {"before": 0, "after": 0}`)))
		p.run(hours(0, 3))
		p.setWorth("5", 1)
		p.leaves("m", func() { p.call(Run, hours(1, 2), "m").steps("m", "failed").says(unchanged, "tells its rows apart") })
		p.holds("m", "0|3 1|5 2|4")
		db.MustExec("drop table mart." + ledger.Table)
		p.run(hours(0, 3), "declared")
		p.has("select count(*), sum(worth) from mart.declared", "12|16")
	})
}

func TestARowThatLeftTheSourceLeavesTheTable(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		batch := microbatch(db, "batch", eventRows)
		partial := hourly("partial", hourOfRows, merges, `"unique_key": "id", "merge_update_columns": ["ts"]`)
		p := newProject(t, db, batch, hourly("merged", hourOfRows, merges, `"unique_key": "id"`), partial)
		p.run(hours(0, 3))
		p.setWorth("5", 1)
		db.MustExec("delete from raw.events where id = 5")
		p.run(hours(1, 2))
		db.MustExec("delete from raw.events where id = 9; drop table mart." + ledger.Table)
		p.run(hours(2, 3))
		for _, name := range []string{"batch", "merged", "partial"} {
			p.holds(name, "0|4 1|3 2|3")
		}
		p.has("select worth from mart.partial where id = 4", "1")
	})
}

func TestCallsWithOtherVarsKeepEachOthersRows(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows+" and id % 2 = {{ var('side', 0) }}", merges, `"unique_key": "id"`))
		for _, side := range []string{"0", "1", "0", "1", "1"} {
			p.vars = "side: " + side
			p.run(hours(0, 2))
		}
		p.holds("m", "0|4 1|4")
	})
}

// askDbt is Jinja that only dbt can evaluate.
const askDbt = "{% set answer = run_query('select 1') %}"

func TestARerunByDbtNeverDoublesRows(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const feature = `"on_schema_change": "append_new_columns"`
		p := newLiveProject(t, db, nil, hourly("unseen_append", askDbt+withNullIDs, appends), hourly("unseen_nulls", askDbt+withNullIDs, `"unique_key": "id"`),
			hourly("seen", withNullIDs, appends, feature))
		p.run(hours(1, 2)).steps("seen", "dbt:done")
		p.setWorth("5", 1)
		p.call(Run, hours(1, 2)).steps("unseen_append", "failed").steps("unseen_nulls", "failed").steps("seen", "done").says(unchanged, "so dbtpart writes it")
		for table, want := range map[string]string{"unseen_append": "4|4", "unseen_nulls": "4|4", "seen": "4|8"} {
			p.has("select count(*), sum(worth) from mart."+table, want)
		}
	})
}

func TestAWriteThatCommittedBeforeDbtFailedIsNotAddedAgain(t *testing.T) {
	t.Parallel()
	p := newLiveProject(t, testdb.Postgres(t), nil, hourly("m", askDbt+"select id"+ownRows, appends, noColumn,
		`"post-hook": [{"sql": "select cast(entry as int) from raw.log", "transaction": false}]`))
	p.run(hours(0, 1))
	p.DB.MustExec("insert into raw.log values ('no number')")
	p.call(Run, hours(1, 2)).says("its rows were written")
	p.DB.MustExec("delete from raw.log")
	p.call(Retry, noRange()).says(unchanged)
	// As after a kill, the ledger has only heard that the write began.
	p.DB.MustExec("delete from mart.dbtpart_ledger where state <> 'writing' and window_start = '2024-01-01 01:00'")
	p.call(Run, hours(1, 2)).says(unchanged)
	p.has("select count(*) from mart.m", "8")
}
