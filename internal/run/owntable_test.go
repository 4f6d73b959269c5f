package run

import (
	"testing"

	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

func ifIncremental(sql string) string { return " {% if is_incremental() %}" + sql + "{% endif %}" }

func TestASelectThatSkipsWhatItsTableHasIsRerunAsIfInOrder(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		skips := ifIncremental(" and id not in (select id from {{ this }})")
		p := newProject(t, db, hourly("m", hourOfRows+skips, appends), hourly("blind", "select id from ("+hourOfRows+skips+") own", appends, noColumn))
		p.run(hours(0, 3))
		p.leaves("m", func() { p.run(hours(0, 3).but(func(o *Options) { o.OnEmpty = guard.ClearWhenEmpty })) })
		p.setWorth("5", 1)
		p.call(Run, hours(1, 2)).steps("m", "done").steps("blind", "failed").says("its input has changed", unchanged)
		p.has("select count(*), sum(worth) from mart.m union all select count(*), 0 from mart.blind", "12|16 12|0")
	})
}

func TestAGapUnderAHighWaterMarkIsFilledOnlyWithWhatFollowsIt(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		sql := hourOfRows + ifIncremental(" and id > (select coalesce(max(id), -1) from {{ this }})")
		p := newProject(t, db, hourly("m", sql, appends), hourly("blind", "select id from ("+sql+") own", appends, noColumn))
		p.run(hours(2, 4))
		p.call(Run, hours(0, 1)).steps("m", "failed").steps("blind", "failed").says("--start 2024-01-01T00 --end 2024-01-01T04", "--full-refresh", unchanged)
		p.run(hours(0, 4), "m")
		p.leaves("m", func() { p.run(hours(1, 2), "m") })
		p.holds("m", "0|4 1|4 2|4 3|4")
	})
}

func TestARunningTotalUnderAKeyIsNotCountedTwice(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		total := "sum(worth)" + ifIncremental(" + coalesce((select total from {{ this }} t where t.customer = 1), 0)") + " as total"
		p := newProject(t, db, hourly("m", "select 1 as customer, _partition_hourly, "+total+ownRows+" group by 2", merges, `"unique_key": "customer"`),
			hourly("blind", "select 1 as customer, "+total+ownRows, merges, `"unique_key": "customer"`, noColumn))
		p.run(hours(0, 3))
		for _, rerun := range []Options{hours(2, 3), hours(1, 3)} {
			p.call(Run, rerun).says("--full-refresh", unchanged)
			p.has("select total from mart.m union all select total from mart.blind", "12 12")
		}
		db.MustExec("update mart.m set customer = 2, _partition_hourly = _partition_hourly - interval '2 hours'")
		p.leaves("m", func() { p.call(Run, hours(2, 3), "m").says("have since been overwritten", unchanged) })
	})
}

func TestAFirstRunThatTakesAllOfHistoryIsNotAddedTo(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", "select *, random() as noise from ("+eventRows+ifIncremental(" where date_trunc('hour', ts) = "+thisHour)+") own", appends))
		p.run(hours(0, 3))
		p.has("select count(*) from mart.m", "192")
	})
}

func TestARerunOfAnAppendGetsItsNewColumn(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const feature = `"on_schema_change": "append_new_columns"`
		p := newLiveProject(t, db, nil, hourly("m", hourOfRows, appends, feature))
		p.run(hours(0, 2))
		p.Define(testproject.Source("events", `"event_time": "ts"`), hourly("m", "select *, id * 2 as twice"+ownRows, appends, feature))
		p.declareLive(nil, hourly("m", hourOfRows, appends, feature))
		p.run(hours(0, 2).but(func(o *Options) { o.Changed = true }))
		p.has("select count(*), sum(twice) from mart.m", "8|56")
	})
}

func TestABatchSkipsOnlyItsTrimmedPartitions(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", eventRows+" where ts >= "+lo+" and ts < "+hi, declares(bounds+`, "batchable": true`)))
		p.run(hours(0, 3))
		db.MustExec("delete from raw.events where id < 5")
		p.setWorth("5", 2)
		p.call(Run, hours(0, 3).but(func(o *Options) { o.Batch, o.OnEmpty = 3, guard.KeepWhenEmpty })).steps("m", "skipped skipped done")
		p.has("select count(*), sum(worth) from mart.m", "12|16")
	})
}
