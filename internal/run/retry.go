package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Retry replays the windows that the ledger holds as failed or never run, with
// the vars of the call that planned them, and with tests if that had them.
func Retry(ctx context.Context, opened *project.Project, options Options) (*Summary, error) {
	calls, err := owedCalls(ctx, opened, options)
	total := &Summary{}
	for ; len(calls) > 0; calls = calls[1:] {
		call, replayed, own := calls[0], opened, options
		if call.Vars != opened.Rewriter.OtherVars() && opened.UserVars == nil {
			if strings.Contains(call.Vars, manifest.Masked) {
				return total, errors.New("the vars of the run to retry held a secret, which the ledger does not keep; give them again with --vars")
			}
			if replayed, err = opened.Reopen(func(o *project.Options) { o.Vars = cmp.Or(call.Vars, "{}") }); err != nil {
				return total, err
			}
		}
		own.Tests = call.Tests
		summary, err := execute(ctx, replayed, own, func(s *session, ctx context.Context) ([][]partition.Window, error) { return s.owedWindows(ctx, call) })
		if summary != nil {
			total.Pass, total.Warn, total.Error, total.Skip = total.Pass+summary.Pass, total.Warn+summary.Warn, total.Error+summary.Error, total.Skip+summary.Skip
			total.Problems, total.Stopped = append(total.Problems, summary.Problems...), summary.Stopped
		}
		if err != nil || total.Stopped != "" {
			return total, err
		}
		if summary.replanned && summary.Error == 0 {
			calls = append(calls, call)
		}
	}
	return total, err
}

