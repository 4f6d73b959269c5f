package render_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// sampleWrite is one day of mart.events, with a config given as JSON.
func sampleWrite(t testing.TB, adapter, config string) render.Write {
	t.Helper()
	quoted := adapter != "snowflake"
	start := time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)
	w := render.Write{
		Adapter: adapter,
		Target: warehouse.Relation{
			Database: "db", Schema: "mart", Identifier: "events",
			QuoteDatabase: quoted, QuoteSchema: quoted, QuoteIdentifier: quoted,
		},
		Select:    "select * from fresh -- ends in a comment",
		Columns:   []string{"id", "kind", "ts", "note"},
		Partition: "2024-01-02",
		Start:     start,
		End:       start.AddDate(0, 0, 1),
	}
	if err := json.Unmarshal([]byte(config), &w.Config); err != nil {
		t.Fatalf("%s: %v", config, err)
	}
	return w
}

func fileOf(t testing.TB, build func(render.Write) (render.Script, error), w render.Write) string {
	t.Helper()
	script, err := build(w)
	if err != nil {
		t.Fatal(err)
	}
	return script.Text(w.Adapter)
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readJSON(t testing.TB, path string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(readFile(t, path)), into); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
}

func writeFile(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
