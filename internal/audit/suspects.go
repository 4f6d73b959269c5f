package audit

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
)

// findSuspects is the first pass. It returns the IDs of the windows that it could not clear, ascending.
// They may be those of other partitions, where an audited one writes there.
func (a *auditor) findSuspects(ctx context.Context) ([]int64, error) {
	// The text of a stored value may depend on the session's settings too.
	parts := usable(a.audited)
	setup := parts[0].setup
	tasks, taskCtx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return a.scan(taskCtx, setup, windowsOf(parts)) })
	tasks.Go(func() error { return a.screen(taskCtx, parts) })
	if err := tasks.Wait(); err != nil {
		return nil, err
	}
	a.findWriters(a.audited)
	if len(a.suspects()) == 0 {
		return nil, nil
	}
	if err := a.readBuilt(ctx); err != nil {
		return nil, err
	}
	if a.time == nil {
		return a.suspects(), nil
	}
	if err := a.screenOtherWriters(ctx); err != nil {
		return nil, err
	}
	var unscanned []partition.Window
	for _, id := range a.suspects() {
		if _, scanned := a.stored[id]; !scanned && id != noWindow {
			unscanned = append(unscanned, a.windowAt(id))
		}
	}
	err := a.scan(ctx, setup, unscanned)
	return a.suspects(), err
}

func (a *auditor) windowAt(id int64) partition.Window {
	return a.model.Partitioned.At(time.Unix(id, 0))
}

func (a *auditor) findWriters(parts []*part) {
	a.writers = map[int64][]*part{}
	for _, p := range parts {
		for id := range p.gives {
			a.writers[id] = append(a.writers[id], p)
			a.strays = a.strays || id != p.id()
		}
	}
}

func (a *auditor) suspects() []int64 {
	ids := map[int64]bool{}
	for _, p := range usable(a.audited) {
		ids[p.id()] = true
		for id := range p.gives {
			if other := find(a.audited, id); other == nil || other.problem == nil {
				ids[id] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(ids)), a.isClear)
}

// isClear reports whether the tallies show a window to have the rows that its writers give.
func (a *auditor) isClear(id int64) bool {
	var sum tally
	writers, stored := a.writers[id], a.stored[id]
	for _, p := range writers {
		sum = sum.plus(p.gives[id])
	}
	switch {
	case len(writers) > 0 && a.replacesPeriods:
		return writers[len(writers)-1].gives[id].equals(stored)
	case len(writers) > 0 && a.replacesKeys:
		return !slices.ContainsFunc(writers, func(p *part) bool { return !p.gives[id].equals(stored) })
	}
	return sum.equals(stored)
}

// screenOtherWriters finds the partitions that were not asked for, and that write to the suspect windows too.
func (a *auditor) screenOtherWriters(ctx context.Context) error {
	model := a.model.Partitioned
	if a.dropsStrays {
		return nil
	}
	var suspect []partition.Window
	for _, id := range slices.DeleteFunc(a.suspects(), func(id int64) bool { return id == noWindow }) {
		suspect = append(suspect, a.windowAt(id))
	}
	suspect = partition.Merge(suspect, 0)
	screenWithin := func(margin partition.Margin, holds func(*part) bool) error {
		return a.screenBuilt(ctx, func(p *part) bool { return holds(p) && model.Widen(p.window, margin).Within(suspect) != nil })
	}
	var err error
	if model.Writes != nil {
		err = screenWithin(*model.Writes, func(*part) bool { return true })
	} else {
		// The ledger does not know whether what plain dbt built strays, so its neighbours stand for it.
		err = screenWithin(partition.Margin{Before: 1, After: 1}, func(p *part) bool { return p.status.Unrecorded })
		if err == nil && (a.strays || a.history.Strayed) {
			err = a.screenBuilt(ctx, func(*part) bool { return true })
		}
	}
	if err == nil && a.strays {
		a.forgetUnbuilt()
		a.assumeReach()
		a.findWriters(a.built)
	}
	return err
}

func (a *auditor) screenBuilt(ctx context.Context, holds func(*part) bool) error {
	parts := where(a.built, holds)
	if err := a.prepare(ctx, parts); err != nil {
		return err
	}
	err := a.screen(ctx, parts)
	a.findWriters(a.built)
	return err
}

// forgetUnbuilt drops the partitions that only look built, because another has written rows in their windows.
func (a *auditor) forgetUnbuilt() {
	isUnbuilt := func(p *part) bool {
		others := where(a.writers[p.id()], func(other *part) bool { return other != p })
		if !p.status.Unrecorded || len(others) == 0 || (p.isAudited && a.hasRange) {
			return false
		}
		if !a.history.Created.IsZero() && slices.ContainsFunc(others, func(other *part) bool { return !other.status.Unrecorded }) {
			return true
		}
		// Had it run, the windows that it writes to would have rows.
		for id := range p.gives {
			if target := find(a.built, id); id != noWindow && (target == nil || target.status.State == ledger.Missing) {
				return true
			}
		}
		return false
	}
	a.built = where(a.built, func(p *part) bool { return !isUnbuilt(p) })
	a.audited = where(a.audited, func(p *part) bool { return find(a.built, p.id()) != nil })
}

// assumeReach takes a partition that could not be recomputed to write as far as any other does,
// so that its rows are not held against another partition's SELECT.
func (a *auditor) assumeReach() {
	model := a.model.Partitioned
	if len(usable(a.built)) == len(a.built) {
		return
	}
	var margin partition.Margin
	for _, p := range usable(a.built) {
		for id := range p.gives {
			if id != noWindow && id < p.id() {
				margin.Before = max(margin.Before, model.Count(partition.Window{Start: a.windowAt(id).Start, End: p.window.Start}))
			} else if id > p.id() {
				margin.After = max(margin.After, model.Count(partition.Window{Start: p.window.Start, End: a.windowAt(id).Start}))
			}
		}
	}
	for _, p := range a.built {
		if p.problem == nil {
			continue
		}
		p.gives = map[int64]tally{}
		reach := model.Widen(p.window, margin)
		for id := range a.writers {
			if id >= reach.Start.Unix() && id < reach.End.Unix() {
				p.gives[id] = tally{unsure: true}
			}
		}
	}
}
