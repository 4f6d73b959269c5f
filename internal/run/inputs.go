package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// findIncomplete notes the planned partitions that read one which is missing, and
// which the run will not build. They are recorded as open, so that a later run repeats them.
func (r *run) findIncomplete(ctx context.Context) error {
	planned := map[*manifest.Partitioned]*modelRun{}
	for _, m := range r.models {
		if len(m.windows) > 0 {
			planned[m.Partitioned] = m
		}
	}
	// unplanned is, for each input, what is read of it and not built now.
	unplanned := map[*manifest.Partitioned][]partition.Window{}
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
	lacking, err := r.lacking(ctx, unplanned, planned)
	if err != nil || len(lacking) == 0 {
		return err
	}
	for _, m := range r.models {
		if len(m.windows) == 0 {
			continue
		}
		var incomplete []partition.Window
		for _, input := range m.Upstream() {
			incomplete = append(incomplete, r.readersOf(m, input, lacking[input.Partitioned])...)
		}
		m.incomplete = partition.Merge(incomplete, 0)
		// Its readers come later in the plan, and lack the same rows.
		closed := slices.DeleteFunc(incomplete, func(window partition.Window) bool { return window.End.After(r.Range.Now) })
		lacking[m.Partitioned] = partition.Merge(append(closed, lacking[m.Partitioned]...), 0)
	}
	return nil
}

// readersOf returns the planned windows of a model that read an input's gaps, and notes the first.
func (r *run) readersOf(m *modelRun, input project.Upstream, gaps []partition.Window) (readers []partition.Window) {
	for _, window := range m.windows {
		read := m.Partitioned.Widen(window, input.Margin).Within(gaps)
		if read == nil {
			continue
		}
		// A window that has not closed is open anyway.
		if readers == nil && !window.End.After(r.Range.Now) {
			r.note(fmt.Sprintf("%s: %s reads %s %s, which is missing or incomplete, so it stays open; `dbtpart run --missing` builds both",
				m.Label, m.Partitioned.Calendar.Name(window.Start), input.Label, input.Calendar.Name(input.Floor(read[0].Start))))
		}
		readers = append(readers, window)
	}
	return readers
}

// lacking returns the parts of each model's spans that neither the ledger nor the table has.
// Time before its first partition in the ledger or the plan is not owed.
func (r *run) lacking(ctx context.Context, spans map[*manifest.Partitioned][]partition.Window, planned map[*manifest.Partitioned]*modelRun) (map[*manifest.Partitioned][]partition.Window, error) {
	var surveys []*survey
	for model := range spans {
		surveys = append(surveys, newSurvey(&project.Model{Node: model.Node, Partitioned: model}, false))
	}
	if err := r.conduct(ctx, surveys); err != nil {
		return nil, err
	}
	lacking := map[*manifest.Partitioned][]partition.Window{}
	for _, v := range surveys {
		model, owed := v.model.Partitioned, partition.Window{End: partition.AllTime.End}
		table, err := r.table(ctx, r.relationOf(v.model))
		if err != nil {
			return nil, err
		}
		if m := planned[model]; m != nil {
			owed.Start = m.windows[0].Start
			if m.firstRun {
				table, v.stretches = nil, nil
			}
		}
		if len(v.stretches) > 0 {
			owed.Start = earliest(owed.Start, v.stretches[0].Start)
		}
		if owed.Start.IsZero() {
			continue
		}
		written := spansWhere(v.stretches, func(mark Mark) bool { return mark.State != Missing && mark.State != Failed })
		gaps := without(owed.Within(partition.Merge(spans[model], 0)), written)
		if table != nil && len(gaps) > 0 {
			column := r.timeColumnOf(model, table)
			if column == nil {
				continue // plain dbt may have built them
			}
			present, err := r.spansWithRows(ctx, v.model, column, gaps)
			if err != nil {
				return nil, err
			}
			gaps = without(gaps, present)
		}
		if len(gaps) > 0 {
			lacking[model] = gaps
		}
	}
	return lacking, nil
}

func without(spans, others []partition.Window) (rest []partition.Window) {
	for _, span := range spans {
		rest = append(rest, span.Gaps(others)...)
	}
	return rest
}
