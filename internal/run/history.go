package run

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// record is what the ledger says of one partition.
type record struct {
	window    partition.Window
	written   *entry // the write that the table holds
	plan      *entry // of the last run that set out to build it
	failure   *entry // since it was last written
	writtenBy *entry // the plan of the run that wrote it
	tests     string
	testedBy  string // the run that tests is from
}

// owed reports whether the last run that planned the partition did not write it.
func (r *record) owed() bool {
	return r.failure != nil || (r.plan != nil && (r.written == nil || r.written.finished.Before(r.plan.finished)))
}

// history is one model's ledger, replayed.
type history struct {
	records map[int64]*record // by the window's start, in Unix seconds
	latest  time.Time         // of its newest row
	// created and createdBy are when dbtpart last made the table, and in which run.
	created   time.Time
	createdBy string
	// strayed is set when any write to the table, in whichever window, had rows outside that window.
	strayed bool
}

func (h *history) at(window partition.Window) *record {
	if r := h.records[window.Start.Unix()]; r != nil {
		return r
	}
	return &record{window: window}
}

// inOrder returns the records that keep accepts, oldest window first.
func (h *history) inOrder(keep func(*record) bool) []*record {
	var kept []*record
	for _, r := range h.records {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	slices.SortFunc(kept, func(a, b *record) int { return a.window.Start.Compare(b.window.Start) })
	return kept
}

// untested returns what the last run wrote, and whatever has not passed its tests since it was written.
func (h *history) untested() []*record {
	last := &entry{}
	for _, r := range h.records {
		if r.written != nil && r.written.finished.After(last.finished) {
			last = r.written
		}
	}
	return h.inOrder(func(r *record) bool {
		return r.written != nil && (r.written.run == last.run || !hasPassed(r.tests))
	})
}

func hasPassed(tests string) bool { return tests == string(TestPass) || tests == string(TestWarn) }

// call returns the call that last planned the partition, as far as it was stored.
func (r *record) call() (call plannedCall) {
	if r.plan != nil {
		_ = json.Unmarshal([]byte(r.plan.detail), &call) // without it, the window is replayed plainly
	}
	return call
}

// calledAt returns the clock of the call that wrote the partition.
func (r *record) calledAt() time.Time {
	if r.writtenBy == nil {
		return r.written.started
	}
	return cmp.Or((&record{plan: r.writtenBy}).call().Now, r.written.started)
}

// apply replays a row, as far as it bears on spans.
func (h *history) apply(model *manifest.Partitioned, e *entry, spans []partition.Window) {
	h.latest = e.finished
	if e.state == created {
		h.created, h.createdBy, h.strayed = e.finished, e.run, false
		for key, r := range h.records {
			if !r.owed() {
				delete(h.records, key)
			}
			r.written, r.tests = nil, ""
		}
		return
	}
	h.strayed = h.strayed || e.strayed
	// Rows of another grain or zone describe other partitions than the model has now.
	if e.grain != model.Grain || !model.Floor(e.window.Start).Equal(e.window.Start) {
		return
	}
	for _, window := range split(model.Calendar, e.window.Within(spans)) {
		r := h.at(window)
		h.records[window.Start.Unix()] = r
		switch e.state {
		case planned:
			r.plan = e
		case Done, Empty, Open:
			r.written, r.writtenBy, r.failure, r.tests, r.testedBy = e, r.plan, nil, e.tests, e.run
		case refused:
			r.plan = r.writtenBy
		case tested:
			if r.testedBy != e.run {
				r.tests, r.testedBy = "", e.run
			}
			r.tests = string(worse(State(r.tests), State(e.tests))) // a run tests a window in several rounds
		case Failed:
			// A run that lost its connection cannot know that its commit went through.
			if r.written == nil || r.written.run != e.run {
				r.failure = e
			}
		}
	}
}

// split returns the partitions of spans.
func split(calendar partition.Calendar, spans []partition.Window) (windows []partition.Window) {
	for _, span := range spans {
		more, _ := calendar.Split(span, math.MaxInt)
		windows = append(windows, more...)
	}
	return windows
}

type histories map[*manifest.Partitioned]*history

// maxSpans keeps the condition that names a model's windows short.
const maxSpans = 16

// readHistories reads the ledger of each model, for the partitions that touch its spans.
func (s *session) readHistories(ctx context.Context, spans map[*manifest.Partitioned][]partition.Window) (histories, error) {
	conditions, whole := map[*manifest.Partitioned]string{}, map[*manifest.Partitioned][]partition.Window{}
	for model, own := range spans {
		if slices.Contains(own, partition.AllTime) {
			conditions[model], whole[model] = "1 = 1", []partition.Window{partition.AllTime}
			continue
		}
		for _, span := range own {
			whole[model] = append(whole[model], model.Widen(span, partition.Margin{}))
		}
		whole[model] = partition.Merge(whole[model], 0)
		for _, span := range partition.Bridge(whole[model], maxSpans) {
			conditions[model] = cmp.Or(conditions[model], affectsAllWindows) + " or (window_end > " + s.utc(span.Start) + " and window_start < " + s.utc(span.End) + ")"
		}
	}
	entries, err := s.readLedgers(ctx, conditions)
	read := histories{}
	for model := range spans {
		read[model] = &history{records: map[int64]*record{}}
		for _, e := range entries[model] {
			read[model].apply(model, e, whole[model])
		}
	}
	return read, err
}

func (s *session) partitionedModels() []*project.Model {
	return slices.DeleteFunc(slices.Clone(s.graph.Models), func(model *project.Model) bool { return model.Partitioned == nil })
}
