package state

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
)

const (
	summaryVersion = 2
	// commitDelay is how long after its finished_at a row of the ledger may still be uncommitted.
	commitDelay = time.Hour
	// rowsPerSummary is how many new rows make it worth writing a summary again.
	rowsPerSummary = 60
)

// summary is a timeline of all time, with its staleness, as stored.
type summary struct {
	// Calendar and Logic say when its states, and its verdicts of stale and changed, still hold.
	Calendar, Logic string
	// It has taken in every row up to Until. Anchor is the time of one of the model's own.
	Until, Anchor time.Time
	Statuses      []Status
	Marks         []Marks // of each status
	// Runs hold the seconds since the previous one's end, their own seconds, and an index of Statuses.
	Runs [][3]int64
}

func calendarOf(t *timeline) string {
	model := t.model.Partitioned
	return fmt.Sprint(summaryVersion, model.Grain, model.Location(), model.WeekStart)
}

func logicOf(t *timeline) string {
	logic := fmt.Sprint(t.model.Logic(), t.upstreamLogic, t.model.Order == partition.Cumulative)
	for _, input := range t.upstream {
		logic += fmt.Sprintf(" %s %s %v", input.RelationName, input.Grain, input.Margin)
	}
	return logic
}

func (known *summary) spans(zone *time.Location) []Span {
	spans := make([]Span, len(known.Runs))
	var end int64
	for i, run := range known.Runs {
		start := end + run[0]
		end = start + run[1]
		spans[i] = Span{partition.Window{Start: time.Unix(start, 0).In(zone), End: time.Unix(end, 0).In(zone)}, known.Statuses[run[2]]}
		spans[i].Marks = known.Marks[run[2]]
	}
	return spans
}

func encodeSummary(t *timeline, until time.Time) string {
	stored := summary{Calendar: calendarOf(t), Logic: logicOf(t), Until: until, Anchor: t.latest}
	indexes, end := map[Status]int64{}, int64(0)
	for _, span := range t.spans {
		if _, listed := indexes[span.Status]; !listed {
			indexes[span.Status], stored.Statuses = int64(len(stored.Statuses)), append(stored.Statuses, span.Status)
			stored.Marks = append(stored.Marks, span.Marks)
		}
		stored.Runs = append(stored.Runs, [3]int64{span.Start.Unix() - end, span.End.Unix() - span.Start.Unix(), indexes[span.Status]})
		end = span.End.Unix()
	}
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	_ = json.NewEncoder(out).Encode(stored) // to memory
	_ = out.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// decodeSummary returns nil for text that is none.
func decodeSummary(text string) (known *summary) {
	in, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
	if err != nil || json.NewDecoder(in).Decode(&known) != nil || known == nil || len(known.Marks) != len(known.Statuses) ||
		slices.ContainsFunc(known.Runs, func(run [3]int64) bool { return uint64(run[2]) >= uint64(len(known.Statuses)) }) {
		return nil
	}
	return known
}

// readSummaries returns those that fit their model's calendar.
func (r *Reader) readSummaries(ctx context.Context, timelines []*timeline) map[*timeline]*summary {
	models := make([]*manifest.Partitioned, len(timelines))
	for i, t := range timelines {
		models[i] = t.model.Partitioned
	}
	stored, summaries := r.ledger.ReadSummaries(ctx, models), map[*timeline]*summary{}
	for _, t := range timelines {
		if known := decodeSummary(stored[t.model.Partitioned]); known != nil && known.Calendar == calendarOf(t) {
			summaries[t] = known
		}
	}
	return summaries
}

// Summarize stores a new summary of each model whose ledger has grown enough since its last.
func (r *Reader) Summarize(ctx context.Context) error {
	var timelines []*timeline
	for _, model := range r.graph.Partitioned() {
		timelines = append(timelines, newTimeline(model, true))
	}
	summaries, until := r.readSummaries(ctx, timelines), r.pool.Now().Add(-commitDelay)
	since := map[*manifest.Partitioned]time.Time{}
	for _, t := range timelines {
		last := partition.AllTime.Start
		if known := summaries[t]; known != nil {
			last = known.Until
		}
		since[t.model.Partitioned] = last
		for _, input := range t.upstream {
			if _, planned := since[input.Partitioned]; !planned {
				since[input.Partitioned] = last
			}
		}
	}
	filter := ledger.Filter{}
	for model, last := range since {
		filter[model] = ledger.Where{After: last, Until: until}
	}
	counts, err := r.ledger.Count(ctx, filter)
	due := slices.DeleteFunc(timelines, func(t *timeline) bool {
		return !slices.ContainsFunc(t.sources(), func(source *manifest.Partitioned) bool { return counts[source] >= rowsPerSummary })
	})
	if err == nil && len(due) > 0 {
		err = r.fillIn(ctx, due)
	}
	if err != nil {
		return err
	}
	encoded := ledger.Summaries{}
	for _, t := range due {
		if !t.latest.IsZero() {
			encoded[t.model.Partitioned] = encodeSummary(t, until)
		}
	}
	return r.ledger.WriteSummaries(ctx, encoded)
}
