//go:build cgo

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

func TestTheAirflowDAGBuildsItsOwnInterval(t *testing.T) {
	if _, err := exec.LookPath("airflow"); err != nil {
		t.Skip("needs Airflow 3 on PATH")
	}
	db, home := testdb.DuckDB(t), t.TempDir()
	dir := fixtures.Copy(t, "ads", "duckdb", fixtures.Compiled)
	fixtures.UseDatabase(t, dir, db.Name())
	testproject.Put(t, dir, testproject.Files{"profiles.yml": "ads: {target: duckdb, outputs: {duckdb: {type: duckdb, path: '" + db.Path() + "'}}}"})
	testproject.Put(t, home, testproject.Files{filepath.Join("dags", "hourly.py"): testproject.Snippet(t, "docs/backfills.md", "python")})
	db.MustExec(fixtures.Get(t, "ads").LoadSQL(t))
	db.Release()
	airflow := func(args ...string) {
		command := exec.CommandContext(t.Context(), "airflow", args...)
		command.Env = append(os.Environ(), "AIRFLOW_HOME="+home, "AIRFLOW__CORE__LOAD_EXAMPLES=false", "AIRFLOW_VAR_DBT_PROJECT_DIR="+dir)
		if out, err := command.CombinedOutput(); err != nil {
			t.Fatalf("airflow %v: %v\n%s", args, err, out)
		}
	}
	airflow("db", "migrate")
	// A run at 11:00 has the hour before it, however much later it is tried again.
	for range 2 {
		airflow("dags", "test", "hourly_partitions", "2022-12-16T11:00:00+00:00")
	}
	if got := db.Rows("select _partition_hourly, count(*) from fct_impressions group by 1"); !slices.Equal(got, []string{"2022-12-16 10:00:00|60"}) {
		t.Errorf("got %v", got)
	}
}
