package conn

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// bridge reaches a warehouse through dbt's own connections. It runs `dbt seed` on a project of its
// own, in which each seed is a session that takes requests: see bridge.sql.
type bridge struct {
	Options
	adapter string
	habits  habits
	// commitEach is set where the driver begins a transaction whenever none is open.
	commitEach bool

	// lifetimeSessions is how many sessions one dbt process serves, before another takes over.
	lifetimeSessions int
	// patience bounds the waits that involve no warehouse.
	patience time.Duration
	poll     bool // use no FIFOs, as on Windows

	mu        sync.Mutex
	processes []*bridgeProcess // the last takes new sessions
}

// habits are how an adapter's sessions differ.
type habits struct {
	// autocommit is run first. Then hello logs in, and may return the id that cancel takes.
	autocommit    []string
	hello, cancel string
	// columns is a query for Describe. Without one, the adapter is asked.
	columns func(render.Relation) string
	// reused is set where dbt keeps a connection, and so its transaction, for the thread's next seed.
	reused bool
	// abrupt is set where a dbt without sessions has nothing to save or log out of.
	abrupt bool
}

var habitsOf = map[string]habits{
	"postgres": {
		// psycopg2 does not notice this end of the transaction that it began, and so begins no other.
		autocommit: []string{"commit", watchClient},
		hello:      "select pg_backend_pid(), now() = statement_timestamp()",
		cancel:     "select pg_cancel_backend(%s)",
		columns:    postgresColumns,
		abrupt:     true,
	},
	"duckdb":    {hello: "select 1", columns: duckDBColumns},
	"redshift":  {hello: "select pg_backend_pid()", cancel: "select pg_cancel_backend(%s)", abrupt: true},
	"snowflake": {hello: "select current_session()", cancel: "select system$cancel_all_queries(%s)", reused: true},
	"bigquery":  {abrupt: true},
}

const spareSessions = 128

// ErrSpent is in the error of a Connection that opens no more sessions until all of them are closed.
var ErrSpent = errors.New("dbt can open no more sessions on DuckDB until the others are closed")

func newBridge(o Options) (warehouse, error) {
	if err := (Dbt{o.Project, o.Output}).Available(); err != nil {
		return nil, err
	}
	o.Sessions = max(o.Sessions, 1)
	b := &bridge{Options: o, adapter: o.Output.Adapter(), lifetimeSessions: o.Sessions + spareSessions, patience: 90 * time.Second}
	b.habits = habitsOf[b.adapter]
	b.commitEach = b.adapter == "redshift" && (&profile{output: o.Output}).value("autocommit") == false
	return b, nil
}

// reserve returns a process that has room for one more session.
func (b *bridge) reserve() (*bridgeProcess, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if last := len(b.processes) - 1; last >= 0 {
		if p := b.processes[last]; p.open < b.Sessions && p.used < b.lifetimeSessions && !p.isStopping() {
			p.open, p.used = p.open+1, p.used+1
			return p, nil
		}
	}
	b.processes = slices.DeleteFunc(b.processes, func(p *bridgeProcess) bool {
		finished := p.open == 0 || p.isStopping()
		if finished {
			p.stop(!b.habits.abrupt)
		}
		return finished
	})
	if b.adapter == "duckdb" && len(b.processes) > 0 { // a second process could not open the file
		return nil, ErrSpent
	}
	p, err := startBridgeProcess(b)
	if err != nil {
		return nil, err
	}
	p.open, p.used = 1, 1
	b.processes = append(b.processes, p)
	return p, nil
}

func (b *bridge) Release() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.processes {
		p.stop(!b.habits.abrupt)
	}
	b.processes = nil
	return nil
}

func (b *bridge) open(ctx context.Context) (link, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p, err := b.reserve()
	if err != nil {
		return nil, err
	}
	s := &bridgeSession{bridge: b, process: p}
	if s.seed, err = p.take(ctx); err == nil {
		err = s.logIn(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

type bridgeSession struct {
	bridge  *bridge
	process *bridgeProcess // nil once closed
	seed    *seed
	state   transactionState
	cancel  func() error // nil where only interrupting dbt cancels a query
}

var sessionID = regexp.MustCompile(`^\d+$`)

func (s *bridgeSession) logIn(ctx context.Context) error {
	habits, process := s.bridge.habits, s.process
	if habits.hello == "" {
		return nil
	}
	r := request{SQL: append(slices.Clone(habits.autocommit), habits.hello), Fetch: len(habits.autocommit) + 1}
	if s.bridge.commitEach {
		r.SQL = append(r.SQL, "commit")
	}
	rows, err := s.call(ctx, r)
	if err != nil || len(rows) == 0 {
		return err
	}
	if slices.Contains(rows[0], "false") {
		return errors.New("this dbt's PostgreSQL driver cannot be put in autocommit; set `autocommit: true` in the profile, or connect directly")
	}
	if id := rows[0][0]; habits.cancel != "" && sessionID.MatchString(id) {
		s.cancel = func() error { return process.cancelWith(fmt.Sprintf(habits.cancel, id)) }
	}
	return nil
}

func (s *bridgeSession) call(ctx context.Context, r request) ([][]string, error) {
	if s.process == nil {
		return nil, errors.New("the session is closed")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.process.call(ctx, s.seed, r, s.cancel)
}

func (s *bridgeSession) run(ctx context.Context, statements []string, fetch bool) ([][]string, error) {
	var r request
	wasOutside := s.state == outside
	if s.bridge.adapter == "postgres" {
		r.SQL = batchPostgres(statements, &s.state)
		r.Fetch = len(r.SQL)
	} else {
		for _, statement := range statements {
			words, err := openings(sqltext.DialectOf(s.bridge.adapter), statement)
			if err == nil && len(words) == 0 {
				continue // dbt refuses one that is only comments
			}
			var controls bool
			s.state, controls = s.state.after(words)
			wasOutside = wasOutside && s.state == outside
			r.SQL = append(r.SQL, statement)
			r.Fetch = len(r.SQL)
			if s.bridge.commitEach && s.state == outside && !controls {
				r.SQL = append(r.SQL, "commit")
			}
		}
	}
	if !fetch {
		r.Fetch = 0
	}
	rows, err := s.call(ctx, r)
	if err != nil && !wasOutside {
		s.state = unsure
	}
	return rows, err
}

func (s *bridgeSession) describe(ctx context.Context, relation render.Relation) (*manifest.Table, error) {
	if columns := s.bridge.habits.columns; columns != nil {
		return describeWith(ctx, s, columns(relation))
	}
	rows, err := s.call(ctx, request{Describe: &relation})
	return tableOf(rows), err
}

func (s *bridgeSession) Close() {
	p := s.process
	if p == nil {
		return
	}
	s.process = nil
	if s.seed != nil {
		s.handBack(p)
	}
	s.bridge.mu.Lock()
	defer s.bridge.mu.Unlock()
	p.open--
}

// handBack ends the session's seed, and offers its thread to the next session.
func (s *bridgeSession) handBack(p *bridgeProcess) {
	next := p.retire(s.seed)
	if next == nil {
		return
	}
	if s.bridge.habits.reused && s.state != outside {
		ctx, cancel := context.WithTimeout(context.Background(), s.bridge.patience)
		defer cancel()
		if _, err := p.call(ctx, next, request{SQL: []string{"rollback"}}, nil); err != nil {
			p.stop(true) // or another session would commit what this one left
			return
		}
	}
	p.idle <- next
}
