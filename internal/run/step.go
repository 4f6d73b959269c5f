package run

import (
	"context"
	"errors"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
)

var errFailFast = errors.New("--fail-fast stopped the run at its first failure")

// step is a step of the plan, with what the tasks that build one share: skipping it, and reporting how it went.
type step struct {
	*partition.Step
	execution *execution
	model     *modelRun
	waits     Waits
	// isRepeat is set for a step that is not in the plan, since a write has only just made it necessary.
	isRepeat bool
	// reached is where the model's planned steps have got to.
	reached time.Time
}

func (e *execution) step(index int) step {
	planned := &e.plan.Steps[index]
	return step{Step: planned, execution: e, model: e.models[planned.Model], reached: planned.Window.End}
}

func (s step) event() Event {
	event := Event{Kind: PartitionEvent, Model: s.model.Label, Partition: s.Name, Start: s.Window.Start, End: s.Window.End, Partitions: 1}
	if s.model.Role != partition.Partitioned {
		return event
	}
	calendar := s.model.Partitioned.Calendar
	if count := calendar.Count(s.Window); count > 1 {
		event.Partitions, event.Partition = count, calendar.NameSpan(s.Window)
	}
	return event
}

func (s step) createsTable() bool { return s.First && s.model.firstRun }

// skip reports a step that must not run, and returns whether it is one.
func (s step) skip(turn Turn) bool {
	event := s.event()
	event.State, event.Message = ledger.Skipped, s.skipReason(turn)
	if event.Message == "" {
		return false
	}
	s.execution.call.journal.add(event)
	s.execution.call.journal.owe()
	if s.createsTable() {
		s.model.update(func(p *progress) { p.halted = "its first partition, which creates the table, did not run" })
	}
	return true
}

func (s step) skipReason(turn Turn) string {
	e := s.execution
	if turn.Failed >= 0 {
		return "it needs " + e.plan.StepID(&e.plan.Steps[turn.Failed])
	}
	for _, input := range e.plan.Planned[s.Model].Inputs {
		if parent := e.models[input.Model]; parent.soFar().testsFailed {
			return "a test of " + parent.Label + " failed"
		}
	}
	return s.model.soFar().halted
}

// stands reports whether an error leaves the step as it was before it was planned.
func (s step) stands(err error) bool {
	refusal, ok := errors.AsType[*guard.Refusal](err)
	return ok && refusal.Stands && !s.isRepeat
}

// conclude reports a step that ran, and draws the consequences for the rest of the run. Event describes its success.
func (s step) conclude(ctx context.Context, event Event, started time.Time, err error) {
	c := s.execution.call
	event.Seconds = c.pool.Now().Sub(started).Seconds()
	switch {
	case err == nil:
	case ctx.Err() != nil:
		event.State, event.Message, event.Rows = ledger.Skipped, "cancelled", nil
	default:
		event.State, event.Message, event.Rows = ledger.Failed, err.Error(), nil
	}
	c.journal.add(event)
	if err != nil && !s.stands(err) {
		c.journal.owe()
	}
	switch {
	case event.State != ledger.Failed:
		s.model.update(func(p *progress) {
			p.built, p.repeats = p.built || err == nil, 0
			p.dbtBuilt = p.dbtBuilt || (err == nil && event.ByDbt)
		})
	case c.options.FailFast:
		s.execution.abort(errFailFast)
	case errors.As(err, new(conn.Unreachable)):
		s.execution.abort(errors.New("the warehouse could no longer be reached"))
	default:
		s.model.update(func(p *progress) { p.fail(event.Message, s.createsTable(), s.model.refresh.aside) })
	}
}

// modelTask has dbt build an unpartitioned model.
type modelTask struct{ step step }

func (t modelTask) Waits() Waits { return t.step.waits }

func (t modelTask) Run(ctx context.Context, turn Turn) bool {
	s, c := t.step, t.step.execution.call
	if s.skip(turn) {
		return false
	}
	started := c.pool.Now()
	_, err := c.dbt.results(ctx, s.model.Command(s.Window))
	c.pool.Tables.Forget(s.model.relation)
	c.state.Watcher.Forget(s.model.Node, partition.AllTime)
	event := s.event()
	event.State, event.ByDbt = ledger.Done, true
	s.conclude(ctx, event, started, err)
	return err == nil
}
