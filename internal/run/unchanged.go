package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/watch"
)

// onlyFollows reports whether the step was planned only because it reads others, and nothing else rides on it.
func (b *build) onlyFollows() bool {
	m, s := b.model, b.step
	carriesHooks := (m.Partitioned.Microbatch && m.hasHooks && (s.First || s.Last)) || (s.Last && m.dbt.last != "") ||
		(s.First && s.execution.hooks.needDbt.first != "")
	return !s.isRepeat && !m.firstRun && !carriesHooks && s.Window.Gaps(m.followers) == nil &&
		!slices.ContainsFunc(b.windows, func(window partition.Window) bool { return b.history.At(window).Owed() })
}

// inputsCameOutTheSame reports whether the partitions that the step reads were rebuilt to no effect.
func (b *build) inputsCameOutTheSame(ctx context.Context) (bool, error) {
	e, m := b.step.execution, b.model
	if m.Order == partition.Cumulative {
		if err := b.turn.Await(ctx); err != nil || len(m.soFar().changed) > 0 {
			return false, err
		}
	}
	rewritten := slices.ContainsFunc(e.plan.Planned[b.step.Model].Inputs, func(input partition.Input) bool {
		parent := e.models[input.Model]
		return parent.Partitioned == nil || m.Partitioned.Widen(b.step.Window, input.Margin).Within(parent.soFar().changed) != nil
	})
	for _, window := range b.windows {
		record := b.history.At(window)
		if record.Written == nil {
			if rewritten {
				return false, nil
			}
			continue
		}
		found, err := b.examiner(ctx).Examine(ctx, watch.Contents, window)
		if err != nil || found.Reason != "" || (rewritten && len(found.Unproven) > 0) {
			return false, err
		}
	}
	return true, nil
}

// withdraw takes the step out of the plan.
func (b *build) withdraw(ctx context.Context) error {
	b.withdrawn = true
	b.model.update(func(p *progress) { p.withdrawn += len(b.windows) })
	return b.record(ctx, b.call.entry(b.model.target, ledger.Refused, b.step.Window))
}

func (e *execution) reportWithdrawn() {
	for _, m := range e.models {
		if count := m.soFar().withdrawn; count > 0 {
			e.call.journal.note(fmt.Sprintf("%s: %d of the planned partitions did not need to run, since their inputs came out the same", m.Label, count))
		}
	}
}
