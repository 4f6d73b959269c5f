package databricks_test

import (
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter/databricks"
	"github.com/dbtpart/dbtpart/internal/adaptertest"
)

func TestErrors(t *testing.T) {
	adaptertest.WantLeftToDbt(t, "databricks", databricks.Writer.Replace, map[string]string{
		`{"incremental_strategy": "append", "file_format": "parquet"}`: "parquet",
	})
	adaptertest.WantRefused(t, "databricks", databricks.Writer.Replace, map[string]string{
		`{"incremental_strategy": "delete+insert"}`: "needs a unique_key",
		`{"file_format": "parquet"}`:                "use delta",
	})
	adaptertest.WantLeftToDbt(t, "databricks", databricks.Writer.Create, map[string]string{
		`{"row_filter": {"function": "f"}}`: "row_filter",
		`{"table_format": "iceberg"}`:       "Iceberg",
	})
}

func TestStrategy(t *testing.T) {
	adaptertest.WantStrategy(t, "databricks", `{"incremental_strategy": "replace_where"}`, "replace_where", true)
	adaptertest.WantStrategy(t, "databricks", `{"incremental_strategy": "replace_where", "predicates": "id = 1"}`, "replace_where", false)
}

func TestDbtOnlyFeatures(t *testing.T) {
	adaptertest.WantDbtOnly(t, "databricks", `{"zorder": "id", "databricks_compute": "big"}`, "databricks_compute optimize")
	adaptertest.WantDbtOnly(t, "databricks", `{"zorder": "id", "skip_optimize": true}`, "")
}
