package conn

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/manifest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func write(t testing.TB, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o755))
}

type settings = map[string]any

// target makes a project whose one target has these settings.
func target(t testing.TB, output settings) Options {
	t.Helper()
	dir := t.TempDir()
	profiles := settings{"shop": settings{"target": "dev", "outputs": settings{"dev": output}}}
	write(t, filepath.Join(dir, "profiles.yml"), string(must(json.Marshal(profiles))))
	write(t, filepath.Join(dir, "dbt_project.yml"), "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n")
	return openProject(dir)
}

func openProject(dir string) Options {
	project := must(manifest.Open(manifest.Options{ProjectDir: dir, ProfilesDir: dir, Manifest: "../../fixtures/shop/target/manifest.json"}))
	return Options{Project: project, Output: must(project.ReadProfile()).Output("dev"), Sessions: 3}
}

func postgresOutput(db testdb.DB) settings {
	return settings{
		"type": "postgres", "host": "{{ env_var('PGHOST') }}", "port": "{{ env_var('PGPORT', '5432') | int }}",
		"user": "{{ env_var('PGUSER', 'postgres') }}", "pass": "{{ env_var('PGPASSWORD', '') }}", "dbname": db.Name(), "schema": "absent",
	}
}

func duckDBOutput() settings {
	return settings{"type": "duckdb", "path": "warehouse.duckdb", "schema": "absent"}
}

func needDuckDB(t testing.TB) {
	t.Helper()
	if !hasDuckDB {
		testdb.Missing(t, "needs DuckDB: build with cgo and a C compiler")
	}
}

func viaDbt(t testing.TB, o Options) Options {
	t.Helper()
	if err := (Dbt{}).Available(); err != nil {
		testdb.MissingDbt(t, "needs dbt, with the adapters for PostgreSQL and DuckDB")
	}
	o.ViaDbt = true
	return o
}

func connect(t testing.TB, o Options) Connection {
	t.Helper()
	c, err := New(o)
	check(t, err)
	t.Cleanup(func() { check(t, c.Release()) })
	return c
}

func bridgeOf(c Connection) *bridge { return c.(guardedConnection).inner.(*bridge) }

func session(t testing.TB, c Connection) Session {
	t.Helper()
	s, err := c.Session(t.Context())
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

// wantRows compares the last statement's rows, with | between values and ; between rows.
func wantRows(t testing.TB, s Session, want string, statements ...string) {
	t.Helper()
	rows, err := s.Query(t.Context(), statements...)
	check(t, err)
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.Join(row, "|"))
	}
	if got := strings.Join(lines, ";"); got != want {
		t.Fatalf("%.200s\n got %.200q\nwant %.200q", statements, got, want)
	}
}

// eventually waits for something that another process does.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
