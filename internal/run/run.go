package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

// run is one plan being executed.
type run struct {
	*session
	plan   *plan.Plan
	models []*modelRun
	abort  context.CancelCauseFunc
	hooks  dbtHooks
}

// modelRun is one model's part of a run.
type modelRun struct {
	*project.Model
	relation, ledger render.Relation
	config           map[string]any
	windows          []partition.Window // single partitions, even where a step covers several
	incomplete       []partition.Window // the spans of those that lack an input
	// byDbt says why dbt runs every step, dbtFirst why it runs them until one succeeds, and dbtLast why it runs the last.
	byDbt, dbtFirst, dbtLast string
	hasHooks                 bool
	// eachTests run with each step, and endTests once after the last.
	eachTests, endTests []*project.Test
	firstStep, lastStep int

	mutex       sync.Mutex
	written     []partition.Window
	rowsWritten int64
	firstRun    bool
	// built is set once a step has succeeded, and strayed once one has written outside its window.
	built, strayed bool
	// dbtEnded is set once dbt has been called for the last step.
	dbtEnded bool
	// halted says why its remaining steps are skipped.
	halted      string
	testsFailed bool
	lastError   string
	repeats     int
}

func (s *session) prepareRun(ctx context.Context, windows [][]partition.Window, abort context.CancelCauseFunc) (*run, error) {
	r := &run{session: s, abort: abort}
	steps := make([][]partition.Window, len(windows))
	var problems []error
	for i, model := range s.graph.Models {
		m := &modelRun{Model: model, relation: s.relationOf(model), windows: windows[i]}
		m.ledger = ledgerOf(m.relation)
		m.config, _ = model.Config.Value().(map[string]any)
		r.models = append(r.models, m)
	}
	r.hooks = r.findDbtHooks(ctx, r.dbtCommand(), r.models)
	for i, m := range r.models {
		if len(m.windows) > 0 {
			problems = append(problems, r.prepareModel(ctx, m), r.refuseModel(m))
			steps[i] = r.groupWindows(i)
		}
		// Tests in two open transactions would not see a key that both add.
		if planned := &s.graph.Planned[i]; len(m.eachTests) > 0 && planned.Order == partition.Concurrent {
			planned.Order = partition.WriteInOrder
		}
	}
	err := errors.Join(problems...)
	if err == nil {
		r.plan, err = s.graph.Plan(steps)
	}
	if err != nil {
		return nil, err
	}
	for i, step := range r.plan.Steps {
		m := r.models[step.Model]
		m.lastStep = i
		if step.First {
			m.firstStep = i
		}
		if step.First && step.Last {
			m.eachTests, m.endTests = r.testsOf(m, true)
		}
	}
	if err := r.requireDbt(); err != nil && !s.DryRun {
		return nil, err
	}
	if err := r.findIncomplete(ctx); err != nil {
		return nil, err
	}
	return r, r.readHistory(ctx)
}

