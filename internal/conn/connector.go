package conn

import (
	"context"
	"errors"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// Target says which of a project's targets to reach, and how.
type Target struct {
	Project *manifest.Project
	// Output is nil only for a dbt command that needs no profile.
	Output    *manifest.Output
	Connector *Connector
	// Sessions is the most that are open at once.
	Sessions int
	// ReadOnly creates nothing, not even a database's file: a missing one reads as empty.
	ReadOnly bool
	// Notice, if set, is given each line in which dbt's driver asks the user to log in at an address.
	Notice func(line string)
}

// Connector is what one warehouse needs for its sessions. All but Spec is optional.
type Connector struct {
	Spec *warehouse.Spec
	// Direct returns our own driver, which has connected to nothing yet.
	Direct func(Target) (Driver, error)
	// NeedsDbt returns why that driver cannot serve a target, or "".
	NeedsDbt func(Target) string
	// Bridge says how to hold sessions through dbt.
	Bridge Bridge

	// Columns is a query with a row for each of a relation's columns: whether the relation is
	// a view, the column's name and its type. Without one, dbt's adapter is asked.
	Columns func(warehouse.Relation) string
	// Join joins statements into as few messages as keep their meaning, and updates the state.
	Join func(statements []string, state *Transaction) []string
	// Explain adds the way forward to an error, of either driver or of a dbt command.
	Explain func(error) error
	// SecretVariables are the environment variables from which a driver may take a secret.
	SecretVariables []string

	// Embedded is set where the database runs inside its client, so that one process at a time can open it.
	Embedded bool
	// File returns the path of such a database, or "" if it has none.
	File func(Target) string
	// Lock keeps other runs from some tables until unlock is called. Without it or a file, a lease in the ledger does.
	Lock func(ctx context.Context, pool *Pool, tables []warehouse.Relation) (unlock func(), err error)
}

// Bridge says how an adapter's sessions behave when dbt holds them.
type Bridge struct {
	// Autocommit is run first. Then Hello logs in. Its first value is the id that Cancel takes for %s,
	// and a second that is false says that Autocommit had no effect.
	Autocommit    []string
	Hello, Cancel string
	// CommitsEach reports whether a target's driver begins a transaction whenever none is open.
	CommitsEach func(Target) bool
	// ReusesConnections is set where dbt keeps a connection, and so its transaction, for the thread's next seed.
	ReusesConnections bool
	// StopsAbruptly is set where a dbt without sessions has nothing to save or log out of.
	StopsAbruptly bool
	// Macros are the adapter's own versions of the bridge's macros.
	Macros string
	// StandIn returns a target's settings for a call that must create nothing, or nil if its own will do. It may use dir.
	StandIn func(target Target, dir string) map[string]any
}

// WhyNotDirect returns why the target can only be reached through dbt, or "".
func (t Target) WhyNotDirect() string {
	switch {
	case t.Output.Adapter() == "":
		return "its type cannot be told from profiles.yml"
	case t.Connector.Direct == nil:
		return "dbtpart has no driver of its own for " + t.Connector.Spec.Name
	case t.Connector.NeedsDbt != nil:
		return t.Connector.NeedsDbt(t)
	}
	return ""
}

// File returns the absolute path of an embedded database, or "".
func (t Target) File() string {
	if t.Connector.File == nil {
		return ""
	}
	return t.Connector.File(t)
}

// Explain returns err, with the way forward if the warehouse knows one.
func (t Target) Explain(err error) error {
	if err == nil || t.Connector.Explain == nil {
		return err
	}
	return t.Connector.Explain(err)
}

// ErrSpent is in the error of a Driver that opens no more links until all of them are closed.
var ErrSpent = errors.New("dbt can open no more sessions until the others are closed")
