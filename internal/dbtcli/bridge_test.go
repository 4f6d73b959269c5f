package dbtcli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adaptertest"
	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

func TestBridgePolling(t *testing.T) {
	o := adaptertest.ViaDbt(t, adaptertest.NewTarget(t, adaptertest.DuckDBOutput()))
	c := adaptertest.Connect(t, o)
	dbtcli.UsePolling(c.Driver)
	adaptertest.Sessions(t, o, c, "text", "errors", "release")
}

func TestBridgeOutlivesItsSeeds(t *testing.T) {
	c := adaptertest.Connect(t, adaptertest.ViaDbt(t, adaptertest.NewTarget(t, adaptertest.PostgresOutput(testdb.Postgres(t)))))
	dbtcli.SetLifetimeSessions(c.Driver, 4)
	old := adaptertest.Session(t, c)
	adaptertest.Check(t, old.Exec(t.Context(), "create temp table mine as select 1"))
	for i := range 5 {
		s := adaptertest.Session(t, c)
		adaptertest.WantRows(t, s, fmt.Sprint(i), fmt.Sprint("select ", i))
		s.Close()
	}
	adaptertest.WantRows(t, old, "1", "select * from mine")
	old.Close()
	processes := dbtcli.ProcessFolders(c.Driver)
	adaptertest.Check(t, c.Release())
	if len(processes) != 2 {
		t.Fatalf("got %d processes, want 2", len(processes))
	}
	for _, dir := range processes {
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s was left behind", dir)
		}
	}
}

func TestBridgeSurvivesDbtDying(t *testing.T) {
	c := adaptertest.Connect(t, adaptertest.ViaDbt(t, adaptertest.NewTarget(t, adaptertest.DuckDBOutput())))
	s := adaptertest.Session(t, c)
	adaptertest.Check(t, s.Exec(t.Context(), "create table t as select 1"))
	dbtcli.KillFirstProcess(c.Driver)
	adaptertest.WantError(t, s.Exec(t.Context(), "select 1"), "the connection through dbt ended")
	s.Close()
	adaptertest.WantRows(t, adaptertest.Session(t, c), "1", "select * from t")
}

func TestBridgeIgnoresTheUsersSwitches(t *testing.T) {
	for _, name := range []string{"DBT_QUIET", "DBT_FAIL_FAST", "DBT_WARN_ERROR", "DBT_SINGLE_THREADED"} {
		t.Setenv(name, "true")
	}
	o := adaptertest.ViaDbt(t, adaptertest.NewTarget(t, adaptertest.Settings{"type": "duckdb", "path": "{{ var('file') }}.duckdb"}))
	adaptertest.WriteFile(t, filepath.Join(o.Project.Dir, "dbt_project.yml"), `
name: shop
profile: shop
quoting: {identifier: false}
on-run-start: select * from nowhere
flags: {fail_fast: true, log_level: none, warn_error_options: {error: all}}`)
	o = adaptertest.ViaDbt(t, adaptertest.OpenTarget(o.Project.Dir))
	o.Project.CommandVars.SetStr("file", jinja.Str("named"))
	c := adaptertest.Connect(t, o)
	a, b := adaptertest.Session(t, c), adaptertest.Session(t, c)
	adaptertest.WantError(t, a.Exec(t.Context(), "select * from nowhere"), "nowhere")
	a.Close()
	adaptertest.WantRows(t, b, "named", "select current_database()")
}

func TestBridgeReportsABadProfile(t *testing.T) {
	_, err := adaptertest.Connect(t, adaptertest.ViaDbt(t, adaptertest.NewTarget(t, adaptertest.Settings{"type": "postgres", "schema": "s", "dbname": "d"}))).Open(t.Context())
	adaptertest.WantError(t, err, "the connection through dbt ended", "'host' is a required property")
}

// A warehouse without a query for columns has dbt's adapter asked, as the cloud ones do.
func TestBridgeDescribesWithDbtsAdapter(t *testing.T) {
	db := testdb.Postgres(t)
	db.MustExec(`create table "Events" (id int); create view recent as select id from "Events"`)
	o := adaptertest.ViaDbt(t, adaptertest.NewTarget(t, adaptertest.PostgresOutput(db)))
	connector := *o.Connector
	connector.Columns = nil
	o.Connector = &connector
	s := adaptertest.Session(t, adaptertest.Connect(t, o))
	columns := []warehouse.Column{{Name: "id", Type: "integer"}}
	for name, want := range map[string]*warehouse.Table{"Events": {Columns: columns}, "recent": {IsView: true, Columns: columns}, "absent": nil} {
		got, err := s.Describe(t.Context(), warehouse.Relation{Path: [3]string{db.Name(), "public", name}, Quoted: [3]bool{true, true, true}})
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, want)
		}
	}
}
