package ledger

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
)

// Record is what the ledger says of one partition.
type Record struct {
	Window  partition.Window
	Written *Entry // the write that the table holds
	Plan    *Entry // of the last run that set out to build it
	Failure *Entry // since it was last written
	// Doubt is a write that began since then, and may have committed. Its Rows are the whole table's, before it.
	Doubt *Entry
	Tests State
	// ChangedAt is when a write last left other rows than it found.
	ChangedAt time.Time
	// Adopted is set once a write has taken it over from plain dbt, and Rewritten once one has changed rows that were complete.
	Adopted, Rewritten bool
	// Spilled is set while it has only the rows of other partitions.
	Spilled bool

	cleared   time.Time
	writtenBy *Entry // the plan of the run that wrote it
	testedBy  string // the run that Tests is from
}

// Owed reports whether the last run that planned the partition did not write it.
func (r *Record) Owed() bool {
	return r.Failure != nil || (r.Plan != nil && (r.Written == nil || r.Written.Finished.Before(r.Plan.Finished)))
}

// NeedsRetry also holds for a partition that a build committed and then found at fault.
func (r *Record) NeedsRetry() bool {
	return r.Owed() || (r.Written != nil && r.Tests.Fails() && r.testedBy == r.Written.Run)
}

// RewrittenSince reports whether a write after a time has changed rows of it that were complete.
func (r *Record) RewrittenSince(t time.Time) bool { return r.Rewritten && r.ChangedAt.After(t) }

// Cleared reports whether its rows were found to be gone, or were pruned, and it has not been written since.
func (r *Record) Cleared() bool { return r.Written == nil && !r.cleared.IsZero() }

// WrittenWith returns the vars of the call that wrote the partition.
func (r *Record) WrittenWith() string { return r.writtenBy.Call().Vars }

// CalledAt returns the clock of the call that wrote the partition.
func (r *Record) CalledAt() time.Time { return cmp.Or(r.writtenBy.Call().Now, r.Written.Started) }

// History is one model's ledger, replayed.
type History struct {
	// Latest is the time of its newest row.
	Latest time.Time
	// Created and CreatedBy are when dbtpart last made the table, and in which run.
	Created   time.Time
	CreatedBy string
	// Strayed is set when any write to the table, in whichever window, had rows outside that window.
	Strayed bool

	records map[int64]*Record // by the window's start, in Unix seconds
	// otherwiseCut are the writes of another grain or zone, while it is being replayed.
	otherwiseCut []*Entry
}

// WrittenAt returns the write that the table holds of the partition that starts at a time, or nil.
func (h *History) WrittenAt(start time.Time) *Entry {
	if r := h.records[start.Unix()]; r != nil {
		return r.Written
	}
	return nil
}

// ChangedAt returns when a write last changed the rows of the partition that starts at a time, or the zero time.
func (h *History) ChangedAt(start time.Time) time.Time {
	if r := h.records[start.Unix()]; r != nil {
		return r.ChangedAt
	}
	return time.Time{}
}

// At returns a partition's record, which is empty if the ledger has none.
func (h *History) At(window partition.Window) *Record {
	if r := h.records[window.Start.Unix()]; r != nil {
		return r
	}
	return &Record{Window: window}
}

// Within returns the records of the partitions that touch a span, oldest first.
func (h *History) Within(calendar partition.Calendar, span partition.Window) (records []*Record) {
	if calendar.Count(span) > len(h.records) {
		return h.InOrder(func(r *Record) bool {
			_, overlaps := r.Window.Clip(span)
			return overlaps
		})
	}
	for start := calendar.Floor(span.Start); start.Before(span.End); start = calendar.Shift(start, 1) {
		if record := h.records[start.Unix()]; record != nil {
			records = append(records, record)
		}
	}
	return records
}

