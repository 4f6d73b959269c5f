// Package conn holds sessions on a warehouse, and their pool. It knows no driver:
// each warehouse's Connector supplies its own, and package dbtcli one that goes through dbt.
package conn

import (
	"context"
	"time"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// CancelGrace is how long a warehouse has to answer a cancel request, or a goodbye.
const CancelGrace = 5 * time.Second

// Driver opens links to one target. It is safe for concurrent use.
type Driver interface {
	// Open opens a new link, in autocommit, with the profile's role and settings.
	Open(ctx context.Context) (Link, error)
	// Release lets go of everything, so that another process can open a database's
	// file. Every link must be closed first. Open may be called again.
	Release() error
}

// Link is a driver's connection. Its errors may hold secrets, so only a Session uses it.
type Link interface {
	// Run executes statements as Session.Exec does. If each is not nil, it gets the rows of the last.
	Run(ctx context.Context, statements []string, each func(Row)) error
	Describe(ctx context.Context, relation warehouse.Relation) (*warehouse.Table, error)
	Close()
}

// Session is one connection to the warehouse, for one goroutine at a time.
// After an error it must be closed, which rolls back what it left open.
type Session struct {
	link    Link
	secrets Secrets
}

// Exec executes statements in order, each as if sent alone, and stops at the
// first error. A statement may be a script, and may end in a line comment.
// Cancelling ctx cancels the query in the warehouse.
func (s *Session) Exec(ctx context.Context, statements ...string) error {
	return s.Query(ctx, nil, statements...)
}

// Query is Exec, and gives each the rows of the last statement as they arrive.
func (s *Session) Query(ctx context.Context, each func(Row), statements ...string) error {
	return s.secrets.Report(ctx, s.link.Run(ctx, statements, each))
}

// Rows is Query for a result that is small enough to keep.
func (s *Session) Rows(ctx context.Context, statements ...string) ([]Row, error) {
	var rows []Row
	if err := s.Query(ctx, func(row Row) { rows = append(rows, row) }, statements...); err != nil {
		return nil, err
	}
	return rows, nil
}

// Describe returns a relation with its top-level columns, or nil if it does
// not exist now. It is never called inside a transaction.
func (s *Session) Describe(ctx context.Context, relation warehouse.Relation) (*warehouse.Table, error) {
	table, err := s.link.Describe(ctx, relation)
	return table, s.secrets.Report(ctx, err)
}

// Close ends the session.
func (s *Session) Close() { s.link.Close() }
