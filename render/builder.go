package render

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/sqltext"
)

// builder collects the statements of one script. It keeps the first error, so that the warehouse
// files read as plain SQL assembly.
type builder struct {
	Write
	warehouse *warehouse
	dialect   sqltext.Dialect
	strategy  string
	target    string // as SQL

	out    Script
	resets []Statement // undo the session's settings, at the very end
	err    error
}

func newBuilder(w Write) (*builder, error) {
	wh, err := warehouseOf(w.Adapter)
	if err != nil {
		return nil, err
	}
	if kind, _ := w.Config["materialized"].(string); kind != "" && kind != "incremental" {
		return nil, &NeedsDbt{fmt.Sprintf("it is materialized as %s, not incremental", kind)}
	}
	if w.Target.Schema == "" || w.Target.Identifier == "" {
		return nil, errors.New("the model has no schema or no name in the manifest; run `dbt parse` again")
	}
	if wh.maxName > 0 && len([]rune(w.Target.Identifier)) > wh.maxName {
		return nil, fmt.Errorf("the table name %s is longer than the %d characters that %s allows; set a shorter alias",
			w.Target.Identifier, wh.maxName, w.Adapter)
	}
	b := &builder{Write: w, warehouse: wh, dialect: sqltext.DialectOf(w.Adapter), strategy: Strategy(w.Adapter, w.Config)}
	b.target = b.schema() + "." + b.namePart(w.Target.Identifier, w.Target.QuoteIdentifier)
	b.out.Statements = make([]Statement, 0, 8)
	return b, nil
}

// refuse records a config that dbt would fail on.
func (b *builder) refuse(format string, args ...any) {
	b.err = cmp.Or(b.err, fmt.Errorf(format, args...))
}

// leaveToDbt records a config that dbt handles and this package does not.
func (b *builder) leaveToDbt(format string, args ...any) {
	b.err = cmp.Or[error](b.err, &NeedsDbt{fmt.Sprintf(format, args...)})
}

func (b *builder) add(role Role, sql string) {
	b.out.Statements = append(b.out.Statements, Statement{role, sql})
}

// setSession adds a statement that changes the session, and those that undo it at the end.
func (b *builder) setSession(set string, reset ...string) {
	b.add(Session, set)
	for _, sql := range slices.Backward(reset) {
		b.resets = slices.Insert(b.resets, 0, Statement{Session, sql})
	}
}

// script puts the hooks and the transaction around body, in dbt's order.
func (b *builder) script(body func(*builder)) (Script, error) {
	if b.warehouse.session != nil {
		b.warehouse.session(b)
	}
	b.hooks(b.PreHooks, false)
	if b.warehouse.transactional {
		b.add(Begin, "begin")
	}
	b.hooks(b.PreHooks, true)
	body(b)
	b.hooks(b.PostHooks, true)
	if b.warehouse.transactional {
		b.add(Commit, "commit")
	}
	b.hooks(b.PostHooks, false)
	if b.err != nil {
		return Script{}, b.err
	}
	b.out.Statements = append(b.out.Statements, b.resets...)
	if b.out.NeedsColumns {
		return b.disarmed(), nil
	}
	return b.out, nil
}

const needsColumnsMessage = "dbtpart: the column names of this table are not known. " +
	"Run `dbt docs generate`, which writes catalog.json, and compile again."

// disarmed returns a script that fails at once, and shows the rest only as comments.
func (b *builder) disarmed() Script {
	statements := []Statement{{Guard, fmt.Sprintf(b.warehouse.raise, b.dialect.QuoteString(needsColumnsMessage))}}
	for _, s := range b.out.Statements {
		statements = append(statements, Statement{Inert, commentedOut(b.dialect.Terminate(s.SQL))})
	}
	return Script{Statements: statements, NeedsColumns: true}
}

// leaveIfSet leaves the write to dbt if one of the configs is set.
func (b *builder) leaveIfSet(keys ...string) {
	for _, key := range configured(b.Config, keys...) {
		b.leaveToDbt("%s is set", key)
	}
}
