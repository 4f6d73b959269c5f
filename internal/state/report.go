package state

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/internal/watch"
	"github.com/dbtpart/dbtpart/manifest"
)

// Report is one model's partitions, oldest first and without gaps.
type Report struct {
	Model    string               `json:"model"`
	Grain    partition.Grain      `json:"grain"`
	Timezone string               `json:"timezone"`
	Start    time.Time            `json:"start,omitzero"`
	End      time.Time            `json:"end,omitzero"`
	Counts   map[ledger.State]int `json:"counts"`
	// Partitions is empty unless each was asked for.
	Partitions []PartitionReport `json:"partitions"`
	// Note says what could not be told.
	Note string `json:"note,omitempty"`
	// Unjudged counts the partitions that were written without a fingerprint of some input.
	Unjudged int `json:"unjudged,omitempty"`

	Calendar partition.Calendar `json:"-"`
	Spans    []Span             `json:"-"`
	column   *warehouse.TimeColumn
	// checked is the time that was held against the table and the inputs.
	checked partition.Window
}

func (m *Report) note(text string) {
	m.Note = strings.TrimPrefix(m.Note+"\n"+text, "\n")
}

// amend changes the status of the partitions in windows, which are ascending.
func (m *Report) amend(windows []partition.Window, change func(*Status)) {
	news := cut(m.Spans, windows...)
	for i := range news {
		change(&news[i].Status)
	}
	m.Spans = overlay(m.Spans, news)
}

// Count returns the number of partitions with such a status.
func (m *Report) Count(holds func(Status) bool) int {
	return m.Calendar.Count(Where(m.Spans, holds)...)
}

// StaleAtEdge reports whether the oldest partition that was checked is stale, and there are earlier ones.
func (m *Report) StaleAtEdge() bool {
	stale := Where(m.Spans, func(s Status) bool { return s.Stale })
	return m.Start.Before(m.checked.Start) && m.Calendar.At(m.checked.Start).Within(stale) != nil
}

// Inquiry says how much a report should find out.
type Inquiry struct {
	// SinceBegin starts at begin or the table's first rows; else it starts at the ledger's first window.
	SinceBegin bool
	// Staleness also tells the stale and the changed partitions.
	Staleness bool
	// Reach says how much of a model without a range is held against its table and, with Inputs, against its inputs.
	Reach  Reach
	Inputs bool
}

// Reach is a part of a model's history, counted back from its newest partition.
type Reach int

// The reaches.
const (
	Everything Reach = iota
	LastMonth
	// Watched is what meta.dbtpart.watch says. Its inputs are only counted.
	Watched
)

const (
	watchedDays = 3
	monthDays   = 31
)

// start returns where the reach starts, for a history that ends at a time.
func (r Reach) start(model *manifest.Partitioned, end time.Time) time.Time {
	watched := model.Recent(end, watchedDays)
	if model.Watch != nil {
		watched = model.Back(end, *model.Watch)
	}
	switch r {
	case Watched:
		return watched
	case LastMonth:
		return partition.Earliest(watched, model.Recent(end, monthDays))
	}
	return partition.AllTime.Start
}

// Reports tells how the partitions of models stand, in each one's range or else over all time.
func (r *Reader) Reports(ctx context.Context, models []*project.Model, wanted Inquiry) ([]*Report, error) {
	timelines := make([]*timeline, len(models))
	for i, model := range models {
		timelines[i] = newTimeline(model, wanted.Staleness)
		if asked := r.graph.Ranges[model]; asked.At != nil || asked.Start != nil {
			var err error
			if timelines[i].within, err = model.Partitioned.Span(asked); err != nil {
				return nil, err
			}
		}
	}
	if err := r.fillIn(ctx, timelines); err != nil {
		return nil, err
	}
	reports := make([]*Report, len(models))
	var group errgroup.Group
	group.SetLimit(r.threads)
	for i, t := range timelines {
		group.Go(func() (err error) {
			reports[i], err = r.reportOf(ctx, t, wanted)
			return err
		})
	}
	err := group.Wait()
	for i, model := range models {
		if err == nil {
			err = r.openNewestBatch(ctx, model, reports[i])
		}
	}
	if err == nil && wanted.Inputs {
		depth := watch.Contents
		if wanted.Reach == Watched {
			depth = watch.Counts
		}
		err = r.checkInputs(ctx, models, reports, depth)
	}
	if err != nil {
		return nil, err
	}
	for _, report := range reports {
		for _, part := range report.Spans {
			report.Counts[part.State] += report.Calendar.Count(part.Window)
		}
	}
	return reports, nil
}

