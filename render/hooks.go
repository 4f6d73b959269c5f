package render

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// hooks adds those of the hooks that run inside, or outside, the transaction.
func (b *Builder) hooks(hooks []manifest.Hook, inTransaction bool) {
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
func (b *Builder) runsOutsideHooks() bool {
	return b.writer.Transactional || warehouse.IsSet(b.Flags[b.writer.OutsideHooksFlag])
}

// AddHeader adds sql_header.
func (b *Builder) AddHeader() { b.addUserSQL(Header, b.Text("sql_header"), true) }

// addUserSQL adds a hook or the header as one Statement, unless it holds no code. It is not split,
// because the semicolons of a procedural block do not end statements.
func (b *Builder) addUserSQL(role Role, sql string, inTransaction bool) {
	if sql == "" {
		return
	}
	enders := b.writer.EndsTransaction
	hasCode, atStart := false, true
	err := b.Spec.Scan(sql, func(token sqltext.Token) {
		if token.IsBlank() {
			return
		}
		if atStart && inTransaction && slices.ContainsFunc(enders, token.Is) {
			b.LeaveToDbt("a %s ends the transaction with %s, so the write could not be atomic", role, strings.ToUpper(token.Text))
		}
		atStart = token.Is(";")
		hasCode = hasCode || !atStart
	})
	switch {
	case err != nil: // an open quote or comment would swallow the statements after it
		b.LeaveToDbt("a %s is not complete SQL: %v", role, err)
	case hasCode:
		b.Add(role, strings.TrimSpace(strings.TrimSuffix(b.Spec.Terminate(sql), ";")))
	}
}
