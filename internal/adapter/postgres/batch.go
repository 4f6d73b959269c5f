package postgres

import (
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
)

// joinStatements joins statements into as few messages as keep their meaning, and updates the
// state. PostgreSQL stops a message at its first error, and runs it as one transaction unless
// it says otherwise. So a statement outside a transaction gets one of its own, or goes alone.
func joinStatements(statements []string, state *conn.Transaction) []string {
	var messages, pending []string
	flush := func() {
		if len(pending) > 0 {
			messages, pending = append(messages, strings.Join(pending, "\n;")), nil
		}
	}
	for i, statement := range statements {
		words, err := conn.Openings(Spec.Dialect, statement)
		before := *state
		next, controls := before.After(words)
		*state = next
		switch {
		case err == nil && len(words) == 0:
		case err != nil, before == conn.UnknownTransaction, next == conn.UnknownTransaction,
			before == conn.OutsideTransaction && !controls && (len(words) > 1 || !fitsTransaction(words[0])):
			flush()
			messages = append(messages, statement)
		case before == conn.OutsideTransaction && !controls && i < len(statements)-1:
			pending = append(pending, "begin", statement, "commit")
		default:
			pending = append(pending, statement)
		}
	}
	flush()
	return messages
}

// fitsTransaction reports whether a statement is known to do the same in a transaction as alone.
func fitsTransaction(opening string) bool {
	return conn.OpensWith(opening, "select", "with", "(", "insert", "update", "delete", "merge", "set", "reset", "grant",
		"create table", "create temp", "create temporary", "create schema", "drop table")
}
