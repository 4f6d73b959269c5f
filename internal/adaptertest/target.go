package adaptertest

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/manifest"
)

// Target is a project's target, with the choice of driver.
type Target struct {
	conn.Target
	ViaDbt bool
}

// Connection is a pool, with the driver under it.
type Connection struct {
	*conn.Pool
	Driver conn.Driver
}

// Settings are a part of profiles.yml.
type Settings = map[string]any

// NewTarget makes a project whose one target has these settings.
func NewTarget(t testing.TB, output Settings) Target {
	t.Helper()
	dir := t.TempDir()
	profiles := Settings{"shop": Settings{"target": "dev", "outputs": Settings{"dev": output}}}
	WriteFile(t, filepath.Join(dir, "profiles.yml"), string(Must(json.Marshal(profiles))))
	WriteFile(t, filepath.Join(dir, "dbt_project.yml"), "name: shop\nprofile: shop\nflags: {send_anonymous_usage_stats: false}\n")
	return OpenTarget(dir)
}

// OpenTarget opens the project that NewTarget made.
func OpenTarget(dir string) Target {
	project := Must(manifest.Open(manifest.Options{ProjectDir: dir, ProfilesDir: dir, Manifest: folder("fixtures", "shop", "target", "manifest.json")}, adapter.Spec))
	output := Must(project.ReadProfile()).Output("dev")
	return Target{Project: project, Output: output, Connector: adapter.For(output.Adapter()).Connector, Sessions: 3}
}

// ViaDbt chooses the bridge, and skips the test where there is no dbt.
func ViaDbt(t testing.TB, o Target) Target {
	t.Helper()
	if err := dbtcli.Available(); err != nil {
		testdb.MissingDbt(t, "needs dbt, with the adapters for PostgreSQL and DuckDB")
	}
	o.ViaDbt = true
	return o
}

// NewConnection connects to nothing yet.
func NewConnection(o Target) (*Connection, error) {
	newDriver := o.Connector.Direct
	if o.ViaDbt {
		newDriver = dbtcli.NewBridge
	}
	c := new(Connection)
	var err error
	c.Pool, err = conn.NewPool(o.Target, func(target conn.Target) (conn.Driver, error) {
		driver, err := newDriver(target)
		c.Driver = driver
		return driver, err
	})
	return c, err
}

// Connect returns a connection that is released when the test ends.
func Connect(t testing.TB, o Target) *Connection {
	t.Helper()
	c, err := NewConnection(o)
	Check(t, err)
	t.Cleanup(func() { Check(t, c.Release()) })
	return c
}

// Session opens a session that ends with the test.
func Session(t testing.TB, c *Connection) *conn.Session {
	t.Helper()
	s, err := c.Open(t.Context())
	Check(t, err)
	t.Cleanup(s.Close)
	return s
}

// WantRows compares the last statement's rows, with | between values and ; between rows.
func WantRows(t testing.TB, s *conn.Session, want string, statements ...string) {
	t.Helper()
	rows, err := s.Rows(t.Context(), statements...)
	Check(t, err)
	var lines []string
	for _, row := range rows {
		var texts []string
		for _, value := range row {
			texts = append(texts, value.Text)
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	if got := strings.Join(lines, ";"); got != want {
		t.Fatalf("%.200s\n got %.200q\nwant %.200q", statements, got, want)
	}
}
