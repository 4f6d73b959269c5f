package render_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

var adapters = []string{"bigquery", "databricks", "duckdb", "postgres", "redshift", "snowflake"}

func TestErrors(t *testing.T) {
	const dbtCan, dbtFails = true, false
	replace, create := render.Replace, render.Create
	for _, c := range []struct {
		build           func(render.Write) (render.Script, error)
		adapter, config string
		needsDbt        bool
		says            string
	}{
		{replace, "trino", `{}`, dbtCan, "trino adapter"},
		{create, "trino", `{}`, dbtCan, "trino adapter"},
		{replace, "postgres", `{"incremental_strategy": "mine"}`, dbtCan, "custom strategy"},
		{replace, "postgres", `{"materialized": "table"}`, dbtCan, "materialized as table"},
		{replace, "postgres", `{"full_refresh": true}`, dbtCan, "full_refresh"},
		{replace, "postgres", `{"sql_header": "select 1; COMMIT;"}`, dbtCan, "header ends the transaction"},
		{replace, "postgres", `{"sql_header": "set x = 'open"}`, dbtCan, "not complete SQL"},
		{create, "postgres", `{"contract": {"enforced": true}}`, dbtCan, "contract"},
		{replace, "duckdb", `{"incremental_strategy": "merge", "merge_clauses": {}}`, dbtCan, "merge_clauses"},
		{replace, "snowflake", `{"catalog_name": "lake"}`, dbtCan, "catalog_name"},
		{create, "snowflake", `{"table_format": "Iceberg"}`, dbtCan, "iceberg"},
		{create, "bigquery", `{"catalog_name": "lake"}`, dbtCan, "catalog_name"},
		{create, "bigquery", `{"partition_by": {"field": "ts", "time_ingestion_partitioning": true}}`, dbtCan, "time_ingestion"},
		{replace, "bigquery", `{"incremental_strategy": "insert_overwrite", "partition_by": {"field": "ts", "copy_partitions": true}}`, dbtCan, "copy jobs"},
		{replace, "databricks", `{"incremental_strategy": "append", "file_format": "parquet"}`, dbtCan, "parquet"},
		{create, "databricks", `{"row_filter": {"function": "f"}}`, dbtCan, "row_filter"},
		{create, "databricks", `{"table_format": "iceberg"}`, dbtCan, "Iceberg"},

		{replace, "postgres", `{"incremental_strategy": "microbatch", "event_time": "ts"}`, dbtFails, "needs a unique_key"},
		{replace, "postgres", `{"incremental_strategy": "insert_overwrite"}`, dbtFails, "use one of append"},
		{replace, "postgres", `{"unique_key": "id", "incremental_predicates": "id > 1"}`, dbtFails, `write ["id > 1"]`},
		{replace, "postgres", `{"unique_key": {"id": 1}}`, dbtFails, "single value"},
		{replace, "postgres", `{"unique_key": ["id", null]}`, dbtFails, "empty entry"},
		{replace, "duckdb", `{"incremental_strategy": "microbatch", "event_time": "ts", "unique_key": "id"}`, dbtFails, "takes no unique_key"},
		{replace, "duckdb", `{"incremental_strategy": "microbatch"}`, dbtFails, "event_time"},
		{replace, "snowflake", `{"unique_key": "id", "merge_update_columns": ["a"], "merge_exclude_columns": ["b"]}`, dbtFails, "keep one"},
		{replace, "snowflake", `{"unique_key": "id", "merge_exclude_columns": ["id", "kind", "ts", "note"]}`, dbtFails, "no column to update"},
		{replace, "snowflake", `{"incremental_strategy": "delete+insert", "unique_key": "id", "tmp_relation_type": "view"}`, dbtFails, "tmp_relation_type"},
		{create, "snowflake", `{"change_tracking": "maybe"}`, dbtFails, "change_tracking"},
		{create, "redshift", `{"dist": ["id"]}`, dbtFails, "dist"},
		{create, "redshift", `{"sort_type": "zorder"}`, dbtFails, "compound or interleaved"},
		{replace, "bigquery", `{"incremental_strategy": "append"}`, dbtFails, "use one of insert_overwrite"},
		{replace, "bigquery", `{"incremental_strategy": "mine"}`, dbtFails, "use one of insert_overwrite"},
		{replace, "bigquery", `{"incremental_strategy": "insert_overwrite"}`, dbtFails, "needs partition_by"},
		{replace, "bigquery", `{"incremental_strategy": "microbatch", "batch_size": "day", "partition_by": {"field": "ts"}}`, dbtFails, "set it to day"},
		{replace, "bigquery", `{"partition_by": {"field": "ts", "copy_partitions": true}}`, dbtFails, "copy_partitions"},
		{create, "bigquery", `{"partition_by": "date(ts)"}`, dbtFails, "mapping"},
		{create, "bigquery", `{"partition_by": {"field": "id", "data_type": "int64"}}`, dbtFails, "needs a range"},
		{replace, "databricks", `{"incremental_strategy": "delete+insert"}`, dbtFails, "needs a unique_key"},
		{replace, "databricks", `{"file_format": "parquet"}`, dbtFails, "use delta"},
	} {
		_, err := c.build(sampleWrite(t, c.adapter, c.config))
		var needsDbt *rewrite.NeedsDbt
		if err == nil || errors.As(err, &needsDbt) != c.needsDbt || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s %s: got %#v, want NeedsDbt=%t and %q", c.adapter, c.config, err, c.needsDbt, c.says)
		}
	}
}

