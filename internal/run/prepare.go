package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/rewrite"
)

// prepare checks a call, locks its models, and plans their steps. It changes no model's table.
func prepare(ctx context.Context, c *call, choose chooser, abort context.CancelCauseFunc) (*execution, error) {
	e := &execution{call: c, abort: abort, tester: &tester{call: c, threads: 1}}
	err := refuseOptions(c)
	if err == nil && !c.options.DryRun {
		e.unverified, err = verify(ctx, c)
	}
	if err == nil && !c.options.DryRun {
		err = c.lock(ctx, abort)
	}
	if err == nil {
		e.choice, err = choose(ctx, c)
	}
	if err == nil {
		err = e.planSteps(ctx)
	}
	if err == nil && !c.options.DryRun {
		err = e.requireDbt()
	}
	if err == nil {
		err = findIncomplete(ctx, c, e.models)
	}
	if err == nil && !c.options.DryRun {
		err = e.recordLost(ctx)
	}
	if err == nil && !c.options.DryRun {
		err = cmp.Or(e.readHistories(ctx), e.watchInputs(ctx))
	}
	return e, err
}

// recordLost tells the ledger of the planned partitions whose rows are gone, so that the guards do not go by their earlier writes.
func (e *execution) recordLost(ctx context.Context) error {
	batch := ledger.Batch{}
	for _, m := range e.models {
		for _, span := range e.choice.lost[m.Model] {
			for _, planned := range span.Within(m.spans) {
				batch[m.Node] = append(batch[m.Node], e.call.entry(m.Model, ledger.Cleared, planned))
			}
		}
	}
	return e.call.ledger.Append(ctx, batch)
}

// readHistories reads the ledger for the planned partitions, and for the one before each span of them.
func (e *execution) readHistories(ctx context.Context) error {
	spans := ledger.Spans{}
	for _, m := range e.models {
		for _, span := range m.spans {
			spans[m.target.Partitioned] = append(spans[m.target.Partitioned], m.Partitioned.Widen(span, partition.Margin{Before: 1}))
		}
	}
	histories, err := e.call.ledger.Histories(ctx, spans)
	for _, m := range e.models {
		m.history = histories[m.target.Partitioned]
	}
	return err
}

func (e *execution) planSteps(ctx context.Context) error {
	c := e.call
	for i, model := range c.graph.Models {
		m := &modelRun{Model: model, target: model, windows: e.choice.windows[i], asked: e.choice.asked[model], refresh: e.choice.refreshes[model]}
		m.spans, m.followers = partition.Merge(m.windows, 0), e.choice.followers[model]
		if m.refresh.aside {
			m.target = model.Aside()
		}
		m.relation = c.project.RelationOf(m.target.Node)
		for n, input := range c.graph.Planned[i].Inputs {
			parent := e.models[input.Model]
			m.readsOnePartition = m.readsOnePartition || parent.Role == partition.RebuiltEach
			c.graph.Planned[i].Inputs[n].Whole = input.Whole || parent.refresh.aside // its rows show only after the last step
		}
		m.config, _ = model.Config.Value().(warehouse.Config)
		if model.Partitioned == nil {
			m.dbt.all = model.OrderReason
		}
		e.models = append(e.models, m)
	}
	command := "run"
	if c.options.Tests {
		command = "build"
	}
	e.hooks = newProjectHooks(ctx, c, command, e.models)
	steps := make([][]partition.Window, len(e.models))
	var problems []error
	for i, m := range e.models {
		if len(m.windows) > 0 {
			problems = append(problems, e.prepareModel(ctx, m), e.refuseModel(m), m.refuseRefresh())
			steps[i] = e.groupWindows(i)
		}
		// Tests in two open transactions would not see a key that both add.
		if planned := &c.graph.Planned[i]; len(m.eachTests) > 0 && planned.Order == partition.Concurrent {
			planned.Order = partition.WriteInOrder
		}
	}
	err := errors.Join(problems...)
	if err == nil {
		e.plan, err = c.graph.Plan(steps)
	}
	if err != nil {
		return err
	}
	for i, step := range e.plan.Steps {
		m := e.models[step.Model]
		m.lastStep = i
		if step.First {
			m.firstStep = i
		}
		if step.First && step.Last {
			m.eachTests, m.endTests = e.testsOf(m, true)
		}
	}
	return nil
}

