package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
)

func (b *build) stateOf(window partition.Window, rows int64) ledger.State {
	// The run has not looked at the inputs of a partition that it only repeats.
	wasOpen := false
	if b.step.isRepeat && b.history != nil {
		written := b.history.WrittenAt(window.Start)
		wasOpen = written != nil && written.State == ledger.Open
	}
	switch {
	case wasOpen, window.End.After(partition.Earliest(b.call.options.Range.Now, b.started)), window.Within(b.model.incomplete) != nil:
		return ledger.Open
	case rows == 0:
		return ledger.Empty
	}
	return ledger.Done
}

func (b *build) record(ctx context.Context, entries ...ledger.Entry) error {
	return b.call.ledger.Append(ctx, ledger.Batch{b.model.target.Node: entries})
}

// partial marks the hash of a write that left out columns, so that its partition still counts as changed.
const partial = "partial:"

// entries are the ledger's rows for the step having been written.
func (b *build) entries() (entries []ledger.Entry) {
	m := b.model
	if b.step.createsTable() {
		entries = append(entries, b.call.entry(m.target, ledger.Created, b.step.Window))
	}
	for _, window := range b.windows {
		rows := b.staged.RowsIn(window, len(b.windows))
		entry := b.call.entry(m.target, b.stateOf(window, rows), window)
		entry.Rows, entry.Started, entry.Hash, entry.Tests = rows, b.started, m.Fingerprint(window), b.tests
		facts, record := b.facts, b.history.At(window)
		facts.Inputs, facts.Upstream, facts.Views = b.fingerprints[window.Start.Unix()], m.upstreamLogic, m.sources.views
		if readsOldViews(m.Model, record.Written, m.sources.views) { // so it still counts as changed
			facts.Upstream = record.Written.Facts().Upstream
		}
		facts.Adopted = record.Written == nil && !record.Spilled && window.Within(b.hadRows) != nil
		entry.Strayed, entry.Detail = b.staged.Outside > 0, facts.Detail()
		if len(b.verdict.LeftOut) > 0 {
			entry.Hash = partial + entry.Hash
		}
		entries = append(entries, entry)
	}
	for _, span := range b.spills {
		entries = append(entries, b.call.entry(m.target, ledger.Spilled, span))
	}
	return append(entries, b.step.execution.planEntries(m, m.target, b.verdict.Repeat)...)
}

// unfinished is the error of a step whose rows were written, and whose hooks did not all run.
type unfinished struct{ error }

func (u unfinished) Unwrap() error { return u.error }

// settle tells the ledger of a failure, and the model's progress of what was written. It returns the step's error.
func (b *build) settle(ctx context.Context, err error) error {
	m := b.model
	if err != nil && b.resolveDoubt(ctx) {
		err = unfinished{fmt.Errorf("its rows were written, but %w", err)}
	}
	if err != nil && ctx.Err() == nil && !errors.As(err, new(conn.Unreachable)) {
		entry := b.call.entry(m.target, ledger.Failed, b.step.Window)
		entry.Started, entry.Detail, entry.Tests = b.started, err.Error(), b.tests
		if b.step.stands(err) {
			entry.State, entry.Detail = ledger.Refused, ""
		}
		_ = b.record(ctx, entry) // without it the window is still planned and unwritten, which a retry treats alike
	}
	// A failed row would not leave a written step to a retry: it may be from a commit that went through.
	if errors.As(err, new(unfinished)) {
		ctx, cancel := conn.Afterwards(ctx)
		defer cancel()
		_ = b.record(ctx, b.step.execution.planEntries(m, m.target, b.windows)...) // the step's error is reported
	}
	if b.recorded != nil {
		b.advance()
	}
	return err
}

func (b *build) advance() {
	touched := b.step.Window
	if times := b.staged.Times; !times.First.IsZero() {
		touched = b.model.Partitioned.Widen(partition.Window{
			Start: partition.Earliest(times.First, touched.Start), End: partition.Latest(times.Last.Add(time.Nanosecond), touched.End),
		}, partition.Margin{})
	}
	b.call.state.Watcher.Forget(b.model.target.Node, touched)
	b.model.update(func(p *progress) {
		if b.model.hasReaders && !b.facts.Same {
			p.changed = partition.Merge(append(slices.Clip(p.changed), touched), 0)
		}
		for _, entry := range b.recorded {
			if entry.State != ledger.Created && entry.State != ledger.Planned && entry.State != ledger.Spilled {
				p.written, p.rowsWritten = append(p.written, entry.Window), p.rowsWritten+max(entry.Rows, 0)
			}
		}
		if b.staged.Rows > 0 {
			p.filledUntil = b.step.Window.End
		}
		if len(b.verdict.Repeat) > 0 {
			p.toRepeat = partition.Union(p.toRepeat, b.verdict.Repeat)
		}
		p.strayed = p.strayed || b.staged.Outside > 0
		if names := strings.Join(b.verdict.LeftOut, ", "); names != "" && names != p.leftOut {
			p.leftOut = names
			b.call.journal.note(fmt.Sprintf("%s: the table lacks the SELECT's %s, which is left out, so its partitions stay marked as changed; "+
				"on_schema_change='append_new_columns' or --full-refresh adds it", b.model.Label, names))
		}
	})
}
