package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

const (
	// crashGrace is how long the server may take to notice that a killed run is gone.
	crashGrace = time.Second
	// stragglerGrace is how long a killed run's last statements may go on.
	stragglerGrace = time.Minute
)

// lock takes two advisory locks for each table. The first says that a
// run is alive. Each of that run's sessions shares the second, so the next run
// can wait out a statement that was still on its way when the run was killed.
func lock(ctx context.Context, pool *conn.Pool, tables []warehouse.Relation) (func(), error) {
	control, err := pool.Open(ctx)
	if err != nil {
		return nil, err
	}
	keys := func(kind string) string {
		list := make([]string, len(tables))
		for i, table := range tables {
			list[i] = fmt.Sprint(conn.LockKey("dbtpart " + kind + " " + strings.ToLower(table.Path[warehouse.Schema]+"."+table.Name())))
		}
		return "unnest(cast(array[" + strings.Join(list, ", ") + "] as bigint[])) with ordinality as locks (key, n)"
	}
	acquire := func(attempt string, grace time.Duration) error {
		for deadline := time.Now().Add(grace); ; time.Sleep(conn.LockPoll) {
			busy, err := control.Rows(ctx, attempt)
			if err != nil || len(busy) == 0 {
				return err
			}
			if time.Now().After(deadline) {
				return conn.Busy(tables[busy[0].At(0).Int()-1].Name(), "")
			}
		}
	}
	if err = acquire("select n from "+keys("run")+" where not pg_try_advisory_lock(key)", crashGrace); err == nil {
		err = acquire("select n from "+keys("session")+" where not pg_try_advisory_xact_lock(key)", stragglerGrace)
	}
	if err != nil {
		control.Close()
		return nil, err
	}
	var controlInUse sync.Mutex
	var controlLost error
	pool.Prepare(func(ctx context.Context, session *conn.Session) error {
		// A partition that was staged early must see what the one before it has committed since.
		err := session.Exec(ctx, "set default_transaction_isolation = 'read committed'", "select count(pg_advisory_lock_shared(key)) from "+keys("session"))
		controlInUse.Lock()
		defer controlInUse.Unlock()
		if err == nil && controlLost == nil && control.Exec(context.WithoutCancel(ctx), "select 1") != nil {
			controlLost = errors.New("the connection that held the lock was lost")
		}
		return errors.Join(err, controlLost)
	})
	return func() {
		pool.Prepare(nil)
		control.Close()
	}, nil
}
