package postgres_test

import (
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter/postgres"
	"github.com/dbtpart/dbtpart/internal/adaptertest"
)

func TestErrors(t *testing.T) {
	adaptertest.WantLeftToDbt(t, "postgres", postgres.Writer.Replace, map[string]string{
		`{"incremental_strategy": "mine"}`:    "custom strategy",
		`{"materialized": "table"}`:           "materialized as table",
		`{"full_refresh": true}`:              "full_refresh",
		`{"sql_header": "select 1; COMMIT;"}`: "header ends the transaction",
		`{"sql_header": "set x = 'open"}`:     "not complete SQL",
	})
	adaptertest.WantRefused(t, "postgres", postgres.Writer.Replace, map[string]string{
		`{"incremental_strategy": "microbatch", "event_time": "ts"}`: "needs a unique_key",
		`{"incremental_strategy": "insert_overwrite"}`:               "use one of append",
		`{"unique_key": "id", "incremental_predicates": "id > 1"}`:   `write ["id > 1"]`,
		`{"unique_key": {"id": 1}}`:                                  "single value",
		`{"unique_key": ["id", null]}`:                               "empty entry",
	})
	adaptertest.WantLeftToDbt(t, "postgres", postgres.Writer.Create, map[string]string{
		`{"contract": {"enforced": true}}`: "contract",
	})
}

func TestStrategy(t *testing.T) {
	adaptertest.WantStrategy(t, "postgres", `{}`, "append", true)
	adaptertest.WantStrategy(t, "postgres", `{"unique_key": []}`, "append", true)
	adaptertest.WantStrategy(t, "postgres", `{"unique_key": "id", "incremental_strategy": "append"}`, "append", true)
}

func TestDbtOnlyFeatures(t *testing.T) {
	adaptertest.WantDbtOnly(t, "postgres", `{"contract": {"enforced": false}, "grants": {}, "persist_docs": {"columns": false}, "on_schema_change": "ignore"}`, "")
	adaptertest.WantDbtOnly(t, "postgres", `{"contract": {"enforced": true}, "grants": {"select": []}, "persist_docs": {"columns": true}, "on_schema_change": "fail", "indexes": [{}]}`,
		"contract grants indexes on_schema_change persist_docs")
}
