package dbtcli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// bridge reaches a warehouse through dbt's own connections. It runs `dbt seed` on a project of its
// own, in which each seed is a session that takes requests: see bridge.sql.
type bridge struct {
	conn.Target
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

const spareSessions = 128

// NewBridge returns a driver that goes through dbt. It starts nothing yet.
func NewBridge(o conn.Target) (conn.Driver, error) {
	if err := Available(); err != nil {
		return nil, err
	}
	o.Sessions = max(o.Sessions, 1)
	b := &bridge{Target: o, lifetimeSessions: o.Sessions + spareSessions, patience: 90 * time.Second}
	b.commitEach = o.Connector.Bridge.CommitsEach != nil && o.Connector.Bridge.CommitsEach(o)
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
			p.stop(!b.Connector.Bridge.StopsAbruptly)
		}
		return finished
	})
	if b.Connector.Embedded && len(b.processes) > 0 { // a second process could not open the file
		return nil, conn.ErrSpent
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
		p.stop(!b.Connector.Bridge.StopsAbruptly)
	}
	b.processes = nil
	return nil
}

func (b *bridge) Open(ctx context.Context) (conn.Link, error) {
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
	state   conn.Transaction
	cancel  func() error // nil where only interrupting dbt cancels a query
}

var sessionID = regexp.MustCompile(`^\d+$`)

func (s *bridgeSession) logIn(ctx context.Context) error {
	settings, process := s.bridge.Connector.Bridge, s.process
	if settings.Hello == "" {
		return nil
	}
	r := request{SQL: append(slices.Clone(settings.Autocommit), settings.Hello), Fetch: len(settings.Autocommit) + 1}
	if s.bridge.commitEach {
		r.SQL = append(r.SQL, "commit")
	}
	rows, err := s.call(ctx, r)
	if err != nil || len(rows) == 0 {
		return err
	}
	if rows[0].At(1).Text == "false" {
		return errors.New("this dbt's " + s.bridge.Connector.Spec.Title + " driver cannot be put in autocommit; set `autocommit: true` in the profile, or connect directly")
	}
	if id := rows[0].At(0).Text; settings.Cancel != "" && sessionID.MatchString(id) {
		s.cancel = func() error { return process.cancelWith(fmt.Sprintf(settings.Cancel, id)) }
	}
	return nil
}

func (s *bridgeSession) call(ctx context.Context, r request) ([]conn.Row, error) {
	if s.process == nil {
		return nil, errors.New("the session is closed")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.process.call(ctx, s.seed, r, s.cancel)
}

func (s *bridgeSession) Run(ctx context.Context, statements []string, each func(conn.Row)) error {
	var r request
	wasOutside := s.state == conn.OutsideTransaction
	if join := s.bridge.Connector.Join; join != nil {
		r.SQL = join(statements, &s.state)
		r.Fetch = len(r.SQL)
	} else {
		for _, statement := range statements {
			words, err := conn.Openings(s.bridge.Connector.Spec.Dialect, statement)
			if err == nil && len(words) == 0 {
				continue // dbt refuses one that is only comments
			}
			var controls bool
			s.state, controls = s.state.After(words)
			wasOutside = wasOutside && s.state == conn.OutsideTransaction
			r.SQL = append(r.SQL, statement)
			r.Fetch = len(r.SQL)
			if s.bridge.commitEach && s.state == conn.OutsideTransaction && !controls {
				r.SQL = append(r.SQL, "commit")
			}
		}
	}
	if each == nil {
		r.Fetch = 0
	}
	rows, err := s.call(ctx, r)
	if err != nil && !wasOutside {
		s.state = conn.UnknownTransaction
	}
	for _, row := range rows {
		each(row)
	}
	return err
}

func (s *bridgeSession) Describe(ctx context.Context, relation warehouse.Relation) (*warehouse.Table, error) {
	if columns := s.bridge.Connector.Columns; columns != nil {
		return conn.DescribeWith(ctx, s, columns(relation))
	}
	rows, err := s.call(ctx, request{Describe: &relation})
	return conn.TableOf(rows), err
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
	if s.bridge.Connector.Bridge.ReusesConnections && s.state != conn.OutsideTransaction {
		ctx, cancel := context.WithTimeout(context.Background(), s.bridge.patience)
		defer cancel()
		if _, err := p.call(ctx, next, request{SQL: []string{"rollback"}}, nil); err != nil {
			p.stop(true) // or another session would commit what this one left
			return
		}
	}
	p.idle <- next
}
