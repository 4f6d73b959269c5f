package dbtcli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/rewrite"
)

func dbtCommand(words ...string) rewrite.Command {
	return rewrite.Command{Args: append([]string{"dbt"}, words...)}
}

func TestNoDbt(t *testing.T) {
	o := target(t, duckDBOutput())
	o.ViaDbt = true
	t.Setenv("PATH", t.TempDir())
	t.Setenv("DBT", "")
	t.Setenv("DBTPART_DBT", "")
	_, err := New(o)
	for _, err := range []error{err, Dbt{}.Available(), Dbt{o.Project, o.Output}.Run(t.Context(), dbtCommand("run"), t.TempDir())} {
		wantError(t, err, "on PATH", "DBTPART_DBT")
		if !errors.Is(err, ErrNoDbt) {
			t.Errorf("%v is not ErrNoDbt", err)
		}
	}
	t.Setenv("DBT", "second")
	wantError(t, Dbt{}.Available(), "at second; set DBT ")
	t.Setenv("DBTPART_DBT", "first")
	wantError(t, Dbt{}.Available(), "at first; set DBTPART_DBT ")
}

func TestRun(t *testing.T) {
	o := viaDbt(t, target(t, settings{"type": "duckdb", "path": "warehouse.duckdb"}))
	dbt, artifacts := Dbt{o.Project, o.Output}, t.TempDir()
	write(t, filepath.Join(o.Project.Dir, "models/good.sql"), "select '{{ env_var('DAY') }} {{ flags.FULL_REFRESH }}' as seen")
	write(t, filepath.Join(o.Project.Dir, "models/bad.sql"), "select cast('analytics' as int) {{ config(materialized='table') }}")
	t.Setenv("DBT_FULL_REFRESH", "true")
	t.Setenv("DBT_DEFER", "true")
	t.Setenv("DBT_ENV_SECRET_WORD", "analytics")
	t.Setenv("DAY", "stale")
	command := dbtCommand("run")
	command.Env = map[string]string{"DAY": "monday"}

	err := dbt.Run(t.Context(), command, artifacts)
	wantError(t, err, "dbt run failed: Runtime Error in model bad", "Could not convert string '*****'")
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
	check(t, dbt.Run(t.Context(), dbtCommand("parse"), artifacts))
	wantError(t, dbt.Run(t.Context(), dbtCommand("run", "--select", "renamed"), artifacts), "selected no model")
	wantError(t, dbt.Run(t.Context(), dbtCommand("run", "--no-such-flag"), artifacts), "--no-such-flag")

	wantRows(t, session(t, connect(t, o)), "monday False", "select seen from good")
	if err := dbt.Run(t.Context(), command, artifacts); !errors.Is(err, ErrLocked) {
		t.Errorf("got %v, want the file locked", err)
	}
}
