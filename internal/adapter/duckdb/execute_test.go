package duckdb_test

import (
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adaptertest"
	"github.com/dbtpart/dbtpart/manifest"
)

func TestFileWithoutColumnsDoesNothing(t *testing.T) {
	l := adaptertest.NewLive(t, "duckdb")
	l.MustExec(adaptertest.SampleTables)
	w := l.Write(`{"incremental_strategy": "merge", "unique_key": "id", "merge_exclude_columns": ["kind"]}`)
	w.Columns = nil
	w.PreHooks = []manifest.Hook{{SQL: "select 1;\rdelete from mart.events;\ndelete from mart.events"}}
	if messages := l.Try(adaptertest.FileOf(t, l.Writer.Replace, w)); !strings.Contains(messages, "dbt docs generate") {
		t.Errorf("the file said %q", messages)
	}
	l.Expect(adaptertest.SampleRows, "1|old", "2|old")
}
