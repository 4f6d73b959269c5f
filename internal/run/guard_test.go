package run

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/manifest"
)

const unchanged = "nothing was changed"

func TestARerunThatWouldDoubleRowsIsRefused(t *testing.T) {
	const noColumn = `"meta": {"dbtpart": {"grain": "hour"}}`
	for name, c := range map[string]struct {
		model node
		way   string
	}{
		"append":                {hourly("m", hourOfRows, appends), "use delete+insert with unique_key='_partition_hourly'"},
		"append with no column": {hourly("m", "select id from ("+hourOfRows+") own", appends, noColumn), "use delete+insert with the partition column"},
		"no key and no column":  {hourly("m", "select id from ("+hourOfRows+") own", keyless, noColumn), "use delete+insert with the partition column"},
		"a null key":            {hourly("m", "select nullif(id, 4) as id, _partition_hourly from ("+hourOfRows+") own", `"unique_key": "id"`), "fill or filter out the nulls"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
				p := newProject(t, db, c.model)
				p.call(Run, hours(0, 2)).succeeds()
				p.leaves("m", func() { p.call(Run, hours(1, 2)).steps("m", "failed").says(unchanged, c.way) })
				db.MustExec("drop table mart." + ledger.Table) // as if dbt had built it
				p.leaves("m", func() { p.call(Run, hours(1, 2)).steps("m", "failed").says(unchanged, c.way) })
				p.call(Run, hours(2, 3)).succeeds()
				p.has("select count(*) from mart.m", "12")
			})
		})
	}
}

func TestAPreHookThatDeletesThePartitionMakesAppendRepeatable(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		const sql = `select id, '{{ var("target_partition") }}' as label from (` + hourOfRows + ") own"
		deleting := func(name, from string) node {
			return hourly(name, sql, appends, declares(`"column": "label"`),
				hook("pre-hook", "{% if is_incremental() %} delete from "+from+" = '{{ var('target_partition') }}' {% endif %}"))
		}
		p := newProject(t, db, deleting("m", "{{ this }} where label"), deleting("other", "raw.log where entry"))
		p.call(Run, hours(0, 2)).succeeds()
		p.call(Run, hours(1, 2)).steps("m", "done").steps("other", "failed")
		p.has("select count(*) from mart.m union all select count(*) from mart.other", "8 8")
	})
}

func TestAKeylessModelReplacesOnlyItsOwnRows(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		// The first hour has a row that belongs to the second.
		const sql = "select id, case id when 0 then timestamp '2024-01-01 01:00' else _partition_hourly end as _partition_hourly from (" + hourOfRows + ") own"
		p := newProject(t, db, hourly("m", sql, keyless), hourly("declared", hourOfRows, keyless, declares(`"column": "_partition_hourly", "writes": {"before": 0, "after": 0}`)))
		p.call(Run, hours(0, 3)).succeeds()
		p.call(Run, hours(2, 3)).succeeds()
		p.leaves("m", func() { p.call(Run, hours(1, 2)).steps("m", "failed").says(unchanged, "meta.dbtpart.writes") })
		p.holds("m", "0|3 1|5 2|4")
		db.MustExec("drop table mart." + ledger.Table)
		p.call(Run, hours(0, 3), "declared").succeeds()
		p.holds("declared", "0|4 1|4 2|4")
	})
}

func TestABatchWithRowsOutsideItsWindowIsRefused(t *testing.T) {
	t.Parallel()
	db := testdb.DuckDB(t)
	p := newProject(t, db, microbatch(db, "m", "select id, ts + (worth - 1) * interval '1 hour' as ts from {{ source('raw', 'events') }}"))
	p.setWorth("2", 1)
	p.call(Run, hours(1, 2)).steps("m", "failed").says("1 of its 4 rows", unchanged, "filter on model.batch")
	p.lacks("m")
	p.call(Run, hours(0, 1)).succeeds()
	p.leaves("m", func() { p.call(Run, hours(1, 2)).steps("m", "failed").says("1 of its 4 rows", unchanged) })
}

func TestTheHourThatComesTwiceIsAddedOnce(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows, appends, declares(`"column": "_partition_hourly", "timezone": "America/New_York"`)))
		db.MustExec("update raw.events set ts = ts + interval '307 days'")
		p.call(Run, between("2024-11-03T00", "2024-11-03T03")).steps("m", "done empty done done").says("comes twice")
		p.holds("m", "0|4 1|4 2|4")
		p.call(Retry, noRange()).steps("m", "")
	})
}

func TestAnEmptyResultOverRowsNeedsADecision(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows))
		onEmpty := func(choice guard.OnEmpty) Options { return hours(1, 2).but(func(o *Options) { o.OnEmpty = choice }) }
		p.call(Run, hours(0, 3)).succeeds()
		db.MustExec("delete from raw.events where id between 4 and 7")
		p.leaves("m", func() {
			p.call(Run, onEmpty("")).steps("m", "failed").says(unchanged, "--on-empty clear", "--on-empty keep")
			p.call(Run, onEmpty(guard.KeepWhenEmpty)).steps("m", "empty")
		})
		p.call(Run, onEmpty(guard.ClearWhenEmpty)).steps("m", "empty")
		p.holds("m", "0|4 2|4")
		p.call(Run, onEmpty("")).steps("m", "empty")
	})
}

