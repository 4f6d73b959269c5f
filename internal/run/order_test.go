package run

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

func TestFirstAndLastBatchRunAloneWithTheHooks(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		logCount := func(kind string) string {
			return hook(kind, "insert into raw.log select '"+kind+" saw ' || count(*) from {{ this }}")
		}
		plain := newProject(t, db, microbatch(db, "m", eventRows))
		plain.call(Run, hours(0, 1)).succeeds()
		db.MustExec("drop schema raw cascade")
		p := newProject(t, db, microbatch(db, "m", eventRows, logCount("pre-hook"), logCount("post-hook")))
		p.call(Run, hours(1, 24)).succeeds()
		p.has("select entry from raw.log order by 1 desc", "pre-hook saw 4 post-hook saw 96")
	})
}

func TestVarDrivenPartitionsEachCarryTheHooks(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, hook("post-hook", "insert into raw.log values ('{{ var('target_partition') }}')")))
		p.setWorth("0", 1)
		p.call(Run, hours(0, 3)).steps("m", "done failed done")
		p.has("select entry from raw.log order by 1", "2024-01-01T00:00 2024-01-01T02:00")
	})
}

func TestAFirstRunWithNoRangeStartsAtBegin(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, microbatch(db, "m", eventRows))
		p.call(Run, noRange().but(func(o *Options) { o.Range.Now = hourAt(3).Add(time.Minute) })).steps("m", "done done done open")
	})
}

var runningTotal = hourly("total", `select `+thisHour+` as _partition_hourly, cast(sum(worth)
	{% if is_incremental() %} + coalesce((select worth from {{ this }} where _partition_hourly = `+thisHour+` - interval '1 hour'), 0) {% endif %} as bigint) as worth
	from (`+hourOfRows+`) own`)

func TestAModelThatReadsItselfGoesInOrderAndStopsAtAGap(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, runningTotal)
		p.setWorth("0", 3)
		p.call(Run, hours(0, 6)).steps("total", "done done done failed skipped skipped").says("it needs total/2024-01-01T03")
		p.setWorth("1", 3)
		p.call(Retry, noRange()).steps("total", "done done done")
		p.has("select worth from mart.total order by _partition_hourly", "4 8 12 16 20 24")
	})
}

// latest has one row, which each partition replaces.
func latest(condition string) node {
	return hourly("latest", "select 1 as id, min(_partition_hourly) as _partition_hourly, sum(worth) as worth from ("+hourOfRows+condition+") own", `"unique_key": "id"`)
}

func TestVarDrivenPartitionsStageTogetherAndCommitInOrder(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.Postgres(t), latest(stallsAt(1)))
	p.DB.MustExec("select pg_advisory_lock(1)")
	wait := p.start(t.Context(), hours(0, 5))
	p.awaitSessions(stalled, 1)
	p.awaitSessions("state = 'idle in transaction'", 3)
	p.holds("latest", "0|1")
	p.DB.MustExec("select pg_advisory_unlock(1)")
	wait().succeeds()
	p.holds("latest", "4|1")
}

func TestAStagedPartitionMakesWayForASessionThatWaitsForIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.Postgres(t), hourly("m", `{% if var("target_partition") == "2024-01-01T01:00" %}
		select id, ts, ts as _partition_hourly, worth from raw.other {% else %} `+hourOfRows+` {% endif %}`))
	// The second partition waits for a session that waits for the third.
	p.DB.MustExec("create table raw.other as select * from raw.events where id = 4; begin; lock table raw.other")
	wait := p.start(t.Context(), hours(0, 3))
	eventually(t, "the third is staged", func() bool {
		return len(p.DB.Rows("select 1 from pg_locks where relation = cast('raw.events' as regclass) and database = (select oid from pg_database where datname = current_database())")) == 1 &&
			len(p.DB.Rows("select 1 from pg_locks where relation = cast('raw.other' as regclass) and not granted")) == 1
	})
	p.DB.MustExec("set local lock_timeout = '1min'; lock table raw.events; commit")
	wait().succeeds()
	p.holds("m", "0|4 1|1 2|4")
}

func TestAFailureSkipsOnlyWhatDependsOnIt(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("parent", hourOfRows), copyOf("child", "parent"), copyOf("grandchild", "child"), hourly("apart", "select "+thisHour+" as _partition_hourly"))
		p.setWorth("0", 1)
		o := p.call(Run, hours(0, 3)).steps("parent", "done failed done").steps("child", "done skipped done").steps("grandchild", "done skipped done").steps("apart", "done done done")
		o.says("worthless", "it needs parent/2024-01-01T01")
		if o.Pass != 9 || o.Error != 1 || o.Skip != 2 {
			t.Errorf("%+v", o.Summary)
		}
		p.holds("grandchild", "0|4 2|4")
		p.has("select model, window_start from mart.dbtpart_ledger where state = 'failed' and detail like '%worthless%'", "parent|2024-01-01 01:00:00")
	})
}

