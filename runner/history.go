package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/partition"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/render/compiler"
	"github.com/dbtpart/dbtpart/runner/connection"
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
	first   time.Time         // the start of the earliest window in it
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
		return r.written != nil && (r.written.run == last.run || (r.tests != string(TestPass) && r.tests != string(TestWarn)))
	})
}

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

func (h *history) apply(model *manifest.Partitioned, e *entry) {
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
	// Rows of another grain or zone describe other partitions than the model has now.
	if e.grain != model.Grain || !model.Floor(e.window.Start).Equal(e.window.Start) {
		return
	}
	if h.first.IsZero() || e.window.Start.Before(h.first) {
		h.first = e.window.Start
	}
	windows, _ := model.Split(e.window, partition.MaxPartitionsPerModel)
	for _, window := range windows {
		r := h.at(window)
		h.records[window.Start.Unix()] = r
		switch e.state {
		case planned:
			r.plan = e
		case Done, Empty, Open:
			r.written, r.writtenBy, r.failure, r.tests, r.testedBy = e, r.plan, nil, e.tests, e.run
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

// histories reads the ledger of each partitioned model. A zero span is all time.
func (w *warehouse) histories(ctx context.Context, graph *compiler.Graph, span partition.Window) (map[*compiler.Model]*history, error) {
	histories := map[*compiler.Model]*history{}
	ledgers := map[render.Relation]map[string]*compiler.Model{}
	for _, model := range graph.Models {
		if model.Partitioned == nil {
			continue
		}
		histories[model] = &history{records: map[int64]*record{}}
		ledger := ledgerOf(graph.Project.RelationOf(model.Node))
		if ledgers[ledger] == nil {
			ledgers[ledger] = map[string]*compiler.Model{}
		}
		ledgers[ledger][model.Identifier] = model
	}
	condition := "state not in ('leased', 'released')"
	if !span.End.IsZero() {
		condition += " and (state = 'created' or strayed or (window_end > " + w.utc(span.Start) + " and window_start < " + w.utc(span.End) + "))"
	}
	for ledger, models := range ledgers {
		table, err := w.table(ctx, ledger)
		var entries []entry
		if table != nil {
			err = w.with(ctx, false, func(session connection.Session) (err error) {
				entries, err = w.readEntries(ctx, session, ledger, slices.Sorted(maps.Keys(models)), condition)
				return err
			})
		}
		if err != nil {
			return nil, err
		}
		for i := range entries {
			e, model := &entries[i], models[entries[i].model]
			history := histories[model]
			if span.End.IsZero() || e.state == created || (e.window.End.After(span.Start) && e.window.Start.Before(span.End)) {
				history.apply(model.Partitioned, e)
			}
			history.strayed = history.strayed || e.strayed
		}
	}
	return histories, nil
}
