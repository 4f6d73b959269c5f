package run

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
	p := projectOf(t, db,
		model{name: "clicks", config: hourly, sql: `
			{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='clicked_at', batch_size='hour', begin='2024-01-01') }}
			select id as click_id, user_id, "at" as clicked_at from {{ source('raw', 'events') }}`},
		model{name: "first_clicks", config: hourly, meta: object{"reads": object{"clicks": object{"before": 7}}},
			sql: testproject.Snippet(t, "docs/backfills.md", "sql")})
	const firstClicks = "select click_id from mart.first_clicks order by 1"
	p.run(between("2024-01-01T00", "2024-01-01T20"))
	expect(t, "first clicks", db.Rows(firstClicks), "0", "1", "3", "5")

	// A late click comes before click 5, which is then no longer a first one.
	db.MustExec("insert into raw.events values (9, 1, '2024-01-01 11:30:00')")
	expect(t, "steps", p.run(only("2024-01-01T11"), "clicks+").ran(), append(stepsOf("clicks", "2024-01-01", 11, 12), stepsOf("first_clicks", "2024-01-01", 11, 19)...)...)
	expect(t, "restated", db.Rows(firstClicks), "0", "1", "3")

	t.Run("dbt leaves the same rows", func(t *testing.T) {
		if _, err := exec.LookPath("dbt"); err != nil {
			testdb.MissingDbt(t, "needs dbt, with its DuckDB adapter, on PATH")
		}
		testproject.Put(t, p.Dir, testproject.Files{"models/sources.yml": `sources: [{name: raw, tables: [{name: events, config: {event_time: '"at"'}}]}]`})
		db.MustExec("drop schema mart cascade")
		db.Release()
		dbt := exec.CommandContext(t.Context(), "dbt", "run", "--event-time-start", "2024-01-01", "--event-time-end", "2024-01-01 20:00:00")
		dbt.Dir, dbt.Env = p.Dir, append(os.Environ(), "DO_NOT_TRACK=1")
		if out, err := dbt.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		expect(t, "by dbt", db.Rows(firstClicks), "0", "1", "3")
		db.MustExec("drop schema mart cascade")
		p.run(between("2024-01-01T00", "2024-01-01T20"))
		expect(t, "from dbt's manifest", db.Rows(firstClicks), "0", "1", "3")
	})
}
