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

// Lacking returns the parts of each model's spans that neither the ledger nor the table has.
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
		if len(t.spans) > 0 {
			owed.Start = partition.Earliest(owed.Start, t.spans[0].Start)
		}
		if owed.Start.IsZero() {
			continue
		}
		written := Where(t.spans, func(status Status) bool { return status.State != ledger.Missing && status.State != ledger.Failed })
		gaps := partition.Without(owed.Within(partition.Merge(spans[model], 0)), written)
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
			lacking[model] = gaps
		}
	}
	return lacking, nil
}