func TestBadWrites(t *testing.T) {
	for says, breakIt := range map[string]func(*render.Write){
		"longer than the 127":                     func(w *render.Write) { w.Target.Identifier = strings.Repeat("x", 128) },
		"no schema or no name":                    func(w *render.Write) { w.Target.Schema = "" },
		"ends after it starts":                    func(w *render.Write) { w.End = w.Start },
		"hook ends the transaction with TRUNCATE": func(w *render.Write) { w.PreHooks = []manifest.Hook{{SQL: "/* */ truncate log", Transaction: true}} },
	} {
		w := sampleWrite(t, "redshift", `{"incremental_strategy": "microbatch", "event_time": "ts"}`)
		breakIt(&w)
		if _, err := render.Replace(w); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestStrategy(t *testing.T) {
	for _, c := range []struct {
		adapter, config, strategy string
		doubles                   bool
	}{
		{"postgres", `{}`, "append", true},
		{"postgres", `{"unique_key": []}`, "append", true},
		{"redshift", `{"unique_key": "id", "incremental_strategy": "default"}`, "delete+insert", false},
		{"postgres", `{"unique_key": "id", "incremental_strategy": "append"}`, "append", true},
		{"duckdb", `{"incremental_strategy": null}`, "delete+insert", true},
		{"duckdb", `{"incremental_strategy": "merge", "merge_on_using_columns": ["id"]}`, "merge", false},
		{"snowflake", `{}`, "merge", true},
		{"snowflake", `{"incremental_strategy": "microbatch"}`, "microbatch", false},
		{"bigquery", `{"unique_key": ["id"]}`, "merge", false},
		{"databricks", `{"incremental_strategy": "replace_where"}`, "replace_where", true},
		{"databricks", `{"incremental_strategy": "replace_where", "predicates": "id = 1"}`, "replace_where", false},
		{"trino", `{}`, "default", false},
	} {
		config := sampleWrite(t, c.adapter, c.config).Config
		strategy, doubles := render.Strategy(c.adapter, config), render.RerunDoubles(c.adapter, config)
		if strategy != c.strategy || doubles != c.doubles {
			t.Errorf("%s %s: got %s, %t; want %s, %t", c.adapter, c.config, strategy, doubles, c.strategy, c.doubles)
		}
	}
}

func TestDbtOnlyFeatures(t *testing.T) {
	for _, c := range [][3]string{
		{"postgres", `{"contract": {"enforced": false}, "grants": {}, "persist_docs": {"columns": false}, "on_schema_change": "ignore"}`, ""},
		{"postgres", `{"contract": {"enforced": true}, "grants": {"select": []}, "persist_docs": {"columns": true}, "on_schema_change": "fail", "indexes": [{}]}`,
			"contract grants indexes on_schema_change persist_docs"},
		{"duckdb", `{"grants": {"select": ["x"]}, "indexes": [{}]}`, "indexes"},
		{"snowflake", `{"indexes": [{}], "query_tag": "x"}`, ""},
		{"bigquery", `{"job_execution_timeout_seconds": 60}`, "job_execution_timeout_seconds"},
		{"databricks", `{"zorder": "id", "databricks_compute": "big"}`, "databricks_compute optimize"},
		{"databricks", `{"zorder": "id", "skip_optimize": true}`, ""},
	} {
		if got := strings.Join(render.DbtOnlyFeatures(c[0], sampleWrite(t, c[0], c[1]).Config), " "); got != c[2] {
			t.Errorf("%s %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestOverridesWrite(t *testing.T) {
	for macro, want := range map[string]bool{
		"get_incremental_microbatch_sql": true, "redshift__create_table_as": true, "postgres__get_merge_sql": true,
		"materialization_incremental_default": true, "materialization_incremental_snowflake": false,
		"snowflake__get_merge_sql": false, "redshift__dateadd": false, "generate_schema_name": false,
	} {
		if got := render.OverridesWrite("redshift", macro); got != want {
			t.Errorf("%s: got %t", macro, got)
		}
	}
}

func TestCreateSchema(t *testing.T) {
	for adapter, want := range map[string]string{"redshift": `"mart"`, "bigquery": "`db`.`mart`"} {
		got, err := render.CreateSchema(adapter, sampleWrite(t, adapter, `{}`).Target)
		if err != nil || got != "create schema if not exists "+want {
			t.Errorf("%s: got %q, %v", adapter, got, err)
		}
	}
}

func TestStagingNames(t *testing.T) {
	valid := regexp.MustCompile(`^[a-z][a-z0-9_]{0,62}$`)
	long := strings.Repeat("long_", 12)
	seen := map[string]bool{}
	for _, schema := range []string{"a", "A", "a_b"} {
		for _, table := range []string{"b", "b_b", "é", "è", long + "1", long + "2"} {
			for _, partition := range []string{"2024", "2024-01", "2024-01-02", "2024-01-02T01", "2024-01-02T02"} {
				w := sampleWrite(t, "postgres", `{}`)
				w.Target.Schema, w.Target.Identifier, w.Partition = schema, table, partition
				script, err := render.Replace(w)
				if err != nil || seen[script.Staging] || !valid.MatchString(script.Staging) {
					t.Errorf("%s.%s %s: got %q, %v", schema, table, partition, script.Staging, err)
				}
				seen[script.Staging] = true
			}
		}
	}
}

func TestWindowIsWrittenInUTC(t *testing.T) {
	w := sampleWrite(t, "duckdb", `{"incremental_strategy": "microbatch", "event_time": "ts"}`)
	want := fileOf(t, render.Replace, w)
	tokyo := time.FixedZone("", 9*3600)
	w.Start, w.End = w.Start.In(tokyo), w.End.In(tokyo)
	if got := fileOf(t, render.Replace, w); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestBigQueryCallsKeepVariablesWithTheirUses(t *testing.T) {
	w := sampleWrite(t, "bigquery", `{"incremental_strategy": "insert_overwrite", "partition_by": {"field": "ts"}, "sql_header": "declare x int64;"}`)
	w.PreHooks = []manifest.Hook{{SQL: "select 1", Transaction: true}}
	w.PostHooks = []manifest.Hook{{SQL: "select 2", Transaction: true}, {SQL: "select 3", Transaction: true}}
	script, err := render.Replace(w)
	if err != nil {
		t.Fatal(err)
	}
	var starts []string
	for _, call := range script.Calls("bigquery") {
		starts = append(starts, call[:8])
	}
	if want := []string{"select 1", "declare ", "select 2", "select 3"}; !slices.Equal(starts, want) {
		t.Errorf("got %q, want %q", starts, want)
	}
}

// BenchmarkReplace writes the file of a 2 KB SELECT with 20 columns.
func BenchmarkReplace(b *testing.B) {
	for _, adapter := range adapters {
		b.Run(adapter, func(b *testing.B) {
			w := sampleWrite(b, adapter, `{"unique_key": "id"}`)
			w.Select = strings.Repeat("select id, kind from fresh union all\n", 55) + w.Select
			for len(w.Columns) < 20 {
				w.Columns = append(w.Columns, fmt.Sprint("column_", len(w.Columns)))
			}
			b.ReportAllocs()
			for b.Loop() {
				script, err := render.Replace(w)
				if err != nil {
					b.Fatal(err)
				}
				script.Text(adapter)
			}
		})
	}
}
