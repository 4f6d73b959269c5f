package run

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

// maxRepeats is how often in a row a model may fail in the same way before the rest of it is left for a retry.
const maxRepeats = 5

var errFailFast = errors.New("--fail-fast stopped the run at its first failure")

// job is one step while it runs.
type job struct {
	*run
	model *modelRun
	step  *partition.Step
	turn  <-chan struct{}
	// windows are the partitions that the step covers.
	windows []partition.Window
	started time.Time

	table  *manifest.Table // nil while the step has to create it
	column *timeColumn
	staged staged
	tests  State
	byDbt  bool
	// cleared is set where a pre-hook deletes the partition's earlier rows.
	cleared bool
	// calledDbt is set once the guards have let dbt start.
	calledDbt bool
	// recorded are the step's rows of the ledger, once they are stored.
	recorded []entry
}

func (r *run) eventOf(step *partition.Step) Event {
	m := r.models[step.Model]
	event := Event{Kind: PartitionEvent, Model: m.Label, Partition: step.Name, Start: step.Window.Start, End: step.Window.End, Partitions: 1}
	if windows := m.split(step.Window); len(windows) > 1 {
		event.Partitions = len(windows)
		event.Partition += ".." + m.Partitioned.Calendar.Name(windows[len(windows)-1].Start)
	}
	return event
}

func (m *modelRun) split(window partition.Window) []partition.Window {
	if m.Partitioned == nil {
		return nil
	}
	windows, _ := m.Partitioned.Split(window, partition.MaxPartitionsPerModel)
	return windows
}

// attempt runs a step or skips it, and reports which.
func (r *run) attempt(ctx context.Context, a attempt) bool {
	step := &r.plan.Steps[a.task]
	m := r.models[step.Model]
	event := r.eventOf(step)
	event.Message = r.skipReason(a, step)
	if event.Message != "" {
		event.State = Skipped
		r.add(event)
		if step.First && m.firstRun {
			m.halt("its first partition, which creates the table, did not run")
		}
		r.runEndTests(ctx, step, a.turn)
		return false
	}
	j := &job{run: r, model: m, step: step, turn: a.turn, windows: m.split(step.Window), started: r.now(), staged: staged{rows: -1}}
	err := j.build(ctx)
	event.Seconds, event.ByDbt = r.now().Sub(j.started).Seconds(), j.byDbt
	if j.staged.rows >= 0 {
		event.Rows = &j.staged.rows
	}
	switch {
	case err == nil:
		event.State = j.stateOf(step.Window, j.staged.rows)
	case ctx.Err() != nil:
		event.State, event.Message, event.Rows = Skipped, "cancelled", nil
	default:
		event.State, event.Message, event.Rows = Failed, err.Error(), nil
		j.recordFailure(ctx, err)
	}
	if errors.As(err, new(unfinished)) {
		j.planAgain(ctx)
	}
	r.add(event)
	j.conclude(event, err)
	r.runEndTests(ctx, step, a.turn)
	return err == nil
}

func (r *run) skipReason(a attempt, step *partition.Step) string {
	if a.failed >= 0 {
		return "it needs " + r.plan.StepID(&r.plan.Steps[a.failed])
	}
	for _, input := range r.graph.Planned[step.Model].Inputs {
		parent := r.models[input.Model]
		parent.mutex.Lock()
		failed := parent.testsFailed
		parent.mutex.Unlock()
		if failed {
			return "a test of " + parent.Label + " failed"
		}
	}
	m := r.models[step.Model]
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.halted
}

func (m *modelRun) halt(reason string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.halted = reason
}

// particulars are what differs between two partitions' reports of one fault: numbers, and staging names.
var particulars = regexp.MustCompile(`dbtpart_\w+|\d+`)

// conclude draws the consequences of a step for the rest of the run.
func (j *job) conclude(event Event, err error) {
	m := j.model
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, e := range j.recorded {
		switch e.state {
		case created:
		case planned:
			j.noteReplanned()
		default:
			m.written, m.rowsWritten = append(m.written, e.window), m.rowsWritten+max(e.rows, 0)
		}
	}
	m.built = m.built || err == nil
	m.dbtEnded = m.dbtEnded || (j.step.Last && j.calledDbt)
	m.strayed = m.strayed || (j.recorded != nil && j.staged.outside > 0)
	if event.State != Failed {
		m.repeats = 0
		return
	}
	if gist := particulars.ReplaceAllString(event.Message, ""); gist != m.lastError {
		m.lastError, m.repeats = gist, 0
	}
	m.repeats++
	switch {
	case j.FailFast:
		j.abort(errFailFast)
	case errors.As(err, new(connectionError)):
		j.abort(errors.New("the warehouse could no longer be reached"))
	case j.step.First && m.firstRun:
		m.halted = "its first partition, which creates the table, failed"
	case m.repeats == maxRepeats:
		m.halted = fmt.Sprintf("the same error came %d times in a row", maxRepeats)
	}
}

