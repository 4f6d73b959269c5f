package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/render"
)

// refusal is an error of ours, after which the session is clean and can be used again.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }

// phases cuts a script where the runner has something to decide.
type phases struct {
	stage  []render.Statement // up to the staged rows
	change []render.Statement // up to the commit
	commit []render.Statement // the commit and what follows; empty without a transaction
}

func phasesOf(adapter string, script render.Script) phases {
	all := script.Statements
	role := func(role render.Role) func(render.Statement) bool {
		return func(s render.Statement) bool { return s.Role == role }
	}
	staged, commit := slices.IndexFunc(all, role(render.Stage))+1, slices.IndexFunc(all, role(render.Commit))
	if commit < 0 {
		commit = len(all)
	}
	p := phases{all[:staged], all[staged:commit], all[commit:]}
	if adapter == "bigquery" {
		// Each call is a job of its own, which needs its variables declared again.
		declarations := slices.DeleteFunc(slices.Clone(p.stage), func(s render.Statement) bool { return s.Role != render.Session && s.Role != render.Header })
		p.change = slices.Concat(declarations, p.change)
	}
	return p
}

func (j *job) calls(statements []render.Statement, more ...string) []string {
	return append(render.Script{Statements: statements}.Calls(j.adapter), more...)
}

// slowStep is long enough that one more round trip is worth an exact finishing time.
const slowStep = 100 * time.Millisecond

// write executes a partition's script, with the guards after its staging, and
// the tests and the ledger's row before its commit.
func (j *job) write(ctx context.Context, sql *project.SQL) error {
	p := phasesOf(j.adapter, sql.Script)
	// A hook may change the session's settings, and dbt would not carry those to the next model.
	changesSession := slices.ContainsFunc(sql.Script.Statements, func(s render.Statement) bool {
		return (s.Role == render.RunHook || s.Role == render.Header) && !conn.KeepsSession(j.adapter, s.SQL)
	})
	var later []*project.Test
	err := j.with(ctx, changesSession, func(session conn.Session) (err error) {
		if j.table == nil {
			defer j.forget(j.model.relation)
			err = j.create(ctx, session, sql, &p)
		} else {
			err = j.stage(ctx, session, sql, &p)
		}
		if err == nil && (len(j.model.eachTests) > 0 || j.now().Sub(j.started) > slowStep) && len(p.change) > 0 {
			err, p.change = session.Exec(ctx, j.calls(p.change)...), nil
		}
		later = j.model.eachTests
		if err == nil && len(p.commit) > 0 {
			later, err = j.testWritten(ctx, session, later)
		}
		if isRefusal(err) {
			return j.undo(ctx, session, sql.Script, err)
		} else if err != nil {
			return err
		}
		return j.commit(ctx, session, p)
	})
	if err != nil {
		return err
	}
	return j.testCommitted(ctx, later)
}

func (j *job) create(ctx context.Context, session conn.Session, sql *project.SQL, p *phases) error {
	name := j.model.relation.SQL(j.adapter)
	if j.refreshes(j.model.Model) {
		at := slices.IndexFunc(p.change, func(s render.Statement) bool { return s.Role == render.CreateTable })
		p.change = slices.Insert(slices.Clone(p.change), at, render.Statement{Role: render.Delete, SQL: "drop table if exists " + name})
	}
	statements := j.calls(p.change)
	p.change = nil
	if j.adapter == "bigquery" && j.model.config["require_partition_filter"] == true {
		return session.Exec(ctx, statements...)
	}
	inside := "1 = 1"
	if j.model.Partitioned.Microbatch {
		inside, _ = render.BatchCondition(sql.Write)
	}
	rows, err := session.Query(ctx, append(statements, "select count(*) as row_count, count(case when "+inside+" then 1 end) as inside_count from "+name)...)
	if len(rows) == 0 {
		return err
	}
	count := number(cell(rows, 0))
	j.staged = staged{rows: count, outside: count - number(cell(rows, 1))}
	if err = j.guardWindow(); err != nil && len(p.commit) == 0 {
		if failure := session.Exec(ctx, "drop table "+name); failure != nil {
			return fmt.Errorf("%v; then, dropping the new table: %w", err, failure) //nolint:errorlint // no longer a refusal: the table is there
		}
	}
	j.staged.rows = count // a CREATE keeps them all
	return err
}

