package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// ModelStatus is one model's partitions, oldest first and without gaps.
type ModelStatus struct {
	Model    string          `json:"model"`
	Grain    partition.Grain `json:"grain"`
	Timezone string          `json:"timezone"`
	Start    time.Time       `json:"start,omitzero"`
	End      time.Time       `json:"end,omitzero"`
	Counts   map[State]int   `json:"counts"`
	// Partitions is empty unless each was asked for.
	Partitions []PartitionStatus `json:"partitions"`
	// Note says what could not be told.
	Note string `json:"note,omitempty"`

	Calendar  partition.Calendar `json:"-"`
	Stretches []Stretch          `json:"-"`
	column    *timeColumn
}

// Count returns the number of partitions with such a mark.
func (m *ModelStatus) Count(holds func(Mark) bool) (count int) {
	for _, span := range spansWhere(m.Stretches, holds) {
		count += m.Calendar.Count(span)
	}
	return count
}

// PartitionStatus is what the ledger and the table say of one partition.
type PartitionStatus struct {
	Partition string    `json:"partition"`
	Start     time.Time `json:"start"`
	End       time.Time `json:"end"`
	Mark
	Rows     *int64    `json:"rows,omitempty"`
	Finished time.Time `json:"finished_at,omitzero"`
	Seconds  float64   `json:"seconds,omitempty"`
}

// Status reads the ledger and the tables, and writes nothing. With eachPartition it also gives their rows and times.
func Status(ctx context.Context, project *project.Project, options Options, eachPartition bool) ([]*ModelStatus, error) {
	s, err := open(ctx, project, options, true)
	defer s.end()
	if err != nil {
		return nil, err
	}
	models := s.partitionedModels()
	statuses, err := s.statuses(ctx, models, inquiry{sinceBegin: true, judged: true})
	if err != nil || !eachPartition {
		return statuses, err
	}
	total := 0
	for _, status := range statuses {
		total += status.Count(func(Mark) bool { return true })
	}
	if total > maxListed {
		return nil, fmt.Errorf("that is %d partitions, and at most %d are listed one by one; give --start or --select", total, maxListed)
	}
	return statuses, s.listPartitions(ctx, models, statuses)
}

// maxListed bounds the memory of a status that lists each partition.
const maxListed = 1_000_000

// inquiry says how much a status should find out.
type inquiry struct {
	// sinceBegin starts at begin or the table's first rows; else it starts at the ledger's first window.
	sinceBegin bool
	judged     bool
}

func (s *session) statuses(ctx context.Context, models []*project.Model, wanted inquiry) ([]*ModelStatus, error) {
	surveys := make([]*survey, len(models))
	for i, model := range models {
		surveys[i] = newSurvey(model, wanted.judged)
		if asked := s.graph.Ranges[model]; asked.At != nil || asked.Start != nil {
			var err error
			if surveys[i].within, err = model.Partitioned.Span(asked); err != nil {
				return nil, err
			}
		}
	}
	if err := s.conduct(ctx, surveys); err != nil {
		return nil, err
	}
	statuses := make([]*ModelStatus, len(models))
	var group errgroup.Group
	group.SetLimit(s.Threads)
	for i, v := range surveys {
		group.Go(func() (err error) {
			statuses[i], err = s.statusOf(ctx, v, wanted)
			return err
		})
	}
	return statuses, group.Wait()
}

// statusOf adds to a survey what the table shows where the ledger is silent.
func (s *session) statusOf(ctx context.Context, v *survey, wanted inquiry) (*ModelStatus, error) {
	model, schedule, asked := v.model, v.model.Partitioned.Schedule, s.graph.Ranges[v.model]
	status := &ModelStatus{
		Model: model.Label, Grain: schedule.Grain, Timezone: schedule.Location().String(), Calendar: schedule.Calendar,
		Counts: map[State]int{}, Partitions: []PartitionStatus{},
	}
	table, err := s.table(ctx, s.relationOf(model))
	if err != nil {
		return nil, err
	}
	recorded := slices.Clone(v.stretches)
	if table == nil {
		for i, stretch := range recorded {
			if stretch.State != Failed {
				recorded[i].Mark = Mark{State: Missing, Pending: stretch.Pending}
			}
		}
	} else if status.column = s.timeColumnOf(model.Partitioned, table); status.column == nil {
		status.Note = "it has no partition column, so what dbt built is not seen; meta.dbtpart.column names one"
	}

	span, fromTable := v.within, false
	if span == partition.AllTime {
		if span, err = schedule.Span(asked); err != nil {
			return nil, err
		}
		span.Start = (time.Time{})
		if len(recorded) > 0 {
			span.Start = recorded[0].Start
		}
		fromTable = wanted.sinceBegin && schedule.Begin.IsZero()
		if wanted.sinceBegin && !fromTable {
			span.Start = earliest(span.Start, schedule.Floor(schedule.Begin))
		}
		// A partition that ran while it was still open belongs in the picture too.
		if current := schedule.At(span.End); asked.End == nil && !span.End.After(asked.Now) && cut(recorded, current) != nil {
			span.End = current.End
		}
	}
	silent := span
	if fromTable {
		// BigQuery may insist on a filter, and a year 1 or 1970 is a placeholder, not a partition.
		silent.Start = earliest(span.Start, schedule.Floor(firstLikelyPartition))
	}
	if silent.Start.IsZero() {
		return status, nil
	}
	written := spansWhere(recorded, func(mark Mark) bool { return mark.State != Missing })
	present, err := s.spansWithRows(ctx, model, status.column, silent.Gaps(written))
	if err != nil {
		return nil, err
	}
	current := schedule.Floor(asked.Now)
	unrecorded := cut([]Stretch{
		{partition.Window{Start: partition.AllTime.Start, End: current}, Mark{State: Done, Unrecorded: true}},
		{partition.Window{Start: current, End: partition.AllTime.End}, Mark{State: Open, Unrecorded: true}},
	}, present...)
	if len(present) > 0 {
		span.Start = earliest(span.Start, present[0].Start)
	}
	if span.Start.IsZero() || !span.Start.Before(span.End) {
		return status, nil
	}
	status.Start, status.End, status.Stretches = span.Start, span.End, fill(span, recorded, unrecorded)
	for _, stretch := range status.Stretches {
		status.Counts[stretch.State] += schedule.Count(stretch.Window)
	}
	return status, nil
}