// tooLong matches the errors for a value that dbt would have made room for, by widening its column.
var tooLong = regexp.MustCompile(`(?i)value too long|is too long and would be truncated`)

func (j *job) build(ctx context.Context) (err error) {
	m := j.model
	if m.Partitioned == nil {
		return j.buildWithDbt(ctx, nil)
	}
	request := j.plan.Request(j.step)
	request.FirstRun = j.step.First && m.firstRun
	if !request.FirstRun {
		if j.table, err = j.warehouse.table(ctx, m.relation); err != nil {
			return err
		}
		if j.table == nil {
			return fmt.Errorf("its table %s is gone", m.relation.SQL(j.adapter))
		}
		if j.precedesItsTwin() {
			return j.leaveToTwin(ctx)
		}
		j.column = j.timeColumnOf(m.Partitioned, j.table)
		for _, column := range j.table.Columns {
			request.Columns = append(request.Columns, j.QuoteName(column.Name))
		}
	}
	sql, err := m.Compile(request)
	if err != nil {
		return err
	}
	j.cleared = m.hasHooks && j.clearsItself(sql)
	if m.goesToDbt(j.step) || m.awaitsDbt() || sql.Route == rewrite.Dbt || sql.Script.NeedsColumns || j.changesColumns(sql) {
		return j.buildWithDbt(ctx, sql)
	}
	if err = j.write(ctx, sql); errors.Is(err, errInTheWay) {
		if err = j.awaitTurn(ctx); err == nil {
			err = j.write(ctx, sql)
		}
	}
	if err != nil && j.recorded == nil && tooLong.MatchString(err.Error()) && j.dbt.Available() == nil {
		return j.buildWithDbt(ctx, sql)
	}
	return err
}

// awaitsDbt holds until dbt has built a partition: a contract that failed the first must not let the others by.
func (m *modelRun) awaitsDbt() bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.dbtFirst != "" && !m.built
}

func (j *job) awaitTurn(ctx context.Context) error {
	select {
	case <-j.turn:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// changesColumns reports whether on_schema_change has work to do for this partition.
func (j *job) changesColumns(sql *project.SQL) bool {
	if j.table == nil || !slices.Contains(render.DbtOnlyFeatures(j.adapter, sql.Write.Config), "on_schema_change") {
		return false
	}
	columns, _ := j.OutputColumns(sql.Select, nil)
	return slices.ContainsFunc(columns, func(name string) bool {
		return !slices.ContainsFunc(j.table.Columns, func(stored manifest.Column) bool { return strings.EqualFold(stored.Name, strings.Trim(name, "\"`")) })
	}) || (columns != nil && len(columns) != len(j.table.Columns))
}

func (j *job) stateOf(window partition.Window, rows int64) State {
	switch {
	case j.model.Partitioned != nil && window.End.After(earliest(j.Range.Now, j.started)), window.Within(j.model.incomplete) != nil:
		return Open
	case rows == 0:
		return Empty
	}
	return Done
}

// entries are the ledger's rows for the step having been written.
func (j *job) entries() []entry {
	var entries []entry
	if j.step.First && j.model.firstRun {
		entries = append(entries, j.entryOf(j.model, created, j.step.Window))
	}
	for _, window := range j.windows {
		rows := j.staged.rowsIn(window, len(j.windows))
		e := j.entryOf(j.model, j.stateOf(window, rows), window)
		e.rows, e.started, e.hash, e.tests, e.strayed = rows, j.started, j.model.Fingerprint(window), string(j.tests), j.staged.outside > 0
		entries = append(entries, e)
	}
	// Only now does it show that the model's partitions share rows, and the later must win.
	if j.staged.outside > 0 {
		later := slices.DeleteFunc(slices.Clone(j.overtakers[j.model.Model]), func(w partition.Window) bool { return w.Start.Before(j.step.Window.End) })
		entries = append(entries, j.planEntries(j.model, later, false)...)
	}
	return entries
}

// unfinished is the error of a step whose rows were written, and whose hooks did not all run.
type unfinished struct{ error }

func (u unfinished) Unwrap() error { return u.error }

// planAgain leaves a written step to a retry. A failed row would not: it may be from a commit that went through.
func (j *job) planAgain(ctx context.Context) {
	ctx, cancel := afterwards(ctx)
	defer cancel()
	_ = j.record(ctx, map[render.Relation][]entry{j.model.ledger: j.planEntries(j.model, j.windows, false)}) // the step's error is reported
}

func (j *job) recordFailure(ctx context.Context, cause error) {
	if j.model.Partitioned == nil || errors.As(cause, new(connectionError)) {
		return
	}
	e := j.entryOf(j.model, Failed, j.step.Window)
	e.started, e.detail, e.tests = j.started, cause.Error(), string(j.tests)
	if errors.As(cause, new(alreadyWritten)) {
		e.state = refused
	}
	// Without this row the window is still planned and unwritten, which a retry treats alike.
	_ = j.record(ctx, map[render.Relation][]entry{j.model.ledger: {e}})
}
