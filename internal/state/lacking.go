package state

import (
	"context"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// Upcoming says what a run is about to do to a model.
type Upcoming struct {
	Start time.Time // of its first partition
	// Anew is set when the run makes its table anew.
	Anew bool
}

// Lacking returns the parts of each model's spans that neither the ledger nor the table has, or that were left open.
// Time before its first partition in the ledger or the run is not owed.
func (r *Reader) Lacking(ctx context.Context, spans ledger.Spans, upcoming map[*manifest.Partitioned]Upcoming) (ledger.Spans, error) {
	var timelines []*timeline
	for model := range spans {
		timelines = append(timelines, newTimeline(&project.Model{Node: model.Node, Partitioned: model}, false))
	}
	if err := r.fillIn(ctx, timelines); err != nil {
		return nil, err
	}
	lacking := ledger.Spans{}
	for _, t := range timelines {
		model := t.model.Partitioned
		table, err := r.Table(ctx, model.Node)
		if err != nil {
			return nil, err
		}
		owed := partition.Window{Start: upcoming[model].Start, End: partition.AllTime.End}
		if upcoming[model].Anew {
			table, t.spans = nil, nil
		}
		if first := firstRecorded(t.spans); !first.IsZero() {
			owed.Start = partition.Earliest(owed.Start, first)
		}
		if owed.Start.IsZero() {
			continue
		}
		owed.Start = partition.Latest(owed.Start, model.KeptFrom)
		read := owed.Within(partition.Merge(spans[model], 0))
		// Their rows do not show that these are complete.
		for _, span := range Where(t.spans, func(s Status) bool { return s.State == ledger.Open || s.Marks.Spilled }) {
			lacking[model] = append(lacking[model], span.Within(read)...)
		}
		gaps := partition.Without(read, Where(t.spans, func(s Status) bool { return isAccountedFor(s) && s.State != ledger.Failed }))
		if table != nil && len(gaps) > 0 {
			column := r.TimeColumn(model, table)
			if column == nil {
				continue // plain dbt may have built them
			}
			present, err := r.spansWithRows(ctx, model.Node, column, gaps)
			if err != nil {
				return nil, err
			}
			gaps = partition.Without(gaps, present)
		}
		if len(gaps) > 0 {
			lacking[model] = partition.Merge(append(lacking[model], gaps...), 0)
		}
	}
	return lacking, nil
}
