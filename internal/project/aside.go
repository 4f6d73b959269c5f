package project

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/manifest"
)

// Aside returns a partitioned model that writes to another table, in which a full refresh is built.
func (m *Model) Aside() *Model {
	m.aside.once.Do(func() {
		// The hash keeps the name unique, and within every warehouse's limit.
		hash := sha256.Sum256([]byte(m.Identifier))
		name := []rune(m.Identifier)
		partitioned := *m.Partitioned
		partitioned.Node = m.Alias(string(name[:min(len(name), 9)]) + "_dbtpart_refresh_" + hex.EncodeToString(hash[:4]))
		m.aside.model = &Model{
			Node: partitioned.Node, Partitioned: &partitioned, Role: m.Role, Order: m.Order, OrderReason: m.OrderReason,
			project: m.project, sql: m.sql, original: m,
		}
	})
	return m.aside.model
}

// Redirect points SQL that names the model's table at the table that it writes to. Strings and comments stay.
func (m *Model) Redirect(sql string) string {
	if m.original == nil {
		return sql
	}
	return m.original.ReplaceOwnTable(sql, m.project.Warehouse.SQL(m.project.RelationOf(m.Node)))
}

// ReplaceOwnTable puts another name wherever SQL names the table that the model writes to.
func (m *Model) ReplaceOwnTable(sql, to string) string {
	p := m.project
	from := p.Warehouse.SQL(p.RelationOf(m.Node))
	var redirected strings.Builder
	start, copied := -1, 0
	_ = p.Warehouse.Scan(sql, func(token sqltext.Token) { // the warehouse reports SQL that is not complete
		if token.IsName() && strings.HasPrefix(sql[token.Offset:], from) {
			start = token.Offset
		}
		if end := token.Offset + len(token.Text); start >= 0 && end == start+len(from) {
			redirected.WriteString(sql[copied:start] + to)
			copied = end
		}
	})
	return redirected.String() + sql[copied:]
}

func (m *Model) redirectHooks(hooks []manifest.Hook) {
	for i := range hooks {
		hooks[i].SQL = m.Redirect(hooks[i].SQL)
	}
}
