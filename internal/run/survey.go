package run

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// survey is how the partitions of one model stand, as far as the ledger has them.
type survey struct {
	model *project.Model
	// judged surveys also tell stale and changed partitions, which takes the inputs' ledgers and each window's SQL.
	judged    bool
	upstream  []project.Upstream
	within    partition.Window
	stretches []Stretch
	// latest is the time of the newest row that was seen.
	latest time.Time
	// unsure are the spans that have to be read from the ledger.
	unsure []partition.Window
}

func newSurvey(model *project.Model, judged bool) *survey {
	v := &survey{model: model, judged: judged, within: partition.AllTime}
	if judged {
		v.upstream = model.Upstream()
	}
	return v
}

// sources are the models whose rows of the ledger bear on the survey.
func (v *survey) sources() []*manifest.Partitioned {
	sources := []*manifest.Partitioned{v.model.Partitioned}
	for _, input := range v.upstream {
		sources = append(sources, input.Partitioned)
	}
	return sources
}

// conduct fills surveys in: from each model's summary, and from the ledger wherever that has had news since.
func (s *session) conduct(ctx context.Context, surveys []*survey) error {
	summaries := s.readSummaries(ctx, surveys)
	maps.DeleteFunc(summaries, func(v *survey, known *summary) bool { return v.judged && known.Logic != logicOf(v) })
	since := map[*manifest.Partitioned]time.Time{}
	for v, known := range summaries {
		since[v.model.Partitioned] = earliest(since[v.model.Partitioned], known.Anchor)
		for _, source := range v.sources() {
			since[source] = earliest(since[source], known.Until)
		}
	}
	conditions := map[*manifest.Partitioned]string{}
	for model, t := range since {
		conditions[model] = "finished_at >= " + s.utc(t)
	}
	news, err := s.readLedgers(ctx, conditions)
	if err != nil {
		return err
	}
	for _, v := range surveys {
		v.unsure = []partition.Window{v.within}
		if summaries[v] != nil {
			v.resume(summaries[v], news)
		}
	}
	batches, err := s.batchesOf(ctx, surveys)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(min(s.Threads, runtime.GOMAXPROCS(0)))
	for _, batch := range batches {
		group.Go(func() error { return s.settle(ctx, batch) })
	}
	return group.Wait()
}

// resume takes from a summary the stretches that later rows of the ledger leave untouched.
func (v *survey) resume(known *summary, news map[*manifest.Partitioned][]*entry) {
	model := v.model.Partitioned
	if !slices.ContainsFunc(news[model], func(e *entry) bool { return e.finished.Equal(known.Anchor) }) {
		return // the ledger has been dropped or emptied since
	}
	own := project.Upstream{Partitioned: model}
	if v.judged && v.model.Order == partition.Cumulative {
		own.Margin.Before = 1
	}
	var touched []partition.Window
	for _, input := range append(slices.Clip(v.upstream), own) {
		for _, e := range news[input.Partitioned] {
			if !e.finished.After(known.Until) {
				continue
			} else if e.state == created {
				return
			}
			touched = append(touched, model.Widen(e.window, input.Margin.Reversed()))
		}
	}
	v.unsure, v.latest = v.within.Within(partition.Merge(touched, 0)), known.Anchor
	v.stretches = cut(known.stretches(model.Location()), v.within.Gaps(v.unsure)...)
}

// rowsPerBatch bounds how much of the ledger is in memory at once.
const rowsPerBatch = 100_000

// batchesOf groups surveys, since a query is slow to start on some warehouses.
func (s *session) batchesOf(ctx context.Context, surveys []*survey) ([][]*survey, error) {
	unbounded := map[*manifest.Partitioned]string{}
	for _, v := range surveys {
		if len(surveys) > 1 && slices.Contains(v.unsure, partition.AllTime) {
			unbounded[v.model.Partitioned] = "1 = 1"
		}
	}
	counts, err := s.countEntries(ctx, unbounded)
	batches, rows := [][]*survey{nil}, int64(0)
	for _, v := range surveys {
		if rows >= rowsPerBatch {
			batches, rows = append(batches, nil), 0
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], v)
		if slices.Contains(v.unsure, partition.AllTime) {
			rows += counts[v.model.Partitioned]
			continue
		}
		for _, span := range v.unsure {
			rows += 2 * int64(v.model.Partitioned.Count(span)) // each was planned, then written
		}
	}
	return batches, err
}

// settle reads what is unsure from the ledger.
func (s *session) settle(ctx context.Context, batch []*survey) error {
	spans := map[*manifest.Partitioned][]partition.Window{}
	for _, v := range batch {
		model := v.model.Partitioned
		for _, span := range v.unsure {
			if span != partition.AllTime {
				span = model.Widen(span, partition.Margin{Before: 1}) // which a cumulative model reads
			}
			spans[model] = append(spans[model], span)
		}
	}
	read, err := s.readHistories(ctx, spans)
	if err != nil {
		return err
	}
	records, inputs := map[*survey][]*record{}, map[*manifest.Partitioned][]partition.Window{}
	for _, v := range batch {
		if len(v.unsure) == 0 {
			continue
		}
		history := read[v.model.Partitioned]
		records[v] = history.inOrder(func(r *record) bool { return r.window.Within(v.unsure) != nil })
		if history.latest.After(v.latest) {
			v.latest = history.latest
		}
		var written []partition.Window
		for _, r := range records[v] {
			if r.written != nil && len(v.upstream) > 0 {
				written = append(written, r.window)
			}
		}
		for _, span := range partition.Merge(written, 0) {
			for _, input := range v.upstream {
				inputs[input.Partitioned] = append(inputs[input.Partitioned], v.model.Partitioned.Widen(span, input.Margin))
			}
		}
	}
	maps.DeleteFunc(inputs, func(model *manifest.Partitioned, _ []partition.Window) bool {
		return slices.Contains(spans[model], partition.AllTime)
	})
	upstream, err := s.readHistories(ctx, inputs)
	if err != nil {
		return err
	}
	for _, v := range batch {
		sources := histories{v.model.Partitioned: read[v.model.Partitioned]}
		for _, input := range v.upstream {
			sources[input.Partitioned] = cmp.Or(upstream[input.Partitioned], read[input.Partitioned])
		}
		for _, r := range records[v] {
			mark := r.mark()
			if v.judged && r.written != nil {
				mark.Stale, mark.Changed = isStale(v.model, v.upstream, r, sources), r.written.hash != v.model.Fingerprint(r.window)
			}
			v.stretches = append(v.stretches, Stretch{r.window, mark})
		}
		v.stretches = joined(v.stretches)
	}
	return nil
}

// stretchesOf returns the states that the ledger has of a model, over all time.
func (s *session) stretchesOf(ctx context.Context, model *project.Model) ([]Stretch, error) {
	if s.surveys == nil {
		for _, model := range s.partitionedModels() {
			s.surveys = append(s.surveys, newSurvey(model, false))
		}
		if err := s.conduct(ctx, s.surveys); err != nil {
			s.surveys = nil
			return nil, err
		}
	}
	return s.surveys[slices.IndexFunc(s.surveys, func(v *survey) bool { return v.model == model })].stretches, nil
}
