package render

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

// hooks adds those of the hooks that run inside, or outside, the transaction.
func (b *builder) hooks(hooks []Hook, inTransaction bool) {
	if !inTransaction && !b.runsOutsideHooks() {
		return
	}
	for _, hook := range hooks {
		if hook.Transaction == inTransaction {
			b.addUserSQL(RunHook, hook.SQL, inTransaction)
		}
	}
}

// Where the materialization has no transaction, dbt never runs a hook with `transaction: false`.
func (b *builder) runsOutsideHooks() bool {
	return b.warehouse.transactional || b.Adapter == "databricks" && truthy(b.Flags["use_materialization_v2"])
}

func (b *builder) header() { b.addUserSQL(Header, b.text("sql_header"), true) }

// addUserSQL adds a hook or the header as one Statement, unless it holds no code. It is not split,
// because the semicolons of a procedural block do not end statements.
func (b *builder) addUserSQL(role Role, sql string, inTransaction bool) {
	if sql == "" {
		return
	}
	enders := b.warehouse.endsTransaction
	hasCode, atStart := false, true
	err := b.dialect.Scan(sql, func(token sqltext.Token) {
		if token.IsBlank() {
			return
		}
		if atStart && inTransaction && slices.ContainsFunc(enders, token.Is) {
			b.leaveToDbt("a %s ends the transaction with %s, so the write could not be atomic", role, strings.ToUpper(token.Text))
		}
		atStart = token.Is(";")
		hasCode = hasCode || !atStart
	})
	switch {
	case err != nil: // an open quote or comment would swallow the statements after it
		b.leaveToDbt("a %s is not complete SQL: %v", role, err)
	case hasCode:
		b.add(role, strings.TrimSpace(strings.TrimSuffix(b.dialect.Terminate(sql), ";")))
	}
}
