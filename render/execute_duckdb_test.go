//go:build cgo

package render_test

import (
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

var duckdbEngine = engine{"duckdb", testdb.DuckDB, oneByOne}

func init() { engines = append(engines, duckdbEngine) }

func oneByOne(t *testing.T, db testdb.DB, file string) string {
	t.Helper()
	statements, err := adapter.Spec(db.Adapter()).Dialect.Split(file)
	if err != nil {
		t.Fatal(err)
	}
	var messages string
	for _, statement := range statements {
		if err := db.Exec(statement); err != nil {
			messages += err.Error() + "\n"
		}
	}
	return messages
}

func TestFileWithoutColumnsDoesNothing(t *testing.T) {
	l := live{testdb.DuckDB(t), t, duckdbEngine}
	l.MustExec(sampleTables)
	w := l.write(`{"incremental_strategy": "merge", "unique_key": "id", "merge_exclude_columns": ["kind"]}`)
	w.Columns = nil
	w.PreHooks = []manifest.Hook{{SQL: "select 1;\rdelete from mart.events;\ndelete from mart.events"}}
	if messages := l.try(fileOf(t, render.Replace, w)); !strings.Contains(messages, "dbt docs generate") {
		t.Errorf("the file said %q", messages)
	}
	l.expect(sampleRows, "1|old", "2|old")
}
