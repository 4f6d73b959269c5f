package conn

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Pool lends sessions on one target. It is safe for concurrent use.
type Pool struct {
	Spec   *warehouse.Spec
	Tables *Tables

	driver   Driver
	secrets  Secrets
	embedded bool
	// inUse is shared by each lent session, and held alone while another process needs an embedded database.
	inUse *gate
	// restarts counts the times that a spent driver was let go. It changes only while inUse is held alone.
	restarts    int
	clockOffset time.Duration

	mutex   sync.Mutex
	idle    []*Session
	prepare func(context.Context, *Session) error
}

// NewPool returns a pool over the driver that newDriver makes. It connects to nothing yet.
func NewPool(target Target, newDriver func(Target) (Driver, error)) (*Pool, error) {
	secrets := target.Secrets()
	driver, err := newDriver(target)
	if err != nil {
		return nil, secrets.redact(err)
	}
	p := &Pool{Spec: target.Connector.Spec, driver: driver, secrets: secrets, embedded: target.Connector.Embedded, inUse: newGate()}
	p.Tables = &Tables{pool: p, known: map[warehouse.Relation]*warehouse.Table{}}
	return p, nil
}

// Open returns a session that is not the pool's. The caller closes it.
func (p *Pool) Open(ctx context.Context) (*Session, error) {
	link, err := p.driver.Open(ctx)
	if err != nil {
		return nil, p.secrets.Report(ctx, err)
	}
	return &Session{link, p.secrets}, nil
}

// Prepare has each session that is lent from now on readied by prepare, which may be nil.
func (p *Pool) Prepare(prepare func(context.Context, *Session) error) {
	p.closeIdle()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.prepare = prepare
}

// Unreachable is the error for which no session could be had, so that no other work can be done either.
type Unreachable struct{ error }

func (e Unreachable) Unwrap() error { return e.error }

// Clean marks an error after which its session is as it was lent.
func Clean(err error) error {
	if err == nil {
		return nil
	}
	return cleanError{err}
}

type cleanError struct{ error }

func (e cleanError) Unwrap() error { return e.error }

// With lends a session. It is lent again unless work returns an error that is not Clean.
func (p *Pool) With(ctx context.Context, work func(*Session) error) error {
	return p.lend(ctx, true, work)
}

// WithOwn lends a session that work may change, since it is then closed.
func (p *Pool) WithOwn(ctx context.Context, work func(*Session) error) error {
	return p.lend(ctx, false, work)
}

func (p *Pool) lend(ctx context.Context, reusable bool, work func(*Session) error) error {
	leave := p.inUse.share()
	session, err := p.take(ctx)
	for errors.Is(err, ErrSpent) && ctx.Value(nested{}) == nil {
		restarts := p.restarts
		leave()
		err = p.restart(restarts)
		leave = p.inUse.share()
		if err == nil {
			session, err = p.take(ctx)
		}
	}
	defer leave()
	if err != nil {
		return Unreachable{err}
	}
	err = work(session)
	if !reusable || (err != nil && !errors.As(err, new(cleanError))) {
		session.Close()
		return err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, session)
	return err
}

type nested struct{}

// Nested marks the context of a caller that may hold a session, and so cannot wait for all to be given back.
func Nested(ctx context.Context) context.Context { return context.WithValue(ctx, nested{}, true) }

// restart lets go of a spent driver, unless another caller has done so since.
func (p *Pool) restart(seen int) error {
	defer p.inUse.holdAlone()()
	if p.restarts != seen {
		return nil
	}
	p.restarts++
	return p.Release()
}

func (p *Pool) take(ctx context.Context) (*Session, error) {
	p.mutex.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		defer p.mutex.Unlock()
		session := p.idle[last]
		p.idle = p.idle[:last]
		return session, nil
	}
	prepare := p.prepare
	p.mutex.Unlock()
	session, err := p.Open(ctx)
	if err == nil && prepare != nil {
		if err = prepare(ctx, session); err != nil {
			session.Close()
		}
	}
	return session, err
}

func (p *Pool) closeIdle() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, session := range p.idle {
		session.Close()
	}
	p.idle = nil
}

// Release lets go of everything. No session may be open or lent. The pool can be used again.
func (p *Pool) Release() error {
	p.closeIdle()
	return p.secrets.redact(p.driver.Release())
}

// Yield runs another process that connects to the target. An embedded database is let go for it.
func (p *Pool) Yield(process func() error) error {
	if p.embedded {
		defer p.inUse.holdAlone()()
		if err := p.Release(); err != nil {
			return err
		}
	}
	return process()
}

// Exec is Session.Exec on any session.
func (p *Pool) Exec(ctx context.Context, statements ...string) error {
	return p.Query(ctx, nil, statements...)
}

// Query is Session.Query on any session.
func (p *Pool) Query(ctx context.Context, each func(Row), statements ...string) error {
	return p.With(ctx, func(session *Session) error { return session.Query(ctx, each, statements...) })
}

// ReadClock sets Now by the warehouse's clock, which stamps the rows and is the same for every machine.
func (p *Pool) ReadClock(ctx context.Context) error {
	types := p.Spec.Types
	return p.Query(ctx, func(row Row) {
		if theirs, err := row.At(0).Time(); err == nil {
			p.clockOffset = time.Until(theirs)
		}
	}, "select "+types.Printed("("+types.UTCNow+")")+" as wall_clock")
}

// Now is never ahead of the warehouse's clock.
func (p *Pool) Now() time.Time {
	return time.Now().Add(p.clockOffset).UTC().Truncate(time.Microsecond)
}
