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

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Retry replays the windows that the ledger holds as failed or never run, with
// the vars of the call that planned them, and with tests if that had them.
func Retry(ctx context.Context, opened *project.Project, options Options) (*Summary, error) {
	replays, err := owedCalls(ctx, opened, options)
	total := &Summary{}
	for ; len(replays) > 0; replays = replays[1:] {
		replay, replayed, own := replays[0], opened, options
		if replay.Vars != opened.Rewriter.OtherVars() && opened.UserVars == nil {
			if strings.Contains(replay.Vars, manifest.Masked) {
				return total, errors.New("the vars of the run to retry held a secret, which the ledger does not keep; give them again with --vars")
			}
			if replayed, err = opened.Reopen(func(o *project.Options) { o.Vars = cmp.Or(replay.Vars, "{}") }); err != nil {
				return total, err
			}
		}
		own.Tests = replay.Tests
		summary, err := execute(ctx, replayed, own, func(ctx context.Context, c *call) (choice, error) { return chooseOwed(ctx, c, replay) })
		if summary != nil {
			total.Pass, total.Warn, total.Error, total.Skip = total.Pass+summary.Pass, total.Warn+summary.Warn, total.Error+summary.Error, total.Skip+summary.Skip
			total.Problems, total.Stopped = append(total.Problems, summary.Problems...), summary.Stopped
		}
		if err != nil || total.Stopped != "" {
			return total, err
		}
		if summary.replanned && summary.Error == 0 {
			replays = append(replays, replay)
		}
	}
	return total, err
}

