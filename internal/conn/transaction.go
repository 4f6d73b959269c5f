package conn

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

// Transaction is what the statements sent so far tell of a session.
type Transaction int

// The states of a session.
const (
	OutsideTransaction Transaction = iota
	InTransaction
	UnknownTransaction // until the next plain begin, commit or rollback
)

// Openings returns the first words of each statement of a script, in lower case.
func Openings(dialect sqltext.Dialect, script string) ([]string, error) {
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

// IsBlank reports whether a script holds no statement.
func IsBlank(dialect sqltext.Dialect, script string) bool {
	words, err := Openings(dialect, script)
	return err == nil && len(words) == 0
}

// OpensWith reports whether an opening starts with one of these runs of words.
func OpensWith(opening string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		rest, ok := strings.CutPrefix(opening, prefix)
		return ok && (rest == "" || rest[0] == ' ')
	})
}

// After returns the state after a script with these openings, and whether it controls transactions.
func (s Transaction) After(openings []string) (next Transaction, controls bool) {
	if !slices.ContainsFunc(openings, func(opening string) bool {
		return OpensWith(opening, "begin", "start", "commit", "end", "rollback", "abort", "prepare transaction")
	}) {
		return s, false
	}
	if len(openings) > 1 {
		return UnknownTransaction, true
	}
	switch verb := strings.TrimSuffix(strings.TrimSuffix(openings[0], " transaction"), " work"); {
	case OpensWith(verb, "begin", "start"):
		return InTransaction, true
	case OpensWith(verb, "rollback to"):
		return s, true
	case slices.Contains([]string{"commit", "end", "rollback", "abort"}, verb):
		return OutsideTransaction, true
	}
	return UnknownTransaction, true
}

// KeepsSession reports whether scripts are known to leave a session's settings, temporary
// objects and transaction as they found them, so that it can serve other work afterwards.
func KeepsSession(dialect sqltext.Dialect, scripts ...string) bool {
	return !slices.ContainsFunc(scripts, func(script string) bool {
		words, err := Openings(dialect, script)
		return err != nil || sessionState.MatchString(script) || slices.ContainsFunc(words, func(opening string) bool {
			return !OpensWith(opening, "insert", "update", "delete", "merge", "truncate", "grant", "revoke", "analyze", "vacuum", "comment",
				"alter table", "create table", "create index", "create unique index", "create schema", "drop table", "drop index")
		})
	})
}

// sessionState matches the ways in which one of those statements can reach the session after all.
var sessionState = regexp.MustCompile(`(?i)set_config|setseed|advisory_lock|\b(pg_)?temp\b|_session\b|#`)