func (r *run) prepareModel(ctx context.Context, m *modelRun) error {
	table, err := r.table(ctx, m.relation)
	if err != nil {
		return err
	}
	m.firstRun = table == nil || table.IsView || r.refreshes(m.Model)
	sql, err := m.Compile(project.Request{Window: m.windows[len(m.windows)-1]})
	if err != nil && len(m.windows) == 1 {
		return err
	}
	first, firstErr := m.Compile(project.Request{Window: m.windows[0], FirstRun: m.firstRun})
	if err != nil && firstErr != nil {
		return firstErr
	}
	m.hasHooks = len(m.Hooks("pre-hook"))+len(m.Hooks("post-hook")) > 0 || m.config["sql_header"] != nil
	m.eachTests, m.endTests = r.testsOf(m, false)
	features := render.DbtOnlyFeatures(r.adapter, m.config)
	if !m.firstRun {
		features = slices.DeleteFunc(features, func(feature string) bool { return feature == "indexes" })
	}
	switch {
	case r.unproven[m.Model] != "":
		m.byDbt = r.unproven[m.Model]
	case r.hooks.each != "" && !m.Partitioned.Microbatch:
		m.byDbt = r.hooks.each
	case sql.Route == rewrite.Dbt && first.Route == rewrite.Dbt:
		m.byDbt = sql.Reason
	case first.Route == rewrite.Dbt:
		m.dbtFirst = first.Reason
	case len(features) > 0:
		m.dbtFirst = "only dbt applies its " + features[0]
	case table != nil && (table.IsView || (m.firstRun && r.adapter != "duckdb")):
		m.dbtFirst = "it replaces a relation that exists"
	}
	m.dbtFirst, m.dbtLast = cmp.Or(m.dbtFirst, r.hooks.start), r.hooks.end
	// dbt would run both kinds of hook around its own batch, and they belong around all of them.
	if m.Partitioned.Microbatch && len(m.Hooks("post-hook")) > 0 {
		m.byDbt = cmp.Or(m.byDbt, m.dbtFirst)
	}
	if m.Partitioned.Microbatch && len(m.Hooks("pre-hook")) > 0 {
		m.byDbt = cmp.Or(m.byDbt, m.dbtLast)
	}
	return nil
}

func (r *run) refuseModel(m *modelRun) error {
	if len(m.windows) > 1 && render.ReplacesWholeTable(r.adapter, m.config) && (!m.Partitioned.Microbatch || m.config["full_refresh"] != true) {
		return fmt.Errorf("%s: each of its %d partitions would replace the whole table and drop the others, so nothing was changed; "+
			"make it incremental with delete+insert or microbatch, or run one partition", m.Label, len(m.windows))
	}
	if m.config["full_refresh"] == true && m.Partitioned.Microbatch && (r.graph.HasRange(m.Model) || !m.firstRun) {
		return fmt.Errorf("%s has full_refresh: true, so dbt would drop every partition outside the range; remove that, or run it with --full-refresh and no range", m.Label)
	}
	return nil
}

// groupWindows joins the partitions that one step covers: a --batch of them, or all that one call of dbt can take.
func (r *run) groupWindows(index int) []partition.Window {
	m := r.models[index]
	holdsOnePartition := slices.ContainsFunc(r.graph.Planned[index].Inputs, func(input partition.Input) bool {
		return r.graph.Models[input.Model].Role == partition.RebuiltEach
	})
	switch {
	case holdsOnePartition:
	case m.byDbt != "" && m.Partitioned.Microbatch && !r.project.Rewriter.ReadsPartition(m.Partitioned.Reach):
		return partition.Merge(m.windows, 0)
	case r.Batch > 1 && m.Partitioned.Batchable && (m.byDbt == "" || !m.Partitioned.Microbatch):
		if m.firstRun { // a CREATE cannot tell the rows of one partition from another's
			return append(m.windows[:1:1], partition.Merge(m.windows[1:], r.Batch)...)
		}
		return partition.Merge(m.windows, r.Batch)
	case r.Batch > 1 && len(m.windows) > 1:
		r.note(m.Label + " runs one partition a query, since it does not declare meta.dbtpart.batchable")
	}
	return m.windows
}

// requireDbt finds out before anything is written that a step could not run for want of dbt.
func (r *run) requireDbt() error {
	for _, step := range r.plan.Steps {
		if m := r.models[step.Model]; step.First && m.dbtReason() != "" {
			if err := r.dbt.Available(); err != nil {
				return fmt.Errorf("%s needs dbt (%s), and %w", m.Label, m.dbtReason(), err)
			}
			return nil
		}
	}
	return nil
}

func (m *modelRun) dbtReason() string {
	if m.Partitioned == nil {
		return m.OrderReason
	}
	return cmp.Or(m.byDbt, m.dbtFirst, m.dbtLast)
}

