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
	// Stale is set when an input has changed since, and Changed when its SQL is no longer the model's.
	Stale   bool         `json:"stale,omitempty"`
	Changed bool         `json:"changed,omitempty"`
	Tests   ledger.State `json:"tests,omitempty"`
	// Error is the first line of a failed partition's error.
	Error string `json:"error,omitempty"`
	// Reason says why it is stale, missing or open, where the ledger alone does not show that.
	Reason string `json:"reason,omitempty"`
	Marks  Marks  `json:"-"`
}

// Marks are what dbtpart needs to know of a partition, and users do not.
type Marks struct {
	// Filled is set where it was written with rows, and Away where those may not lie in its window.
	Filled, Away bool
	// These are as in ledger.Record.
	Adopted, Rewritten, Spilled bool
	// Lost is set where its rows are gone from the table, and Aged where that looks like retention.
	Lost, Aged bool
	// Kept is set where its input has lost rows that only the partition still reflects.
	Kept bool
}

// isAccountedFor holds where the ledger says whose the rows of a partition are, so that the table is not asked.
func isAccountedFor(s Status) bool { return s.State != ledger.Missing || s.Marks.Spilled }

func anyStatus(Status) bool { return true }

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

// overlay returns spans, with news in the place of what those cover.
func overlay(spans, news []Span) []Span {
	if len(news) == 0 {
		return spans
	}
	return joined(append(cut(spans, partition.AllTime.Gaps(Where(news, anyStatus))...), news...))
}

func spansOf(windows []partition.Window, status Status) (spans []Span) {
	for _, window := range windows {
		spans = append(spans, Span{window, status})
	}
	return spans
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
	status.Marks = Marks{Adopted: record.Adopted, Rewritten: record.Rewritten, Spilled: record.Spilled}
	if written := record.Written; written != nil {
		// An earlier release did not record where rows that strayed lay.
		status.Marks.Filled, status.Marks.Away = written.Rows > 0, written.Brief().Away || (written.Strayed && written.Detail == "")
		if written.Hash == ledger.OtherGrain {
			status.Reason = "it was built while the model had another grain or time zone"
		}
	}
	if record.Failure != nil {
		status.State, status.Tests = ledger.Failed, record.Failure.Tests
		status.Error, _, _ = strings.Cut(record.Failure.Detail, "\n")
	} else if record.Written != nil {
		status.State, status.Tests = record.Written.State, record.Tests
	}
	return status
}

// isChanged reports whether a model would now build a written partition by other logic. Upstream is its UpstreamLogic.
func isChanged(model *project.Model, upstream string, record *ledger.Record) bool {
	then := record.Written.Brief().Upstream
	return (then != "" && then != upstream) || record.Written.Hash != model.Fingerprint(record.Window)
}
