package dbtcli_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adaptertest"
	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/rewrite"
)

func dbtCommand(words ...string) rewrite.Command {
	return rewrite.Command{Args: append([]string{"dbt"}, words...)}
}

func TestNoDbt(t *testing.T) {
	o := adaptertest.NewTarget(t, adaptertest.DuckDBOutput())
	o.ViaDbt = true
	t.Setenv("PATH", t.TempDir())
	t.Setenv("DBT", "")
	t.Setenv("DBTPART_DBT", "")
	_, err := adaptertest.NewConnection(o)
	for _, err := range []error{err, dbtcli.Available(), dbtcli.Dbt{Target: o.Target}.Run(t.Context(), dbtCommand("run"), t.TempDir())} {
		adaptertest.WantError(t, err, "on PATH", "DBTPART_DBT")
		if !errors.Is(err, dbtcli.ErrNoDbt) {
			t.Errorf("%v is not ErrNoDbt", err)
		}
	}
	t.Setenv("DBT", "second")
	adaptertest.WantError(t, dbtcli.Available(), "at second; set DBT ")
	t.Setenv("DBTPART_DBT", "first")
	adaptertest.WantError(t, dbtcli.Available(), "at first; set DBTPART_DBT ")
}

func TestRun(t *testing.T) {
	o := adaptertest.ViaDbt(t, adaptertest.NewTarget(t, adaptertest.Settings{"type": "duckdb", "path": "warehouse.duckdb"}))
	dbt, artifacts := dbtcli.Dbt{Target: o.Target}, t.TempDir()
	adaptertest.WriteFile(t, filepath.Join(o.Project.Dir, "models/good.sql"), "select '{{ env_var('DAY') }} {{ flags.FULL_REFRESH }}' as seen")
	adaptertest.WriteFile(t, filepath.Join(o.Project.Dir, "models/bad.sql"), "select cast('analytics' as int) {{ config(materialized='table') }}")
	t.Setenv("DBT_FULL_REFRESH", "true")
	t.Setenv("DBT_DEFER", "true")
	t.Setenv("DBT_ENV_SECRET_WORD", "analytics")
	t.Setenv("DAY", "stale")
	command := dbtCommand("run")
	command.Env = map[string]string{"DAY": "monday"}

	err := dbt.Run(t.Context(), command, artifacts)
	adaptertest.WantError(t, err, "dbt run failed: Runtime Error in model bad", "Could not convert string '*****'")
	if strings.ContainsAny(err.Error(), "\x1b{") {
		t.Errorf("got %q", err)
	}
	for path, want := range map[string]bool{
		filepath.Join(artifacts, "manifest.json"): true, filepath.Join(artifacts, "logs", "dbt.log"): true,
		filepath.Join(o.Project.Dir, "target"): false, filepath.Join(o.Project.Dir, "logs"): false,
	} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
	adaptertest.Check(t, dbt.Run(t.Context(), dbtCommand("parse"), artifacts))
	adaptertest.WantError(t, dbt.Run(t.Context(), dbtCommand("run", "--select", "renamed"), artifacts), "selected no model")
	adaptertest.WantError(t, dbt.Run(t.Context(), dbtCommand("run", "--no-such-flag"), artifacts), "--no-such-flag")

	adaptertest.WantRows(t, adaptertest.Session(t, adaptertest.Connect(t, o)), "monday False", "select seen from good")
	adaptertest.WantError(t, dbt.Run(t.Context(), command, artifacts), "warehouse.duckdb", "another process has the DuckDB file open", "then run again")
}
