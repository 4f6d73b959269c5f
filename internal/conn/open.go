package conn

import (
	"context"
	"errors"
	"fmt"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// Options say which target to reach, and how.
type Options struct {
	Project *manifest.Project
	Output  *manifest.Output
	// ViaDbt goes through dbt's own connection, and is needed where Direct says no.
	ViaDbt bool
	// Sessions is the most that are open at once.
	Sessions int
	// ReadOnly creates nothing, not even a DuckDB file: a missing one reads as empty.
	ReadOnly bool
	// Notice, if set, is given each line in which dbt's driver asks the user to log in at an address.
	Notice func(line string)
}

var errNoProfile = errors.New("the project's target is in no profiles.yml; point --profiles-dir at the folder that holds it")

// New returns a connection to the target. It connects to nothing yet.
func New(o Options) (Connection, error) {
	if o.Output == nil {
		return nil, errNoProfile
	}
	secrets := secretsOf(o.Output)
	inner, err := newWarehouse(o)
	if err != nil {
		return nil, secrets.redact(err)
	}
	return guardedConnection{inner, secrets}, nil
}

func newWarehouse(o Options) (warehouse, error) {
	if o.ViaDbt {
		return newBridge(o)
	}
	if ok, whyNot := Direct(o.Output); !ok {
		return nil, fmt.Errorf("the target %s cannot be reached directly: %s; use --via dbt", o.Output.Name, whyNot)
	}
	if o.Output.Adapter() == "postgres" {
		return newPostgres(o)
	}
	return newDuckDB(o)
}

// Direct reports whether the target can be reached without dbt.
func Direct(output *manifest.Output) (ok bool, whyNot string) {
	if output == nil {
		return false, "it is in no profiles.yml"
	}
	switch adapter := output.Adapter(); adapter {
	case "postgres":
	case "duckdb":
		whyNot = duckDBNeedsDbt(output)
	case "":
		whyNot = "its type cannot be told from profiles.yml"
	default:
		whyNot = "dbtpart has no driver of its own for " + adapter
	}
	return whyNot == "", whyNot
}

// warehouse is a Connection whose errors may still hold secrets.
type warehouse interface {
	open(ctx context.Context) (link, error)
	Release() error
}

// link is a Session whose errors may still hold secrets.
type link interface {
	// run executes the statements, and with fetch returns the rows of the last.
	run(ctx context.Context, statements []string, fetch bool) ([][]string, error)
	describe(ctx context.Context, relation render.Relation) (*manifest.Table, error)
	Close()
}

// guardedConnection and guardedSession are the one way out for a warehouse's errors.
type guardedConnection struct {
	inner   warehouse
	secrets secrets
}

func (c guardedConnection) Session(ctx context.Context) (Session, error) {
	inner, err := c.inner.open(ctx)
	if err != nil {
		return nil, c.secrets.report(ctx, err)
	}
	return guardedSession{inner, c.secrets}, nil
}

func (c guardedConnection) Release() error { return c.secrets.redact(c.inner.Release()) }

type guardedSession struct {
	link
	secrets secrets
}

func (s guardedSession) Exec(ctx context.Context, statements ...string) error {
	_, err := s.run(ctx, statements, false)
	return s.secrets.report(ctx, err)
}

func (s guardedSession) Query(ctx context.Context, statements ...string) ([][]string, error) {
	rows, err := s.run(ctx, statements, true)
	return rows, s.secrets.report(ctx, err)
}

func (s guardedSession) Describe(ctx context.Context, relation render.Relation) (*manifest.Table, error) {
	table, err := s.describe(ctx, relation)
	return table, s.secrets.report(ctx, err)
}
