package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/watch"
)

// Amendment is what mark or prune did to one model, or would do.
type Amendment struct {
	Model      string
	Calendar   partition.Calendar
	Span       partition.Window
	Partitions int
	Rows       int64 // -1 when not known
}

// amend locks the selected models, unless it is a dry run, and calls work.
func amend(ctx context.Context, p *project.Project, options Options, work func(context.Context, *call) ([]Amendment, error)) ([]Amendment, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	c, err := open(ctx, p, options, options.DryRun)
	defer c.end()
	if err == nil && !options.DryRun {
		err = c.lock(ctx, abort)
	}
	if err != nil {
		return nil, err
	}
	return work(ctx, c)
}

// Mark records that each selected model's range is right as it stands or, with rebuild, that it is owed. It changes no table.
func Mark(ctx context.Context, p *project.Project, options Options, rebuild bool) ([]Amendment, error) {
	return amend(ctx, p, options, func(ctx context.Context, c *call) (marked []Amendment, err error) {
		batch := ledger.Batch{}
		for i, model := range c.graph.Models {
			if model.Partitioned == nil {
				continue
			}
			if !c.graph.HasRange(model) {
				return nil, errors.New("mark needs a range; give --partition, or --start and --end")
			}
			windows, err := c.graph.Planned[i].Windows(c.graph.Ranges[model])
			if err != nil {
				return nil, err
			}
			if len(windows) == 0 {
				continue
			}
			span := partition.Merge(windows, 0)[0]
			if rebuild {
				entry := c.entry(model, ledger.Planned, span)
				entry.Detail = ledger.Call{Vars: c.vars, Now: c.options.Range.Now.UTC()}.Detail()
				batch[model.Node] = []ledger.Entry{entry}
			} else if batch[model.Node], err = acceptedEntries(ctx, c, model, span); err != nil {
				return nil, err
			}
			marked = append(marked, Amendment{model.Label, model.Partitioned.Calendar, span, len(windows), -1})
		}
		if c.options.DryRun {
			return marked, nil
		}
		for node := range batch {
			if err := c.ledger.Create(ctx, node); err != nil {
				return nil, err
			}
		}
		return marked, c.ledger.Append(ctx, batch)
	})
}

// acceptedEntries say of each partition what a write would that had just left the table's rows, by today's logic and inputs.
func acceptedEntries(ctx context.Context, c *call, model *project.Model, span partition.Window) (entries []ledger.Entry, err error) {
	table, err := c.state.Table(ctx, model.Node)
	if table == nil {
		return nil, errors.Join(err, fmt.Errorf("%s has no table, so there is nothing to accept; nothing was changed", model.Label))
	}
	inputs, _, err := c.state.Watcher.Inputs(ctx, model)
	if err != nil || c.options.DryRun {
		return nil, err
	}
	for _, input := range inputs {
		input.Want(watch.Contents, []partition.Window{span})
	}
	views, err := c.deployedViews(ctx, model)
	if err != nil {
		return nil, err
	}
	withPrevious := model.Partitioned.Widen(span, partition.Margin{Before: 1})
	counts, err := c.state.CountRows(ctx, model.Node, c.state.TimeColumn(model.Partitioned, table), withPrevious)
	if err != nil {
		return nil, err
	}
	histories, err := c.ledger.Writes(ctx, ledger.Spans{model.Partitioned: {withPrevious}})
	if err != nil {
		return nil, err
	}
	hasEarlierRows := counts[withPrevious.Start.Unix()] > 0
	for _, window := range model.Partitioned.Partitions(span) {
		entry := c.entry(model, ledger.Done, window)
		if counts != nil {
			entry.Rows = counts[window.Start.Unix()]
		}
		switch {
		case window.End.After(partition.Earliest(c.options.Range.Now, c.began)):
			entry.State = ledger.Open
		case entry.Rows == 0:
			entry.State = ledger.Empty
		}
		facts := ledger.Facts{Upstream: model.UpstreamLogic(), Views: views, Same: true, Adopted: true, Kept: true}
		facts.Inputs = acceptedFingerprints(ctx, inputs, window, histories[model.Partitioned], entry.Rows != 0, hasEarlierRows)
		hasEarlierRows = hasEarlierRows || entry.Rows > 0
		entry.Hash, entry.Detail = model.Fingerprint(window), facts.Detail()
		entries = append(entries, entry)
	}
	return entries, ctx.Err()
}

// acceptedFingerprints never passes what a purge has left for all that a partition read, since the guard would then let a rebuild by.
func acceptedFingerprints(ctx context.Context, inputs []*watch.Input, window partition.Window, history *ledger.History, hasRows, hasEarlierRows bool) map[string]ledger.Fingerprint {
	fingerprints := fingerprintsOf(ctx, inputs, window)
	outlivesInputs := hasRows
	for _, input := range inputs {
		now := fingerprints[input.Key]
		then, recorded := input.Recorded(history.WrittenAt(window.Start))
		if recorded && input.Thinned(ctx, watch.Contents, then, now) && !input.HasOlderRows(ctx, watch.Contents, window, history) {
			fingerprints[input.Key] = then
		}
		outlivesInputs = outlivesInputs && !recorded && (now.Rows == 0 || (hasEarlierRows && !input.Unbounded)) &&
			!input.HasOlderRows(ctx, watch.Contents, window, history)
	}
	if outlivesInputs {
		return nil
	}
	return fingerprints
}
