package run

import (
	"context"
	"slices"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
)

// isUpcoming reports whether the run is going to build a partition that is later than the one under way.
func (m *modelRun) isUpcoming(window partition.Window) bool {
	return holds(m.windows, window) || holds(m.soFar().toRepeat, window)
}

func holds(ascending []partition.Window, window partition.Window) bool {
	_, found := slices.BinarySearchFunc(ascending, window, byStart)
	return found
}

func byStart(a, b partition.Window) int { return a.Start.Compare(b.Start) }

// laterWrites returns the partitions after the step that the ledger had as written with rows. It is read once.
func (b *build) laterWrites(ctx context.Context) ([]partition.Window, error) {
	m := b.model
	m.later.once.Do(func() {
		span := partition.Window{Start: m.windows[0].End, End: partition.AllTime.End}
		var history *ledger.History
		if history, m.later.err = b.call.historyOf(ctx, m.target, span); m.later.err != nil {
			return
		}
		for _, record := range history.InOrder(func(r *ledger.Record) bool { return r.Doubt != nil || (r.Written != nil && r.Written.Rows != 0) }) {
			m.later.written = append(m.later.written, record.Window)
		}
	})
	first, _ := slices.BinarySearchFunc(m.later.written, partition.Window{Start: b.step.Window.End}, byStart)
	return slices.Clip(m.later.written[first:]), m.later.err
}

// repeatOverwritten builds again the later partitions whose rows the run has replaced, up to its next step.
// The ledger has owed them since that commit, so whatever is not reached here is left to a retry.
func (s step) repeatOverwritten(ctx context.Context, turn Turn) {
	<-turn.Come
	m, c := s.model, s.execution.call
	until := partition.AllTime.End
	if next, _ := slices.BinarySearchFunc(m.windows, partition.Window{Start: s.Window.End}, byStart); next < len(m.windows) {
		until = m.windows[next].Start
	}
	for ctx.Err() == nil {
		done := m.soFar()
		if len(done.toRepeat) == 0 || done.halted != "" || !done.toRepeat[0].Start.Before(until) {
			return
		}
		window := done.toRepeat[0]
		m.update(func(p *progress) { p.toRepeat = p.toRepeat[1:] })
		again := step{Step: &partition.Step{Model: s.Model, Window: window, Name: m.Partitioned.Calendar.Name(window.Start)}, execution: s.execution, model: m, isRepeat: true}
		c.journal.add(Event{
			Kind: PlanEvent, Model: m.Label, Start: window.Start, End: window.End, Partitions: 1,
			Message: "it runs again, since it shares keys with an earlier partition that was just written",
		})
		again.build(ctx, Turn{Failed: -1, Come: anyTime})
	}
}