// reportOf holds a timeline against the table: it adds what that shows where the ledger is silent, and takes away what it has lost.
func (r *Reader) reportOf(ctx context.Context, t *timeline, wanted Inquiry) (*Report, error) {
	model, schedule := t.model, t.model.Partitioned.Schedule
	report := &Report{
		Model: model.Label, Grain: schedule.Grain, Timezone: schedule.Location().String(), Calendar: schedule.Calendar,
		Counts: map[ledger.State]int{}, Partitions: []PartitionReport{},
	}
	table, err := r.Table(ctx, model.Node)
	if err != nil {
		return nil, err
	}
	recorded := slices.Clone(t.spans)
	if table == nil {
		for i, part := range recorded {
			if part.State != ledger.Failed {
				recorded[i].Status = Status{State: ledger.Missing, Pending: part.Pending}
			}
		}
	} else {
		report.column = r.TimeColumn(model.Partitioned, table)
	}
	if table != nil && report.column == nil {
		report.note("it has no partition column, so what dbt built is not seen; meta.dbtpart.column names one")
	}
	span, silent, err := r.spanOf(t, recorded, wanted)
	if err != nil || silent.Start.IsZero() {
		return report, err
	}
	report.checked = r.checkedPart(t, recorded, span, wanted.Reach)
	check := r.newTableCheck(model, report.column, cut(recorded, silent), wanted.Reach)
	expected, gaps := check.expected(report.checked), silent.Gaps(Where(recorded, isAccountedFor))
	found, err := r.spansWithRows(ctx, model.Node, report.column, partition.Merge(slices.Concat(gaps, expected), 0))
	if err != nil {
		return nil, err
	}
	present := partition.Without(found, expected)
	lost, err := check.lost(ctx, expected, partition.Without(found, gaps))
	if err != nil {
		return nil, err
	}
	if len(present) > 0 && wanted.SinceBegin {
		span.Start = partition.Earliest(span.Start, present[0].Start)
	} else if len(present) > 0 {
		span.Start = partition.Earliest(span.Start, schedule.Shift(present[len(present)-1].End, -1)) // dbt's newest batch
	}
	if span.Start.IsZero() || !span.Start.Before(span.End) {
		return report, nil
	}
	current := schedule.Floor(r.graph.Range.Now)
	unrecorded := cut([]Span{
		{partition.Window{Start: partition.AllTime.Start, End: current}, Status{State: ledger.Done, Unrecorded: true}},
		{partition.Window{Start: current, End: partition.AllTime.End}, Status{State: ledger.Open, Unrecorded: true}},
	}, present...)
	report.Start, report.End, report.Spans = span.Start, span.End, fill(span, overlay(recorded, stillOwed(lost, recorded)), unrecorded)
	if wanted.Reach == LastMonth && report.checked.Start.After(firstRecorded(recorded)) && report.checked.Start.After(span.Start) {
		report.note("the table and the inputs were checked from " + schedule.Name(report.checked.Start) + " on; --start checks earlier partitions")
	}
	return report, nil
}

// firstRecorded returns the start of the first partition that a run has planned or written, or the zero time.
func firstRecorded(spans []Span) time.Time {
	for _, span := range spans {
		if span.State != ledger.Missing || span.Pending || !span.Marks.Spilled {
			return span.Start
		}
	}
	return time.Time{}
}

// spanOf returns the time that a report covers at least, and that in which the table is asked where the ledger is silent.
// The first starts at the zero time if only the table can tell, and the second if nothing can.
func (r *Reader) spanOf(t *timeline, recorded []Span, wanted Inquiry) (span, silent partition.Window, err error) {
	if t.within != partition.AllTime {
		return t.within, t.within, nil
	}
	model, asked := t.model.Partitioned, r.graph.Ranges[t.model]
	latest, err := model.Span(asked)
	span = partition.Window{Start: firstRecorded(recorded), End: latest.End}
	// A partition that ran while it was still open belongs in the picture too.
	if current := model.At(span.End); asked.End == nil && !span.End.After(asked.Now) && !firstRecorded(cut(recorded, current)).IsZero() {
		span.End = current.End
	}
	if wanted.SinceBegin && !model.Begin.IsZero() {
		span.Start = partition.Earliest(span.Start, model.Floor(model.Begin))
	}
	silent = span
	switch {
	case wanted.SinceBegin && model.Begin.IsZero():
		// A table may insist on a filter, and a year 1 or 1970 is a placeholder, not a partition.
		silent.Start = partition.Earliest(span.Start, model.Floor(partition.FirstLikely))
	case wanted.Reach == Watched && model.Microbatch && Where(recorded, isAdopted) == nil:
		silent.Start = model.Recent(partition.Earliest(span.Start, latest.Start), watchedDays) // where dbt's newest batch would be
	}
	for _, start := range []*time.Time{&span.Start, &silent.Start} {
		if !start.IsZero() {
			*start = partition.Latest(*start, model.KeptFrom)
		}
	}
	return span, silent, err
}

// checkedPart counts back from the newest write, so that a pause of the schedule lets no late row by.
func (r *Reader) checkedPart(t *timeline, recorded []Span, span partition.Window, reach Reach) partition.Window {
	if t.within != partition.AllTime {
		return t.within
	}
	end := partition.Earliest(span.End, r.graph.Range.Now)
	if written := Where(recorded, func(s Status) bool { return s.State != ledger.Missing }); len(written) > 0 {
		end = partition.Earliest(end, written[len(written)-1].End)
	}
	start := reach.start(t.model.Partitioned, end)
	if watch := t.model.Partitioned.Watch; reach == Watched && watch != nil && watch.Count == 0 {
		start = span.End
	}
	if reach == LastMonth { // it is no news that the partition in progress gains rows
		span.End = partition.Earliest(span.End, t.model.Partitioned.Floor(r.graph.Range.Now))
	}
	return partition.Window{Start: start, End: span.End}
}

// fill covers a span: with the ledger's spans, with the table's where the ledger has no write, and else as missing.
func fill(span partition.Window, recorded, unrecorded []Span) (all []Span) {
	recorded = cut(recorded, span)
	for _, gap := range span.Gaps(Where(recorded, anyStatus)) {
		recorded = append(recorded, Span{gap, Status{State: ledger.Missing}})
	}
	inTable := Where(unrecorded, anyStatus)
	for _, part := range recorded {
		if isAccountedFor(part.Status) {
			all = append(all, part)
			continue
		}
		all = append(all, cut([]Span{part}, part.Gaps(inTable)...)...)
		for _, found := range cut(unrecorded, part.Window) {
			found.Pending = part.Pending
			all = append(all, found)
		}
	}
	return joined(all)
}