// stage runs the SELECT, waits for the partition before it, and applies the guards.
func (j *job) stage(ctx context.Context, session conn.Session, sql *project.SQL, p *phases) error {
	var err error
	if sql.Script.Staging != "" {
		err = j.measure(ctx, session, sql, sql.Script.Staging, j.calls(p.stage))
	} else {
		err = j.measureUnstaged(ctx, session, sql)
	}
	if err == nil {
		err = j.awaitTurnStaged(ctx, session)
	}
	if err != nil {
		return err
	}
	stale, err := j.guard(ctx, session, sql, len(p.commit) > 0)
	at := slices.IndexFunc(p.change, func(s render.Statement) bool { return s.Role == render.Delete || s.Role == render.Insert })
	if stale != "" {
		remove := render.Statement{Role: render.Delete, SQL: "delete from " + j.model.relation.SQL(j.adapter) + " where " + stale}
		p.change = slices.Insert(slices.Clone(p.change), at, remove)
	}
	return err
}

// errInTheWay makes a step that staged early start again when its turn has come.
var errInTheWay = errors.New("another session waits for its locks")

// blockCheck is how often a staged step looks for sessions that wait for it.
const blockCheck = 500 * time.Millisecond

// awaitTurnStaged waits with an open transaction. The step before may be queued behind
// an ALTER TABLE that waits for this one, and PostgreSQL cannot see that deadlock.
func (j *job) awaitTurnStaged(ctx context.Context, session conn.Session) error {
	for {
		select {
		case <-j.turn:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(blockCheck):
		}
		waiting, err := session.Query(ctx, "select pid from pg_locks where not granted and pg_backend_pid() = any(pg_blocking_pids(pid)) and locktype = 'relation'")
		if len(waiting) > 0 {
			return refusal{errInTheWay}
		} else if err != nil {
			return err
		}
	}
}

func (j *job) commit(ctx context.Context, session conn.Session, p phases) error {
	entries := j.entries()
	statements := j.calls(p.change)
	for chunk := range slices.Chunk(entries, entriesPerInsert) {
		statements = append(statements, j.insertEntries(j.model.ledger, chunk...))
	}
	if j.flushesAtEnd() {
		statements = append(statements, "set local synchronous_commit = off")
	}
	committing, rest := p.commit[:min(1, len(p.commit))], p.commit[min(1, len(p.commit)):]
	if err := session.Exec(ctx, append(statements, j.calls(committing)...)...); err != nil {
		return err
	}
	j.recorded = entries
	if len(rest) == 0 {
		return nil
	}
	if err := session.Exec(ctx, j.calls(rest)...); err != nil {
		return unfinished{fmt.Errorf("its rows were written, but a statement after the commit failed: %w", err)}
	}
	return nil
}

// manySteps is where the wait for PostgreSQL's disk at each commit begins to count.
const manySteps = 24

// flushesAtEnd reports whether the run waits for the disk once, in flush. Should the server crash
// before that, partitions are lost whole and with their ledger rows, so that a retry finds them.
func (r *run) flushesAtEnd() bool { return r.adapter == "postgres" && len(r.plan.Steps) > manySteps }

// flush makes every earlier commit as durable as the server's settings ask, by a commit that writes to its log.
func (r *run) flush(ctx context.Context) error {
	ctx, cancel := afterwards(ctx)
	defer cancel()
	return r.exec(ctx, "create temporary table dbtpart_flush () on commit drop")
}

// undo leaves the table and the session as they were, and returns cause.
func (j *job) undo(ctx context.Context, session conn.Session, script render.Script, cause error) error {
	var statements []string
	cleanup := slices.IndexFunc(script.Statements, func(s render.Statement) bool { return s.Role == render.Cleanup })
	if slices.ContainsFunc(script.Statements, func(s render.Statement) bool { return s.Role == render.Begin }) {
		statements = append(statements, "rollback")
	}
	for _, statement := range script.Statements[max(cleanup, 0):] {
		if cleanup >= 0 && (statement.Role == render.Cleanup || statement.Role == render.Session) {
			statements = append(statements, statement.SQL)
		}
	}
	if len(statements) == 0 {
		return cause
	}
	if err := session.Exec(ctx, statements...); err != nil {
		return fmt.Errorf("%v; then, cleaning up: %w", cause, err) //nolint:errorlint // no longer a refusal: the session is not clean
	}
	return cause
}
