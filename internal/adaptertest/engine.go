package adaptertest

import (
	"bytes"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/testdb"
)

// PostgresOutput is a target on a database of testdb.Postgres.
func PostgresOutput(db testdb.DB) Settings {
	return Settings{
		"type": "postgres", "host": "{{ env_var('PGHOST') }}", "port": "{{ env_var('PGPORT', '5432') | int }}",
		"user": "{{ env_var('PGUSER', 'postgres') }}", "pass": "{{ env_var('PGPASSWORD', '') }}", "dbname": db.Name(), "schema": "absent",
	}
}

// DuckDBOutput is a target on a new file in the project.
func DuckDBOutput() Settings {
	return Settings{"type": "duckdb", "path": "warehouse.duckdb", "schema": "absent"}
}

// NeedDuckDB skips the test in a build without DuckDB.
func NeedDuckDB(t testing.TB) {
	t.Helper()
	if whyNot := NewTarget(t, DuckDBOutput()).WhyNotDirect(); whyNot != "" {
		testdb.Missing(t, "needs DuckDB: "+whyNot)
	}
}

// Engine is what the suite needs in order to execute on a warehouse.
type Engine struct {
	Open func(testing.TB) testdb.DB
	// NewOutput is a target on a fresh database, and OutputOn one on a database that Open gave.
	NewOutput func(testing.TB) Settings
	OutputOn  func(testdb.DB) Settings
	// CarryOn executes a file in one session without stopping at errors, and returns their messages.
	CarryOn func(t *testing.T, db testdb.DB, file string) string
	// Endless is a query that does not end. Running, if set, counts the sessions that execute it.
	Endless, Running string
	// Leftovers, if set, lists what a file may have left in its session, beside tables.
	Leftovers string
	// TypeNames are how it reports int, numeric(9,2) and varchar(5).
	TypeNames [3]string
	// NeedColumns are the configs under which a write needs the table's columns.
	NeedColumns []string
}

var engines = map[string]Engine{
	"postgres": {
		Open:      testdb.Postgres,
		NewOutput: func(t testing.TB) Settings { return PostgresOutput(testdb.Postgres(t)) },
		OutputOn:  PostgresOutput,
		CarryOn:   psql,
		Endless:   "select pg_sleep(3600)",
		Running:   "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'",
		TypeNames: [3]string{"integer", "numeric(9,2)", "character varying(5)"},
	},
	"duckdb": {
		Open:      testdb.DuckDB,
		NewOutput: func(testing.TB) Settings { return DuckDBOutput() },
		OutputOn:  func(db testdb.DB) Settings { return Settings{"type": "duckdb", "path": db.Path()} },
		CarryOn:   oneByOne,
		Endless:   "select sum(hash(range)) from range(100000000000000)",
		// DuckDB lists this very query among them.
		Leftovers:   "select name from duckdb_prepared_statements() where not starts_with(name, 'duckdb_prepare_internal_') union all select name from duckdb_variables()",
		TypeNames:   [3]string{"INTEGER", "DECIMAL(9,2)", "VARCHAR"},
		NeedColumns: []string{"merge_exclude_columns", "merge_update_set_expressions"},
	},
}

// EngineOf returns a warehouse's Engine, whose Open is nil if no test can execute on it.
func EngineOf(name string) Engine { return engines[name] }

// Route is one driver on one warehouse.
type Route struct {
	Name   string
	Target func(testing.TB) Target
}

// Routes returns both drivers of every warehouse that has an Engine.
func Routes() (all []Route) {
	for _, name := range slices.Sorted(maps.Keys(engines)) {
		all = append(all, routesOf(name)...)
	}
	return all
}

func routesOf(name string) []Route {
	target := func(t testing.TB) Target { return NewTarget(t, engines[name].NewOutput(t)) }
	direct := func(t testing.TB) Target {
		o := target(t)
		if whyNot := o.WhyNotDirect(); whyNot != "" {
			testdb.Missing(t, "needs a driver: "+whyNot)
		}
		return o
	}
	return []Route{{name, direct}, {name + " via dbt", func(t testing.TB) Target { return ViaDbt(t, target(t)) }}}
}

func psql(t *testing.T, db testdb.DB, file string) string {
	t.Helper()
	if _, err := exec.LookPath("psql"); err != nil {
		testdb.Missing(t, "needs psql on PATH")
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "psql", "--no-psqlrc", "--quiet", "--dbname", db.Name(), "--file", "-")
	cmd.Stdin, cmd.Stderr = strings.NewReader(file), &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("psql: %v\n%s", err, &stderr)
	}
	return stderr.String()
}

func oneByOne(t *testing.T, db testdb.DB, file string) string {
	t.Helper()
	statements, err := adapter.Spec(db.Adapter()).Split(file)
	if err != nil {
		t.Fatal(err)
	}
	var messages string
	for _, statement := range statements {
		if err := db.Exec(statement); err != nil {
			messages += err.Error() + "\n"
		}
	}
	return messages
}
