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
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/render"
)

// phases cuts a script where the runner has something to decide.
type phases struct {
	stage  []render.Statement // up to the staged rows
	change []render.Statement // up to the commit
	commit []render.Statement // the commit and what follows; empty without a transaction
}

func phasesOf(writer *render.Writer, script render.Script) phases {
	all := script.Statements
	staged, commit := script.Index(render.Stage)+1, script.Index(render.Commit)
	if commit < 0 {
		commit = len(all)
	}
	p := phases{all[:staged], all[staged:commit], all[commit:]}
	if writer.AsCalls != nil { // each call needs its variables declared again
		declarations := slices.DeleteFunc(slices.Clone(p.stage), func(s render.Statement) bool { return s.Role != render.Session && s.Role != render.Header })
		p.change = slices.Concat(declarations, p.change)
	}
	return p
}

// insertBefore adds a DELETE or a DROP ahead of the first statement that has one of the roles.
func (p *phases) insertBefore(sql string, roles ...render.Role) {
	at := slices.IndexFunc(p.change, func(s render.Statement) bool { return slices.Contains(roles, s.Role) })
	p.change = slices.Insert(slices.Clone(p.change), at, render.Statement{Role: render.Delete, SQL: sql})
}

func (b *build) calls(statements []render.Statement) []string {
	return b.call.project.Writer.Calls(statements)
}

func (b *build) tableName() string { return b.call.pool.Spec.SQL(b.model.relation) }

// slowStep is long enough that one more round trip is worth an exact finishing time.
const slowStep = 100 * time.Millisecond

// write executes a partition's script, with the guards after its staging, and
// the tests and the ledger's row before its commit.
func (b *build) write(ctx context.Context, sql *project.SQL) error {
	pool, p := b.call.pool, phasesOf(b.call.project.Writer, sql.Script)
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
			err = b.create(ctx, session, sql, &p)
		} else {
			err = b.stage(ctx, session, sql, &p)
		}
		if err == nil && (len(b.model.eachTests) > 0 || pool.Now().Sub(b.started) > slowStep) && len(p.change) > 0 {
			err = session.Exec(ctx, b.calls(p.change)...)
			p.change = nil
		}
		if err == nil && len(p.commit) > 0 {
			laterTests, err = b.testUncommitted(ctx, session)
		}
		if errors.As(err, new(*guard.Refusal)) {
			return undo(ctx, session, sql.Script, err)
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

func (b *build) create(ctx context.Context, session *conn.Session, sql *project.SQL, p *phases) error {
	name := b.tableName()
	if b.call.refreshes(b.model.Model) {
		p.insertBefore("drop table if exists "+name, render.CreateTable)
	}
	statements := b.calls(p.change)
	p.change = nil
	if b.model.config[b.call.pool.Spec.Writes.FilterRequiredBy] == true {
		return session.Exec(ctx, statements...)
	}
	rows, err := session.Rows(ctx, append(statements, "select count(*) as row_count, count(case when "+b.insideWindow(sql)+" then 1 end) as inside_count from "+name)...)
	if len(rows) == 0 {
		return err
	}
	count := rows[0].At(0).Int()
	b.staged = guard.Staged{Rows: count, Outside: count - rows[0].At(1).Int()}
	if err = b.facts(sql).CheckWindow(); err != nil && len(p.commit) == 0 {
		if failure := session.Exec(ctx, "drop table "+name); failure != nil {
			return fmt.Errorf("%v; then, dropping the new table: %w", err, failure) //nolint:errorlint // no longer a refusal: the table is there
		}
	}
	b.staged.Rows = count // a CREATE keeps them all
	return err
}

// stage runs the SELECT, waits for the partition before it, and applies the guards.
func (b *build) stage(ctx context.Context, session *conn.Session, sql *project.SQL, p *phases) error {
	var err error
	if sql.Script.Staging != "" {
		err = b.measure(ctx, session, sql, sql.Script.Staging, b.calls(p.stage))
	} else {
		err = b.measureUnstaged(ctx, session, sql)
	}
	if err == nil {
		err = b.awaitTurnStaged(ctx, session)
	}
	if err != nil {
		return err
	}
	stale, err := b.facts(sql).Check(b.stored(ctx, session, sql), len(p.commit) > 0)
	if stale != "" {
		p.insertBefore("delete from "+b.tableName()+" where "+stale, render.Delete, render.Insert)
	}
	return err
}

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
	statements := slices.Concat(b.calls(p.change), b.call.ledger.AppendSQL(ledger.Batch{b.model.Node: entries}))
	if b.step.execution.flushesAtEnd() {
		statements = append(statements, b.call.pool.Spec.Writes.DeferFlush)
	}
	committing, rest := p.commit[:min(1, len(p.commit))], p.commit[min(1, len(p.commit)):]
	if err := session.Exec(ctx, append(statements, b.calls(committing)...)...); err != nil {
		return err
	}
	b.recorded = entries
	if len(rest) == 0 {
		return nil
	}
	if err := session.Exec(ctx, b.calls(rest)...); err != nil {
		return unfinished{fmt.Errorf("its rows were written, but a statement after the commit failed: %w", err)}
	}
	return nil
}

// undo leaves the table and the session as they were, and returns cause.
func undo(ctx context.Context, session *conn.Session, script render.Script, cause error) error {
	var statements []string
	if script.Index(render.Begin) >= 0 {
		statements = append(statements, "rollback")
	}
	if cleanup := script.Index(render.Cleanup); cleanup >= 0 {
		for _, statement := range script.Statements[cleanup:] {
			if statement.Role == render.Cleanup || statement.Role == render.Session {
				statements = append(statements, statement.SQL)
			}
		}
	}
	if len(statements) == 0 {
		return conn.Clean(cause)
	}
	if err := session.Exec(ctx, statements...); err != nil {
		return fmt.Errorf("%v; then, cleaning up: %w", cause, err) //nolint:errorlint // no longer a refusal: the session is not clean
	}
	return conn.Clean(cause)
}
