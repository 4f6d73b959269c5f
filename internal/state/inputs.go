package state

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/watch"
	"github.com/dbtpart/dbtpart/manifest"
)

// inputCheck holds one model's written partitions against what they read.
type inputCheck struct {
	model    *project.Model
	report   *Report
	spans    []partition.Window
	inputs   []*watch.Input
	upstream []project.Upstream
}

// isWritten also holds for a failed partition, which keeps the rows of any earlier write.
func isWritten(s Status) bool { return s.State != ledger.Missing && !s.Unrecorded }

// checkInputs finds the stale partitions among those that each report checks, and says why they are.
func (r *Reader) checkInputs(ctx context.Context, models []*project.Model, reports []*Report, depth watch.Depth) error {
	var batches [][]inputCheck
	size := rowsPerBatch
	for i, model := range models {
		check := inputCheck{model: model, report: reports[i], spans: reports[i].checked.Within(Where(reports[i].Spans, isWritten)), upstream: model.Upstream()}
		if r.pool.Spec.Types.RowHash != nil { // an input that the ledger has as rewritten may have the same rows
			check.spans = partition.Merge(append(check.spans, Where(check.report.Spans, func(s Status) bool { return s.Stale && isWritten(s) })...), 0)
		}
		if len(check.spans) == 0 {
			continue
		}
		inputs, untimed, err := r.Watcher.Inputs(ctx, model)
		if err != nil {
			return err
		}
		for _, input := range untimed {
			check.report.note(project.InputName(input.Node) + " is not watched for late rows, since its " + input.Column + " is not a date or a timestamp")
		}
		for _, input := range inputs {
			input.Want(depth, check.spans)
		}
		// A scheduled run does not rebuild the tables that may stand between the two.
		if depth == watch.Counts {
			check.upstream = slices.DeleteFunc(check.upstream, func(parent project.Upstream) bool {
				return !slices.ContainsFunc(inputs, func(input *watch.Input) bool { return input.Node == parent.Node })
			})
		}
		if len(inputs)+len(check.upstream) == 0 && model.Order != partition.Cumulative {
			continue
		}
		if size >= rowsPerBatch {
			batches, size = append(batches, nil), 0
		}
		check.inputs = inputs
		batches[len(batches)-1] = append(batches[len(batches)-1], check)
		size += model.Partitioned.Count(check.spans...)
	}
	for _, batch := range batches {
		if err := r.checkBatch(ctx, batch, depth); err != nil {
			return err
		}
	}
	return r.markRewrittenInputs(ctx, models, reports)
}

func (r *Reader) checkBatch(ctx context.Context, batch []inputCheck, depth watch.Depth) error {
	wanted := ledger.Spans{}
	for _, check := range batch {
		model := check.model.Partitioned
		for _, span := range partition.Bridge(check.spans, ledger.MaxSpans) {
			wanted[model] = append(wanted[model], model.Widen(span, partition.Margin{Before: 1})) // which a cumulative model reads
			for _, input := range check.upstream {
				wanted[input.Partitioned] = append(wanted[input.Partitioned], model.Widen(span, input.Margin))
			}
		}
	}
	histories, err := r.ledger.Writes(ctx, wanted)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(r.threads)
	for _, check := range batch {
		group.Go(func() error { return check.run(ctx, histories, depth) })
	}
	return group.Wait()
}

func (c inputCheck) run(ctx context.Context, histories ledger.Histories, depth watch.Depth) error {
	wantContents := sync.OnceFunc(func() {
		for _, input := range c.inputs {
			input.Want(watch.Contents, c.spans)
		}
	})
	examiner := Examiner{
		Inputs: c.inputs, Upstream: c.upstream, History: histories[c.model.Partitioned],
		HistoryOf: func(parent *manifest.Partitioned, _ partition.Window) (*ledger.History, error) {
			return histories[parent], nil
		},
	}
	var news []Span
	for _, span := range cut(c.report.Spans, c.spans...) {
		for _, window := range c.report.Calendar.Partitions(span.Window) {
			record := histories[c.model.Partitioned].At(window)
			if record.Written == nil {
				continue
			}
			finding, err := examiner.Examine(ctx, depth, window)
			// A count cannot show that a rewritten input came out the same.
			if err == nil && depth == watch.Counts && finding.Reason == "" && newerInput(c.model, finding.Unproven, record, histories) != "" {
				wantContents()
				finding, err = examiner.Examine(ctx, watch.Contents, window)
			}
			if err != nil {
				return err
			}
			status := span.Status
			reason := cmp.Or(finding.Reason, newerInput(c.model, finding.Unproven, record, histories))
			status.Stale, status.Reason = reason != "", cmp.Or(reason, status.Reason)
			if finding.Kept != "" && !isGap(status) {
				status.Marks.Kept, status.Reason = true, cmp.Or(status.Reason, "it keeps its rows, since "+finding.Kept)
			}
			if !status.Stale && finding.Unknown {
				c.report.Unjudged++
			}
			if status != span.Status {
				news = append(news, Span{window, status})
			}
		}
	}
	c.report.Spans = overlay(c.report.Spans, news)
	return nil
}

// newerInput names a partitioned input whose rows dbtpart has changed since a written partition began, or returns "".
func newerInput(model *project.Model, upstream []project.Upstream, record *ledger.Record, histories ledger.Histories) string {
	own, began := model.Partitioned, record.Written.Started
	if model.Order == partition.Cumulative {
		previous := histories[own].At(own.At(own.Shift(record.Window.Start, -1)))
		// Partitions that one query wrote began together, and those of a full refresh were finished together.
		if previous.Written != nil && previous.ChangedAt.After(began) &&
			!previous.Written.Started.Equal(began) && !previous.ChangedAt.Equal(record.Written.Finished) {
			return "the partition before it was rewritten"
		}
	}
	for _, input := range upstream {
		read := own.Widen(record.Window, input.Margin)
		for start := input.Floor(read.Start); start.Before(read.End); start = input.Shift(start, 1) {
			if histories[input.Partitioned].ChangedAt(start).After(began) {
				return input.Label + " was rewritten"
			}
		}
	}
	return ""
}