// prepareModel finds out whether the model's table must be created, and which of its steps go to dbt.
func (e *execution) prepareModel(ctx context.Context, m *modelRun) error {
	c, hooks := e.call, e.hooks.needDbt
	table, err := c.state.Table(ctx, m.Node)
	if err != nil {
		return err
	}
	m.firstRun = table == nil || table.IsView || (m.refresh.aside && !m.refresh.resumed)
	m.hasReaders, m.upstreamLogic = m.Order == partition.Cumulative || m.HasPartitionedReaders(), m.UpstreamLogic()
	sql, err := m.target.Compile(project.Request{Window: m.windows[len(m.windows)-1]})
	if err != nil && len(m.windows) == 1 {
		return err
	}
	first, firstErr := m.target.Compile(project.Request{Window: m.windows[0], FirstRun: m.firstRun, FullRefresh: m.refresh.active})
	if err != nil && firstErr != nil {
		return firstErr
	}
	m.hasHooks = len(m.Hooks("pre-hook"))+len(m.Hooks("post-hook")) > 0 || m.config["sql_header"] != nil
	m.eachTests, m.endTests = e.testsOf(m, false)
	features := c.project.Writer.DbtOnlyFeatures(m.config)
	if !m.firstRun {
		features = slices.DeleteFunc(features, func(feature string) bool { return feature == "indexes" })
	}
	switch {
	case e.unverified[m.Model] != "":
		m.dbt.all = e.unverified[m.Model]
	case hooks.all != "" && !m.Partitioned.Microbatch:
		m.dbt.all = hooks.all
	case sql.Route == rewrite.Dbt && first.Route == rewrite.Dbt:
		m.dbt.all = sql.Reason
	case first.Route == rewrite.Dbt:
		m.dbt.first = first.Reason
	case m.refresh.aside: // the new table takes over what the old one has
	case table != nil && table.IsView:
		m.dbt.first = "it replaces a view"
	case len(features) > 0:
		m.dbt.first, m.dbt.onlyFeatures = "only dbt applies its "+features[0], hooks.first == ""
	}
	m.dbt.first, m.dbt.last = cmp.Or(m.dbt.first, hooks.first), hooks.last
	// dbt would run both kinds of hook around its own batch, and they belong around all of them.
	if m.Partitioned.Microbatch && len(m.Hooks("post-hook")) > 0 {
		m.dbt.all = cmp.Or(m.dbt.all, m.dbt.first)
	}
	if m.Partitioned.Microbatch && len(m.Hooks("pre-hook")) > 0 {
		m.dbt.all = cmp.Or(m.dbt.all, m.dbt.last)
	}
	return nil
}

func (e *execution) refuseModel(m *modelRun) error {
	// The guards and the ledger would look at another table than dbt writes to.
	if m.dbt.all != "" {
		if reason := e.call.project.Rewriter.Renamed(m.Node); reason != "" {
			return errors.New(reason + "; nothing was changed")
		}
	}
	alwaysRefreshes := m.Partitioned.Microbatch && m.config["full_refresh"] == true
	if len(m.windows) > 1 && e.call.pool.Spec.ReplacesTable(m.config) && !alwaysRefreshes {
		return fmt.Errorf("%s: each of its %d partitions would replace the whole table and drop the others, so nothing was changed; "+
			"make it incremental with delete+insert or microbatch, or run one partition", m.Label, len(m.windows))
	}
	if alwaysRefreshes && !m.refresh.aside && (e.call.graph.HasRange(m.Model) || !m.firstRun) {
		return fmt.Errorf("%s has full_refresh: true, so dbt would drop every partition outside the range; remove that, or run it with --full-refresh and no range", m.Label)
	}
	return nil
}

// groupWindows joins the partitions that one step covers: a --batch of them, or all that one call of dbt can take.
func (e *execution) groupWindows(index int) []partition.Window {
	c, m, batch := e.call, e.models[index], e.call.options.Batch
	switch {
	case m.readsOnePartition:
	case m.dbt.all != "" && m.Partitioned.Microbatch && !c.project.Rewriter.ReadsPartition(m.Partitioned.Reach):
		return partition.Merge(m.windows, 0)
	case batch > 1 && m.Partitioned.Batchable && (m.dbt.all == "" || !m.Partitioned.Microbatch):
		if m.firstRun { // a CREATE cannot tell the rows of one partition from another's
			return append(m.windows[:1:1], partition.Merge(m.windows[1:], batch)...)
		}
		return partition.Merge(m.windows, batch)
	case batch > 1 && len(m.windows) > 1:
		c.journal.note(m.Label + " runs one partition a query, since it does not declare meta.dbtpart.batchable")
	}
	return m.windows
}

// requireDbt finds out before anything is written that a step could not run for want of dbt.
func (e *execution) requireDbt() error {
	for _, step := range e.plan.Steps {
		if m := e.models[step.Model]; step.First && m.dbt.reason() != "" {
			if err := dbtcli.Available(); err != nil {
				return fmt.Errorf("%s needs dbt (%s), and %w", m.Label, m.dbt.reason(), err)
			}
			return nil
		}
	}
	return nil
}