// fill covers a span: with the ledger's stretches, with the table's where the ledger has no write, and else as missing.
func fill(span partition.Window, recorded, unrecorded []Stretch) (all []Stretch) {
	anyMark := func(Mark) bool { return true }
	recorded = cut(recorded, span)
	for _, gap := range span.Gaps(spansWhere(recorded, anyMark)) {
		recorded = append(recorded, Stretch{gap, Mark{State: Missing}})
	}
	inTable := spansWhere(unrecorded, anyMark)
	for _, stretch := range recorded {
		if stretch.State != Missing {
			all = append(all, stretch)
			continue
		}
		all = append(all, cut([]Stretch{stretch}, stretch.Gaps(inTable)...)...)
		for _, found := range cut(unrecorded, stretch.Window) {
			found.Pending = stretch.Pending
			all = append(all, found)
		}
	}
	return joined(all)
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

var firstLikelyPartition = time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC)

// spansWithRows returns the parts of spans in which a model's table has rows.
func (s *session) spansWithRows(ctx context.Context, model *project.Model, column *timeColumn, spans []partition.Window) (present []partition.Window, err error) {
	if column == nil || len(spans) == 0 {
		return nil, nil
	}
	rows, err := s.queryTable(ctx, model, func(table string) string { return column.presenceQuery(table, partition.Bridge(spans, maxSpans)) })
	for _, span := range column.readPresence(rows) {
		present = append(present, span.Within(spans)...)
	}
	return present, err
}

// countRows counts a table's rows by partition, in spans and perhaps beyond.
func (s *session) countRows(ctx context.Context, model *project.Model, column *timeColumn, spans ...partition.Window) (map[int64]int64, error) {
	if column == nil || len(spans) == 0 {
		return nil, nil
	}
	rows, err := s.queryTable(ctx, model, func(table string) string { return column.countQuery(table, partition.Bridge(spans, maxSpans)...) })
	if err != nil {
		return nil, err
	}
	return column.readCounts(rows), nil
}

func (s *session) queryTable(ctx context.Context, model *project.Model, sql func(table string) string) ([][]string, error) {
	rows, err := s.query(ctx, sql(s.relationOf(model).SQL(s.adapter)))
	if err != nil {
		return nil, fmt.Errorf("%s: cannot count its rows: %w", model.Label, err)
	}
	return rows, nil
}

func (s *session) listPartitions(ctx context.Context, models []*project.Model, statuses []*ModelStatus) error {
	spans := map[*manifest.Partitioned][]partition.Window{}
	for i, status := range statuses {
		spans[models[i].Partitioned] = spansWhere(status.Stretches, func(mark Mark) bool { return mark.State != Missing && !mark.Unrecorded })
	}
	read, err := s.readHistories(ctx, spans)
	if err != nil {
		return err
	}
	for i, status := range statuses {
		counts, err := s.countRows(ctx, models[i], status.column, spansWhere(status.Stretches, func(mark Mark) bool { return mark.Unrecorded })...)
		if err != nil {
			return err
		}
		for _, stretch := range status.Stretches {
			for _, window := range split(status.Calendar, []partition.Window{stretch.Window}) {
				p := PartitionStatus{Partition: status.Calendar.Name(window.Start), Start: window.Start, End: window.End, Mark: stretch.Mark}
				r := read[models[i].Partitioned].at(window)
				last := r.written
				if r.failure != nil {
					last, p.Error = r.failure, strings.TrimSpace(r.failure.detail)
				}
				if p.Unrecorded {
					p.Rows = new(counts[window.Start.Unix()])
				} else if last != nil {
					p.Finished, p.Seconds = last.finished, last.finished.Sub(last.started).Seconds()
					if last.rows >= 0 {
						p.Rows = &last.rows
					}
				}
				status.Partitions = append(status.Partitions, p)
			}
		}
	}
	return nil
}
