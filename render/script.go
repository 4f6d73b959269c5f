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
	// StagingName is the last part of its name.
	StagingName string
	// Match is only set for a Write that is Measured.
	Match Match
	// NeedsColumns reports that the script cannot run, because Write.Columns was not given.
	NeedsColumns bool

	writer *Writer
}

// Text returns the script as a file for the warehouse's own client. Beyond Statements, it holds
// what keeps the write atomic when that client carries on after an error.
func (s Script) Text() string {
	if s.writer == nil { // a partition that is left to dbt has no script
		return "\n"
	}
	if s.Index(Guard) == 0 {
		file := SQLOf(s.Statements)
		file[0] += ";" // the rest are comments
		return strings.Join(file, "\n\n") + "\n"
	}
	var statements []string
	if s.writer.AsFile != nil {
		statements = s.writer.AsFile(s)
	} else {
		statements = SQLOf(s.Statements)
	}
	return Terminated(s.writer.Spec.Dialect, statements) + "\n"
}

// SQLOf returns the SQL of each statement.
func SQLOf(statements []Statement) []string {
	sql := make([]string, len(statements))
	for i, s := range statements {
		sql[i] = s.SQL
	}
	return sql
}

// Terminated ends each statement with a semicolon, and joins them. It overwrites its argument.
func Terminated(dialect sqltext.Dialect, statements []string) string {
	for i, sql := range statements {
		statements[i] = dialect.Terminate(sql)
	}
	return strings.Join(statements, "\n\n")
}

// A lone carriage return ends a line comment too.
var lineStarts = strings.NewReplacer("\r\n", "\n-- ", "\n", "\n-- ", "\r", "\n-- ")

func commentedOut(sql string) string { return "-- " + lineStarts.Replace(sql) }

// Index returns the position of the first statement with the role, or -1.
func (s Script) Index(role Role) int {
	return slices.IndexFunc(s.Statements, func(s Statement) bool { return s.Role == role })
}
