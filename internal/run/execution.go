package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
)

// execution is one plan being executed.
type execution struct {
	call   *call
	choice choice
	plan   *plan.Plan
	models []*modelRun // what a step's Model indexes
	hooks  *projectHooks
	tester *tester
	// unverified holds the models that go to dbt because their SQL could not be checked, and why.
	unverified map[*project.Model]string
	abort      context.CancelCauseFunc
}

func (e *execution) announce() {
	counts := make([]int, len(e.models))
	for i := range e.plan.Steps {
		counts[e.plan.Steps[i].Model] += e.step(i).event().Partitions
	}
	for i, m := range e.models {
		if counts[i] == 0 {
			continue
		}
		event := Event{Kind: PlanEvent, Model: m.Label, Start: e.plan.Spans[i].Start, End: e.plan.Spans[i].End, Partitions: counts[i]}
		switch {
		case m.dbt.all != "":
			event.Message, event.ByDbt = "dbt runs it: "+m.dbt.all, true
		case m.dbt.first != "" && m.dbt.last != "":
			event.Message = "dbt runs the first, since " + m.dbt.first + ", and the last, since " + m.dbt.last
		case m.dbt.first != "":
			event.Message = "dbt runs the first: " + m.dbt.first
		case m.dbt.last != "":
			event.Message = "dbt runs the last: " + m.dbt.last
		case m.refresh.aside:
			event.Message = "builds a new table, which replaces the old one at the end"
		case m.firstRun:
			event.Message = "creates the table"
		}
		e.call.journal.add(event)
	}
	if e.call.options.DryRun {
		for i := range e.plan.Steps {
			event := e.step(i).event()
			event.State, event.Message = ledger.Planned, e.choice.reasonFor(e.models[e.plan.Steps[i].Model].Model, e.plan.Steps[i].Window)
			e.call.journal.add(event)
		}
	}
}

// recordPlan stores the windows before any is written, so that a retry knows them whatever happens next.
func (e *execution) recordPlan(ctx context.Context) error {
	batch := ledger.Batch{}
	for _, m := range e.models {
		if len(m.windows) == 0 || m.refresh.filled {
			continue
		}
		if err := e.call.ledger.Create(ctx, m.Node); err != nil {
			return err
		}
		batch[m.target.Node] = e.planEntries(m, m.target, m.windows)
	}
	return e.call.ledger.Append(ctx, batch)
}

// planEntries are the ledger's rows that make windows of a model's table, or of the one aside, owed until they are written.
func (e *execution) planEntries(m *modelRun, target *project.Model, windows []partition.Window) (entries []ledger.Entry) {
	c := e.call
	call := ledger.Call{Tests: c.options.Tests, Vars: c.vars, Now: c.options.Range.Now.UTC(), Refresh: m.refresh.active && m.firstRun}
	if target != m.Model {
		call.From, call.Until, call.Began = m.refresh.span.Start.UTC(), m.refresh.span.End.UTC(), m.refresh.began(c, m.history)
	}
	for _, span := range partition.Merge(windows, 0) {
		entry := c.entry(target, ledger.Planned, span)
		entry.Detail = call.Detail()
		entries = append(entries, entry)
	}
	return entries
}

// run executes the plan between the project's hooks. As in dbt, those at the end also follow a run that stopped itself.
func (e *execution) run(ctx, untilInterrupt context.Context) {
	// Each dbt command runs the hooks itself.
	hooked := slices.ContainsFunc(e.plan.Steps, func(step partition.Step) bool { return !e.models[step.Model].dbt.takes(&step) })
	started := make([]bool, len(e.plan.Steps))
	if !hooked || e.hooks.needDbt.first != "" || e.hooks.start(ctx) {
		started = schedule(ctx, e.tasks(), e.call.options.Threads)
	}
	for i := range e.plan.Steps {
		if !started[i] {
			e.call.journal.summary.Skip += e.step(i).event().Partitions
			e.call.journal.owe()
		}
	}
	if e.flushesAtEnd() {
		if err := e.flush(ctx); err != nil {
			e.abort(fmt.Errorf("the last partitions may not have reached the disk, which `dbtpart retry` finds out: %w", err))
		}
	}
	e.reportWithdrawn()
	e.runLateTests(ctx)
	switch {
	case !hooked || untilInterrupt.Err() != nil:
	case e.hooks.needDbt.last == "":
		e.hooks.run(untilInterrupt, onRunEnd)
	case slices.ContainsFunc(e.models, func(m *modelRun) bool { return m.progress.built && m.dbt.last != "" && !m.progress.dbtEnded }):
		e.call.journal.add(Event{Kind: HookEvent, Hook: onRunEnd, State: ledger.Failed, Message: "dbt runs these with each model's last partition, and one did not run"})
	}
}

func (e *execution) tasks() []Task {
	graph := e.call.graph
	tasks := make([]Task, len(e.plan.Steps))
	previous := make([]int, len(e.models))
	gated := !slices.ContainsFunc(e.models, func(m *modelRun) bool { return m.Role == partition.RebuiltEach })
	for i := range tasks {
		s := e.step(i)
		m, planned, earlier := s.model, graph.Planned[s.Model], previous[s.Model]
		s.waits = Waits{Needs: s.Needs, After: s.After, Follows: -1}
		// Where each statement sees what others have committed, only the write itself need wait.
		if e.call.pool.Spec.Writes.BlockedSessions != "" && planned.Order == partition.WriteInOrder &&
			!m.hasHooks && m.dbt.all == "" && !s.Alone && earlier != m.firstStep {
			s.waits.Follows = earlier
			s.waits.After = slices.DeleteFunc(slices.Clone(s.After), func(other int) bool { return other == earlier })
		}
		for _, input := range planned.Inputs {
			if parent := e.models[input.Model]; s.First && gated && len(parent.endTests) > 0 {
				s.waits.After = append(slices.Clip(s.waits.After), parent.lastStep)
			}
		}
		previous[s.Model] = i
		if m.Partitioned == nil {
			tasks[i] = modelTask{s}
		} else {
			tasks[i] = partitionTask{s}
		}
	}
	return tasks
}

// manySteps is where the wait for the disk at each commit begins to count.
const manySteps = 24

// flushesAtEnd reports whether the run waits for the disk once, in flush. Should the server crash
// before that, partitions are lost whole and with their ledger rows, so that a retry finds them.
func (e *execution) flushesAtEnd() bool {
	return e.call.pool.Spec.Writes.DeferFlush != "" && len(e.plan.Steps) > manySteps
}

// flush makes every earlier commit as durable as the server's settings ask.
func (e *execution) flush(ctx context.Context) error {
	ctx, cancel := conn.Afterwards(ctx)
	defer cancel()
	return e.call.pool.Exec(ctx, e.call.pool.Spec.Writes.Flush)
}
