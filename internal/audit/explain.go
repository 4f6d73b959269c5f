package audit

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/watch"
)

// explain sets aside the differences that come from a trimmed input, and notes what the ledger tells of the others.
func (a *auditor) explain(ctx context.Context) error {
	vars := a.Graph.Project.Rewriter.StoredVars()
	for _, p := range differing(a.audited) {
		switch record := a.history.At(p.window); {
		case p.status.Marks.Lost:
			p.note = p.status.Reason
		case p.status.State == ledger.Missing:
			p.note = "it has not been built"
		case record.Written == nil:
		case record.WrittenWith() != vars:
			p.note = "it was built with other --vars"
		case a.hasOtherLogic(p):
			p.note = "earlier logic built it"
		}
	}
	losing := where(differing(a.audited), func(p *part) bool { return p.found.count(Removed)+p.found.count(Changed) > 0 })
	if len(losing) == 0 {
		return nil
	}
	inputs, err := a.readInputs(ctx, losing)
	if err != nil {
		return err
	}
	if len(inputs) == 0 {
		return a.findUnseenTrim(ctx, losing)
	}
	return a.findTrim(ctx, losing, inputs)
}

func (a *auditor) hasOtherLogic(p *part) bool {
	written := a.history.WrittenAt(p.window.Start)
	return written != nil && written.Hash != a.model.Fingerprint(p.window)
}

// readInputs returns the inputs that the model reads by time, and that can be queried.
func (a *auditor) readInputs(ctx context.Context, losing []*part) ([]*watch.Input, error) {
	inputs, _, err := a.State.Watcher.Inputs(ctx, a.model)
	return slices.DeleteFunc(inputs, func(input *watch.Input) bool {
		input.Want(watch.Counts, partition.Merge(windowsOf(losing), 0))
		_, ok := input.Fingerprint(ctx, watch.Counts, losing[len(losing)-1].window)
		return !ok
	}), err
}

// findTrim goes by the same signs as the guard that would refuse to rebuild these partitions.
func (a *auditor) findTrim(ctx context.Context, losing []*part, inputs []*watch.Input) error {
	firstStored := sync.OnceValues(func() (time.Time, error) { return a.firstStored(ctx, losing[len(losing)-1].window.End) })
	for _, p := range losing {
		oldest := map[*watch.Input]time.Time{}
		for _, input := range inputs {
			now, _ := input.Fingerprint(ctx, watch.Counts, p.window)
			read := input.Read(p.window)
			if first := watch.FirstOf(now, read); first.After(read.Start) && !input.HasOlderRows(ctx, watch.Counts, p.window, a.history) {
				oldest[input] = first
			}
		}
		for _, input := range inputs {
			verdict, _, err := input.Compare(ctx, watch.Counts, p.window, a.history)
			trimmed := verdict == watch.Trimmed
			// Without a record, one input that starts late may just be a new one.
			if err == nil && verdict == watch.Unknown && len(oldest) == len(inputs) {
				var stored time.Time
				stored, err = firstStored()
				trimmed = a.outlived(stored, input, oldest[input])
			}
			if err != nil {
				return err
			}
			if trimmed {
				p.problem = cannot("its input %s was trimmed from its old end", project.InputName(input.Node))
			}
		}
	}
	return nil
}

// outlived reports whether the table's first time shows that an input once had rows before its oldest.
func (a *auditor) outlived(stored time.Time, input *watch.Input, oldest time.Time) bool {
	if a.time != nil && strings.EqualFold(input.Column, a.time.Name) {
		return stored.Before(oldest)
	}
	return stored.Before(a.model.Partitioned.Floor(oldest))
}

// firstStored returns the table's first time, or end if it has none before that.
func (a *auditor) firstStored(ctx context.Context, end time.Time) (time.Time, error) {
	if a.time == nil {
		return a.built[0].window.Start, nil
	}
	before := a.time.SQL() + " < " + a.time.Comparison().Time(end)
	rows, err := a.rows(ctx, nil, "select "+a.time.Printed("min("+a.time.SQL()+")")+" as oldest from "+a.storedRows(before))
	if len(rows) == 0 {
		return end, err
	}
	return partition.Earliest(a.time.TimeOf(rows[0].At(0).Text), end), err
}

// findUnseenTrim is for inputs with no known time. The sign is that the partitions at the old end of the table
// come out empty. The first one after them may have lost only some of its rows.
func (a *auditor) findUnseenTrim(ctx context.Context, losing []*part) error {
	if a.time == nil {
		return nil
	}
	filled := where(a.built, func(p *part) bool { return p.status.State != ledger.Missing && p.status.State != ledger.Empty })
	if len(filled) == 0 {
		return nil
	}
	isEmpty := func(p *part) bool { return p.gives != nil && len(p.gives) == 0 }
	before := map[*part]*part{}
	needed := []*part{filled[0], filled[len(filled)-1]}
	for i, p := range filled {
		if find(losing, p.id()) != nil {
			before[p] = filled[max(i-1, 0)]
			needed = append(needed, before[p])
		}
	}
	needed = union(needed)
	if err := a.screenBuilt(ctx, func(p *part) bool { return p == filled[0] }); err != nil || !isEmpty(filled[0]) {
		return err
	}
	// If the newest is empty too, it is not the old end that has gone.
	if err := a.screenBuilt(ctx, func(p *part) bool { return find(needed, p.id()) != nil }); err != nil || isEmpty(filled[len(filled)-1]) {
		return err
	}
	for _, p := range filled {
		if before[p] != nil && isEmpty(before[p]) && !a.hasOtherLogic(p) {
			p.problem = cannot("its input seems to have been trimmed, since the oldest partitions now come out empty")
		}
		if len(p.gives) > 0 {
			break
		}
	}
	return nil
}
