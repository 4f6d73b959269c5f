package state

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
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

	Calendar partition.Calendar `json:"-"`
	Spans    []Span             `json:"-"`
	column   *warehouse.TimeColumn
}

// Count returns the number of partitions with such a status.
func (m *Report) Count(holds func(Status) bool) int {
	return m.Calendar.Count(Where(m.Spans, holds)...)
}

// PartitionReport is what the ledger and the table say of one partition.
type PartitionReport struct {
	Partition string    `json:"partition"`
	Start     time.Time `json:"start"`
	End       time.Time `json:"end"`
	Status
	Rows     *int64    `json:"rows,omitempty"`
	Finished time.Time `json:"finished_at,omitzero"`
	Seconds  float64   `json:"seconds,omitempty"`
}

// maxListed bounds the memory of a report that lists each partition.
const maxListed = 1_000_000

// Inquiry says how much a report should find out.
type Inquiry struct {
	// SinceBegin starts at begin or the table's first rows; else it starts at the ledger's first window.
	SinceBegin bool
	// Staleness also tells the stale and the changed partitions.
	Staleness bool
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
	return reports, group.Wait()
}

// reportOf adds to a timeline what the table shows where the ledger is silent.
func (r *Reader) reportOf(ctx context.Context, t *timeline, wanted Inquiry) (*Report, error) {
	model, schedule, asked := t.model, t.model.Partitioned.Schedule, r.graph.Ranges[t.model]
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
		report.Note = "it has no partition column, so what dbt built is not seen; meta.dbtpart.column names one"
	}

	span, fromTable := t.within, false
	if span == partition.AllTime {
		if span, err = schedule.Span(asked); err != nil {
			return nil, err
		}
		span.Start = (time.Time{})
		if len(recorded) > 0 {
			span.Start = recorded[0].Start
		}
		fromTable = wanted.SinceBegin && schedule.Begin.IsZero()
		if wanted.SinceBegin && !fromTable {
			span.Start = partition.Earliest(span.Start, schedule.Floor(schedule.Begin))
		}
		// A partition that ran while it was still open belongs in the picture too.
		if current := schedule.At(span.End); asked.End == nil && !span.End.After(asked.Now) && cut(recorded, current) != nil {
			span.End = current.End
		}
	}
	silent := span
	if fromTable {
		// A table may insist on a filter, and a year 1 or 1970 is a placeholder, not a partition.
		silent.Start = partition.Earliest(span.Start, schedule.Floor(firstLikelyPartition))
	}
	if silent.Start.IsZero() {
		return report, nil
	}
	written := Where(recorded, func(status Status) bool { return status.State != ledger.Missing })
	present, err := r.spansWithRows(ctx, model.Node, report.column, silent.Gaps(written))
	if err != nil {
		return nil, err
	}
	current := schedule.Floor(asked.Now)
	unrecorded := cut([]Span{
		{partition.Window{Start: partition.AllTime.Start, End: current}, Status{State: ledger.Done, Unrecorded: true}},
		{partition.Window{Start: current, End: partition.AllTime.End}, Status{State: ledger.Open, Unrecorded: true}},
	}, present...)
	if len(present) > 0 {
		span.Start = partition.Earliest(span.Start, present[0].Start)
	}
	if span.Start.IsZero() || !span.Start.Before(span.End) {
		return report, nil
	}
	report.Start, report.End, report.Spans = span.Start, span.End, fill(span, recorded, unrecorded)
	for _, part := range report.Spans {
		report.Counts[part.State] += schedule.Count(part.Window)
	}
	return report, nil
}

// fill covers a span: with the ledger's spans, with the table's where the ledger has no write, and else as missing.
func fill(span partition.Window, recorded, unrecorded []Span) (all []Span) {
	anyStatus := func(Status) bool { return true }
	recorded = cut(recorded, span)
	for _, gap := range span.Gaps(Where(recorded, anyStatus)) {
		recorded = append(recorded, Span{gap, Status{State: ledger.Missing}})
	}
	inTable := Where(unrecorded, anyStatus)
	for _, part := range recorded {
		if part.State != ledger.Missing {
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

// ListPartitions adds to the reports of models each partition, with its rows and times.
func (r *Reader) ListPartitions(ctx context.Context, models []*project.Model, reports []*Report) error {
	total := 0
	for _, report := range reports {
		total += report.Count(func(Status) bool { return true })
	}
	if total > maxListed {
		return fmt.Errorf("that is %d partitions, and at most %d are listed one by one; give --start or --select", total, maxListed)
	}
	spans := ledger.Spans{}
	for i, report := range reports {
		spans[models[i].Partitioned] = Where(report.Spans, func(status Status) bool { return status.State != ledger.Missing && !status.Unrecorded })
	}
	read, err := r.ledger.Histories(ctx, spans)
	if err != nil {
		return err
	}
	for i, report := range reports {
		counts, err := r.CountRows(ctx, models[i].Node, report.column, Where(report.Spans, func(status Status) bool { return status.Unrecorded })...)
		if err != nil {
			return err
		}
		for _, part := range report.Spans {
			for _, window := range report.Calendar.Partitions(part.Window) {
				p := PartitionReport{Partition: report.Calendar.Name(window.Start), Start: window.Start, End: window.End, Status: part.Status}
				record := read[models[i].Partitioned].At(window)
				last := record.Written
				if record.Failure != nil {
					last, p.Error = record.Failure, strings.TrimSpace(record.Failure.Detail)
				}
				if p.Unrecorded {
					p.Rows = new(counts[window.Start.Unix()])
				} else if last != nil {
					p.Finished, p.Seconds = last.Finished, last.Finished.Sub(last.Started).Seconds()
					if last.Rows >= 0 {
						p.Rows = &last.Rows
					}
				}
				report.Partitions = append(report.Partitions, p)
			}
		}
	}
	return nil
}
