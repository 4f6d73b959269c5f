package render

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

// Role says what a statement is for.
type Role string

// The roles, roughly in the order in which they occur.
const (
	Guard       Role = "guard"   // always fails, and says why the script cannot run
	Inert       Role = "inert"   // commented out, after a Guard
	Schema      Role = "schema"  // creates the schema if it is missing
	Session     Role = "session" // sets or resets a session setting or a variable
	RunHook     Role = "hook"    // the user's SQL; may hold several statements
	Begin       Role = "begin"
	Header      Role = "header" // sql_header; may hold several statements
	Stage       Role = "stage"  // creates Script.Staging from the SELECT
	Delete      Role = "delete"
	Insert      Role = "insert" // also a merge or an overwrite
	CreateTable Role = "create" // creates the table, or finishes its layout
	Cleanup     Role = "cleanup"
	Commit      Role = "commit"
)

// Statement is one step of a script. Its SQL has no trailing semicolon, and may end in a line comment.
type Statement struct {
	Role Role
	SQL  string
}

// Script writes one partition. Whoever executes Statements uses one session, stops at the first
// error and rolls back.
type Script struct {
	Statements []Statement
	// Staging is the relation that holds the SELECT's rows between Stage and Cleanup; "" if none.
	Staging string
	// NeedsColumns reports that the script cannot run, because Write.Columns was not given.
	NeedsColumns bool
}

// Text returns the script as a file for the warehouse's own client. Beyond Statements, it holds
// what keeps the write atomic when that client carries on after an error.
func (s Script) Text(adapter string) string {
	if s.index(Guard) == 0 {
		file := sqlOf(s.Statements)
		file[0] += ";" // the rest are comments
		return strings.Join(file, "\n\n") + "\n"
	}
	var statements []string
	if wh := warehouses[adapter]; wh != nil && wh.file != nil {
		statements = wh.file(s)
	} else {
		statements = sqlOf(s.Statements)
	}
	return terminated(sqltext.DialectOf(adapter), statements) + "\n"
}

// Calls returns the SQL to send, one element for each call to the warehouse. That is one call for
// each statement, but on BigQuery, where variables and temporary functions last for one call,
// everything between the hooks goes together.
func (s Script) Calls(adapter string) []string {
	if adapter == "bigquery" && !s.NeedsColumns {
		return bigqueryJobs(s)
	}
	return sqlOf(s.Statements)
}

func sqlOf(statements []Statement) []string {
	sql := make([]string, len(statements))
	for i, s := range statements {
		sql[i] = s.SQL
	}
	return sql
}

// terminated ends each statement with a semicolon, and joins them. It overwrites its argument.
func terminated(dialect sqltext.Dialect, statements []string) string {
	for i, sql := range statements {
		statements[i] = dialect.Terminate(sql)
	}
	return strings.Join(statements, "\n\n")
}

// A lone carriage return ends a line comment too.
var lineStarts = strings.NewReplacer("\r\n", "\n-- ", "\n", "\n-- ", "\r", "\n-- ")

func commentedOut(sql string) string { return "-- " + lineStarts.Replace(sql) }

// index returns the position of the first statement with the role, or -1.
func (s Script) index(role Role) int {
	return slices.IndexFunc(s.Statements, func(s Statement) bool { return s.Role == role })
}
