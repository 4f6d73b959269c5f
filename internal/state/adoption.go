package state

import (
	"context"
	"slices"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

func isUnrecorded(s Status) bool { return s.Unrecorded }
func isAdopted(s Status) bool    { return s.Marks.Adopted }

// openNewestBatch marks the last batch that plain dbt built as open, since dbt builds the batch that is in progress.
func (r *Reader) openNewestBatch(ctx context.Context, model *project.Model, report *Report) error {
	unrecorded := Where(report.Spans, isUnrecorded)
	if !model.Partitioned.Microbatch || len(unrecorded) == 0 {
		return nil
	}
	newest := report.Calendar.At(report.Calendar.Shift(unrecorded[len(unrecorded)-1].End, -1))
	later, recorded := partition.Window{Start: newest.End, End: partition.AllTime.End}, report.Spans
	if r.graph.HasRange(model) {
		var err error
		if recorded, err = r.Recorded(ctx, model); err != nil {
			return err
		}
		later := partition.Window{Start: report.End, End: report.Calendar.Ceil(r.graph.Range.Now)}
		present, err := r.spansWithRows(ctx, model.Node, report.column, later.Gaps(Where(recorded, isAccountedFor)))
		if len(present) > 0 || err != nil {
			return err
		}
	}
	if later.Within(Where(recorded, isAdopted)) == nil {
		report.amend([]partition.Window{newest}, func(s *Status) {
			s.State, s.Reason = ledger.Open, "it is the newest batch that plain dbt built, which may be incomplete"
		})
	}
	return nil
}

// markRewrittenInputs makes a partition that plain dbt built stale, once dbtpart has rewritten one that it reads.
func (r *Reader) markRewrittenInputs(ctx context.Context, models []*project.Model, reports []*Report) error {
	parents := map[*manifest.Partitioned]*timeline{}
	var timelines []*timeline
	adopted := func(i int) []partition.Window {
		return reports[i].checked.Within(Where(reports[i].Spans, isUnrecorded))
	}
	for i, model := range models {
		if adopted(i) == nil {
			continue
		}
		for _, input := range model.Upstream() {
			if parents[input.Partitioned] == nil {
				parents[input.Partitioned] = newTimeline(&project.Model{Node: input.Node, Partitioned: input.Partitioned}, false)
				timelines = append(timelines, parents[input.Partitioned])
			}
		}
	}
	if len(timelines) == 0 {
		return nil
	}
	if err := r.fillIn(ctx, timelines); err != nil {
		return err
	}
	for i, model := range models {
		for _, input := range model.Upstream() {
			if adopted(i) == nil {
				break
			}
			var readers []partition.Window
			for _, span := range Where(parents[input.Partitioned].spans, func(s Status) bool { return s.Marks.Rewritten }) {
				readers = slices.Concat(readers, model.Partitioned.Widen(span, input.Margin.Reversed()).Within(adopted(i)))
			}
			reports[i].amend(partition.Merge(readers, 0), func(s *Status) { s.Stale, s.Reason = true, input.Label+" was rewritten" })
		}
	}
	return nil
}
