package bigquery_test

import (
	"slices"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter/bigquery"
	"github.com/dbtpart/dbtpart/internal/adaptertest"
	"github.com/dbtpart/dbtpart/manifest"
)

func TestErrors(t *testing.T) {
	adaptertest.WantLeftToDbt(t, "bigquery", bigquery.Writer.Replace, map[string]string{
		`{"incremental_strategy": "insert_overwrite", "partition_by": {"field": "ts", "copy_partitions": true}}`: "copy jobs",
	})
	adaptertest.WantRefused(t, "bigquery", bigquery.Writer.Replace, map[string]string{
		`{"incremental_strategy": "append"}`:                                                           "use one of insert_overwrite",
		`{"incremental_strategy": "mine"}`:                                                             "use one of insert_overwrite",
		`{"incremental_strategy": "insert_overwrite"}`:                                                 "needs partition_by",
		`{"incremental_strategy": "microbatch", "batch_size": "day", "partition_by": {"field": "ts"}}`: "set it to day",
		`{"partition_by": {"field": "ts", "copy_partitions": true}}`:                                   "copy_partitions",
	})
	adaptertest.WantLeftToDbt(t, "bigquery", bigquery.Writer.Create, map[string]string{
		`{"catalog_name": "lake"}`: "catalog_name",
		`{"partition_by": {"field": "ts", "time_ingestion_partitioning": true}}`: "time_ingestion",
	})
	adaptertest.WantRefused(t, "bigquery", bigquery.Writer.Create, map[string]string{
		`{"partition_by": "date(ts)"}`:                            "mapping",
		`{"partition_by": {"field": "id", "data_type": "int64"}}`: "needs a range",
	})
}

func TestStrategy(t *testing.T) {
	adaptertest.WantStrategy(t, "bigquery", `{"unique_key": ["id"]}`, "merge", false)
}

func TestDbtOnlyFeatures(t *testing.T) {
	adaptertest.WantDbtOnly(t, "bigquery", `{"job_execution_timeout_seconds": 60}`, "job_execution_timeout_seconds")
}

func TestCallsKeepVariablesWithTheirUses(t *testing.T) {
	w := adaptertest.SampleWrite(t, "bigquery", `{"incremental_strategy": "insert_overwrite", "partition_by": {"field": "ts"}, "sql_header": "declare x int64;"}`)
	w.PreHooks = []manifest.Hook{{SQL: "select 1", Transaction: true}}
	w.PostHooks = []manifest.Hook{{SQL: "select 2", Transaction: true}, {SQL: "select 3", Transaction: true}}
	script, err := bigquery.Writer.Replace(w)
	if err != nil {
		t.Fatal(err)
	}
	var starts []string
	for _, call := range bigquery.Writer.Calls(script.Statements) {
		starts = append(starts, call[:8])
	}
	if want := []string{"select 1", "declare ", "select 2", "select 3"}; !slices.Equal(starts, want) {
		t.Errorf("got %q, want %q", starts, want)
	}
}

func TestCreateSchema(t *testing.T) {
	got := bigquery.Writer.CreateSchema(adaptertest.SampleWrite(t, "bigquery", `{}`).Target)
	if got != "create schema if not exists `db`.`mart`" {
		t.Errorf("got %q", got)
	}
}
