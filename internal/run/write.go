package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/measure"
	"github.com/dbtpart/dbtpart/render"
)

func (b *build) calls(statements []render.Statement) []string {
	return b.call.project.Writer.Calls(statements)
}

func (b *build) tableName() string { return b.call.pool.Spec.SQL(b.model.relation) }

// slowStep is long enough that one more round trip is worth an exact finishing time.
const slowStep = 100 * time.Millisecond

// write executes a partition's script, with the verdict after its staging, and
// the tests and the ledger's row before its commit.
func (b *build) write(ctx context.Context) error {
	pool, sql := b.call.pool, b.sql
	p := phasesOf(b.call.project.Writer, sql.Script)
	lend := pool.With
	// A hook may change the session's settings, and dbt would not carry those to the next model.
	if slices.ContainsFunc(sql.Script.Statements, func(s render.Statement) bool {
		return (s.Role == render.RunHook || s.Role == render.Header) && !conn.KeepsSession(pool.Spec.Dialect, s.SQL)
	}) {
		lend = pool.WithOwn
	}
	laterTests := b.model.eachTests
	err := lend(ctx, func(session *conn.Session) (err error) {
		if b.table == nil {
			defer pool.Tables.Forget(b.model.relation)
			err = b.create(ctx, session, &p)
		} else {
			err = b.stage(ctx, session, &p)
		}
		if err == nil && (len(b.model.eachTests) > 0 || pool.Now().Sub(b.started) > slowStep) && len(p.change) > 0 {
			err = session.Exec(ctx, b.calls(p.change)...)
			p.change = nil
		}
		if err == nil && len(p.commit) > 0 {
			laterTests, err = b.testUncommitted(ctx, session)
		}
		if errors.As(err, new(*guard.Refusal)) {
			return undo(ctx, session, p, err)
		} else if err != nil {
			return err
		}
		return b.commit(ctx, session, p)
	})
	if err != nil {
		return err
	}
	return b.testCommitted(ctx, laterTests)
}

// create makes the table, and judges its rows as if they were staged.
func (b *build) create(ctx context.Context, session *conn.Session, p *phases) (err error) {
	m, name := b.model, b.tableName()
	if m.refresh.aside {
		p.stage = insertBefore(p.stage, []string{"drop table if exists " + name}, render.CreateTable)
	}
	if m.config[b.call.pool.Spec.Writes.FilterRequiredBy] == true {
		return session.Exec(ctx, b.calls(p.stage)...)
	}
	meter, staging := b.newMeter(ctx, session, b.sql), measure.Staging{Statements: b.calls(p.stage), SQL: name, Relation: m.relation}
	if meter.Columns, err = meter.Describe(staging); err != nil {
		return err
	}
	meter.Write.Column, staging.Statements = b.call.state.TimeColumn(m.Partitioned, meter.Columns), nil
	if err = meter.Count(staging, meter.Columns); err == nil {
		err = b.judge(meter)
	}
	if err != nil && len(p.commit) == 0 {
		if failure := session.Exec(ctx, "drop table "+name); failure != nil {
			return fmt.Errorf("%v; then, dropping the new table: %w", err, failure) //nolint:errorlint // no longer a refusal: the table is there
		}
	}
	return err
}

// stage runs the SELECT, waits for the partition before it, and changes what follows as the verdict says.
func (b *build) stage(ctx context.Context, session *conn.Session, p *phases) error {
	meter := b.newMeter(ctx, session, b.sql)
	meter.Write.Atomic = len(p.commit) > 0
	err := b.rewind(meter, p)
	if err == nil {
		err = b.stageIn(meter, b.sql.Script, p.stage)
	}
	if err == nil && len(meter.Write.Staged.LeftOut) > 0 && render.ChangesSchema(b.sql.Write.Config) && !b.model.refresh.aside {
		return errNewColumns
	}
	if err == nil {
		err = b.awaitTurnStaged(ctx, session)
	}
	if err == nil {
		err = b.judge(meter)
	}
	if err != nil {
		return err
	}
	p.change = insertBefore(p.change, b.deletions(meter.Write.Match), render.Delete, render.Insert)
	if b.verdict.Present {
		p.change = slices.DeleteFunc(slices.Clone(p.change), hasRole(render.Delete, render.Insert))
	}
	if meter.Write.Atomic {
		return nil
	}
	return b.announceWrite(ctx, meter)
}

// errNewColumns hands a step to dbt, which alone applies on_schema_change.
var errNewColumns = guard.Refuse("the table lacks some of its columns")

// errInTheWay makes a step that staged early start again when its turn has come.
var errInTheWay = guard.Refuse("another session waits for its locks")

// blockCheck is how often a staged step looks for sessions that wait for it.
const blockCheck = 500 * time.Millisecond

// awaitTurnStaged waits with an open transaction. The step before may be queued behind
// an ALTER TABLE that waits for this one, and the warehouse cannot see that deadlock.
func (b *build) awaitTurnStaged(ctx context.Context, session *conn.Session) error {
	for {
		select {
		case <-b.turn.Come:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(blockCheck):
		}
		waiting, err := session.Rows(ctx, b.call.pool.Spec.Writes.BlockedSessions)
		if len(waiting) > 0 {
			return errInTheWay
		} else if err != nil {
			return err
		}
	}
}

func (b *build) commit(ctx context.Context, session *conn.Session, p phases) error {
	entries := b.entries()
	statements := slices.Concat(b.calls(p.change), b.call.ledger.AppendSQL(ledger.Batch{b.model.target.Node: entries}))
	if b.step.execution.flushesAtEnd() {
		statements = append(statements, b.call.pool.Spec.Writes.DeferFlush)
	}
	if err := session.Exec(ctx, append(statements, b.calls(p.commit)...)...); err != nil {
		return err
	}
	b.recorded = entries
	if len(p.after) == 0 {
		return nil
	}
	if err := session.Exec(ctx, b.calls(p.after)...); err != nil {
		return unfinished{fmt.Errorf("its rows were written, but a statement after the commit failed: %w", err)}
	}
	return nil
}

// undo leaves the table and the session as they were, and returns cause.
func undo(ctx context.Context, session *conn.Session, p phases, cause error) error {
	statements := render.SQLOf(p.tidy)
	if len(statements) == 0 {
		return conn.Clean(cause)
	}
	if err := session.Exec(ctx, statements...); err != nil {
		return fmt.Errorf("%v; then, cleaning up: %w", cause, err) //nolint:errorlint // no longer a refusal: the session is not clean
	}
	return conn.Clean(cause)
}
