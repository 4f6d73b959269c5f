package run

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/render"
)

const (
	// crashGrace is how long the server may take to notice that a killed run is gone.
	crashGrace = time.Second
	// stragglerGrace is how long a killed run's last statements may go on.
	stragglerGrace = time.Minute
	lockPoll       = 50 * time.Millisecond

	leaseLength  = 3 * time.Minute
	leaseRenewal = 45 * time.Second
)

func errBusy(what, until string) error {
	return fmt.Errorf("another dbtpart is writing %s, so nothing was changed; wait for it to end%s, or select other models", what, until)
}

// lock keeps other runs from the tables until unlock is called. Lost is called if the claim lapses.
func (w *warehouse) lock(ctx context.Context, run string, tables []render.Relation, lost func(error)) (unlock func(), err error) {
	switch {
	case len(tables) == 0:
		return func() {}, nil
	case w.adapter == "postgres":
		return w.lockPostgres(ctx, tables)
	case w.adapter == "duckdb" && w.duckDBFile() != "":
		return func() {}, nil // lockFile has been held since before the file was opened
	}
	return w.lease(ctx, run, tables, lost)
}

func (w *warehouse) duckDBFile() string {
	if w.adapter != "duckdb" {
		return ""
	}
	return conn.DuckDBFile(w.dbt.Project, w.output)
}

// lockFile guards a DuckDB file. DuckDB's own lock would do, but that is let go while dbt runs.
func (w *warehouse) lockFile(ctx context.Context) (unlock func(), err error) {
	path := w.duckDBFile()
	if path == "" {
		return func() {}, nil
	}
	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("dbtpart-%d-%x.lock", os.Getuid(), lockKey(path))))
	wait, cancel := context.WithTimeout(ctx, lockPoll*4)
	defer cancel()
	if locked, err := lock.TryLockContext(wait, lockPoll); !locked {
		if wait.Err() != nil {
			return nil, errBusy(path, "")
		}
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

func lockKey(name string) int64 {
	sum := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// lockPostgres takes two advisory locks for each table. The first says that a
// run is alive. Each of that run's sessions shares the second, so the next run
// can wait out a statement that was still on its way when the run was killed.
func (w *warehouse) lockPostgres(ctx context.Context, tables []render.Relation) (func(), error) {
	control, err := w.connection.Session(ctx)
	if err != nil {
		return nil, err
	}
	keys := func(kind string) string {
		list := make([]string, len(tables))
		for i, table := range tables {
			list[i] = fmt.Sprint(lockKey("dbtpart " + kind + " " + strings.ToLower(table.Schema+"."+table.Identifier)))
		}
		return "unnest(cast(array[" + strings.Join(list, ", ") + "] as bigint[])) with ordinality as locks (key, n)"
	}
	acquire := func(attempt string, grace time.Duration) error {
		for deadline := time.Now().Add(grace); ; time.Sleep(lockPoll) {
			busy, err := control.Query(ctx, attempt)
			if err != nil || len(busy) == 0 {
				return err
			}
			if time.Now().After(deadline) {
				return errBusy(tables[number(cell(busy, 0))-1].Identifier, "")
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
	w.closeIdle()
	w.prepare = func(ctx context.Context, session conn.Session) error {
		// A partition that was staged early must see what the one before it has committed since.
		err := session.Exec(ctx, "set default_transaction_isolation = 'read committed'", "select count(pg_advisory_lock_shared(key)) from "+keys("session"))
		controlInUse.Lock()
		defer controlInUse.Unlock()
		if err == nil && controlLost == nil && control.Exec(context.WithoutCancel(ctx), "select 1") != nil {
			controlLost = errors.New("the connection that held the lock was lost")
		}
		return errors.Join(err, controlLost)
	}
	return func() {
		w.closeIdle()
		control.Close()
	}, nil
}

// lease claims tables through their ledgers, where the warehouse has no locks.
// Each run writes its claim and then looks for others, so two can never both go on.
func (w *warehouse) lease(ctx context.Context, run string, tables []render.Relation, lost func(error)) (func(), error) {
	names := map[render.Relation][]string{}
	for _, table := range tables {
		names[ledgerOf(table)] = append(names[ledgerOf(table)], table.Identifier)
	}
	announce := func(ctx context.Context, state State) error {
		now, entries := w.now(), map[render.Relation][]entry{}
		for ledger, models := range names {
			for _, model := range models {
				entries[ledger] = append(entries[ledger], entry{
					model: model, state: state, window: partition.Window{Start: now, End: now.Add(leaseLength)}, rows: -1, started: now, finished: now, run: run,
				})
			}
		}
		return w.record(ctx, entries)
	}
	release := func() {
		ctx, cancel := afterwards(ctx)
		defer cancel()
		_ = announce(ctx, released) // otherwise it expires
	}
	for ledger := range names {
		if err := w.ensureLedger(ctx, ledger); err != nil {
			return nil, err
		}
	}
	err := announce(ctx, leased)
	for ledger, models := range names {
		if err == nil {
			err = w.with(ctx, false, func(session conn.Session) error { return w.findOtherLease(ctx, session, ledger, models, run) })
		}
	}
	if err != nil {
		release()
		return nil, err
	}
	// The lease outlasts an interrupt, until the cancelled queries have ended.
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	var renewer sync.WaitGroup
	renewer.Go(func() { keepLease(renewing, func(ctx context.Context) error { return announce(ctx, leased) }, lost) })
	return func() {
		stop()
		renewer.Wait()
		release()
	}, nil
}

func keepLease(ctx context.Context, renew func(context.Context) error, lost func(error)) {
	for renewed := time.Now().Round(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(leaseRenewal):
		}
		// The wall clock, unlike the monotonic one, goes on while a laptop sleeps.
		began := time.Now().Round(0)
		attempt, cancel := context.WithTimeout(ctx, leaseRenewal)
		err := renew(attempt)
		cancel()
		if age := time.Now().Round(0).Sub(renewed); ctx.Err() == nil && (age > leaseLength || (err != nil && age > leaseLength/2)) {
			lost(errors.Join(errors.New("the lease on the models could not be renewed in time"), err))
			return
		}
		if err == nil {
			renewed = began
		}
	}
}

func (w *warehouse) findOtherLease(ctx context.Context, session conn.Session, ledger render.Relation, models []string, run string) error {
	entries, err := w.readEntries(ctx, session, ledger, w.modelIn(models)+" and state in ('leased', 'released') and window_end > "+w.utc(w.now()))
	latest := map[[2]string]*entry{}
	for _, e := range entries {
		latest[[2]string{e.run, e.model}] = e
	}
	for _, e := range latest {
		if e.state == leased && e.run != run {
			return refusal{errBusy(e.model, " (if it crashed, its lease ends at "+e.window.End.Format(time.TimeOnly)+" UTC)")}
		}
	}
	return err
}

// afterwards is for the bookkeeping that must still be done once ctx is cancelled.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
}
