package testdb

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres creates a database on the server that PGHOST, PGPORT, PGUSER and PGPASSWORD name.
// Without PGHOST it calls Missing.
func Postgres(t testing.TB) DB {
	t.Helper()
	if os.Getenv("PGHOST") == "" {
		Missing(t, "needs PostgreSQL: set PGHOST, and PGPORT, PGUSER and PGPASSWORD as needed")
	}
	db := postgresSession(t, "dbtpart_test_"+strings.ToLower(rand.Text()))
	administer := func(statement string) {
		server := postgresSession(t, "postgres")
		defer server.Release()
		server.MustExec(statement)
	}
	administer("create database " + db.name)
	t.Cleanup(func() { administer("drop database " + db.name + " with (force)") })
	t.Cleanup(db.Release)
	return db
}

func postgresSession(t testing.TB, name string) *database {
	return &database{t: t, adapter: "postgres", name: name, connect: func() (connection, error) {
		// Statements are not cached, since tests change tables between queries.
		conn, err := pgx.Connect(context.Background(), "default_query_exec_mode=exec dbname="+name)
		return postgresConnection{conn}, err
	}}
}

type postgresConnection struct{ conn *pgx.Conn }

func (c postgresConnection) exec(statement string) error {
	_, err := c.conn.Exec(context.Background(), statement)
	return err
}

func (c postgresConnection) query(query string) ([][]any, error) {
	rows, err := c.conn.Query(context.Background(), query)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.CollectableRow.Values)
}

func (c postgresConnection) close() error { return c.conn.Close(context.Background()) }
