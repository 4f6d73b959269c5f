package adaptertest

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// SampleWrite is one day of mart.events, with a config given as JSON.
func SampleWrite(t testing.TB, name, config string) render.Write {
	t.Helper()
	classes := adapter.Spec(name).Classes
	quoted := classes == nil || !classes.Unquoted
	start := time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)
	w := render.Write{
		Target:    warehouse.Relation{Path: [3]string{"db", "mart", "events"}, Quoted: [3]bool{quoted, quoted, quoted}},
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

// FileOf returns the file of a script, and ends the test if there is none.
func FileOf(t testing.TB, build func(render.Write) (render.Script, error), w render.Write) string {
	t.Helper()
	script, err := build(w)
	if err != nil {
		t.Fatal(err)
	}
	return script.Text()
}
