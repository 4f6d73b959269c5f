package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/internal/watch"
	"github.com/dbtpart/dbtpart/manifest"
)

// watchInputs says what each model is going to read, so that one query of an input serves the whole run.
// An input that the run has yet to create is found by its reader's first step.
func (e *execution) watchInputs(ctx context.Context) error {
	for _, m := range e.models {
		if m.Partitioned == nil || len(m.windows) == 0 {
			continue
		}
		inputs, _, err := e.call.state.Watcher.Inputs(ctx, m.Model)
		if err != nil {
			return err
		}
		for _, input := range inputs {
			input.Want(watch.Contents, m.spans)
		}
	}
	return nil
}

// sources are a model's inputs, as its first step found them.
type sources struct {
	timed []*watch.Input
	text  []guard.TextInput
	// views identifies those that the model reads, as they are deployed.
	views string
	err   error
}

func (c *call) readSources(ctx context.Context, m *modelRun) (found sources) {
	found.timed, _, found.err = c.state.Watcher.Inputs(ctx, m.Model)
	if found.err != nil {
		return found
	}
	for _, input := range found.timed {
		input.Want(watch.Contents, m.spans)
	}
	found.views, found.err = c.deployedViews(ctx, m.Model)
	spec := c.pool.Spec
	if !m.Partitioned.Microbatch || m.Partitioned.Reach.Unfiltered || spec.Classes.Filter != (warehouse.Comparison{}) {
		return found
	}
	for _, parent := range m.Parents {
		if parent.EventTime() == "" || parent.IsEphemeral() {
			continue
		}
		table, err := c.state.Table(ctx, parent)
		if table == nil {
			found.err = cmp.Or(found.err, err)
			continue
		}
		column := spec.TimeColumn(table, parent.EventTime(), m.Partitioned.Calendar)
		if column != nil && column.Type == warehouse.Text {
			found.err = cmp.Or(found.err, c.pool.Query(ctx, func(row conn.Row) {
				found.text = append(found.text, guard.TextInput{Node: parent, Value: row.At(0).Text})
			},
				"select "+column.SQL()+" as spelling from "+spec.SQL(c.project.RelationOf(parent))+" where "+column.SQL()+" is not null limit 1"))
		}
	}
	return found
}

// readInputs takes the fingerprints of what the step reads, before it reads it.
func (b *build) readInputs(ctx context.Context) error {
	m := b.model
	m.sourcesOnce.Do(func() { m.sources = b.call.readSources(ctx, m) })
	b.fingerprints, b.inputs = map[int64]map[string]ledger.Fingerprint{}, nil
	for _, window := range b.windows {
		b.fingerprints[window.Start.Unix()] = fingerprintsOf(ctx, m.sources.timed, window)
	}
	for _, input := range m.sources.timed {
		now, ok := input.Fingerprint(ctx, watch.Contents, b.step.Window)
		if !ok {
			continue
		}
		found := guard.Input{Key: input.Key, Name: project.InputName(input.Node), Read: input.Read(b.step.Window)}
		found.First = watch.FirstOf(now, found.Read)
		if before, recorded := input.Recorded(b.history.WrittenAt(b.step.Window.Start)); recorded {
			found.Recorded = true
			found.Thinned = input.Thinned(ctx, watch.Contents, before, now)
			found.Grew = now.Rows > before.Rows
			found.Changed = before.Rows != now.Rows || (before.Scheme == now.Scheme && before.Hash != now.Hash)
		}
		b.inputs = append(b.inputs, found)
	}
	return cmp.Or(m.sources.err, ctx.Err())
}

func fingerprintsOf(ctx context.Context, inputs []*watch.Input, window partition.Window) map[string]ledger.Fingerprint {
	fingerprints := map[string]ledger.Fingerprint{}
	for _, input := range inputs {
		if found, ok := input.Fingerprint(ctx, watch.Contents, window); ok {
			fingerprints[input.Key] = found
		}
	}
	return fingerprints
}

// hasOlderRows also holds where dbtpart itself took the rows away, since that was no purge.
func (b *build) hasOlderRows(ctx context.Context, asked guard.Input) (bool, error) {
	inputs := b.model.sources.timed
	input := inputs[slices.IndexFunc(inputs, func(input *watch.Input) bool { return input.Key == asked.Key })]
	ctx = conn.Nested(ctx)
	if byUs, err := b.examiner(ctx).RemovedByUs(ctx, watch.Contents, input, b.step.Window); byUs || err != nil {
		return byUs, err
	}
	return input.HasOlderRows(ctx, watch.Contents, b.step.Window, b.history), ctx.Err()
}

func (b *build) examiner(ctx context.Context) state.Examiner {
	return state.Examiner{
		Inputs: b.model.sources.timed, Upstream: b.model.Upstream(), History: b.history,
		HistoryOf: func(parent *manifest.Partitioned, span partition.Window) (*ledger.History, error) {
			histories, err := b.call.ledger.Histories(conn.Nested(ctx), ledger.Spans{parent: {span}})
			return histories[parent], err
		},
	}
}
