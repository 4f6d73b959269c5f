//go:build cgo

package scenarios_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

func TestTheRecipeThatReadsBeforeItsBatch(t *testing.T) {
	db := testdb.DuckDB(t)
	// One user clicks every 5 hours, and the other every 9.
	db.MustExec(`create schema raw; create table raw.events as select n as id, n % 2 as user_id,
		timestamp '2024-01-01 00:10:00' + (n // 2) * (5 + n % 2 * 4) * interval 1 hour as "at" from range(6) as g(n)`)
	hourly := object{"incremental_strategy": "microbatch", "batch_size": "hour", "begin": "2024-01-01", "event_time": "clicked_at"}
	p := newProject(t, db,
		model{name: "clicks", parents: []string{"events"}, config: hourly, sql: `
			{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='clicked_at', batch_size='hour', begin='2024-01-01') }}
			select id as click_id, user_id, "at" as clicked_at from {{ source('raw', 'events') }}`},
		model{name: "first_clicks", parents: []string{"clicks"}, config: hourly, meta: object{"reads": object{"clicks": object{"before": 7}}},
			sql: testproject.Snippet(t, "docs/backfills.md", "sql")})
	const firstClicks = "select click_id from built.first_clicks order by 1"
	p.run(between("2024-01-01T00", "2024-01-01T20"))
	expect(t, "first clicks", db.Rows(firstClicks), "0", "1", "3", "5")

	// A late click comes before click 5, which is then no longer a first one.
	db.MustExec("insert into raw.events values (9, 1, '2024-01-01 11:30:00')")
	expect(t, "steps", p.run(only("2024-01-01T11"), "clicks+").steps, append(hours("clicks", "2024-01-01", 11, 12), hours("first_clicks", "2024-01-01", 11, 19)...)...)
	expect(t, "restated", db.Rows(firstClicks), "0", "1", "3")

	t.Run("dbt leaves the same rows", func(t *testing.T) {
		if _, err := exec.LookPath("dbt"); err != nil {
			testdb.MissingDbt(t, "needs dbt, with its DuckDB adapter, on PATH")
		}
		p.write("models/sources.yml", `sources: [{name: raw, tables: [{name: events, config: {event_time: '"at"'}}]}]`)
		db.MustExec("drop schema built cascade")
		db.Release()
		dbt := exec.CommandContext(t.Context(), "dbt", "run", "--event-time-start", "2024-01-01", "--event-time-end", "2024-01-01 20:00:00")
		dbt.Dir, dbt.Env = p.dir, append(os.Environ(), "DO_NOT_TRACK=1")
		if out, err := dbt.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		expect(t, "by dbt", db.Rows(firstClicks), "0", "1", "3")
		db.MustExec("drop schema built cascade")
		p.run(between("2024-01-01T00", "2024-01-01T20"))
		expect(t, "from dbt's manifest", db.Rows(firstClicks), "0", "1", "3")
	})
}
