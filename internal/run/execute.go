package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// execute runs the plan between the project's hooks. As in dbt, those at the end also follow a run that stopped itself.
func (r *run) execute(ctx, untilInterrupt context.Context) {
	// Each dbt command runs the hooks itself.
	hooked := slices.ContainsFunc(r.plan.Steps, func(step partition.Step) bool { return !r.models[step.Model].goesToDbt(&step) })
	attempted := make([]bool, len(r.plan.Steps))
	if !hooked || r.hooks.start != "" || r.startHooks(ctx, r.dbtCommand(), r.models) {
		schedule(ctx, r.tasks(), r.Threads, func(a attempt) bool {
			attempted[a.task] = true
			return r.attempt(ctx, a)
		})
	}
	for i := range r.plan.Steps {
		if !attempted[i] {
			r.summary.Skip += r.eventOf(&r.plan.Steps[i]).Partitions
		}
	}
	if r.flushesAtEnd() {
		if err := r.flush(ctx); err != nil {
			r.abort(fmt.Errorf("the last partitions may not have reached the disk, which `dbtpart retry` finds out: %w", err))
		}
	}
	r.runLateTests(ctx)
	switch {
	case !hooked || untilInterrupt.Err() != nil:
	case r.hooks.end == "":
		r.runProjectHooks(untilInterrupt, onRunEnd, r.dbtCommand(), r.models)
	case slices.ContainsFunc(r.models, func(m *modelRun) bool { return m.built && m.dbtLast != "" && !m.dbtEnded }):
		r.add(Event{Kind: HookEvent, Hook: onRunEnd, State: Failed, Message: "dbt runs these with each model's last partition, and one did not run"})
	}
}

func (r *run) tasks() []task {
	tasks := make([]task, len(r.plan.Steps))
	previous := make([]int, len(r.models))
	gated := !slices.ContainsFunc(r.models, func(m *modelRun) bool { return m.Role == partition.RebuiltEach })
	for i, step := range r.plan.Steps {
		m, t := r.models[step.Model], task{needs: step.Needs, after: step.After, follows: -1}
		// On PostgreSQL each statement sees what others have committed, so only the write itself need wait.
		if earlier := previous[step.Model]; r.adapter == "postgres" && r.graph.Planned[step.Model].Order == partition.WriteInOrder &&
			!m.hasHooks && m.byDbt == "" && !step.Alone && earlier != m.firstStep {
			t.follows, t.after = earlier, slices.DeleteFunc(slices.Clone(t.after), func(other int) bool { return other == earlier })
		}
		for _, input := range r.graph.Planned[step.Model].Inputs {
			if parent := r.models[input.Model]; step.First && gated && len(parent.endTests) > 0 {
				t.after = append(slices.Clip(t.after), parent.lastStep)
			}
		}
		tasks[i], previous[step.Model] = t, i
	}
	return tasks
}
