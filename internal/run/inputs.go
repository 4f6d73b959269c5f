package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/manifest"
)

// findIncomplete notes the planned partitions that read one which is missing, and
// which the run will not build. They are recorded as open, so that a later run repeats them.
func findIncomplete(ctx context.Context, c *call, models []*modelRun) error {
	planned, upcoming := map[*manifest.Partitioned]*modelRun{}, map[*manifest.Partitioned]state.Upcoming{}
	for _, m := range models {
		if len(m.windows) > 0 {
			planned[m.Partitioned] = m
			upcoming[m.Partitioned] = state.Upcoming{Start: m.windows[0].Start, Anew: m.firstRun}
		}
	}
	// unplanned is, for each input, what is read of it and not built now.
	unplanned := ledger.Spans{}
	for _, m := range planned {
		for _, input := range m.Upstream() {
			var built []partition.Window
			if parent := planned[input.Partitioned]; parent != nil {
				built = partition.Merge(parent.windows, 0)
			}
			for _, span := range partition.Merge(m.windows, 0) {
				if gaps := input.Widen(m.Partitioned.Widen(span, input.Margin), partition.Margin{}).Gaps(built); gaps != nil {
					unplanned[input.Partitioned] = append(unplanned[input.Partitioned], gaps...)
				}
			}
		}
	}
	lacking, err := c.state.Lacking(ctx, unplanned, upcoming)
	if err != nil || len(lacking) == 0 {
		return err
	}
	for _, m := range models {
		if len(m.windows) == 0 {
			continue
		}
		var incomplete []partition.Window
		for _, input := range m.Upstream() {
			incomplete = append(incomplete, readersOf(c, m, input, lacking[input.Partitioned])...)
		}
		m.incomplete = partition.Merge(incomplete, 0)
		// Its readers come later in the plan, and lack the same rows.
		closed := slices.DeleteFunc(incomplete, func(window partition.Window) bool { return window.End.After(c.options.Range.Now) })
		lacking[m.Partitioned] = partition.Merge(append(closed, lacking[m.Partitioned]...), 0)
	}
	return nil
}

// readersOf returns the planned windows of a model that read an input's gaps, and notes the first.
func readersOf(c *call, m *modelRun, input project.Upstream, gaps []partition.Window) (readers []partition.Window) {
	for _, window := range m.windows {
		read := m.Partitioned.Widen(window, input.Margin).Within(gaps)
		if read == nil {
			continue
		}
		// A window that has not closed is open anyway.
		if readers == nil && !window.End.After(c.options.Range.Now) {
			c.journal.note(fmt.Sprintf("%s: %s reads %s %s, which is missing or incomplete, so it stays open; `dbtpart run --missing` builds both",
				m.Label, m.Partitioned.Calendar.Name(window.Start), input.Label, input.Calendar.Name(input.Floor(read[0].Start))))
		}
		readers = append(readers, window)
	}
	return readers
}
