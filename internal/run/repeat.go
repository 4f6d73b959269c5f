package run

import (
	"context"
	"slices"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
)

// isUpcoming reports whether the run is going to build a partition after this step.
func (s step) isUpcoming(window partition.Window) bool {
	return (!window.Start.Before(s.reached) && holds(s.model.windows, window)) || holds(s.model.soFar().toRepeat, window)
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
		history, err := b.call.historyOf(ctx, m.target, span)
		if err != nil {
			m.later.err = err
			return
		}
		for _, record := range history.InOrder(func(r *ledger.Record) bool { return r.Doubt != nil || (r.Written != nil && r.Written.Rows != 0) }) {
			m.later.written = append(m.later.written, record.Window)
		}
	})
	first, _ := slices.BinarySearchFunc(m.later.written, partition.Window{Start: b.step.Window.End}, byStart)
	return slices.Clip(m.later.written[first:]), m.later.err
}

// earlierWrites returns the rows that the ledger has for each partition before the step.
func (b *build) earlierWrites(ctx context.Context) (map[int64]int64, error) {
	history, err := b.call.historyOf(ctx, b.model.target, partition.Window{Start: partition.AllTime.Start, End: b.step.Window.Start})
	if err != nil {
		return nil, err
	}
	rows := map[int64]int64{}
	for _, record := range history.InOrder(func(r *ledger.Record) bool { return r.Written != nil }) {
		rows[record.Window.Start.Unix()] = record.Written.Rows
	}
	return rows, nil
}

// repeatOverwritten builds again the partitions that share keys with what the run has written, up to its next step.
// The ledger has owed them since that commit, so whatever is not reached here is left to a retry.
func (s step) repeatOverwritten(ctx context.Context, turn Turn) {
	<-turn.Come
	m, c := s.model, s.execution.call
	until := partition.AllTime.End
	next, _ := slices.BinarySearchFunc(m.windows, partition.Window{Start: s.Window.End}, byStart)
	if next < len(m.windows) {
		until = m.windows[next].Start
	}
	for ctx.Err() == nil {
		done := m.soFar()
		if len(done.toRepeat) == 0 || done.halted != "" || !done.toRepeat[0].Start.Before(until) {
			return
		}
		window := done.toRepeat[0]
		m.update(func(p *progress) { p.toRepeat = p.toRepeat[1:] })
		again := s
		again.Step, again.isRepeat = &partition.Step{Model: s.Model, Window: window, Name: m.Partitioned.Calendar.Name(window.Start)}, true
		c.journal.add(Event{
			Kind: PlanEvent, Model: m.Label, Start: window.Start, End: window.End, Partitions: 1,
			Message: "it runs again, since it shares keys with a partition that was just written",
		})
		again.build(ctx, Turn{Failed: -1, Come: anyTime})
	}
}