// owedCalls lists the distinct calls that left windows unwritten.
func owedCalls(ctx context.Context, project *project.Project, options Options) (calls []replay, err error) {
	s, err := open(ctx, project, options, true)
	defer s.end()
	if err == nil {
		err = s.readOwedHistories(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, model := range s.graph.Models {
		history := s.histories[model.Partitioned]
		if history == nil {
			continue
		}
		for _, r := range history.inOrder((*record).toRetry) {
			if call := r.call().replay; !slices.Contains(calls, call) {
				calls = append(calls, call)
			}
		}
	}
	return calls, nil
}

// readOwedHistories reads the ledger for the windows that may be owed, and for all that were written since those were planned.
func (s *session) readOwedHistories(ctx context.Context) error {
	spans := map[*manifest.Partitioned][]partition.Window{}
	for _, model := range s.partitionedModels() {
		stretches, err := s.stretchesOf(ctx, model)
		if err != nil {
			return err
		}
		spans[model.Partitioned] = spansWhere(stretches, func(mark Mark) bool { return mark.Pending || mark.State == Failed || isFailure(State(mark.Tests)) })
	}
	var err error
	var since time.Time
	s.histories, err = s.readHistories(ctx, spans)
	for _, history := range s.histories {
		for _, r := range history.records {
			if r.toRetry() && r.plan != nil {
				since = earliest(since, r.plan.finished)
			}
		}
	}
	if err != nil || since.IsZero() {
		return err
	}
	conditions := map[*manifest.Partitioned]string{}
	for model := range spans {
		conditions[model] = isWrite + " and finished_at >= " + s.utc(since)
	}
	if err = s.addWindows(ctx, spans, conditions); err == nil {
		s.histories, err = s.readHistories(ctx, spans)
	}
	return err
}

// owedWindows returns a call's unwritten windows, and those that were written since and would now come out otherwise.
func (s *session) owedWindows(ctx context.Context, call replay) ([][]partition.Window, error) {
	if err := s.readOwedHistories(ctx); err != nil {
		return nil, err
	}
	windows := make([][]partition.Window, len(s.graph.Models))
	// plannedAt holds when the first of each model's retried windows should have been written.
	plannedAt := make([]time.Time, len(s.graph.Models))
	s.overtakers = map[*project.Model][]partition.Window{}
	isOwed := func(r *record) bool { return r.toRetry() && r.call().replay == call }
	for i, model := range s.graph.Models {
		history := s.histories[model.Partitioned]
		if history == nil {
			continue
		}
		owed := history.inOrder(isOwed)
		if len(owed) > 0 {
			if err := refuseUnfinishedRefresh(model, history, owed[0]); err != nil {
				return nil, err
			}
		}
		overlaps, err := s.sharesRows(ctx, model, history)
		if err != nil {
			return nil, err
		}
		config, _ := model.Config.Value().(map[string]any)
		adds, unsafe := render.RerunDoubles(s.adapter, config), 0
		for _, r := range history.inOrder(func(r *record) bool { return r.call().Vars == call.Vars }) {
			writtenSince := func(t time.Time) bool { return !t.IsZero() && r.written != nil && !r.written.finished.Before(t) }
			input := slices.IndexFunc(s.graph.Planned[i].Inputs, func(input partition.Input) bool {
				return writtenSince(plannedAt[input.Model]) && s.mayRead(model, r.window, input, windows[input.Model])
			})
			switch {
			case isOwed(r):
				if r.plan != nil {
					plannedAt[i] = earliest(plannedAt[i], r.plan.finished)
				}
			case input >= 0 && adds:
				unsafe++
				continue
			case input >= 0:
				plannedAt[i] = earliest(plannedAt[i], plannedAt[s.graph.Planned[i].Inputs[input].Model])
			case adds || !writtenSince(plannedAt[i]):
				continue
			case !overlaps && model.Order != partition.Cumulative:
				s.overtakers[model] = append(s.overtakers[model], r.window)
				continue
			}
			windows[i] = append(windows[i], r.window)
		}
		if again := len(windows[i]) - len(owed); again > 0 {
			s.note(fmt.Sprintf("%s: %d later partitions run again, since they may read or share rows with those that are retried", model.Label, again))
		}
		if unsafe > 0 {
			s.note(fmt.Sprintf("%s: %d partitions were built while an earlier one of their input was missing; if they read it, delete and run them again", model.Label, unsafe))
		}
	}
	return windows, nil
}

// mayRead reports whether a model's window may read any of an input's ascending windows.
// Unless it declares what it reads, or dbt filters it, that may be any earlier one.
func (s *session) mayRead(model *project.Model, window partition.Window, input partition.Input, windows []partition.Window) bool {
	m, parent := model.Partitioned, s.graph.Models[input.Model].Node
	read := m.Widen(window, input.Margin)
	_, declared := m.Reads[parent]
	bounded := declared || input.Margin != (partition.Margin{}) || (m.Microbatch && parent.EventTime() != "" && !m.Reach.Unfiltered)
	first := sort.Search(len(windows), func(i int) bool { return !bounded || windows[i].End.After(read.Start) })
	return first < len(windows) && (input.Whole || windows[first].Start.Before(read.End))
}

// refuseUnfinishedRefresh stops a retry from replaying a --full-refresh into the table that it failed to replace.
func refuseUnfinishedRefresh(model *project.Model, history *history, first *record) error {
	if first.call().Refresh && history.created.Before(first.plan.finished) {
		return fmt.Errorf("%s: its --full-refresh stopped before the table was replaced; run it again with --full-refresh, or exclude it", model.Label)
	}
	return nil
}

// sharesRows reports whether two partitions of a model may write the same row.
func (s *session) sharesRows(ctx context.Context, model *project.Model, history *history) (bool, error) {
	config, _ := model.Config.Value().(map[string]any)
	table, err := s.table(ctx, s.relationOf(model))
	if table == nil || render.RerunDoubles(s.adapter, config) {
		return false, err
	}
	m, column := model.Partitioned, s.timeColumnOf(model.Partitioned, table)
	keys, strategy := manifest.Strings(model.Config.Get("unique_key")), render.Strategy(s.adapter, config)
	keyed := len(keys) > 0 && (strategy == render.Merge || strategy == render.DeleteInsert || s.adapter == "postgres")
	switch {
	case history.strayed, keyed && (column == nil || !slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, column.name) })):
		return true, nil
	case m.Writes != nil || m.Microbatch:
		return m.Writes != nil && *m.Writes != partition.Margin{}, nil
	}
	// Rows that stray are only seen by a column of time, and in SQL that we run ourselves.
	return !column.bounds() || s.probe(model).Route == rewrite.Dbt, nil
}

// toRetry also holds for a partition that a build committed and then found at fault.
func (r *record) toRetry() bool {
	return r.owed() || (r.written != nil && isFailure(State(r.tests)) && r.testedBy == r.written.run)
}
