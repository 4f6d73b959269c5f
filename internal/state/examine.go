package state

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/watch"
	"github.com/dbtpart/dbtpart/manifest"
)

// Examination is what the fingerprints of a written partition show.
type Examination struct {
	// Reason is "" unless an input has changed.
	Reason string
	// Kept says why the partition must be left as it is, though an input has changed.
	Kept string
	// Unknown is set where an input has no fingerprint to compare with.
	Unknown bool
	// Unproven are the partitioned inputs whose rows are not known to be as they were.
	Unproven []project.Upstream
}

// Examiner holds a model's written partitions against the fingerprints of their inputs.
type Examiner struct {
	Inputs   []*watch.Input
	Upstream []project.Upstream
	History  *ledger.History
	// HistoryOf gives what the ledger has of a partitioned input, at least in a span.
	HistoryOf func(parent *manifest.Partitioned, span partition.Window) (*ledger.History, error)
}

// Examine compares each input of a written partition with its fingerprint.
func (e Examiner) Examine(ctx context.Context, depth watch.Depth, window partition.Window) (Examination, error) {
	var found Examination
	identical := map[*manifest.Node]bool{}
	for _, input := range e.Inputs {
		verdict, reason, err := input.Compare(ctx, depth, window, e.History)
		var byUs, hasGap bool
		if err == nil && verdict == watch.Trimmed {
			byUs, err = e.RemovedByUs(ctx, depth, input, window)
		}
		if err == nil && (byUs || verdict == watch.Shrunk) {
			hasGap, err = e.hasGap(ctx, depth, input, window)
		}
		switch name := project.InputName(input.Node); {
		case err != nil:
			return found, err
		case hasGap: // which is for the input's own job to fill
			return Examination{Kept: name + " has lost a partition that it read"}, nil
		case byUs:
			reason = name + " was rewritten"
		case verdict == watch.Trimmed: // no rebuild could keep its rows
			return Examination{Kept: name + " looks purged up to its time"}, nil
		}
		soFar, seen := identical[input.Node]
		identical[input.Node] = verdict == watch.Identical && (soFar || !seen)
		found.Reason, found.Unknown = cmp.Or(found.Reason, reason), found.Unknown || verdict == watch.Unknown
	}
	found.Unproven = slices.DeleteFunc(slices.Clone(e.Upstream), func(parent project.Upstream) bool { return identical[parent.Node] })
	return found, nil
}

func (e Examiner) parentOf(input *watch.Input) *manifest.Partitioned {
	if i := slices.IndexFunc(e.Upstream, func(parent project.Upstream) bool { return parent.Node == input.Node }); i >= 0 {
		return e.Upstream[i].Partitioned
	}
	return nil
}

// recordsOf returns what the ledger has of a partitioned input in a span.
func (e Examiner) recordsOf(parent *manifest.Partitioned, span partition.Window) ([]*ledger.Record, error) {
	history, err := e.HistoryOf(parent, span)
	if err != nil {
		return nil, err
	}
	return history.Within(parent.Calendar, span), nil
}

// RemovedByUs reports whether dbtpart itself has rewritten a partitioned input where a written partition's rows have gone from it.
func (e Examiner) RemovedByUs(ctx context.Context, depth watch.Depth, input *watch.Input, window partition.Window) (bool, error) {
	parent, written := e.parentOf(input), e.History.WrittenAt(window.Start)
	then, recorded := input.Recorded(written)
	if parent == nil || !recorded {
		return false, nil
	}
	span := input.Read(window)
	if now, _ := input.Fingerprint(ctx, depth, window); now.Rows == 0 || now.First > then.First {
		span = parent.At(time.Unix(then.First, 0))
	}
	records, err := e.recordsOf(parent, span)
	return slices.ContainsFunc(records, func(r *ledger.Record) bool { return r.RewrittenSince(written.Started) }), err
}

// hasGap reports whether a partitioned input has no rows in a partition that a window reads, and that its ledger has with rows.
func (e Examiner) hasGap(ctx context.Context, depth watch.Depth, input *watch.Input, window partition.Window) (bool, error) {
	parent, read := e.parentOf(input), input.Read(window)
	if parent == nil || !strings.EqualFold(input.Column, parent.Column) || mayMoveRows(parent, parent.Column) {
		return false, nil
	}
	records, err := e.recordsOf(parent, read)
	return slices.ContainsFunc(records, func(r *ledger.Record) bool {
		marks := statusOf(r).Marks
		return marks.Filled && !marks.Away && !r.Written.Strayed && r.Window.Gaps([]partition.Window{read}) == nil && input.IsEmpty(ctx, depth, r.Window)
	}), err
}