func TestAnEmptyBatchDoesWhatItsWarehouseDoesOrFails(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, microbatch(db, "m", eventRows))
		p.call(Run, hours(0, 2)).succeeds()
		db.MustExec("delete from raw.events where id >= 4")
		o := p.call(Run, hours(1, 2))
		if db.Adapter() == "duckdb" {
			o.steps("m", "empty")
			p.holds("m", "0|4")
		} else {
			o.steps("m", "failed").says(unchanged, "--on-empty clear")
			p.holds("m", "0|4 1|4")
		}
	})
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

func TestAFullRefreshOnDuckDBReplacesTheTableOrLeavesIt(t *testing.T) {
	t.Parallel()
	db := testdb.DuckDB(t)
	p := newProject(t, db, microbatch(db, "m", eventRows))
	refresh := noRange().but(func(o *Options) { o.FullRefresh, o.Range.Now = true, hourAt(1).Add(time.Minute) })
	p.call(Run, hours(5, 6)).succeeds()
	p.setWorth("0", 0)
	p.leaves("m", func() {
		p.call(Run, refresh).steps("m", "failed skipped")
		p.call(Retry, noRange()).says("run it again with --full-refresh")
	})
	p.setWorth("1", 0)
	p.call(Run, refresh).succeeds()
	p.holds("m", "0|4 1|4")
}

func TestASecondRunOfAModelIsRefused(t *testing.T) {
	onEachWarehouse(t, func(t *testing.T, db testdb.DB) {
		p := newProject(t, db, hourly("m", hourOfRows), hourly("other", hourOfRows))
		var same, other *outcome
		p.call(Run, hours(0, 2).but(func(o *Options) {
			o.Report = func(e Event) {
				if e.Partition == "2024-01-01T00" {
					same, other = p.call(Run, hours(5, 6), "m"), p.call(Run, hours(5, 6), "other")
				}
			}
		}), "m").succeeds()
		same.says("another dbtpart is writing", unchanged, "wait for it")
		if db.Adapter() == "postgres" {
			other.succeeds()
		}
		p.holds("m", "0|4 1|4")
		p.call(Run, hours(5, 6), "m").succeeds()
	})
}

func TestALeaseKeepsOthersOutUntilItEnds(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.Postgres(t), hourly("m", hourOfRows))
	s, err := open(t.Context(), p.open(longAfter), noRange(), false)
	defer s.end()
	if err != nil {
		t.Fatal(err)
	}
	claim := func(run string) (release func(), o *outcome) {
		release, err := s.ledger.Lease(t.Context(), run, []*manifest.Node{s.graph.Models[0].Node}, func(err error) { t.Error(err) })
		return release, &outcome{t: t, err: err, Summary: &Summary{}}
	}
	release, o := claim("first")
	o.succeeds()
	_, o = claim("second")
	o.says("another dbtpart is writing m", unchanged, "its lease ends at")
	release()
	crashed, o := claim("third")
	o.succeeds()
	defer crashed()
	p.DB.MustExec("update mart.dbtpart_ledger set window_end = window_end - interval '4 minutes'")
	release, o = claim("fourth")
	o.succeeds()
	release()
}

func TestARunStopsWhenItsLockIsLost(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.Postgres(t), hourly("m", hourOfRows+stallsAt(1)))
	p.DB.MustExec("select pg_advisory_lock(1)")
	wait := p.start(context.Background(), hours(0, 9).but(func(o *Options) { o.Threads = 1 }))
	p.awaitSessions(stalled, 1)
	p.DB.MustExec(dropConnections)
	if o := wait().says("the connection that held the lock was lost"); o.Stopped == "" {
		t.Errorf("%+v", o.Summary)
	}
	p.holds("m", "0|4")
}

const dropConnections = "select pg_terminate_backend(pid, 60000) from pg_stat_activity where datname = current_database() and application_name = 'dbtpart' order by backend_start"

func TestAManifestForAnotherTargetIsRefused(t *testing.T) {
	t.Parallel()
	db := testdb.DuckDB(t)
	p := newProject(t, db, hourly("m", hourOfRows))
	for _, change := range []object{{"schema": "elsewhere"}, {"path": db.Path() + "/../another.duckdb"}, {"type": "postgres"}} {
		output := p.Output("UTC")
		for key, value := range change {
			output[key] = value
		}
		p.ConnectTo(output)
		project, err := runtest.Open(p.Dir, "", longAfter)
		if err == nil {
			options := hours(0, 1)
			options.Driver = func(conn.Target) (conn.Driver, error) { return nil, errors.New("it connected") }
			_, err = Run(t.Context(), project, options)
		}
		(&outcome{t: t, err: err}).says("does not fit the target dev", "--target", "dbt parse")
	}
}
