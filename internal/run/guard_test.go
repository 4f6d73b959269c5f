package run

import (
	"errors"
	"testing"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

const unchanged = "nothing was changed"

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
