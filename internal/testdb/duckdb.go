//go:build cgo

package testdb

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2" // the duckdb driver
)

// DuckDB creates a database named warehouse in a temporary file.
func DuckDB(t testing.TB) DB {
	t.Helper()
	path := filepath.Join(t.TempDir(), "warehouse.duckdb")
	db := &database{t: t, adapter: "duckdb", name: "warehouse", path: path, connect: func() (connection, error) {
		// The dbt under test may have DuckDB 1.
		pool, err := sql.Open("duckdb", path+"?storage_compatibility_version=v0.10.2")
		if err != nil {
			return nil, err
		}
		conn, err := pool.Conn(context.Background())
		return duckdbConnection{pool, conn}, err
	}}
	t.Cleanup(db.Release)
	db.session()
	return db
}

type duckdbConnection struct {
	pool *sql.DB
	conn *sql.Conn
}

func (c duckdbConnection) exec(statement string) error {
	_, err := c.conn.ExecContext(context.Background(), statement)
	return err
}

func (c duckdbConnection) query(query string) (all [][]any, err error) {
	rows, err := c.conn.QueryContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	for rows.Next() {
		row, pointers := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			pointers[i] = &row[i]
		}
		if err := rows.Scan(pointers...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func (c duckdbConnection) close() error { return errors.Join(c.conn.Close(), c.pool.Close()) }
