package run

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/testdb"
)

// stamped rows are in their tests' scope by the time at which they were written.
const stamped = "select *, current_timestamp as _last_dbt_run_at from (" + hourOfRows + ") own"

// verdicts requires the outcomes of the tests that ran, in sorted order.
func (o *outcome) verdicts(want string) *outcome {
	o.t.Helper()
	var got []string
	for _, event := range o.events {
		if event.Kind == TestEvent {
			got = append(got, map[bool]string{true: "scoped:"}[event.Scoped]+string(event.State))
		}
	}
	slices.Sort(got)
	if strings.Join(got, " ") != want {
		o.t.Fatalf("tests:\n got %s\nwant %s\n%v, %+v", strings.Join(got, " "), want, o.err, o.Summary)
	}
	return o
}

func TestAFailedTestKeepsItsPartitionUncommitted(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", stamped), dataTest("not_null", "m", "worth", nil), copyOf("child", "m"))
		p.call(Run, hours(1, 2), "m").succeeds()
		p.setWorth("null", 1)
		p.call(Run, hours(0, 3).tested()).steps("m", "done failed done").steps("child", "done skipped done").
			verdicts("scoped:fail scoped:pass scoped:pass").says("not_null_m_worth failed, so the partition was rolled back")
		p.has("select count(*), count(worth) from mart.m", "12|12")
		p.call(Retry, noRange()).steps("m", "failed").verdicts("scoped:fail")
		p.setWorth("1", 1)
		p.call(Retry, noRange()).succeeds()
		p.holds("child", "0|4 1|4 2|4")
	})
}

func TestAFailedTestOfAFirstPartitionLeavesNoTable(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", stamped), dataTest("not_null", "m", "worth", nil))
		p.setWorth("null", 0)
		p.call(Run, hours(0, 2).tested()).steps("m", "failed skipped")
		p.lacks("m")
	})
}

func TestBatchesOfOneBuildCannotShareAKey(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, microbatch(db, "m", "select *, case id when 12 then 8 else id end as code from ("+eventRows+") own", `"unique_key": `+
			map[string]string{"postgres": `["id", "ts"]`, "duckdb": "null"}[db.Adapter()]), dataTest("unique", "m", "code", nil))
		p.call(Run, hours(0, 6).tested()).steps("m", "done done done failed done done")
	})
}

func TestAWarningCommitsUnlessItIsAnError(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.DuckDB(t), hourly("m", stamped), dataTest("not_null", "m", "worth", object{"severity": "warn"}))
	p.setWorth("null", 1, 2)
	p.call(Run, hours(0, 2).tested()).succeeds().verdicts("pass scoped:warn")
	p.call(Run, hours(2, 3).tested().but(func(o *Options) { o.WarnError = true })).steps("m", "failed")
}

func TestAWholeTableTestRunsOnceAndHoldsBackReaders(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		singular := dataTest("singular", "m", "", nil).With("raw_code", "select 1 from {{ ref('m') }} having count(worth) <> 12")
		delete(singular, "test_metadata")
		p := newProject(t, db, hourly("m", stamped), singular, copyOf("child", "m"))
		p.setWorth("null", 2)
		p.call(Run, hours(0, 3).tested()).verdicts("fail").steps("child", "skipped skipped skipped").says("a test of m failed")
		p.setWorth("1", 2)
		p.call(Retry, noRange()).succeeds().verdicts("pass")
		p.has("select count(worth) from mart.child", "12")
	})
}

func TestAScopeThatSawNoRowsHasNotPassed(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", stamped), dataTest("not_null", "m", "worth", nil))
		p.call(Run, hours(0, 1).tested()).succeeds()
		p.call(Run, hours(1, 2).but(func(o *Options) { o.Range.Now = time.Now() })).succeeds()
		db.MustExec("update mart.m set _last_dbt_run_at = '2000-01-01'")
		p.call(Test, noRange()).verdicts("scoped:error").says("holds none of the 4 rows", "meta.dbtpart.scope: false")
		if db.Adapter() == "postgres" {
			db.MustExec(`create function backdate() returns trigger language plpgsql as $$ begin new._last_dbt_run_at = '2000-01-01'; return new; end $$;
				create trigger backdate before insert on mart.m for each row execute function backdate()`)
			p.leaves("m", func() { p.call(Run, hours(2, 3).tested()).verdicts("scoped:error").steps("m", "failed") })
		}
	})
}

func TestTestTakesWhatHasNotPassedYet(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, microbatch(db, "m", eventRows), dataTest("not_null", "m", "worth", nil))
		p.call(Test, noRange()).verdicts("error").says("run `dbtpart run` first")
		p.call(Run, hours(0, 1)).succeeds()
		p.call(Test, noRange()).verdicts("pass")
		db.MustExec("update mart.m set worth = null")
		p.call(Run, hours(1, 2)).succeeds()
		p.call(Test, noRange()).verdicts("scoped:pass")
		p.call(Test, hours(0, 1)).verdicts("fail")
		p.call(Run, hours(2, 3)).succeeds()
		p.call(Test, noRange()).verdicts("fail")
		p.call(Test, hours(1, 3)).verdicts("scoped:pass")
	})
}

func TestTestDoesNotPassOverAHookThatOnlyDbtCanRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.DuckDB(t), hourly("m", stamped), dataTest("not_null", "m", "worth", nil), projectHook(onRunEnd, "select {{ results | length }}"))
	skip := func(o *Options) { o.SkipProjectHooks = true }
	p.call(Run, hours(0, 1).but(skip)).succeeds()
	p.call(Test, noRange()).verdicts("").says("p-on-run-end-0", "--skip-project-hooks")
	p.call(Test, noRange().but(skip)).verdicts("pass")
}
