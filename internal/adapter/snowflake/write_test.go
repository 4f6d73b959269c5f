package snowflake_test

import (
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter/snowflake"
	"github.com/dbtpart/dbtpart/internal/adaptertest"
)

func TestErrors(t *testing.T) {
	adaptertest.WantLeftToDbt(t, "snowflake", snowflake.Writer.Replace, map[string]string{
		`{"catalog_name": "lake"}`: "catalog_name",
	})
	adaptertest.WantRefused(t, "snowflake", snowflake.Writer.Replace, map[string]string{
		`{"unique_key": "id", "merge_update_columns": ["a"], "merge_exclude_columns": ["b"]}`:        "keep one",
		`{"unique_key": "id", "merge_exclude_columns": ["id", "kind", "ts", "note"]}`:                "no column to update",
		`{"incremental_strategy": "delete+insert", "unique_key": "id", "tmp_relation_type": "view"}`: "tmp_relation_type",
	})
	adaptertest.WantLeftToDbt(t, "snowflake", snowflake.Writer.Create, map[string]string{
		`{"table_format": "Iceberg"}`: "iceberg",
	})
	adaptertest.WantRefused(t, "snowflake", snowflake.Writer.Create, map[string]string{
		`{"change_tracking": "maybe"}`: "change_tracking",
	})
}

func TestStrategy(t *testing.T) {
	adaptertest.WantStrategy(t, "snowflake", `{}`, "merge", true)
	adaptertest.WantStrategy(t, "snowflake", `{"incremental_strategy": "microbatch"}`, "microbatch", false)
}

func TestDbtOnlyFeatures(t *testing.T) {
	adaptertest.WantDbtOnly(t, "snowflake", `{"indexes": [{}], "query_tag": "x"}`, "")
}
