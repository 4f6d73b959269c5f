// Package conn reaches a warehouse: PostgreSQL and DuckDB directly, and
// any through dbt's own connection. It also runs plain dbt commands.
package conn

import (
	"context"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// Connection opens sessions on one target. It is safe for concurrent use.
type Connection interface {
	// Session opens a new one, in autocommit, with the profile's role and settings.
	Session(ctx context.Context) (Session, error)
	// Release lets go of everything, so that another process can open DuckDB's
	// file. Every session must be closed first. Session may be called again.
	Release() error
}

// Session is one connection to the warehouse, for one goroutine at a time.
// After an error it must be closed, which rolls back what it left open.
type Session interface {
	// Exec executes statements in order, each as if sent alone, and stops at the
	// first error. A statement may be a script, and may end in a line comment.
	// Cancelling ctx cancels the query in the warehouse.
	Exec(ctx context.Context, statements ...string) error
	// Query is Exec, and returns the rows of the last statement as text: null is
	// "", booleans are "true" and "false", and whole numbers have no point.
	Query(ctx context.Context, statements ...string) ([][]string, error)
	// Describe returns a relation with its top-level columns, or nil if it does
	// not exist now. It is never called inside a transaction.
	Describe(ctx context.Context, relation render.Relation) (*manifest.Table, error)
	Close()
}
