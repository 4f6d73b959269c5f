package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/partition"
	"github.com/dbtpart/dbtpart/render/compiler"
)

// ModelStatus is one model's partitions, oldest first and without gaps.
type ModelStatus struct {
	Model      string            `json:"model"`
	Grain      partition.Grain   `json:"grain"`
	Timezone   string            `json:"timezone"`
	Start      time.Time         `json:"start,omitzero"`
	End        time.Time         `json:"end,omitzero"`
	Counts     map[State]int     `json:"counts"`
	Partitions []PartitionStatus `json:"partitions"`
	// Note says what could not be told.
	Note string `json:"note,omitempty"`
}

// PartitionStatus is what the ledger and the table say of one partition.
type PartitionStatus struct {
	Partition string    `json:"partition"`
	Start     time.Time `json:"start"`
	End       time.Time `json:"end"`
	State     State     `json:"state"`
	Rows      *int64    `json:"rows,omitempty"`
	// Unrecorded is set when the table has rows that dbtpart did not write.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// Pending is set when a run set out to rebuild it and did not get there.
	Pending bool `json:"pending,omitempty"`
	// Stale is set when an input was written later, and Changed when its SQL is no longer the model's.
	Stale    bool      `json:"stale,omitempty"`
	Changed  bool      `json:"changed,omitempty"`
	Finished time.Time `json:"finished_at,omitzero"`
	Seconds  float64   `json:"seconds,omitempty"`
	Tests    string    `json:"tests,omitempty"`
	Error    string    `json:"error,omitempty"`
}

// Status reads the ledger and the tables, and writes nothing.
func Status(ctx context.Context, project *compiler.Project, options Options) ([]ModelStatus, error) {
	s, err := open(ctx, project, options, true)
	defer s.end()
	if err != nil {
		return nil, err
	}
	statuses := []ModelStatus{}
	for i, model := range s.graph.Models {
		if model.Partitioned == nil {
			continue
		}
		status, err := s.statusOf(ctx, i, survey{sinceBegin: true, stale: true, changed: true})
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, *status)
	}
	return statuses, nil
}

// survey says how much statusOf should find out.
type survey struct {
	// sinceBegin starts at begin or the table's first rows; else it starts at the ledger's first window.
	sinceBegin     bool
	stale, changed bool
}

func (s *session) historyOf(ctx context.Context, model *compiler.Model) (*history, error) {
	if s.histories == nil {
		var err error
		if s.histories, err = s.warehouse.histories(ctx, s.graph, partition.Window{}); err != nil {
			return nil, err
		}
	}
	return s.histories[model], nil
}

