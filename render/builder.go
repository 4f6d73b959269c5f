package render

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Builder collects the statements of one script. It keeps the first error, so that the writes of
// each warehouse read as plain SQL assembly.
type Builder struct {
	Write
	Spec     *warehouse.Spec
	Strategy string
	// Table is the target, and Staging the relation that holds the SELECT's rows, both as SQL.
	Table, Staging string
	Match          Match

	writer       *Writer
	statements   []Statement
	resets       []Statement // undo the session's settings, at the very end
	needsColumns bool
	err          error
}

func (w *Writer) newBuilder(write Write) (*Builder, error) {
	kind, _ := write.Config["materialized"].(string)
	switch name := write.Target.Name(); {
	case w.ReplaceRows == nil:
		return nil, &rewrite.NeedsDbt{Reason: "dbtpart has no write statements for the " + w.Spec.Name + " adapter"}
	case kind != "" && kind != "incremental":
		return nil, &rewrite.NeedsDbt{Reason: "it is materialized as " + kind + ", not incremental"}
	case write.Target.Path[warehouse.Schema] == "" || name == "":
		return nil, errors.New("the model has no schema or no name in the manifest; run `dbt parse` again")
	case w.MaxNameLength > 0 && len([]rune(name)) > w.MaxNameLength:
		return nil, fmt.Errorf("the table name %s is longer than the %d characters that %s allows; set a shorter alias", name, w.MaxNameLength, w.Spec.Name)
	}
	b := &Builder{
		Write: write, Spec: w.Spec, Strategy: w.Spec.Strategy(write.Config), Table: w.Spec.SQL(write.Target),
		writer: w, statements: make([]Statement, 0, 8),
	}
	if write.Measured {
		b.Match = MatchOf(w.Spec, write.Config)
	}
	return b, nil
}

// dbtStrategies are the names that dbt refuses on an adapter that lacks them. Others are custom.
var dbtStrategies = []string{warehouse.Append, warehouse.DeleteInsert, warehouse.InsertOverwrite, warehouse.Merge, warehouse.Microbatch}

// checkStrategy writes nothing for a strategy that the warehouse does not declare.
func (b *Builder) checkStrategy() {
	switch {
	case b.Spec.HasStrategy(b.Strategy):
	case slices.Contains(dbtStrategies, b.Strategy) || b.Spec.Writes.NoCustomStrategies:
		b.Refuse("dbt has no incremental_strategy %s on %s; use one of %s", b.Strategy, b.Spec.Name, Commas(b.Spec.StrategyNames()))
	default:
		b.LeaveToDbt("incremental_strategy %s is a custom strategy", b.Strategy)
	}
}

// Refuse records a config that dbt would fail on.
func (b *Builder) Refuse(format string, args ...any) {
	b.err = cmp.Or(b.err, fmt.Errorf(format, args...))
}

// LeaveToDbt records a config that dbt handles and this package does not.
func (b *Builder) LeaveToDbt(format string, args ...any) {
	b.err = cmp.Or[error](b.err, &rewrite.NeedsDbt{Reason: fmt.Sprintf(format, args...)})
}

// Add adds a statement.
func (b *Builder) Add(role Role, sql string) {
	b.statements = append(b.statements, Statement{role, sql})
}

// SetSession adds a statement that changes the session, and those that undo it at the end.
func (b *Builder) SetSession(set string, reset ...string) {
	b.Add(Session, set)
	for _, sql := range slices.Backward(reset) {
		b.resets = slices.Insert(b.resets, 0, Statement{Session, sql})
	}
}

// script puts the hooks and the transaction around body, in dbt's order.
func (b *Builder) script(body func(*Builder)) (Script, error) {
	if b.writer.SetSession != nil {
		b.writer.SetSession(b)
	}
	b.hooks(b.PreHooks, false)
	if b.writer.Transactional {
		b.Add(Begin, "begin")
	}
	b.hooks(b.PreHooks, true)
	body(b)
	b.hooks(b.PostHooks, true)
	if b.writer.Transactional {
		b.Add(Commit, "commit")
	}
	b.hooks(b.PostHooks, false)
	if b.err != nil {
		return Script{}, b.err
	}
	b.statements = append(b.statements, b.resets...)
	if b.needsColumns {
		return b.disarmed(), nil
	}
	script := Script{Statements: b.statements, Staging: b.Staging, Match: b.Match, writer: b.writer}
	if b.Measured {
		script.StagingName = b.StagingName()
	}
	return script, nil
}

const needsColumnsMessage = "dbtpart: the column names of this table are not known. " +
	"Run `dbt docs generate`, which writes catalog.json, and compile again."

// disarmed returns a script that fails at once, and shows the rest only as comments.
func (b *Builder) disarmed() Script {
	statements := []Statement{{Guard, fmt.Sprintf(b.writer.Raise, b.Spec.QuoteString(needsColumnsMessage))}}
	for _, s := range b.statements {
		statements = append(statements, Statement{Inert, commentedOut(b.Spec.Terminate(s.SQL))})
	}
	return Script{Statements: statements, NeedsColumns: true, writer: b.writer}
}

// LeaveIfSet leaves the write to dbt if one of the configs is set.
func (b *Builder) LeaveIfSet(keys ...string) {
	for _, key := range Configured(b.Config, keys...) {
		b.LeaveToDbt("%s is set", key)
	}
}
