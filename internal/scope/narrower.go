// Package scope narrows a data test to the rows that a run wrote. A scope may
// hold more than those rows, never fewer, and what is in doubt stays whole.
// The package does no I/O and reads no clock.
package scope

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Narrower writes scopes for one warehouse.
type Narrower struct {
	sqltext.Dialect
	types *warehouse.Types
	// filter is the condition with which dbt gives a batch its input.
	filter warehouse.Comparison
}

// For returns the Narrower of a warehouse, or false if tests are not scoped on it.
func For(spec *warehouse.Spec) (Narrower, bool) {
	if spec.Types == nil || spec.Classes == nil {
		return Narrower{Dialect: spec.Dialect, types: &warehouse.Types{}}, false
	}
	return Narrower{spec.Dialect, spec.Types, spec.Classes.Filter}, true
}

// Column is a column's name.
type Column struct {
	SQL  string // as a query spells it
	Name string // as the warehouse resolves it
}

// Column reads a name as a user declared it. What is not one name in SQL gains quotes.
func (n Narrower) Column(declared string) Column {
	tokens := n.words(declared)
	if len(tokens) != 1 || !tokens[0].IsName() {
		tokens = n.words(n.QuoteName(declared))
	}
	if len(tokens) != 1 {
		return Column{}
	}
	return Column{tokens[0].Text, n.Name(tokens[0])}
}

// words returns the tokens of sql that are not blank, or nil if it does not lex.
func (n Narrower) words(sql string) []sqltext.Token {
	tokens, err := n.Lex(sql)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(tokens, sqltext.Token.IsBlank)
}

func isOneOf(token sqltext.Token, words ...string) bool {
	return slices.ContainsFunc(words, token.Is)
}

func holds(tokens []sqltext.Token, words ...string) bool {
	return slices.ContainsFunc(tokens, func(token sqltext.Token) bool { return isOneOf(token, words...) })
}

// Changes reports whether a statement may insert or update rows of the table of that name.
func (n Narrower) Changes(statement, table string) bool {
	tokens := n.words(statement)
	for i, token := range tokens {
		if token.Is("grant") || token.Is("revoke") {
			if !holds(tokens[i:], ";") {
				break
			}
		}
		if !isOneOf(token, "insert", "update", "merge", "copy") {
			continue
		}
		// The table that is written stands before the first of these.
		for _, name := range tokens[i+1:] {
			if isOneOf(name, "set", "select", "values", "using", "from", "(", ";") {
				break
			}
			if unquoted := strings.ToLower(n.Unquote(name)); name.IsName() && strings.HasSuffix("."+unquoted, "."+strings.ToLower(table)) {
				return true
			}
		}
	}
	return false
}
