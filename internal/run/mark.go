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
	counts, err := c.state.CountRows(ctx, model.Node, c.state.TimeColumn(model.Partitioned, table), span)
	if err != nil {
		return nil, err
	}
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
		facts := ledger.Facts{Inputs: fingerprintsOf(ctx, inputs, window), Upstream: model.UpstreamLogic(), Same: true, Adopted: true, Kept: true}
		entry.Hash, entry.Detail = model.Fingerprint(window), facts.Detail()
		entries = append(entries, entry)
	}
	return entries, ctx.Err()
}
