package run

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

// lastSeen has a row for each of two customers. Customer 0 comes in every hour, and customer 1 only in the second.
func lastSeen(name string, config ...string) node {
	return hourly(name, "select case id when 5 then 1 else 0 end as customer, max(id) as id, _partition_hourly"+ownRows+" group by 1, 3",
		append([]string{merges, `"unique_key": "customer"`}, config...)...)
}

func TestPartitionsThatShareKeysEndAsIfBuiltInOrder(t *testing.T) {
	blind := `"meta": {"dbtpart": {"grain": "hour", "begin": "2024-01-01"}}`
	for name, meta := range map[string]string{"a column": declares(`"column": "_partition_hourly", "begin": "2024-01-01"`), "no column": blind} {
		t.Run(name, func(t *testing.T) {
			onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
				model := lastSeen("m", meta)
				if meta == blind {
					model["raw_code"] = "select customer, id from (" + model["raw_code"].(string) + ") seen"
				}
				p := newProject(t, db, model)
				inOrder := func() { p.has("select customer, id from mart.m order by 1", "0|15 1|5") }
				until4 := func(o *Options) { o.Range.Now = hourAt(4) }
				p.run(hours(0, 1).but(until4))
				p.run(hours(2, 4).but(until4))
				p.run(noRange().but(until4).but(func(o *Options) { o.Missing = true }))
				inOrder()
				p.run(hours(0, 1).but(until4)).says("shares keys")
				inOrder()
				db.MustExec("drop table mart." + ledger.Table) // as if dbt had built it
				p.run(hours(0, 1).but(until4))
				inOrder()
			})
		})
	}
}

func TestARepeatThatFailsIsLeftToARetry(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		model := lastSeen("m")
		model["raw_code"] = strings.Replace(model["raw_code"].(string), "max(id)", "max(id * worth)", 1)
		p := newProject(t, db, model)
		p.run(hours(0, 3))
		p.setWorth("0", 2)
		p.call(Run, hours(0, 1)).steps("m", "done failed")
		p.setWorth("1", 2)
		p.call(Retry, noRange()).succeeds().steps("m", "done")
		p.has("select id from mart.m order by customer", "11 5")
	})
}

func TestLaterPartitionsThatShareNoKeyAreNotRepeated(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, `"unique_key": "id"`), hourly("blind", "select id, worth"+ownRows, `"unique_key": "id"`, noColumn))
		p.run(hours(0, 4))
		p.setWorth("5", 1)
		p.run(hours(1, 2).but(func(o *Options) { o.Range.Now = hourAt(9) })).steps("m", "done").steps("blind", "done")
	})
}

func TestAGapIsNotFilledUnderColumnsThatTheFirstWriteKeeps(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, lastSeen("m", `"merge_update_columns": ["id"]`))
		p.run(hours(1, 3))
		p.leaves("m", func() {
			p.call(Run, hours(0, 1)).says("whichever came first", unchanged)
			p.run(hours(1, 2)).steps("m", "done done")
		})
	})
}

func TestDbtRepeatsThePartitionThatItHasOverwritten(t *testing.T) {
	t.Parallel()
	model := lastSeen("m")
	model["raw_code"] = askDbt + model["raw_code"].(string)
	p := newLiveProject(t, testdb.Postgres(t), nil, model)
	p.run(hours(2, 3))
	p.run(hours(1, 2)).steps("m", "dbt:done dbt:done")
	p.has("select id from mart.m order by customer", "11 5")
}

func TestAKeyThatLeavesAPartitionGetsItsEarlierRowBack(t *testing.T) {
	for _, recorded := range []bool{true, false} {
		t.Run(fmt.Sprint("recorded ", recorded), func(t *testing.T) {
			onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
				p := newProject(t, db, hourly("m", "select id % 4 as customer, id, _partition_hourly"+ownRows, merges, `"unique_key": "customer"`))
				p.run(hours(0, 3))
				if !recorded {
					db.MustExec("drop table mart." + ledger.Table)
				}
				db.MustExec("delete from raw.events where id = 9")
				p.run(hours(2, 3))
				p.has("select id from mart.m order by customer", "8 5 10 11")
				if recorded {
					db.MustExec("delete from raw.events where id >= 8")
					p.run(hours(2, 3).but(func(o *Options) { o.OnEmpty = guard.ClearWhenEmpty }))
					p.has("select id from mart.m order by customer", "4 5 6 7")
				}
			})
		})
	}
}