// owedCalls lists the distinct calls that left windows unwritten.
func owedCalls(ctx context.Context, project *project.Project, options Options) (replays []ledger.Replay, err error) {
	c, err := open(ctx, project, options, true)
	defer c.end()
	var histories ledger.Histories
	if err == nil {
		histories, err = owedHistories(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	for _, model := range c.graph.Models {
		history := histories[model.Partitioned]
		if history == nil {
			continue
		}
		for _, r := range history.InOrder((*ledger.Record).NeedsRetry) {
			if replay := r.Plan.Call().Replay; !slices.Contains(replays, replay) {
				replays = append(replays, replay)
			}
		}
	}
	return replays, nil
}

// owedHistories reads the ledger for the windows that may be owed, and for all that were written since those were planned.
func owedHistories(ctx context.Context, c *call) (histories ledger.Histories, err error) {
	spans := ledger.Spans{}
	for _, model := range c.graph.Partitioned() {
		recorded, err := c.state.Recorded(ctx, model)
		if err != nil {
			return nil, err
		}
		spans[model.Partitioned] = state.Where(recorded, func(status state.Status) bool {
			return status.Pending || status.State == ledger.Failed || status.Tests.Fails()
		})
	}
	var since time.Time
	histories, err = c.ledger.Histories(ctx, spans)
	for _, history := range histories {
		for _, r := range history.InOrder((*ledger.Record).NeedsRetry) {
			if r.Plan != nil {
				since = partition.Earliest(since, r.Plan.Finished)
			}
		}
	}
	if err != nil || since.IsZero() {
		return histories, err
	}
	filter := ledger.Filter{}
	for model := range spans {
		filter[model] = ledger.Where{Writes: true, Since: since}
	}
	if err = c.ledger.AddWindows(ctx, spans, filter); err == nil {
		histories, err = c.ledger.Histories(ctx, spans)
	}
	return histories, err
}

// chooseOwed takes a call's unwritten windows, and those that were written since and would now come out otherwise.
func chooseOwed(ctx context.Context, c *call, replay ledger.Replay) (choice, error) {
	histories, err := owedHistories(ctx, c)
	if err != nil {
		return choice{}, err
	}
	windows := make([][]partition.Window, len(c.graph.Models))
	// plannedAt holds when the first of each model's retried windows should have been written.
	plannedAt := make([]time.Time, len(c.graph.Models))
	aheadOfGap := map[*project.Model][]partition.Window{}
	isOwed := func(r *ledger.Record) bool { return r.NeedsRetry() && r.Plan.Call().Replay == replay }
	for i, model := range c.graph.Models {
		history := histories[model.Partitioned]
		if history == nil {
			continue
		}
		owed := history.InOrder(isOwed)
		if len(owed) > 0 {
			if err := refuseUnfinishedRefresh(model, history, owed[0]); err != nil {
				return choice{}, err
			}
		}
		overlaps, err := sharesRows(ctx, c, model, history)
		if err != nil {
			return choice{}, err
		}
		config, _ := model.Config.Value().(map[string]any)
		adds, unsafe := c.pool.Spec.Effect(config) == warehouse.AddsRows, 0
		for _, r := range history.InOrder(func(r *ledger.Record) bool { return r.Plan.Call().Vars == replay.Vars }) {
			writtenSince := func(t time.Time) bool { return !t.IsZero() && r.Written != nil && !r.Written.Finished.Before(t) }
			input := slices.IndexFunc(c.graph.Planned[i].Inputs, func(input partition.Input) bool {
				return writtenSince(plannedAt[input.Model]) && mayRead(c.graph, model, r.Window, input, windows[input.Model])
			})
			switch {
			case isOwed(r):
				if r.Plan != nil {
					plannedAt[i] = partition.Earliest(plannedAt[i], r.Plan.Finished)
				}
			case input >= 0 && adds:
				unsafe++
				continue
			case input >= 0:
				plannedAt[i] = partition.Earliest(plannedAt[i], plannedAt[c.graph.Planned[i].Inputs[input].Model])
			case adds || !writtenSince(plannedAt[i]):
				continue
			case !overlaps && model.Order != partition.Cumulative:
				aheadOfGap[model] = append(aheadOfGap[model], r.Window)
				continue
			}
			windows[i] = append(windows[i], r.Window)
		}
		if again := len(windows[i]) - len(owed); again > 0 {
			c.journal.note(fmt.Sprintf("%s: %d later partitions run again, since they may read or share rows with those that are retried", model.Label, again))
		}
		if unsafe > 0 {
			c.journal.note(fmt.Sprintf("%s: %d partitions were built while an earlier one of their input was missing; if they read it, delete and run them again", model.Label, unsafe))
		}
	}
	return choice{windows, histories, aheadOfGap}, nil
}

// mayRead reports whether a model's window may read any of an input's ascending windows.
// Unless it declares what it reads, or dbt filters it, that may be any earlier one.
func mayRead(graph *plan.Graph, model *project.Model, window partition.Window, input partition.Input, windows []partition.Window) bool {
	m, parent := model.Partitioned, graph.Models[input.Model].Node
	read := m.Widen(window, input.Margin)
	_, declared := m.Reads[parent]
	bounded := declared || input.Margin != (partition.Margin{}) || (m.Microbatch && parent.EventTime() != "" && !m.Reach.Unfiltered)
	first := sort.Search(len(windows), func(i int) bool { return !bounded || windows[i].End.After(read.Start) })
	return first < len(windows) && (input.Whole || windows[first].Start.Before(read.End))
}

// refuseUnfinishedRefresh stops a retry from replaying a --full-refresh into the table that it failed to replace.
func refuseUnfinishedRefresh(model *project.Model, history *ledger.History, first *ledger.Record) error {
	if first.Plan.Call().Refresh && history.Created.Before(first.Plan.Finished) {
		return fmt.Errorf("%s: its --full-refresh stopped before the table was replaced; run it again with --full-refresh, or exclude it", model.Label)
	}
	return nil
}

// sharesRows reports whether two partitions of a model may write the same row.
func sharesRows(ctx context.Context, c *call, model *project.Model, history *ledger.History) (bool, error) {
	config, _ := model.Config.Value().(map[string]any)
	table, err := c.state.Table(ctx, model.Node)
	if table == nil || c.pool.Spec.Effect(config) == warehouse.AddsRows {
		return false, err
	}
	m, column := model.Partitioned, c.state.TimeColumn(model.Partitioned, table)
	keys := manifest.Strings(model.Config.Get("unique_key"))
	keyed := len(keys) > 0 && c.pool.Spec.Effect(config).MatchesKeys()
	switch {
	case history.Strayed, keyed && (column == nil || !slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, column.Name) })):
		return true, nil
	case m.Writes != nil || m.Microbatch:
		return m.Writes != nil && *m.Writes != partition.Margin{}, nil
	}
	// Rows that stray are only seen by a column of time, and in SQL that we run ourselves.
	return !column.IsTime() || c.newestSQL(model).Route == rewrite.Dbt, nil
}
