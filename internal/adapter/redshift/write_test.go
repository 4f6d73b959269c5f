package redshift_test

import (
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter/redshift"
	"github.com/dbtpart/dbtpart/internal/adaptertest"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

func TestErrors(t *testing.T) {
	adaptertest.WantRefused(t, "redshift", redshift.Writer.Create, map[string]string{
		`{"dist": ["id"]}`:        "dist",
		`{"sort_type": "zorder"}`: "compound or interleaved",
	})
}

func TestStrategy(t *testing.T) {
	adaptertest.WantStrategy(t, "redshift", `{"unique_key": "id", "incremental_strategy": "default"}`, "delete+insert", false)
}

func TestBadWrites(t *testing.T) {
	for says, breakIt := range map[string]func(*render.Write){
		"longer than the 127":                     func(w *render.Write) { w.Target.Path[warehouse.Identifier] = strings.Repeat("x", 128) },
		"no schema or no name":                    func(w *render.Write) { w.Target.Path[warehouse.Schema] = "" },
		"ends after it starts":                    func(w *render.Write) { w.End = w.Start },
		"hook ends the transaction with TRUNCATE": func(w *render.Write) { w.PreHooks = []manifest.Hook{{SQL: "/* */ truncate log", Transaction: true}} },
	} {
		w := adaptertest.SampleWrite(t, "redshift", `{"incremental_strategy": "microbatch", "event_time": "ts"}`)
		breakIt(&w)
		if _, err := redshift.Writer.Replace(w); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestOverridesWrite(t *testing.T) {
	for macro, want := range map[string]bool{
		"get_incremental_microbatch_sql": true, "redshift__create_table_as": true, "postgres__get_merge_sql": true,
		"materialization_incremental_default": true, "materialization_incremental_snowflake": false,
		"snowflake__get_merge_sql": false, "redshift__dateadd": false, "generate_schema_name": false,
	} {
		if got := redshift.Writer.OverridesWrite(macro); got != want {
			t.Errorf("%s: got %t", macro, got)
		}
	}
}

func TestCreateSchema(t *testing.T) {
	got := redshift.Writer.CreateSchema(adaptertest.SampleWrite(t, "redshift", `{}`).Target)
	if got != `create schema if not exists "mart"` {
		t.Errorf("got %q", got)
	}
}
