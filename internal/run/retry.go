package run

import (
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
	"github.com/dbtpart/dbtpart/manifest"
)

// Retry replays the windows that the ledger holds as failed or never run, with
// the vars of the call that planned them, and with tests if that had them.
func Retry(ctx context.Context, opened *project.Project, options Options) (*Summary, error) {
	replays, err := owedCalls(ctx, opened, options)
	total := &Summary{}
	for _, replay := range replays {
		replayed, own := opened, options
		if replay.Vars != "" && opened.UserVars == nil {
			if strings.Contains(replay.Vars, manifest.Masked) {
				return total, errors.New("the vars of the run to retry held a secret, which the ledger does not keep; give them again with --vars")
			}
			if replayed, err = opened.Reopen(func(o *project.Options) { o.Vars = replay.Vars }); err != nil {
				return total, err
			}
		}
		own.Tests = replay.Tests
		summary, err := execute(ctx, replayed, own, func(ctx context.Context, c *call) (choice, error) { return chooseOwed(ctx, c, replay) })
		if summary != nil {
			total.Pass, total.Warn, total.Error, total.Skip = total.Pass+summary.Pass, total.Warn+summary.Warn, total.Error+summary.Error, total.Skip+summary.Skip
			total.Problems, total.Stopped = append(total.Problems, summary.Problems...), summary.Stopped
			total.Owes = total.Owes || summary.Owes
		}
		if err != nil || total.Stopped != "" {
			return total, err
		}
	}
	return total, err
}

// owedCalls lists the distinct calls that left windows unwritten.
func owedCalls(ctx context.Context, p *project.Project, options Options) (replays []ledger.Replay, err error) {
	c, err := open(ctx, p, options, true)
	defer c.end()
	var histories ledger.Histories
	if err == nil {
		histories, err = owedHistories(ctx, c)
	}
	var refreshes map[*project.Model]unfinishedRefresh
	if err == nil {
		refreshes, err = unfinishedRefreshes(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	for _, model := range c.graph.Models {
		if unfinished, found := refreshes[model]; found && !slices.Contains(replays, unfinished.plan.Call().Replay) {
			replays = append(replays, unfinished.plan.Call().Replay)
		}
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
	refreshes, err := unfinishedRefreshes(ctx, c)
	if err != nil {
		return choice{}, err
	}
	chosen := newChoice(c.graph)
	windows := chosen.windows
	// plannedAt holds when the first of each model's retried windows should have been written.
	plannedAt := make([]time.Time, len(c.graph.Models))
	isOwed := func(r *ledger.Record) bool { return r.NeedsRetry() && r.Plan.Call().Replay == replay }
	for i, model := range c.graph.Models {
		if unfinished, found := refreshes[model]; found && unfinished.plan.Call().Replay == replay {
			if chosen.refreshes[model], windows[i], err = unfinished.resume(ctx, c, model); err != nil {
				return choice{}, err
			}
			continue
		}
		history := histories[model.Partitioned]
		if history == nil {
			continue
		}
		owed := history.InOrder(isOwed)
		if len(owed) > 0 && owed[0].Plan.Call().Refresh {
			if chosen.refreshes[model], err = refreshInPlace(ctx, c, model, history, owed[0].Plan); err != nil {
				return choice{}, err
			}
		}
		for _, r := range history.InOrder(func(r *ledger.Record) bool { return r.Plan.Call().Vars == replay.Vars }) {
			writtenSince := func(t time.Time) bool { return !t.IsZero() && r.Written != nil && !r.Written.Finished.Before(t) }
			input := slices.IndexFunc(c.graph.Planned[i].Inputs, func(input partition.Input) bool {
				return writtenSince(plannedAt[input.Model]) && mayRead(c.graph, model, r.Window, input, windows[input.Model])
			})
			switch {
			case isOwed(r):
				chosen.asked[model] = append(chosen.asked[model], r.Window)
				if r.Plan != nil {
					plannedAt[i] = partition.Earliest(plannedAt[i], r.Plan.Finished)
				}
			case input >= 0:
				plannedAt[i] = partition.Earliest(plannedAt[i], plannedAt[c.graph.Planned[i].Inputs[input].Model])
			case model.Order != partition.Cumulative || !writtenSince(plannedAt[i]):
				continue
			}
			windows[i] = append(windows[i], r.Window)
		}
		if again := len(windows[i]) - len(owed); again > 0 {
			c.journal.note(fmt.Sprintf("%s: %d later partitions run again, since they may read those that are retried", model.Label, again))
		}
	}
	return chosen, nil
}

// mayRead reports whether a model's window may read any of an input's ascending windows.
// Unless what it reads is known, or dbt filters it, that may be any earlier one.
func mayRead(graph *plan.Graph, model *project.Model, window partition.Window, input partition.Input, windows []partition.Window) bool {
	m, parent := model.Partitioned, graph.Models[input.Model].Node
	read := m.Widen(window, input.Margin)
	_, known := model.MarginOn(parent, parent)
	bounded := known || input.Margin != (partition.Margin{}) || (m.Microbatch && parent.EventTime() != "" && !m.Reach.Unfiltered)
	first := sort.Search(len(windows), func(i int) bool { return !bounded || windows[i].End.After(read.Start) })
	return first < len(windows) && (input.Whole || windows[first].Start.Before(read.End))
}

// refreshInPlace goes on with a --full-refresh that had no table to keep. It must not replay one into a table that it failed to replace.
func refreshInPlace(ctx context.Context, c *call, model *project.Model, history *ledger.History, plan *ledger.Entry) (refresh, error) {
	table, err := c.state.Table(ctx, model.Node)
	if table != nil && !table.IsView && history.Created.Before(plan.Finished) {
		return refresh{}, fmt.Errorf("%s: its --full-refresh stopped before the table was replaced; run it again with --full-refresh, or exclude it", model.Label)
	}
	return refresh{active: true}, err
}
