package conn_test

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/adaptertest"
	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// fakeDriver counts what a pool asks of it. Its links all act on the same counts.
type fakeDriver struct {
	mutex                               sync.Mutex
	opened, closed, released, described int
	// refusal is the error of Open until the next Release.
	refusal error
	table   *warehouse.Table
	answer  conn.Row
}

func (d *fakeDriver) count(n *int) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	*n++
}

func (d *fakeDriver) Open(context.Context) (conn.Link, error) {
	if d.refusal != nil {
		return nil, d.refusal
	}
	d.count(&d.opened)
	return d, nil
}

func (d *fakeDriver) Release() error {
	d.refusal = nil
	d.count(&d.released)
	return nil
}

func (d *fakeDriver) Run(_ context.Context, _ []string, each func(conn.Row)) error {
	if each != nil {
		each(d.answer)
	}
	return nil
}

func (d *fakeDriver) Describe(context.Context, warehouse.Relation) (*warehouse.Table, error) {
	d.count(&d.described)
	return d.table, nil
}

func (d *fakeDriver) Close() { d.count(&d.closed) }

func fakePool(embedded bool) (*conn.Pool, *fakeDriver) {
	driver := new(fakeDriver)
	spec := &warehouse.Spec{Types: &warehouse.Types{Print: "%s"}}
	target := conn.Target{Connector: &conn.Connector{Spec: spec, Embedded: embedded}}
	return adaptertest.Must(conn.NewPool(target, func(conn.Target) (conn.Driver, error) { return driver, nil })), driver
}

func TestPoolLendsAgainOnlyWhatIsUnchanged(t *testing.T) {
	for name, c := range map[string]struct {
		lend   func(*conn.Pool, context.Context, func(*conn.Session) error) error
		err    error
		closed int
	}{
		"success":     {(*conn.Pool).With, nil, 0},
		"error":       {(*conn.Pool).With, io.EOF, 1},
		"clean error": {(*conn.Pool).With, conn.Clean(io.EOF), 0},
		"own session": {(*conn.Pool).WithOwn, nil, 1},
	} {
		pool, driver := fakePool(false)
		err := c.lend(pool, t.Context(), func(*conn.Session) error { return c.err })
		adaptertest.Check(t, pool.Exec(t.Context()))
		if !errors.Is(err, c.err) || driver.closed != c.closed || driver.opened != 1+c.closed {
			t.Errorf("%s: got %v, with %d opened and %d closed", name, err, driver.opened, driver.closed)
		}
	}
}

func TestPoolPreparesEachSessionOnce(t *testing.T) {
	pool, driver := fakePool(false)
	adaptertest.Check(t, pool.Exec(t.Context()))
	prepared := 0
	pool.Prepare(func(context.Context, *conn.Session) error {
		prepared++
		return nil
	})
	adaptertest.Check(t, errors.Join(pool.Exec(t.Context()), pool.Exec(t.Context())))
	if prepared != 1 || driver.opened != 2 {
		t.Errorf("prepared %d of %d", prepared, driver.opened)
	}

	pool.Prepare(func(context.Context, *conn.Session) error { return io.EOF })
	err := pool.Exec(t.Context())
	if !errors.As(err, new(conn.Unreachable)) || !errors.Is(err, io.EOF) || driver.closed != driver.opened {
		t.Errorf("got %v, with %d of %d closed", err, driver.closed, driver.opened)
	}
}

func TestPoolRestartsASpentDriver(t *testing.T) {
	pool, driver := fakePool(true)
	driver.refusal = conn.ErrSpent
	if err := pool.Exec(conn.Nested(t.Context())); !errors.Is(err, conn.ErrSpent) || driver.released != 0 {
		t.Errorf("a caller that may hold a session got %v, after %d releases", err, driver.released)
	}
	if err := pool.Exec(t.Context()); err != nil || driver.released != 1 {
		t.Errorf("got %v, after %d releases", err, driver.released)
	}
}

func TestYieldLetsGoOfOnlyAnEmbeddedDatabase(t *testing.T) {
	for embedded, want := range map[bool]int{true: 1, false: 0} {
		pool, driver := fakePool(embedded)
		lent := make(chan struct{})
		var work errgroup.Group
		work.Go(func() error {
			return pool.With(t.Context(), func(*conn.Session) error {
				close(lent)
				time.Sleep(20 * time.Millisecond) // for Yield to arrive meanwhile
				return nil
			})
		})
		<-lent
		adaptertest.Check(t, pool.Yield(func() error {
			if driver.released != want || driver.closed != want {
				t.Errorf("embedded=%t: %d releases, %d closed", embedded, driver.released, driver.closed)
			}
			return nil
		}))
		adaptertest.Check(t, work.Wait())
	}
}

func TestTablesAreAskedForAgainOnlyOnceForgotten(t *testing.T) {
	pool, driver := fakePool(false)
	relation := warehouse.Relation{}.Sibling("events")
	want := func(asked int) {
		t.Helper()
		if table := adaptertest.Must(pool.Tables.Describe(t.Context(), relation)); table != driver.table || driver.described != asked {
			t.Fatalf("got %v after asking %d times, want %d", table, driver.described, asked)
		}
	}
	want(1)
	want(1)
	driver.table = new(warehouse.Table)
	pool.Tables.ForgetAbsent()
	want(2)
	pool.Tables.ForgetAbsent()
	pool.Tables.Forget(relation.Sibling("other"))
	want(2)
	pool.Tables.Forget(relation.Sibling("EVENTS"))
	want(3)
	pool.Tables.ForgetAll()
	want(4)
}

func TestNowFollowsTheWarehousesClock(t *testing.T) {
	pool, driver := fakePool(false)
	driver.answer = conn.Row{{Text: "2001-02-03 04:05:06"}}
	adaptertest.Check(t, pool.ReadClock(t.Context()))
	if gap := pool.Now().Sub(time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)); gap.Abs() > time.Minute {
		t.Errorf("Now is %s off", gap)
	}
}
