//go:build cgo

package main

import (
	"database/sql"
	"errors"
	"maps"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestRunScripts has the scripts that need embedded DuckDB.
func TestRunScripts(t *testing.T) {
	commands := maps.Clone(scriptCommands)
	commands["duckdb"] = plainCommand("duckdb FILE", 1, func(ts *testscript.TestScript, args []string) {
		db, err := sql.Open("duckdb", ts.MkAbs("warehouse.duckdb"))
		ts.Check(err)
		_, err = db.Exec(ts.ReadFile(args[0]))
		ts.Check(errors.Join(err, db.Close()))
	})
	testscript.Run(t, testscript.Params{Dir: filepath.Join("testdata", "run"), Cmds: commands, RequireExplicitExec: true})
}