// InOrder returns the records that keep accepts, oldest window first.
func (h *History) InOrder(keep func(*Record) bool) []*Record {
	var kept []*Record
	for _, r := range h.records {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	slices.SortFunc(kept, func(a, b *Record) int { return a.Window.Start.Compare(b.Window.Start) })
	return kept
}

// Untested returns what the last run wrote, and whatever has not passed its tests since it was written.
func (h *History) Untested() []*Record {
	last := &Entry{}
	for _, r := range h.records {
		if r.Written != nil && r.Written.Finished.After(last.Finished) {
			last = r.Written
		}
	}
	return h.InOrder(func(r *Record) bool { return r.Written != nil && (r.Written.Run == last.Run || !r.Tests.Passes()) })
}

// apply replays a row, as far as it bears on spans.
func (h *History) apply(calendar partition.Calendar, e *Entry, spans []partition.Window) {
	h.Latest = e.Finished
	if e.State == Created {
		h.Created, h.CreatedBy, h.Strayed, h.otherwiseCut = e.Finished, e.Run, false, nil
		for key, r := range h.records {
			if !r.Owed() {
				delete(h.records, key)
			}
			*r = Record{Window: r.Window, Plan: r.Plan, Failure: r.Failure}
		}
		return
	}
	h.Strayed = h.Strayed || e.Strayed
	// Rows of another grain or zone describe other partitions than the model has now.
	if e.Grain != calendar.Grain || !calendar.Floor(e.Window.Start).Equal(e.Window.Start) {
		if e.State == Done || e.State == Empty || e.State == Open {
			h.otherwiseCut = append(h.otherwiseCut, e)
		}
		return
	}
	for _, window := range calendar.Partitions(e.Window.Within(spans)...) {
		r := h.At(window)
		h.records[window.Start.Unix()] = r
		r.apply(e)
	}
}

func (r *Record) apply(e *Entry) {
	switch e.State {
	case Planned:
		r.Plan = e
	case Done, Empty, Open:
		facts := e.Brief()
		if !facts.Same {
			r.ChangedAt, r.Rewritten = e.Finished, r.Rewritten || facts.Adopted || (r.Written != nil && r.Written.State != Open)
		}
		// Its readers have seen the rows that it had before they were lost.
		if r.Cleared() {
			r.ChangedAt, r.Rewritten = e.Finished, true
		}
		r.Adopted, r.Spilled = r.Adopted || facts.Adopted, false
		r.Written, r.writtenBy, r.Failure, r.Tests, r.testedBy = e, r.Plan, nil, e.Tests, e.Run
		r.Doubt = nil
	case Spilled:
		r.Spilled = r.Written == nil
	case Cleared:
		*r = Record{Window: r.Window, cleared: e.Finished}
	case Writing:
		r.Doubt = e
	case Unwritten:
		r.Doubt = nil
	case Refused:
		r.Plan, r.Failure = r.writtenBy, nil
	case Tested:
		if r.testedBy != e.Run {
			r.Tests, r.testedBy = "", e.Run
		}
		r.Tests = Worse(r.Tests, e.Tests) // a run tests a window in several rounds
	case Failed:
		// A run that lost its connection cannot know that its commit went through.
		if r.Written == nil || r.Written.Run != e.Run {
			r.Failure = e
		}
	}
}

// Histories holds a History for each model that was asked about.
type Histories map[*manifest.Partitioned]*History

// Histories replays the ledger of each model, for the partitions that touch its spans.
func (s *Store) Histories(ctx context.Context, spans Spans) (Histories, error) {
	return s.replay(ctx, spans, false)
}

// Writes is Histories for a caller that needs only what was written, and reads half the rows.
func (s *Store) Writes(ctx context.Context, spans Spans) (Histories, error) {
	return s.replay(ctx, spans, true)
}

func (s *Store) replay(ctx context.Context, spans Spans, onlyWrites bool) (Histories, error) {
	filter, whole := Filter{}, Spans{}
	for model, own := range spans {
		if slices.Contains(own, partition.AllTime) {
			filter[model], whole[model] = Where{Writes: onlyWrites}, []partition.Window{partition.AllTime}
			continue
		}
		for _, span := range own {
			whole[model] = append(whole[model], model.Widen(span, partition.Margin{}))
		}
		whole[model] = partition.Merge(whole[model], 0)
		if len(whole[model]) > 0 {
			filter[model] = Where{Windows: whole[model], Writes: onlyWrites}
		}
	}
	entries, err := s.Read(ctx, filter)
	histories := Histories{}
	for model := range spans {
		histories[model] = &History{records: map[int64]*Record{}}
		for _, e := range entries[model] {
			histories[model].apply(model.Calendar, e, whole[model])
		}
		histories[model].regrain(model.Calendar, whole[model])
	}
	return histories, err
}
