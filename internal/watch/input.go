package watch

import (
	"context"
	"fmt"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// Input is a table that one model reads by time.
type Input struct {
	project.TimedInput
	// Key names its fingerprint in the ledger.
	Key    string
	reader *manifest.Partitioned
	// unit is the finest time that the column tells apart.
	unit   partition.Calendar
	of     string
	series [2]*series // by Depth
}

// Read returns the time of the input that a window of the model reads.
func (in *Input) Read(window partition.Window) partition.Window {
	read := in.unit.Widen(in.reader.Widen(window, in.Margin), partition.Margin{})
	if in.Unbounded {
		read.Start = partition.AllTime.Start
	}
	if in.OpenEnded {
		read.End = partition.AllTime.End
	}
	return read
}

// Want says which spans of the model are about to be asked for, so that one query serves them all.
func (in *Input) Want(depth Depth, spans []partition.Window) {
	reads := make([]partition.Window, len(spans))
	for i, span := range spans {
		reads[i] = in.Read(span)
	}
	in.series[depth].want(reads)
}

// Fingerprint sums up what a window reads. It returns false if the input cannot be queried.
func (in *Input) Fingerprint(ctx context.Context, depth Depth, window partition.Window) (ledger.Fingerprint, bool) {
	found, ok := in.series[depth].fingerprint(ctx, in.Read(window))
	found.Of = in.of
	if in.Unbounded {
		found.EarlyRows, found.EarlyEnd = in.series[depth].oldEnd(in.Read(window).End)
	}
	return found, ok
}

// IsEmpty reports whether the input is known to have no rows in a span of its own time.
func (in *Input) IsEmpty(ctx context.Context, depth Depth, span partition.Window) bool {
	found, ok := in.series[depth].fingerprint(ctx, span)
	return ok && found.Rows == 0
}

// Recorded returns the fingerprint that a write, which may be nil, took of the input as the model reads it now.
func (in *Input) Recorded(written *ledger.Entry) (ledger.Fingerprint, bool) {
	if written == nil {
		return ledger.Fingerprint{}, false
	}
	then, recorded := written.Facts().Inputs[in.Key]
	return then, recorded && then.Of == in.of
}

// Verdict says how an input stands to the fingerprint of a write.
type Verdict int

// The verdicts.
const (
	Unknown   Verdict = iota // there is no fingerprint to compare with
	Changed                  // and a reason says how
	Shrunk                   // as Changed, by having fewer rows
	Trimmed                  // it has lost its oldest rows, which is no reason to rebuild
	Unchanged                // as far as was looked
	Identical                // in every column
)

// Compare holds what a window reads now against what its last write read.
func (in *Input) Compare(ctx context.Context, depth Depth, window partition.Window, history *ledger.History) (Verdict, string, error) {
	then, recorded := in.Recorded(history.WrittenAt(window.Start))
	if !recorded {
		return Unknown, "", nil
	}
	now, ok := in.Fingerprint(ctx, depth, window)
	if !ok {
		return Unknown, "", ctx.Err()
	}
	if in.Thinned(ctx, depth, then, now) && !in.HasOlderRows(ctx, depth, window, history) {
		return Trimmed, "", ctx.Err()
	}
	hashed := now.Scheme != "" && now.Scheme == then.Scheme
	switch name := project.InputName(in.Node); {
	case now.Rows > then.Rows:
		return Changed, name + " gained " + rows(now.Rows-then.Rows), nil
	case now.Rows < then.Rows:
		return Shrunk, name + " lost " + rows(then.Rows-now.Rows), nil
	case hashed && now.Hash != then.Hash:
		return Changed, name + " has rows that were updated", nil
	case now.Scheme != "" && !hashed: // an update would not show
		return Unknown, "", nil
	case now.Rows == 0, hashed && in.series[depth].content.whole:
		return Identical, "", nil
	}
	return Unchanged, "", nil
}

func rows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", n)
}
