package audit

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
)

// choose takes every partition of a range, or else those that were built.
func (a *auditor) choose(ctx context.Context, report *state.Report, spotCheck int) (err error) {
	asked := a.Graph.Ranges[a.model]
	a.hasRange = (asked.At != nil || asked.Start != nil) && spotCheck == 0
	if a.audited, err = a.partsOf(ctx, report, a.hasRange); err != nil {
		return err
	}
	a.whole = !a.Graph.HasRange(a.model)
	if spotCheck > 0 && spotCheck < len(a.audited) {
		rand.Shuffle(len(a.audited), func(i, j int) { a.audited[i], a.audited[j] = a.audited[j], a.audited[i] })
		a.audited = union(a.audited[:spotCheck])
		a.whole = false
	}
	for _, p := range a.audited {
		p.isAudited = true
	}
	return nil
}

// partsOf lists the partitions of a report that were built, or all.
func (a *auditor) partsOf(ctx context.Context, report *state.Report, all bool) (parts []*part, err error) {
	for _, span := range report.Spans {
		var problem error
		if span.Marks.Lost { // it was built, and the loss is what an audit is there to find
			span.State = ledger.Done
		}
		if span.Marks.Aged && !all {
			problem = cannot("its rows are gone from the old end of the table, as after retention; give a range to compare it")
		}
		if !all && span.State == ledger.Missing {
			continue
		}
		if len(parts)+report.Calendar.Count(span.Window) > partition.MaxPartitionsPerModel {
			return nil, fmt.Errorf("it has more than %d partitions; give --start and --end", partition.MaxPartitionsPerModel)
		}
		// A rerun that failed leaves the earlier rows.
		mayBeUnbuilt := !all && span.State == ledger.Failed
		if mayBeUnbuilt {
			if err := a.readHistory(ctx); err != nil {
				return nil, err
			}
		}
		for _, window := range report.Calendar.Partitions(span.Window) {
			if !mayBeUnbuilt || a.history.WrittenAt(window.Start) != nil {
				parts = append(parts, &part{window: window, status: span.Status, problem: problem})
			}
		}
	}
	return parts, nil
}

func (a *auditor) readHistory(ctx context.Context) error {
	if a.history != nil {
		return nil
	}
	histories, err := a.ledger.Histories(ctx, ledger.Spans{a.model.Partitioned: {partition.AllTime}})
	if err == nil {
		a.history = histories[a.model.Partitioned]
	}
	return err
}

// readBuilt lists the partitions that were built, over all time, together with the audited ones.
func (a *auditor) readBuilt(ctx context.Context) error {
	if err := a.readHistory(ctx); err != nil || a.built != nil {
		return err
	}
	if a.whole {
		a.built = union(a.audited)
		return nil
	}
	unbounded := *a.Graph
	unbounded.Ranges = map[*project.Model]partition.Range{a.model: {Now: a.Graph.Range.Now}}
	reports, err := state.NewReader(&unbounded, a.Pool, a.ledger, a.State.Watcher, 1).Reports(ctx, []*project.Model{a.model}, state.Inquiry{SinceBegin: true})
	if err != nil {
		return err
	}
	others, err := a.partsOf(ctx, reports[0], false)
	a.built = union(a.audited, others)
	return err
}
