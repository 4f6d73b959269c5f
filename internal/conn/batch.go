package conn

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

// transactionState is what the statements sent so far tell of a session.
type transactionState int

const (
	outside transactionState = iota
	inside
	unsure // until the next plain begin, commit or rollback
)

// openings returns the first words of each statement of a script, in lower case.
func openings(dialect sqltext.Dialect, script string) ([]string, error) {
	const enough = 3
	var all []string
	words := 0
	err := dialect.Scan(script, func(token sqltext.Token) {
		switch {
		case token.Text == ";":
			words = 0
		case words == enough || token.IsBlank():
		case words == 0:
			all = append(all, strings.ToLower(token.Text))
			words++
		default:
			all[len(all)-1] += " " + strings.ToLower(token.Text)
			words++
		}
	})
	return all, err
}

func isBlank(dialect sqltext.Dialect, script string) bool {
	words, err := openings(dialect, script)
	return err == nil && len(words) == 0
}

func opensWith(opening string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		rest, ok := strings.CutPrefix(opening, prefix)
		return ok && (rest == "" || rest[0] == ' ')
	})
}

// after returns the state after a script with these openings, and whether it controls transactions.
func (s transactionState) after(openings []string) (next transactionState, controls bool) {
	if !slices.ContainsFunc(openings, func(opening string) bool {
		return opensWith(opening, "begin", "start", "commit", "end", "rollback", "abort", "prepare transaction")
	}) {
		return s, false
	}
	if len(openings) > 1 {
		return unsure, true
	}
	switch verb := strings.TrimSuffix(strings.TrimSuffix(openings[0], " transaction"), " work"); {
	case opensWith(verb, "begin", "start"):
		return inside, true
	case opensWith(verb, "rollback to"):
		return s, true
	case slices.Contains([]string{"commit", "end", "rollback", "abort"}, verb):
		return outside, true
	}
	return unsure, true
}

// fitsTransaction reports whether a statement is known to do the same in a transaction as alone.
func fitsTransaction(opening string) bool {
	return opensWith(opening, "select", "with", "(", "insert", "update", "delete", "merge", "set", "reset", "grant",
		"create table", "create temp", "create temporary", "create schema", "drop table")
}

// KeepsSession reports whether scripts are known to leave a session's settings, temporary
// objects and transaction as they found them, so that it can serve other work afterwards.
func KeepsSession(adapter string, scripts ...string) bool {
	return !slices.ContainsFunc(scripts, func(script string) bool {
		words, err := openings(sqltext.DialectOf(adapter), script)
		return err != nil || sessionState.MatchString(script) || slices.ContainsFunc(words, func(opening string) bool {
			return !opensWith(opening, "insert", "update", "delete", "merge", "truncate", "grant", "revoke", "analyze", "vacuum", "comment",
				"alter table", "create table", "create index", "create unique index", "create schema", "drop table", "drop index")
		})
	})
}

// sessionState matches the ways in which one of those statements can reach the session after all.
var sessionState = regexp.MustCompile(`(?i)set_config|setseed|advisory_lock|\b(pg_)?temp\b|_session\b|#`)

// batchPostgres joins statements into as few messages as keep their meaning, and updates the
// state. PostgreSQL stops a message at its first error, and runs it as one transaction unless
// it says otherwise. So a statement outside a transaction gets one of its own, or goes alone.
func batchPostgres(statements []string, state *transactionState) []string {
	dialect := sqltext.DialectOf("postgres")
	var messages, pending []string
	flush := func() {
		if len(pending) > 0 {
			messages, pending = append(messages, strings.Join(pending, "\n;")), nil
		}
	}
	for i, statement := range statements {
		words, err := openings(dialect, statement)
		before := *state
		next, controls := before.after(words)
		*state = next
		switch {
		case err == nil && len(words) == 0:
		case err != nil, before == unsure, next == unsure,
			before == outside && !controls && (len(words) > 1 || !fitsTransaction(words[0])):
			flush()
			messages = append(messages, statement)
		case before == outside && !controls && i < len(statements)-1:
			pending = append(pending, "begin", statement, "commit")
		default:
			pending = append(pending, statement)
		}
	}
	flush()
	return messages
}
