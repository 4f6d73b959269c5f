package dbtcli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

func TestBridgePolling(t *testing.T) {
	o := viaDbt(t, target(t, duckDBOutput()))
	s := suite{o, connect(t, o)}
	bridgeOf(s.c).poll = true
	t.Run("text", s.text)
	t.Run("errors", s.errors)
	t.Run("release", s.release)
}

func TestBridgeOutlivesItsSeeds(t *testing.T) {
	c := connect(t, viaDbt(t, target(t, postgresOutput(testdb.Postgres(t)))))
	b := bridgeOf(c)
	b.lifetimeSessions = 4
	old := session(t, c)
	check(t, old.Exec(t.Context(), "create temp table mine as select 1"))
	for i := range 5 {
		s := session(t, c)
		wantRows(t, s, fmt.Sprint(i), fmt.Sprint("select ", i))
		s.Close()
	}
	wantRows(t, old, "1", "select * from mine")
	old.Close()
	processes := b.processes
	check(t, c.Release())
	if len(processes) != 2 {
		t.Fatalf("got %d processes, want 2", len(processes))
	}
	for _, p := range processes {
		if _, err := os.Stat(p.dir); err == nil {
			t.Errorf("%s was left behind", p.dir)
		}
	}
}

func TestBridgeSurvivesDbtDying(t *testing.T) {
	c := connect(t, viaDbt(t, target(t, duckDBOutput())))
	s := session(t, c)
	check(t, s.Exec(t.Context(), "create table t as select 1"))
	bridgeOf(c).processes[0].group.kill()
	wantError(t, s.Exec(t.Context(), "select 1"), "the connection through dbt ended")
	s.Close()
	wantRows(t, session(t, c), "1", "select * from t")
}

func TestBridgeIgnoresTheUsersSwitches(t *testing.T) {
	for _, name := range []string{"DBT_QUIET", "DBT_FAIL_FAST", "DBT_WARN_ERROR", "DBT_SINGLE_THREADED"} {
		t.Setenv(name, "true")
	}
	o := viaDbt(t, target(t, settings{"type": "duckdb", "path": "{{ var('file') }}.duckdb"}))
	write(t, filepath.Join(o.Project.Dir, "dbt_project.yml"), `
name: shop
profile: shop
quoting: {identifier: false}
on-run-start: select * from nowhere
flags: {fail_fast: true, log_level: none, warn_error_options: {error: all}}`)
	o = viaDbt(t, openProject(o.Project.Dir))
	o.Project.CommandVars.SetStr("file", jinja.Str("named"))
	c := connect(t, o)
	a, b := session(t, c), session(t, c)
	wantError(t, a.Exec(t.Context(), "select * from nowhere"), "nowhere")
	a.Close()
	wantRows(t, b, "named", "select current_database()")
}

func TestBridgeReportsABadProfile(t *testing.T) {
	_, err := connect(t, viaDbt(t, target(t, settings{"type": "postgres", "schema": "s", "dbname": "d"}))).Session(t.Context())
	wantError(t, err, "the connection through dbt ended", "'host' is a required property")
}
