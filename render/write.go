// Package render turns a partition's SELECT into the statements that write it.
//
// Each warehouse has one file that only returns SQL. The package does no I/O and reads no clock.
package render

import (
	"fmt"
	"time"
)

// Relation names a table, with dbt's quoting policy for each part.
type Relation struct {
	Database, Schema, Identifier                string
	QuoteDatabase, QuoteSchema, QuoteIdentifier bool
}

// Hook is a pre- or post-hook, already rendered for one partition.
type Hook struct {
	SQL         string
	Transaction bool
}

// Write describes one partition of one model.
type Write struct {
	// Adapter is postgres, duckdb, redshift, snowflake, bigquery or databricks.
	Adapter string
	Target  Relation
	Select  string
	// Columns are the target's top-level columns, each spelled as SQL; nil when unknown.
	Columns []string
	// InTableOrder says that Columns were just read from the table, so a write may go by position.
	InTableOrder bool
	// Config is dbt's node config as JSON values, evaluated for this partition. It is only read.
	Config map[string]any
	// Flags is the flags block of dbt_project.yml. A few of them change which rows are written.
	Flags map[string]any
	// Partition is spelled as dbt spells it: 2022-12-16T10, 2022-12-16, 2022-12, 2022.
	Partition string
	// Start and End are the window, [Start, End).
	Start, End time.Time
	// PreHooks and PostHooks are those that this partition carries.
	PreHooks, PostHooks []Hook
}

// NeedsDbt is the error for a write that dbt can make and this package does not reproduce.
// Any other error from Replace or Create means that dbt would fail too.
type NeedsDbt struct{ Reason string }

func (e *NeedsDbt) Error() string { return e.Reason }

// Replace returns the statements that write the partition into the existing table.
func Replace(w Write) (Script, error) {
	b, err := newBuilder(w)
	if err != nil {
		return Script{}, err
	}
	if b.enabled("full_refresh") {
		b.leaveToDbt("full_refresh is true, so dbt rebuilds the whole table on every run")
	}
	b.checkStrategy()
	return b.script(b.warehouse.replace)
}

// Create returns the statements of a first run. They fail if the table exists.
func Create(w Write) (Script, error) {
	b, err := newBuilder(w)
	if err != nil {
		return Script{}, err
	}
	if contractEnforced(w.Config) {
		b.leaveToDbt("an enforced contract sets the table's types and constraints, so dbt must create it")
	}
	b.checkStrategy()
	if b.warehouse.ensureSchema != nil {
		b.add(Schema, b.warehouse.ensureSchema(b))
	}
	return b.script(b.warehouse.create)
}

// CreateSchema returns the statement that creates the relation's schema. On Redshift, BigQuery and
// Databricks, Create leaves it out, so a caller that finds the schema missing runs it first.
func CreateSchema(adapter string, r Relation) (string, error) {
	b, err := newBuilder(Write{Adapter: adapter, Target: r})
	if err != nil {
		return "", err
	}
	return b.createSchema(), nil
}

// warehouse is what differs between adapters.
type warehouse struct {
	// strategies are the built-in strategies that dbt's adapter accepts.
	strategies []string
	// keyed and keyless are the default strategies with and without a unique_key.
	keyed, keyless string
	// transactional warehouses run DDL and hooks inside the write's transaction.
	transactional bool
	// endsTransaction holds the first words of the statements that would end that transaction.
	endsTransaction []string
	// oneDatabase warehouses take no database name in CREATE SCHEMA.
	oneDatabase bool
	// maxName is the longest table name that dbt accepts; 0 for no limit.
	maxName int
	// raise is a statement that always fails, with %s for the message as a string literal.
	raise string

	replace, create func(*builder)
	// ensureSchema, if set, creates a missing schema and needs no rights when it exists.
	ensureSchema func(*builder) string
	// session, if set, changes session settings for the length of the script.
	session func(*builder)
	// file, if set, regroups the statements for a client that executes them from a file.
	file func(Script) []string
	// dbtOnly, if set, lists the adapter's own features that only dbt applies.
	dbtOnly func(config map[string]any) []string
}

var warehouses = map[string]*warehouse{
	"bigquery":   &bigquery,
	"databricks": &databricks,
	"duckdb":     &duckdb,
	"postgres":   &postgres,
	"redshift":   &redshift,
	"snowflake":  &snowflake,
}

func warehouseOf(adapter string) (*warehouse, error) {
	if wh := warehouses[adapter]; wh != nil {
		return wh, nil
	}
	return nil, &NeedsDbt{fmt.Sprintf("dbtpart has no write statements for the %s adapter", adapter)}
}