// goesToDbt reports whether dbt is to run a step, if all goes well.
func (m *modelRun) goesToDbt(step *partition.Step) bool {
	return m.Partitioned == nil || m.byDbt != "" || (step.First && m.dbtFirst != "") || (step.Last && m.dbtLast != "")
}

// dbtCommand is dbt's name for the call.
func (r *run) dbtCommand() string {
	if r.Tests {
		return "build"
	}
	return "run"
}

// readHistory reads the ledger for the plan's windows, which the guards consult.
func (r *run) readHistory(ctx context.Context) (err error) {
	if r.histories != nil || r.DryRun {
		return nil
	}
	spans := map[*manifest.Partitioned][]partition.Window{}
	for _, m := range r.models {
		if m.Partitioned != nil {
			spans[m.Partitioned] = partition.Merge(m.windows, 0)
		}
	}
	r.histories, err = r.readHistories(ctx, spans)
	return err
}

func (r *run) announce() {
	counts := make([]int, len(r.models))
	for i := range r.plan.Steps {
		counts[r.plan.Steps[i].Model] += r.eventOf(&r.plan.Steps[i]).Partitions
	}
	for i, m := range r.models {
		if counts[i] == 0 {
			continue
		}
		event := Event{Kind: PlanEvent, Model: m.Label, Start: r.plan.Spans[i].Start, End: r.plan.Spans[i].End, Partitions: counts[i]}
		switch {
		case m.byDbt == "" && m.dbtFirst != "" && m.dbtLast != "":
			event.Message = "dbt runs the first, since " + m.dbtFirst + ", and the last, since " + m.dbtLast
		case m.byDbt == "" && m.dbtFirst != "":
			event.Message = "dbt runs the first: " + m.dbtFirst
		case m.byDbt == "" && m.dbtLast != "":
			event.Message = "dbt runs the last: " + m.dbtLast
		case m.dbtReason() != "":
			event.Message, event.ByDbt = "dbt runs it: "+m.dbtReason(), true
		case m.firstRun:
			event.Message = "creates the table"
		}
		r.add(event)
	}
	for i := range r.plan.Steps {
		if r.DryRun {
			event := r.eventOf(&r.plan.Steps[i])
			event.State = planned
			r.add(event)
		}
	}
}

// plannedCall is what a retry needs to know of the call that planned a window.
type plannedCall struct {
	replay
	Now time.Time `json:"now"`
	// Refresh is set for a table that was to be rebuilt.
	Refresh bool `json:"full_refresh,omitempty"`
}

// replay is the part of a call that a retry repeats.
type replay struct {
	Tests bool   `json:"tests,omitempty"`
	Vars  string `json:"vars,omitempty"`
}

// recordPlan stores the windows before any is written, so that a retry knows them whatever happens next.
func (r *run) recordPlan(ctx context.Context) error {
	entries := map[render.Relation][]entry{}
	for _, m := range r.models {
		if len(m.windows) == 0 {
			continue
		}
		if err := r.ensureLedger(ctx, m.ledger); err != nil {
			return err
		}
		entries[m.ledger] = append(entries[m.ledger], r.planEntries(m, m.windows, r.refreshes(m.Model))...)
	}
	return r.record(ctx, entries)
}

// planEntries are the ledger's rows that make windows owed until they are written.
func (r *run) planEntries(m *modelRun, windows []partition.Window, refresh bool) (entries []entry) {
	call, _ := json.Marshal(plannedCall{replay{r.Tests, r.project.Rewriter.OtherVars()}, r.Range.Now.UTC(), refresh})
	for _, span := range partition.Merge(windows, 0) {
		e := r.entryOf(m, planned, span)
		e.detail = manifest.Scrub(string(call))
		entries = append(entries, e)
	}
	return entries
}

func (s *session) entryOf(m *modelRun, state State, window partition.Window) entry {
	now := s.now()
	return entry{model: m.Identifier, state: state, grain: m.Partitioned.Grain, window: window, rows: -1, started: now, finished: now, run: s.id}
}
