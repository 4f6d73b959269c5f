package state

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// timeline is how the partitions of one model stand, as far as the ledger has them.
type timeline struct {
	model *project.Model
	// withStaleness also tells stale and changed partitions, which takes the inputs' ledgers and each window's SQL.
	withStaleness bool
	upstream      []project.Upstream
	upstreamLogic string
	within        partition.Window
	spans         []Span
	// latest is the time of the newest row that was seen.
	latest time.Time
	// unsure are the spans that have to be read from the ledger.
	unsure []partition.Window
}

func newTimeline(model *project.Model, withStaleness bool) *timeline {
	t := &timeline{model: model, withStaleness: withStaleness, within: partition.AllTime}
	if withStaleness {
		t.upstream, t.upstreamLogic = model.Upstream(), model.UpstreamLogic()
	}
	return t
}

// sources are the models whose rows of the ledger bear on the timeline.
func (t *timeline) sources() []*manifest.Partitioned {
	sources := []*manifest.Partitioned{t.model.Partitioned}
	for _, input := range t.upstream {
		sources = append(sources, input.Partitioned)
	}
	return sources
}

// fillIn completes timelines: from each model's summary, and from the ledger wherever that has had news since.
func (r *Reader) fillIn(ctx context.Context, timelines []*timeline) error {
	summaries := r.readSummaries(ctx, timelines)
	maps.DeleteFunc(summaries, func(t *timeline, known *summary) bool { return t.withStaleness && known.Logic != logicOf(t) })
	since := map[*manifest.Partitioned]time.Time{}
	for t, known := range summaries {
		since[t.model.Partitioned] = partition.Earliest(since[t.model.Partitioned], known.Anchor)
		for _, source := range t.sources() {
			since[source] = partition.Earliest(since[source], known.Until)
		}
	}
	filter := ledger.Filter{}
	for model, from := range since {
		filter[model] = ledger.Where{Since: from}
	}
	news, err := r.ledger.Read(ctx, filter)
	if err != nil {
		return err
	}
	for _, t := range timelines {
		t.unsure = []partition.Window{t.within}
		if summaries[t] != nil {
			t.resume(summaries[t], news)
		}
	}
	batches, err := r.batchesOf(ctx, timelines)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(min(r.threads, runtime.GOMAXPROCS(0)))
	for _, batch := range batches {
		group.Go(func() error { return r.readUnsure(ctx, batch) })
	}
	return group.Wait()
}

// resume takes from a summary the spans that later rows of the ledger leave untouched.
func (t *timeline) resume(known *summary, news map[*manifest.Partitioned][]*ledger.Entry) {
	model := t.model.Partitioned
	if !slices.ContainsFunc(news[model], func(e *ledger.Entry) bool { return e.Finished.Equal(known.Anchor) }) {
		return // the ledger has been dropped or emptied since
	}
	own := project.Upstream{Partitioned: model}
	if t.withStaleness && t.model.Order == partition.Cumulative {
		own.Margin.Before = 1
	}
	var touched []partition.Window
	for _, input := range append(slices.Clip(t.upstream), own) {
		for _, e := range news[input.Partitioned] {
			if !e.Finished.After(known.Until) {
				continue
			}
			if e.State == ledger.Created {
				return
			}
			touched = append(touched, model.Widen(e.Window, input.Margin.Reversed()))
		}
	}
	t.unsure, t.latest = t.within.Within(partition.Merge(touched, 0)), known.Anchor
	t.spans = cut(known.spans(model.Location()), t.within.Gaps(t.unsure)...)
}

// rowsPerBatch bounds how much of the ledger is in memory at once.
const rowsPerBatch = 100_000

// batchesOf groups timelines, since a query is slow to start on some warehouses.
func (r *Reader) batchesOf(ctx context.Context, timelines []*timeline) ([][]*timeline, error) {
	unbounded := ledger.Filter{}
	for _, t := range timelines {
		if len(timelines) > 1 && slices.Contains(t.unsure, partition.AllTime) {
			unbounded[t.model.Partitioned] = ledger.Where{}
		}
	}
	counts, err := r.ledger.Count(ctx, unbounded)
	batches, rows := [][]*timeline{nil}, int64(0)
	for _, t := range timelines {
		if rows >= rowsPerBatch {
			batches, rows = append(batches, nil), 0
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], t)
		if slices.Contains(t.unsure, partition.AllTime) {
			rows += counts[t.model.Partitioned]
			continue
		}
		for _, span := range t.unsure {
			rows += 2 * int64(t.model.Partitioned.Count(span)) // each was planned, then written
		}
	}
	return batches, err
}

// readUnsure reads what is unsure from the ledger.
func (r *Reader) readUnsure(ctx context.Context, batch []*timeline) error {
	wanted := ledger.Spans{}
	for _, t := range batch {
		model := t.model.Partitioned
		for _, span := range t.unsure {
			if span != partition.AllTime {
				span = model.Widen(span, partition.Margin{Before: 1}) // which a cumulative model reads
			}
			wanted[model] = append(wanted[model], span)
		}
	}
	read, err := r.ledger.Histories(ctx, wanted)
	if err != nil {
		return err
	}
	records, inputs := map[*timeline][]*ledger.Record{}, ledger.Spans{}
	for _, t := range batch {
		if len(t.unsure) == 0 {
			continue
		}
		history := read[t.model.Partitioned]
		records[t] = history.InOrder(func(record *ledger.Record) bool { return record.Window.Within(t.unsure) != nil })
		if history.Latest.After(t.latest) {
			t.latest = history.Latest
		}
		var written []partition.Window
		for _, record := range records[t] {
			if record.Written != nil && len(t.upstream) > 0 {
				written = append(written, record.Window)
			}
		}
		for _, span := range partition.Merge(written, 0) {
			for _, input := range t.upstream {
				inputs[input.Partitioned] = append(inputs[input.Partitioned], t.model.Partitioned.Widen(span, input.Margin))
			}
		}
	}
	maps.DeleteFunc(inputs, func(model *manifest.Partitioned, _ []partition.Window) bool {
		return slices.Contains(wanted[model], partition.AllTime)
	})
	upstream, err := r.ledger.Histories(ctx, inputs)
	if err != nil {
		return err
	}
	for _, t := range batch {
		sources := ledger.Histories{t.model.Partitioned: read[t.model.Partitioned]}
		for _, input := range t.upstream {
			sources[input.Partitioned] = cmp.Or(upstream[input.Partitioned], read[input.Partitioned])
		}
		for _, record := range records[t] {
			status := statusOf(record)
			if t.withStaleness && record.Written != nil {
				status.Stale, status.Changed = newerInput(t.model, t.upstream, record, sources) != "", isChanged(t.model, t.upstreamLogic, record)
			}
			t.spans = append(t.spans, Span{record.Window, status})
		}
		t.spans = joined(t.spans)
	}
	return nil
}

// Recorded returns the states that the ledger has of a model, over all time.
func (r *Reader) Recorded(ctx context.Context, model *project.Model) ([]Span, error) {
	if r.timelines == nil {
		for _, model := range r.graph.Partitioned() {
			r.timelines = append(r.timelines, newTimeline(model, false))
		}
		if err := r.fillIn(ctx, r.timelines); err != nil {
			r.timelines = nil
			return nil, err
		}
	}
	return r.timelines[slices.IndexFunc(r.timelines, func(t *timeline) bool { return t.model == model })].spans, nil
}
