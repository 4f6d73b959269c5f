package duckdb_test

import (
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/adapter/duckdb"
	"github.com/dbtpart/dbtpart/internal/adaptertest"
)

func TestErrors(t *testing.T) {
	adaptertest.WantLeftToDbt(t, "duckdb", duckdb.Writer.Replace, map[string]string{
		`{"incremental_strategy": "merge", "merge_clauses": {}}`: "merge_clauses",
	})
	adaptertest.WantRefused(t, "duckdb", duckdb.Writer.Replace, map[string]string{
		`{"incremental_strategy": "microbatch", "event_time": "ts", "unique_key": "id"}`: "takes no unique_key",
		`{"incremental_strategy": "microbatch"}`:                                         "event_time",
	})
}

func TestStrategy(t *testing.T) {
	adaptertest.WantStrategy(t, "duckdb", `{"incremental_strategy": null}`, "delete+insert", true)
	adaptertest.WantStrategy(t, "duckdb", `{"incremental_strategy": "merge", "merge_on_using_columns": ["id"]}`, "merge", false)
}

func TestDbtOnlyFeatures(t *testing.T) {
	adaptertest.WantDbtOnly(t, "duckdb", `{"grants": {"select": ["x"]}, "indexes": [{}]}`, "indexes")
}

func TestWindowIsWrittenInUTC(t *testing.T) {
	w := adaptertest.SampleWrite(t, "duckdb", `{"incremental_strategy": "microbatch", "event_time": "ts"}`)
	want := adaptertest.FileOf(t, duckdb.Writer.Replace, w)
	tokyo := time.FixedZone("", 9*3600)
	w.Start, w.End = w.Start.In(tokyo), w.End.In(tokyo)
	if got := adaptertest.FileOf(t, duckdb.Writer.Replace, w); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
