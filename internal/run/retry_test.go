package run

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

func TestRetryReplaysTheStoredWindowsMuchLater(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", "select *, '{{ var('label', 'none') }}' as label from ("+hourOfRows+") own"))
		p.call(Retry, noRange()).succeeds().steps("m", "")
		p.call(Run, hours(0, 1)).succeeds()
		p.setWorth("0", 1)
		p.vars = "{label: given}"
		p.call(Run, noRange().but(func(o *Options) { o.Range.Now = hourAt(2).Add(time.Minute) })).steps("m", "failed")
		p.setWorth("1", 1)
		p.vars = ""
		p.call(Retry, noRange()).steps("m", "done")
		p.has("select min(id), count(*), label from mart.m group by label order by 1", "0|4|none 4|4|given")
		p.call(Retry, noRange()).steps("m", "")
	})
}

func TestRetryRunsALaterPartitionAgainWhereItMustWin(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		// The second hour also gives a row of the third, which the third replaces.
		const strays = hourOfRows + " union all select -id, ts, _partition_hourly + interval '1 hour', worth from (" + hourOfRows + ") own where id = 4"
		p := newProject(t, db, latest(""), hourly("stray", strays, declares(`"column": "_partition_hourly", "writes": {"after": 1}`)), hourly("plain", hourOfRows))
		p.setWorth("0", 1)
		p.call(Run, hours(0, 3))
		p.setWorth("1", 1)
		p.call(Retry, noRange()).succeeds().steps("plain", "done").steps("latest", "done done").steps("stray", "done done")
		p.holds("latest", "2|1")
		p.holds("stray", "0|4 1|4 2|4")
	})
}

// lastTwoHours reads back without saying so, by a bound that cannot be worked out from its SQL.
func lastTwoHours(name, parent string, config ...string) node {
	return hourly(name, "select "+thisHour+" as _partition_hourly, count(*) as seen from {{ ref('"+parent+"') }} where _partition_hourly between "+
		thisHour+" - abs(-1) * interval '1 hour' and "+thisHour, config...)
}

func TestRetryRebuildsWhatMayHaveReadTheGap(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		own := declares(`"column": "_partition_hourly", "reads": {"parent": {"before": 0}}`)
		p := newProject(t, db, hourly("parent", hourOfRows), lastTwoHours("reader", "parent"), copyOf("declared", "parent", own), copyOf("adds", "parent", appends))
		p.setWorth("0", 1)
		p.call(Run, hours(0, 4))
		p.setWorth("1", 1)
		p.call(Retry, noRange()).succeeds().steps("parent", "done").steps("declared", "done").steps("adds", "done").steps("reader", "done done done")
		p.holds("adds", "0|4 1|4 2|4 3|4")
		p.has("select seen from mart.reader order by _partition_hourly", "4 8 8 8")
	})
}

func TestRetryRepeatsAPartitionWhoseLastHookFailed(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, `"post-hook": [{"sql": "insert into raw.audit values (1)", "transaction": false}]`))
		p.call(Run, hours(0, 1)).steps("m", "failed").says("its rows were written")
		db.MustExec("create table raw.audit (n int)")
		p.call(Retry, noRange()).steps("m", "done")
		p.has("select count(*) from raw.audit", "1")
		p.holds("m", "0|4")
	})
}

func TestAPartitionRunBeforeItsWindowClosedIsNotComplete(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows))
		p.call(Run, hours(0, 2).but(func(o *Options) { o.Range.Now = hourAt(2).Add(-time.Second) })).steps("m", "done open")
		p.has("select row_count from mart.dbtpart_ledger where state = 'open'", "4")
		p.call(Run, hours(0, 2).but(func(o *Options) { o.Missing = true })).steps("m", "done")
		// No --as-of closes a window that the warehouse's clock has not reached.
		p.call(Run, between("2100-01-01T00", "2100-01-01T01").but(func(o *Options) { o.Range.Now = longAfter.AddDate(100, 0, 0) })).steps("m", "open")
	})
}

// Every release must read testdata/ledger_v1.sql. Never change that file: add one for a new version.
func TestAVersion1LedgerIsReadWhole(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", "select *, '{{ var('label', 'none') }}' as label from ("+hourOfRows+") own"), dataTest("not_null", "m", "worth", nil))
		db.MustExec(string(must(os.ReadFile("testdata/ledger_v1.sql"))))
		db.Release()
		models := must(Status(t.Context(), p.open(longAfter), hours(0, 7), true))
		var states []ledger.State
		for _, partition := range models[0].Partitions {
			states = append(states, partition.State)
		}
		if want := []ledger.State{ledger.Done, ledger.Empty, ledger.Failed, ledger.Missing, ledger.Open, ledger.Done, ledger.Missing}; !slices.Equal(states, want) || *models[0].Partitions[0].Rows != 4 {
			t.Errorf("got %v, want %v", states, want)
		}
		p.call(Retry, noRange()).succeeds().steps("m", "done done").verdicts("pass pass")
		p.has("select min(id), count(*) from mart.m where label = 'stored'", "8|8")

		db.MustExec("update mart.dbtpart_ledger set format_version = 99 where state = 'created'")
		p.leaves("m", func() { p.call(Run, hours(6, 7)).says("format version 99", "upgrade dbtpart") })
	})
}

func TestARefusedRerunLeavesNothingOwed(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, appends))
		db.MustExec("create schema mart; create table mart.m as select id, ts, date_trunc('hour', ts) as _partition_hourly, 7 as worth from raw.events where id < 4")
		at := func(hour int) Options { return noRange().but(func(o *Options) { o.Range.Now = hourAt(hour) }) }
		p.call(Run, at(1)).steps("m", "failed").says("would add them again")
		p.call(Retry, noRange()).succeeds().steps("m", "")
		p.call(Run, at(2)).succeeds().steps("m", "done")
		p.holds("m", "0|4 1|4")
	})
}
