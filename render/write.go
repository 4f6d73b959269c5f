// Package render turns a partition's SELECT into the statements that write it. It holds what all
// warehouses share; each supplies a Writer. The package does no I/O and reads no clock.
package render

import (
	"time"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// Write describes one partition of one model.
type Write struct {
	Target warehouse.Relation
	Select string
	// Columns are the target's top-level columns, each spelled as SQL; nil when unknown.
	Columns []string
	// InTableOrder says that Columns were just read from the table, so a write may go by position.
	InTableOrder bool
	// Config is dbt's node config, evaluated for this partition. It is only read.
	Config warehouse.Config
	// Flags is the flags block of dbt_project.yml. A few of them change which rows are written.
	Flags map[string]any
	// Partition is spelled as dbt spells it: 2022-12-16T10, 2022-12-16, 2022-12, 2022.
	Partition string
	// Start and End are the window, [Start, End).
	Start, End time.Time
	// PreHooks and PostHooks are those that this partition carries, rendered for it.
	PreHooks, PostHooks []manifest.Hook
	// Measured is set by a runner that measures the write first. The script then always stages its rows, and has a Match.
	Measured bool
}

// Writer makes the statements of one warehouse. With only a Spec, it leaves every write to dbt.
type Writer struct {
	Spec *warehouse.Spec
	// ReplaceRows and CreateTable add the statements between the hooks.
	ReplaceRows, CreateTable func(*Builder)
	// Raise is a statement that always fails, with %s for the message as a string literal.
	Raise string

	// Transactional is set where DDL and hooks run inside the write's transaction.
	Transactional bool
	// EndsTransaction holds the first words of the statements that would end that transaction.
	EndsTransaction []string
	// OutsideHooksFlag, if set, is the flag of dbt's under which hooks with `transaction: false` run even without one.
	OutsideHooksFlag string
	// BareSchemaName is set where CREATE SCHEMA takes no database name.
	BareSchemaName bool
	// MaxNameLength is the longest table name that dbt accepts; 0 for no limit.
	MaxNameLength int
	// IgnoresGrants is set where dbt only warns of that config.
	IgnoresGrants bool
	// Macros are the adapter's own macros whose work the Writer reproduces.
	Macros []string

	// EnsureSchema, if set, creates a missing schema and needs no rights when it exists.
	EnsureSchema func(*Builder) string
	// ReplaceTable, if set, swaps two tables in one step. Otherwise the old table is emptied, altered and filled.
	ReplaceTable func(Swap) []string
	// SetSession, if set, changes session settings for the length of the script.
	SetSession func(*Builder)
	// AsFile, if set, regroups the statements for a client that executes them from a file.
	AsFile func(Script) []string
	// AsCalls is set where variables last for one call to the warehouse. It groups the statements into calls.
	AsCalls func([]Statement) []string
	// DbtOnly, if set, lists the adapter's own features that only dbt applies.
	DbtOnly func(warehouse.Config) []string
}

// FailingCast is a Raise for a warehouse that has no function to do it. The error quotes the message.
const FailingCast = "select cast(%s as integer)"

// Replace returns the statements that write the partition into the existing table.
// Any other error than a *rewrite.NeedsDbt means that dbt would fail too.
func (w *Writer) Replace(write Write) (Script, error) {
	b, err := w.newBuilder(write)
	if err != nil {
		return Script{}, err
	}
	if b.IsSet("full_refresh") {
		b.LeaveToDbt("full_refresh is true, so dbt rebuilds the whole table on every run")
	}
	b.checkStrategy()
	return b.script(w.ReplaceRows)
}

// Create returns the statements of a first run. They fail if the table exists, and
// without EnsureSchema also if its schema does not.
func (w *Writer) Create(write Write) (Script, error) {
	b, err := w.newBuilder(write)
	if err != nil {
		return Script{}, err
	}
	if ContractEnforced(write.Config) {
		b.LeaveToDbt("an enforced contract sets the table's types and constraints, so dbt must create it")
	}
	b.checkStrategy()
	if w.EnsureSchema != nil {
		b.Add(Schema, w.EnsureSchema(b))
	}
	return b.script(w.CreateTable)
}

// CreateSchema returns a statement that creates the relation's schema if it is missing.
func (w *Writer) CreateSchema(relation warehouse.Relation) string {
	b := &Builder{Target: relation, Spec: w.Spec, writer: w}
	if w.EnsureSchema != nil {
		return w.EnsureSchema(b)
	}
	return b.CreateSchema()
}

// Calls returns the SQL to send, one element for each call to the warehouse.
func (w *Writer) Calls(statements []Statement) []string {
	if w.AsCalls != nil {
		return w.AsCalls(statements)
	}
	return SQLOf(statements)
}
