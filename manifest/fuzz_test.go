package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/jinja"
	tp "github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
)

// FuzzManifest reads a manifest as far as a command does before it evaluates a model.
func FuzzManifest(f *testing.F) {
	dir := tp.Write(f, nil,
		tp.Source("log", `"event_time": "at"`), tp.Macro("hour", "", "{{ var('target_partition') }}"),
		tp.Model("a", "{{ hour() }} {{ source('raw', 'log') }}", tp.Hourly, `"meta": {"dbtpart": {"reads": {"log": {"before": 7}}, "vars": {"v": "{end:%H}"}}}`),
		tp.Model("b", "{{ ref('a') }}", tp.Microbatch, `"post-hook": [{"sql": "{{ this }}"}], "tags": ["x"]`))
	whole := gjson.Parse(tp.Read(f, dir, "target/manifest.json"))
	// dbt's own macros would take most of the mutations.
	f.Add(`{"metadata": ` + whole.Get("metadata").Raw + `, "nodes": ` + whole.Get("nodes").Raw + `, "sources": ` + whole.Get("sources").Raw +
		`, "macros": {"macro.p.hour": ` + whole.Get(`macros.macro\.p\.hour`).Raw + `}}`)
	f.Add("\ufeff" + `{"metadata": ` + whole.Get("metadata").Raw + `, "nodes": {"model.p.a": null, "b": [], "c": {"resource_type": "model", "config": Infinity}}, "macros": {"m": 1}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(filepath.Join(dir, "target", "manifest.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		project, err := manifest.Open(manifest.Options{ProjectDir: dir}, adapter.Spec)
		if err != nil {
			if !strings.Contains(err.Error(), "manifest.json") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		project.Freshness.StaleFiles()
		for _, model := range project.Detector.Partitioned() {
			_, _ = project.Select(manifest.ParseSelectors("+"+project.Selector(model.Node)+"+"), nil)
			if model.Err == nil && model.Grain == "" {
				t.Errorf("%s has neither a grain nor an error", model.ID)
			}
		}
	})
}

func FuzzYAML(f *testing.F) {
	f.Add("a: &a {b: [1, 0x1f, 1:30, .inf, 1.5e+3, yes, ~]}\nc: {<<: [*a], d: !!float 1}\ne: 2022-12-16 10:00:00.5 +9\n? [f]\n: |\n  g\n")
	f.Add("\ufeffa: 2022-12-16\r\nb: '日本'\r\nc: {<<: *a}")
	f.Fuzz(func(t *testing.T, text string) {
		if value, err := manifest.ParseYAML([]byte(text)); (value == nil) == (err == nil) {
			t.Errorf("got %v, %v", value, err)
		} else if err == nil {
			_, _ = jinja.Repr(value)
		}
	})
}