func TestAFailedFirstPartitionLeavesNoTable(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows))
		p.setWorth("0", 0)
		p.call(Run, hours(0, 3)).steps("m", "failed skipped skipped").says("which creates the table, failed")
		p.lacks("m")
		p.setWorth("1", 0)
		p.call(Retry, noRange()).steps("m", "done done done")
	})
}

func TestARepeatedErrorStopsItsModelOnly(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows), hourly("apart", "select "+thisHour+" as _partition_hourly"))
		p.setWorth("0", 1, 2, 3, 4, 5, 6, 7)
		p.call(Run, hours(0, 9).but(func(o *Options) { o.Threads = 1 })).says("the same error came 5 times in a row").
			steps("m", "done "+strings.Repeat("failed ", maxRepeats)+"skipped skipped skipped").steps("apart", strings.Repeat("done ", 8)+"done")
	})
}

func TestFailFastStopsAtOnce(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows))
		p.setWorth("0", 2)
		o := p.call(Run, hours(0, 24).but(func(o *Options) { o.FailFast = true }))
		if o.Pass != 2 || o.Error != 1 || o.Skip != 21 || !strings.Contains(o.Stopped, "--fail-fast") {
			t.Errorf("%v, %+v", o.err, o.Summary)
		}
		p.holds("m", "0|4 1|4")
	})
}

func TestAnInterruptCancelsTheQueryAndKeepsWhatIsDone(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const endless = ` {% if var("target_partition") == "2024-01-01T02:00" %}
			and (with recursive up as (select max(worth) as n from raw.events union all select n from up where n > 1) select count(*) from up) > 0 {% endif %}`
		p := newProject(t, db, hourly("m", hourOfRows+endless))
		p.setWorth("2", 40)
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		o := p.callIn(ctx, Run, hours(0, 12).but(func(o *Options) {
			o.Report = func(e Event) {
				if e.Partition == "2024-01-01T01" {
					time.AfterFunc(100*time.Millisecond, interrupt)
				}
			}
		}))
		if !errors.Is(o.err, context.Canceled) || o.Pass != 2 || o.Skip != 10 {
			t.Fatalf("%v, %+v", o.err, o.Summary)
		}
		p.holds("m", "0|4 1|4")
		if db.Adapter() == "postgres" {
			p.awaitSessions("backend_type = 'client backend'", 0)
		}
		p.setWorth("1", 40)
		p.call(Retry, noRange()).steps("m", strings.Repeat("done ", 9)+"done")
	})
}

func TestADryRunWritesNothing(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows), projectHook(onRunStart, "insert into raw.log values ('start')"))
		dry := func(o *Options) { o.DryRun = true }
		p.call(Run, hours(0, 2).but(dry)).steps("m", "planned planned")
		p.has("select count(*) from information_schema.schemata where schema_name = 'mart'", "0")
		p.has("select count(*) from raw.log", "0")
		p.setWorth("0", 1)
		p.call(Run, hours(0, 2))
		p.leaves(ledger.Table, func() { p.call(Retry, noRange().but(dry)).steps("m", "planned") })
	})
}

func TestProjectHooksRunOnceAroundARun(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows),
			projectHook(onRunStart, "insert into raw.log select 'start saw ' || count(*) from information_schema.tables where table_name = 'm'"),
			projectHook(onRunEnd, "insert into raw.log select '{{ schemas | join }} has ' || count(*) from mart.m"))
		p.setWorth("0", 1)
		p.call(Run, hours(0, 3)).steps("m", "done failed done")
		p.has("select entry from raw.log order by 1 desc", "start saw 0 mart has 8")
		p.call(Run, hours(3, 4).but(func(o *Options) { o.SkipProjectHooks = true })).succeeds()
		p.has("select count(*) from raw.log", "2")
	})
}

func TestAFailedStartHookStopsOnlyAFailFastRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.DuckDB(t), hourly("m", hourOfRows), projectHook(onRunStart, "select * from absent"))
	p.call(Run, hours(0, 2).but(func(o *Options) { o.FailFast = true })).steps("m", "").says("absent")
	if o := p.call(Run, hours(0, 2)).steps("m", "done done"); o.Error != 1 {
		t.Errorf("%+v", o.Summary)
	}
}

func TestWhatNeedsDbtIsRefusedUpFrontWithoutIt(t *testing.T) {
	t.Setenv("DBTPART_DBT", "absent")
	for reason, nodes := range map[string][]node{
		"only dbt can run the hook p-on-run-end-0": {hourly("m", hourOfRows), projectHook(onRunEnd, "select {{ results | length }}")},
		"only dbt applies its persist_docs":        {hourly("m", hourOfRows, `"persist_docs": {"relation": true}`)},
		"stands between partitioned models":        {hourly("m", hourOfRows), testproject.Model("t", "select * from {{ ref('m') }}", `"materialized": "table"`), copyOf("child", "t")},
	} {
		p := newProject(t, testdb.DuckDB(t), nodes...)
		p.call(Run, hours(0, 3)).says(reason, "set DBTPART_DBT")
		p.lacks("m")
	}
}
