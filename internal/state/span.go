package state

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
)

// Status is how a partition stands.
type Status struct {
	State ledger.State `json:"state"`
	// Unrecorded is set when the table has rows that dbtpart did not write.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// Pending is set when a run set out to rebuild it and did not get there.
	Pending bool `json:"pending,omitempty"`
	// Stale is set when an input was written later, and Changed when its SQL is no longer the model's.
	Stale   bool         `json:"stale,omitempty"`
	Changed bool         `json:"changed,omitempty"`
	Tests   ledger.State `json:"tests,omitempty"`
	// Error is the first line of a failed partition's error.
	Error string `json:"error,omitempty"`
}

// Span is neighbouring partitions with one status. Years of hours take a few.
type Span struct {
	partition.Window
	Status
}

// joined sorts spans, and makes one of neighbours with the same status.
func joined(spans []Span) (fewer []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return a.Start.Compare(b.Start) })
	for _, next := range spans {
		if last := len(fewer) - 1; last >= 0 && fewer[last].Status == next.Status && fewer[last].End.Equal(next.Start) {
			fewer[last].End = next.End
		} else {
			fewer = append(fewer, next)
		}
	}
	return fewer
}

// cut returns the parts of spans that lie in windows, which are ascending.
func cut(spans []Span, windows ...partition.Window) (parts []Span) {
	for _, span := range spans {
		for _, part := range span.Within(windows) {
			parts = append(parts, Span{part, span.Status})
		}
	}
	return parts
}

// Where returns the time that the spans with such a status cover.
func Where(spans []Span, holds func(Status) bool) []partition.Window {
	var windows []partition.Window
	for _, span := range spans {
		if holds(span.Status) {
			windows = append(windows, span.Window)
		}
	}
	return partition.Merge(windows, 0)
}

// statusOf says how a partition stands by its own rows of the ledger.
func statusOf(record *ledger.Record) Status {
	status := Status{State: ledger.Missing, Pending: record.Owed() && record.Failure == nil}
	if record.Failure != nil {
		status.State, status.Tests = ledger.Failed, record.Failure.Tests
		status.Error, _, _ = strings.Cut(record.Failure.Detail, "\n")
	} else if record.Written != nil {
		status.State, status.Tests = record.Written.State, record.Tests
	}
	return status
}

// isStale reports whether a partition that a written one reads was written after it began.
func isStale(model *project.Model, upstream []project.Upstream, record *ledger.Record, histories ledger.Histories) bool {
	began := record.Written.Started
	newer := func(other *ledger.Entry) bool { return other != nil && other.Finished.After(began) }
	if model.Order == partition.Cumulative {
		previous := histories[model.Partitioned].WrittenAt(model.Partitioned.Shift(record.Window.Start, -1))
		// Partitions that one query wrote began together, and those of a full refresh were finished together.
		if newer(previous) && !previous.Started.Equal(began) && !previous.Finished.Equal(record.Written.Finished) {
			return true
		}
	}
	for _, input := range upstream {
		read := model.Partitioned.Widen(record.Window, input.Margin)
		for start := input.Floor(read.Start); start.Before(read.End); start = input.Shift(start, 1) {
			if newer(histories[input.Partitioned].WrittenAt(start)) {
				return true
			}
		}
	}
	return false
}
