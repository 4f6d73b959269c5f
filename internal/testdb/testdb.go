// Package testdb gives a test a fresh PostgreSQL or DuckDB database, removed when the test ends.
package testdb

import (
	"database/sql/driver"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/adapter"
)

// DB is one session on a fresh database. Its time zone is UTC.
type DB interface {
	// Adapter is the dbt adapter type: postgres or duckdb.
	Adapter() string
	// Name is the database's name in SQL.
	Name() string
	// Path is DuckDB's file; "" on PostgreSQL.
	Path() string
	// Exec executes a script, and stops at the first error.
	Exec(script string) error
	// MustExec is Exec, and ends the test on an error.
	MustExec(script string)
	// Rows returns each row of a query as its values joined by "|". Null is NULL, and a time is
	// 2006-01-02 15:04:05 in UTC. It ends the test on an error.
	Rows(query string) []string
	// Release ends the session, so that another process can open DuckDB's file. The next call opens a new one.
	Release()
}

// connection is what a driver supplies.
type connection interface {
	exec(statement string) error
	query(query string) ([][]any, error)
	close() error
}

type database struct {
	t                   testing.TB
	adapter, name, path string
	connect             func() (connection, error)
	conn                connection
}

func (d *database) Adapter() string { return d.adapter }
func (d *database) Name() string    { return d.name }
func (d *database) Path() string    { return d.path }

func (d *database) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatalf("%s: %v", d.adapter, err)
	}
}

func (d *database) session() connection {
	d.t.Helper()
	if d.conn == nil {
		conn, err := d.connect()
		d.check(err)
		d.conn = conn
		d.MustExec("set timezone = 'UTC'")
	}
	return d.conn
}

func (d *database) Release() {
	if d.conn != nil {
		conn := d.conn
		d.conn = nil
		d.check(conn.close())
	}
}

func (d *database) Exec(script string) error {
	d.t.Helper()
	// One at a time, as a client does: PostgreSQL would run a whole script as one transaction.
	statements, err := adapter.Spec(d.adapter).Split(script)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if err := d.session().exec(statement); err != nil {
			return fmt.Errorf("%w\nin: %s", err, statement)
		}
	}
	return nil
}

func (d *database) MustExec(script string) {
	d.t.Helper()
	d.check(d.Exec(script))
}

func (d *database) Rows(query string) []string {
	d.t.Helper()
	rows, err := d.session().query(query)
	d.check(err)
	var lines []string
	for _, row := range rows {
		texts := make([]string, len(row))
		for i, value := range row {
			texts[i] = text(value)
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	return lines
}

func text(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case driver.Valuer: // such as PostgreSQL's numeric
		if plain, err := v.Value(); err == nil {
			return text(plain)
		}
	case []byte:
		return string(v)
	case time.Time:
		return v.UTC().Format("2006-01-02 15:04:05.999999")
	}
	return fmt.Sprint(value)
}

// Missing skips a test that needs something this machine lacks. With DBTPART_REQUIRE_LIVE=1 it
// fails the test instead, so that CI cannot pass by skipping.
func Missing(t testing.TB, reason string) {
	t.Helper()
	skipUnless(t, "DBTPART_REQUIRE_LIVE", reason)
}

// MissingDbt is Missing for dbt and its adapters, which DBTPART_REQUIRE_DBT=1 requires.
func MissingDbt(t testing.TB, reason string) {
	t.Helper()
	skipUnless(t, "DBTPART_REQUIRE_DBT", reason)
}

func skipUnless(t testing.TB, required, reason string) {
	t.Helper()
	if os.Getenv(required) == "1" {
		t.Fatalf("%s, and %s is 1", reason, required)
	}
	t.Skip(reason)
}
