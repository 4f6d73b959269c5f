package manifest_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

func staleFiles(t *testing.T, dir string) string {
	t.Helper()
	return filepath.ToSlash(strings.ReplaceAll(strings.Join(open(t, dir).Freshness.StaleFiles(), ", "), dir+string(filepath.Separator), ""))
}

// writeParseCache leaves the checksums that dbt's partial_parse.msgpack would hold, far enough apart to cross any buffer.
func writeParseCache(t *testing.T, dir string, withModels bool) {
	var cache strings.Builder
	add := func(sum string) { cache.WriteString(strings.Repeat("\xa8check", 997) + "\xa8checksum\xd9\x40" + sum) }
	err := filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		if filepath.Ext(path) == ".yml" {
			text := testproject.Read(t, path, "")
			if filepath.Base(path) != "dbt_project.yml" {
				text = strings.TrimSpace(text)
			}
			add(fmt.Sprintf("%x", sha256.Sum256([]byte(text))))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, node := range open(t, dir).Nodes {
		if withModels && node.Kind == "model" {
			add(node.Checksum)
		}
	}
	testproject.Put(t, dir, testproject.Files{"target/partial_parse.msgpack": cache.String()})
}

func TestStaleness(t *testing.T) {
	type edit = func(text string) string
	add := func(more string) edit { return func(text string) string { return text + more } }
	become := func(other string) edit { return func(string) string { return other } }
	onWindows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	const model, macros, schema, macro = "models/objects/this_object.sql", "macros/facts.sql", "models/objects/schema.yml", "{% macro more() %}{% endmacro %}"
	for _, c := range []struct {
		file string
		edit edit // nil removes the file
		want string
	}{
		{model, add("\n\n"), ""},
		{model, onWindows, ""},
		{model, add("limit 1"), "changed"},
		{model, nil, "is gone"},
		{macros, onWindows, ""},
		{macros, add("{# " + macro + " #}{% raw %}" + macro + "{% endraw %}"), ""},
		{macros, add(macro), "changed"},
		{macros, func(text string) string { return strings.Replace(text, "endmacro", "endmacro ", 1) }, "changed"},
		{"dbt_packages/calendar_kit/macros/calendar.sql", add(macro), "changed"},
		{schema, onWindows, ""},
		{schema, add("  - name: more\n"), "changed"},
		{schema, become("# nothing\n"), "changed"},
		{schema, nil, "is gone"},
		{"dbt_project.yml", onWindows, ""},
		{"dbt_project.yml", add("sources: {+event_time: at}\n"), "changed"},
		{"models/new.sql", become("select 1"), "is new"},
		{"models/new.py", become("def model(dbt, session): ..."), "is new"},
		{"macros/new.sql", become(macro), "is new"},
		{"macros/new.sql", become("{# later #}"), ""},
		{"models/new.yml", become("# later\n"), ""},
		{"models/.#lock.sql", become("select 1"), ""},
		{"models/drafts/new.sql", become("select 1"), ""},
		{"models/objects/docs.md", add("More."), ""},
	} {
		dir := fixtures.Copy(t, "context", "duckdb", fixtures.Parsed)
		testproject.Put(t, dir, testproject.Files{".dbtignore": "# not yet\r\ndrafts/\r\n"})
		writeParseCache(t, dir, true)
		before, _ := os.ReadFile(filepath.Join(dir, c.file))
		if c.edit != nil {
			testproject.Put(t, dir, testproject.Files{c.file: c.edit(string(before))})
		} else if err := os.Remove(filepath.Join(dir, c.file)); err != nil {
			t.Fatal(err)
		}
		if c.want != "" {
			c.want = c.file + " " + c.want
		}
		if got := staleFiles(t, dir); got != c.want {
			t.Errorf("%s: got %q, want %q", c.file, got, c.want)
		}
	}
}

func TestNeitherAgeNorAnotherBuildsCacheMakesAManifestStale(t *testing.T) {
	dir := fixtures.Copy(t, "ads", "duckdb", fixtures.Parsed)
	writeParseCache(t, dir, false)
	testproject.Put(t, dir, testproject.Files{"models/marts/schema.yml": "models: [{name: fct_impressions}]"})
	if err := os.Chtimes(filepath.Join(dir, "target", "manifest.json"), time.Time{}, time.Unix(0, 0)); err != nil {
		t.Fatal(err)
	}
	if got := staleFiles(t, dir); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestASnapshotIsOneBlockOfItsFile(t *testing.T) {
	snapshot := testproject.Model("history", "\n{{ config(event_time='a') }} select 1\n").With("resource_type", "snapshot")
	for column, want := range map[string]string{"a": "", "b": "models/history.sql changed"} {
		file := "{% snapshot history %}\n{{ config(event_time='" + column + "') }} select 1\n{% endsnapshot %}"
		if got := staleFiles(t, testproject.Write(t, testproject.Files{"models/history.sql": file}, snapshot)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
