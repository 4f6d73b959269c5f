package ledger

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

const (
	leaseLength  = 3 * time.Minute
	leaseRenewal = 45 * time.Second
)

// Lease claims models for a run until release is called, where the warehouse has no locks. Lost is called
// if the claim lapses. Each run writes its claim and then looks for others, so two can never both go on.
func (s *Store) Lease(ctx context.Context, run string, models []*manifest.Node, lost func(error)) (release func(), err error) {
	names := map[warehouse.Relation][]string{}
	for _, model := range models {
		if err := s.Create(ctx, model); err != nil {
			return nil, err
		}
		names[s.ledgerOf(model)] = append(names[s.ledgerOf(model)], model.Identifier)
	}
	announce := func(ctx context.Context, state State) error {
		now, batch := s.pool.Now(), Batch{}
		for _, model := range models {
			batch[model] = []Entry{{
				Model: model.Identifier, State: state, Window: partition.Window{Start: now, End: now.Add(leaseLength)}, Rows: -1, Started: now, Finished: now, Run: run,
			}}
		}
		return s.Append(ctx, batch)
	}
	giveUp := func() {
		ctx, cancel := conn.Afterwards(ctx)
		defer cancel()
		_ = announce(ctx, released) // otherwise it expires
	}
	err = announce(ctx, leased)
	for ledger, own := range names {
		if err == nil {
			err = s.refuseOtherLease(ctx, ledger, own, run)
		}
	}
	if err != nil {
		giveUp()
		return nil, err
	}
	// The lease outlasts an interrupt, until the cancelled queries have ended.
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	var renewer sync.WaitGroup
	renewer.Go(func() { keepLease(renewing, func(ctx context.Context) error { return announce(ctx, leased) }, lost) })
	return func() {
		stop()
		renewer.Wait()
		giveUp()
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

func (s *Store) refuseOtherLease(ctx context.Context, ledger warehouse.Relation, models []string, run string) error {
	entries, err := s.readEntries(ctx, ledger, s.modelIn(models)+" and state in ('leased', 'released') and window_end > "+s.spec.Types.UTC(s.pool.Now()))
	latest := map[[2]string]*Entry{}
	for _, e := range entries {
		latest[[2]string{e.Run, e.Model}] = e
	}
	for _, e := range latest {
		if e.State == leased && e.Run != run {
			return conn.Busy(e.Model, " (if it crashed, its lease ends at "+e.Window.End.Format(time.TimeOnly)+" UTC)")
		}
	}
	return err
}