func (s *session) statusOf(ctx context.Context, index int, wanted survey) (*ModelStatus, error) {
	model := s.graph.Models[index]
	schedule := model.Partitioned.Schedule
	status := &ModelStatus{Model: model.Label, Grain: schedule.Grain, Timezone: schedule.Location().String(), Counts: map[State]int{}, Partitions: []PartitionStatus{}}
	history, err := s.historyOf(ctx, model)
	if err != nil {
		return nil, err
	}
	table, err := s.table(ctx, s.relationOf(model))
	if err != nil {
		return nil, err
	}
	var column *timeColumn
	if table != nil {
		if column = s.timeColumnOf(model.Partitioned, table); column == nil {
			status.Note = "it has no partition column, so what dbt built is not seen; meta.dbtpart.column names one"
		}
	}
	asked := s.graph.Ranges[model]
	span, err := schedule.Span(asked)
	if err != nil {
		return nil, err
	}
	var counts map[int64]int64
	if asked.At == nil && asked.Start == nil {
		if span.Start = history.first; wanted.sinceBegin && schedule.Begin.IsZero() {
			counts, err = s.countRows(ctx, model, column, partition.Window{})
			if len(counts) > 0 {
				span.Start = earliest(span.Start, time.Unix(slices.Min(slices.Collect(maps.Keys(counts))), 0))
			}
		} else if wanted.sinceBegin {
			span.Start = earliest(span.Start, schedule.Begin)
		}
		// A partition that ran while it was still open belongs in the picture too.
		if current := history.at(schedule.At(span.End)); asked.End == nil && (current.written != nil || current.owed()) && !span.End.After(asked.Now) {
			span.End = current.window.End
		}
	}
	if span.Start.IsZero() || err != nil {
		return status, err
	}
	windows, fits := schedule.Split(span, partition.MaxPartitionsPerModel)
	if !fits {
		return nil, fmt.Errorf("%s has more than %d partitions since %s; give --start", model.Label, partition.MaxPartitionsPerModel, schedule.Name(span.Start))
	}
	status.Start, status.End = schedule.Floor(span.Start), span.End

	// The table is read only where the ledger is silent.
	unrecorded := slices.DeleteFunc(slices.Clone(windows), func(window partition.Window) bool { return history.at(window).written != nil })
	if counts == nil && len(unrecorded) > 0 {
		if counts, err = s.countRows(ctx, model, column, partition.Window{Start: unrecorded[0].Start, End: unrecorded[len(unrecorded)-1].End}); err != nil {
			return nil, err
		}
	}
	for _, window := range windows {
		r := history.at(window)
		p := describe(r, table != nil, counts[window.Start.Unix()], asked.Now)
		p.Partition = schedule.Name(window.Start)
		if r.written != nil && table != nil {
			p.Stale = wanted.stale && s.isStale(index, r)
			p.Changed = wanted.changed && r.written.hash != model.Fingerprint(window)
		}
		status.Counts[p.State]++
		status.Partitions = append(status.Partitions, p)
	}
	return status, nil
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

func describe(r *record, tableExists bool, rowsInTable int64, now time.Time) PartitionStatus {
	p := PartitionStatus{Start: r.window.Start, End: r.window.End, State: Missing, Pending: r.owed() && r.failure == nil}
	last := r.written
	switch {
	case r.failure != nil:
		last, p.Error, p.Tests = r.failure, r.failure.detail, r.failure.tests
	case last != nil && tableExists:
		p.Tests = r.tests
	case rowsInTable > 0:
		if p.State, p.Rows, p.Unrecorded = Done, &rowsInTable, true; r.window.End.After(now) {
			p.State = Open
		}
		return p
	default:
		return p
	}
	p.State, p.Finished, p.Seconds = last.state, last.finished, last.finished.Sub(last.started).Seconds()
	if last.rows >= 0 {
		p.Rows = &last.rows
	}
	return p
}

func (s *session) countRows(ctx context.Context, model *compiler.Model, column *timeColumn, span partition.Window) (map[int64]int64, error) {
	if column == nil {
		return nil, nil
	}
	if span.End.IsZero() && column.bounds() {
		// BigQuery may insist on a filter, and a year 1 or 9999 is a placeholder, not a partition.
		span = partition.Window{Start: time.Unix(1, 0).AddDate(1, 0, 0), End: s.began.AddDate(1, 0, 0)}
	}
	rows, err := s.query(ctx, column.countQuery(s.relationOf(model).SQL(s.adapter), span))
	if err != nil {
		return nil, fmt.Errorf("%s: cannot count its rows: %w", model.Label, err)
	}
	return column.readCounts(rows), nil
}

// isStale reports whether a partition that this one reads was written after this one began.
func (s *session) isStale(index int, r *record) bool {
	model := s.graph.Models[index]
	newer := func(other *record) bool {
		return other.written != nil && other.written.finished.After(r.written.started)
	}
	if model.Order == partition.Cumulative {
		previous := s.histories[model].at(model.Partitioned.At(model.Partitioned.Shift(r.window.Start, -1)))
		// Partitions that one query wrote share their times.
		if newer(previous) && !previous.written.started.Equal(r.written.started) {
			return true
		}
	}
	var inputNewer func(inputs []partition.Input, read func(partition.Margin) partition.Window) bool
	inputNewer = func(inputs []partition.Input, read func(partition.Margin) partition.Window) bool {
		return slices.ContainsFunc(inputs, func(input partition.Input) bool {
			parent, span := s.graph.Models[input.Model], read(input.Margin)
			if parent.Partitioned == nil {
				return inputNewer(s.graph.Planned[input.Model].Inputs, func(partition.Margin) partition.Window { return span })
			}
			windows, _ := parent.Partitioned.Split(span, partition.MaxPartitionsPerModel)
			return slices.ContainsFunc(windows, func(window partition.Window) bool { return newer(s.histories[parent].at(window)) })
		})
	}
	return inputNewer(s.graph.Planned[index].Inputs, func(margin partition.Margin) partition.Window { return model.Partitioned.Widen(r.window, margin) })
}

// builtUntil returns the end of a model's last partition in the ledger or the table, or the zero time if neither can tell.
func (s *session) builtUntil(ctx context.Context, model *compiler.Model) (time.Time, error) {
	history, err := s.historyOf(ctx, model)
	if err != nil {
		return time.Time{}, err
	}
	table, err := s.table(ctx, s.relationOf(model))
	if table == nil {
		return time.Unix(0, 0), err
	}
	var end time.Time
	for _, r := range history.records {
		if r.written != nil && r.window.End.After(end) {
			end = r.window.End
		}
	}
	later := partition.Window{}
	if !end.IsZero() {
		later = partition.Window{Start: end, End: s.began.AddDate(1, 0, 0)}
	}
	counts, err := s.countRows(ctx, model, s.timeColumnOf(model.Partitioned, table), later)
	for start := range counts {
		if window := model.Partitioned.At(time.Unix(start, 0)); window.End.After(end) && window.Start.Before(s.Range.Now) {
			end = window.End
		}
	}
	return end, err
}
