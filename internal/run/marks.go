package run

import (
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
)

// Mark is how a partition stands.
type Mark struct {
	State State `json:"state"`
	// Unrecorded is set when the table has rows that dbtpart did not write.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// Pending is set when a run set out to rebuild it and did not get there.
	Pending bool `json:"pending,omitempty"`
	// Stale is set when an input was written later, and Changed when its SQL is no longer the model's.
	Stale   bool   `json:"stale,omitempty"`
	Changed bool   `json:"changed,omitempty"`
	Tests   string `json:"tests,omitempty"`
	// Error is the first line of a failed partition's error.
	Error string `json:"error,omitempty"`
}

// Stretch is a run of partitions that stand alike. Years of hours take a few.
type Stretch struct {
	partition.Window
	Mark
}

func (m Mark) isGap() bool { return m.State == Missing || m.State == Failed || m.State == Open }

// joined sorts stretches, and makes one of neighbours that stand alike.
func joined(stretches []Stretch) (fewer []Stretch) {
	slices.SortFunc(stretches, func(a, b Stretch) int { return a.Start.Compare(b.Start) })
	for _, next := range stretches {
		if last := len(fewer) - 1; last >= 0 && fewer[last].Mark == next.Mark && fewer[last].End.Equal(next.Start) {
			fewer[last].End = next.End
		} else {
			fewer = append(fewer, next)
		}
	}
	return fewer
}

// cut returns the parts of stretches that lie in spans, which are ascending.
func cut(stretches []Stretch, spans ...partition.Window) (parts []Stretch) {
	for _, stretch := range stretches {
		for _, part := range stretch.Within(spans) {
			parts = append(parts, Stretch{part, stretch.Mark})
		}
	}
	return parts
}

// spansWhere returns the time that the stretches with such a mark cover.
func spansWhere(stretches []Stretch, holds func(Mark) bool) []partition.Window {
	var spans []partition.Window
	for _, stretch := range stretches {
		if holds(stretch.Mark) {
			spans = append(spans, stretch.Window)
		}
	}
	return partition.Merge(spans, 0)
}

// mark says how a partition stands by its own rows of the ledger.
func (r *record) mark() Mark {
	mark := Mark{State: Missing, Pending: r.owed() && r.failure == nil}
	if r.failure != nil {
		mark.State, mark.Tests = Failed, r.failure.tests
		mark.Error, _, _ = strings.Cut(r.failure.detail, "\n")
	} else if r.written != nil {
		mark.State, mark.Tests = r.written.state, r.tests
	}
	return mark
}

// isStale reports whether a partition that a written one reads was written after it began.
func isStale(model *project.Model, upstream []project.Upstream, r *record, read histories) bool {
	newer := func(other *record) bool {
		return other != nil && other.written != nil && other.written.finished.After(r.written.started)
	}
	recordAt := func(h *history, start time.Time) *record { return h.records[start.Unix()] }
	if model.Order == partition.Cumulative {
		previous := recordAt(read[model.Partitioned], model.Partitioned.Shift(r.window.Start, -1))
		// Partitions that one query wrote share their times.
		if newer(previous) && !previous.written.started.Equal(r.written.started) {
			return true
		}
	}
	for _, input := range upstream {
		span := model.Partitioned.Widen(r.window, input.Margin)
		for start := input.Floor(span.Start); start.Before(span.End); start = input.Shift(start, 1) {
			if newer(recordAt(read[input.Partitioned], start)) {
				return true
			}
		}
	}
	return false
}
