package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

// partitionTask builds a partition, or neighbouring ones together.
type partitionTask struct{ step step }

func (t partitionTask) Waits() Waits { return t.step.waits }

func (t partitionTask) Run(ctx context.Context, turn Turn) bool {
	s := t.step
	defer s.runEndTests(ctx, turn)
	built := !s.skip(turn) && s.build(ctx, turn)
	s.repeatOverwritten(ctx, turn)
	if built && s.Last && s.model.refresh.aside {
		return s.swapIn(ctx)
	}
	return built
}

// build writes the step, reports how that went, and returns whether its readers may go on.
func (s step) build(ctx context.Context, turn Turn) bool {
	c := s.execution.call
	if s.model.refresh.filled {
		return true
	}
	b := &build{
		call: c, step: s, model: s.model, turn: turn, history: s.model.history,
		windows: s.model.Partitioned.Partitions(s.Window), started: c.pool.Now(), staged: guard.Staged{Rows: -1},
	}
	err := b.run(ctx)
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok && refusal.Skips && len(b.windows) > 1 {
		return s.buildSingly(ctx, turn, b.windows)
	}
	err = b.settle(ctx, err)
	if b.withdrawn && err == nil {
		return true
	}
	event := s.event()
	event.State, event.ByDbt = b.stateOf(s.Window, b.staged.Rows), b.byDbt
	if b.staged.Rows >= 0 {
		event.Rows = &b.staged.Rows
	}
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok && refusal.Skips {
		event.State, event.Message, event.Rows, err = ledger.Skipped, refusal.Message, nil, nil
	}
	s.conclude(ctx, event, b.started, err)
	return err == nil
}

// buildSingly is for a step of which only some partitions may have to be skipped.
func (s step) buildSingly(ctx context.Context, turn Turn, windows []partition.Window) bool {
	built := true
	for i, window := range windows {
		single, part := s, *s.Step
		part.Window, part.Name = window, s.model.Partitioned.Calendar.Name(window.Start)
		part.First, part.Last = s.First && i == 0, s.Last && i == len(windows)-1
		single.Step, single.reached = &part, window.End
		built = !single.skip(turn) && single.build(ctx, turn) && built
	}
	return built
}

// build is a partitionTask while it runs.
type build struct {
	call  *call
	step  step
	model *modelRun
	turn  Turn
	// windows are the partitions that the step covers.
	windows []partition.Window
	started time.Time

	history *ledger.History
	table   *warehouse.Table // nil while the step has to create it
	column  *warehouse.TimeColumn
	request project.Request
	sql     *project.SQL
	inputs  []guard.Input

	staged  guard.Staged
	verdict guard.Verdict
	facts   ledger.Facts
	// fingerprints holds those of each window, by its start in Unix seconds.
	fingerprints map[int64]map[string]ledger.Fingerprint
	// hadRows are the parts of the step that had rows, and spills the bare partitions that it puts rows in.
	hadRows, spills []partition.Window
	// newColumns are the statements that add the columns which its own write needs.
	newColumns []string
	// withdrawn is set where it turned out not to be needed.
	withdrawn bool
	tests     ledger.State
	byDbt     bool
	// rowsBefore is the size of the table, once a write has been announced.
	rowsBefore *int64
	// laterRows counts each later partition before dbt writes, where only that can show which share keys.
	laterRows state.Counts
	// recorded are the step's rows of the ledger, once they are stored.
	recorded []ledger.Entry
}

// tooLong matches the errors for a value that dbt would have made room for, by widening its column.
var tooLong = regexp.MustCompile(`(?i)value too long|is too long and would be truncated`)

// prepare reads what the step needs to know, and compiles it.
func (b *build) prepare(ctx context.Context) (err error) {
	m, spec := b.model, b.call.pool.Spec
	b.request = b.step.execution.plan.Request(b.step.Step)
	b.request.FirstRun, b.request.Measured = b.step.createsTable(), true
	b.request.FullRefresh = m.refresh.active && (m.Partitioned.Microbatch || b.request.FirstRun)
	if b.step.isRepeat {
		if b.history, err = b.call.historyOf(ctx, m.target, b.step.Window); err != nil {
			return err
		}
	}
	if !b.request.FirstRun {
		if b.table, err = b.call.state.Table(ctx, m.target.Node); err != nil {
			return err
		}
		if b.table == nil {
			return fmt.Errorf("its table %s is gone", spec.SQL(m.relation))
		}
		b.column = b.call.state.TimeColumn(m.Partitioned, b.table)
		for _, column := range b.table.Columns {
			b.request.Columns = append(b.request.Columns, spec.QuoteName(column.Name))
		}
	}
	if b.sql, err = m.target.Compile(b.request); err != nil {
		return err
	}
	return b.readInputs(ctx)
}

func (b *build) run(ctx context.Context) error {
	m := b.model
	if err := b.prepare(ctx); err != nil {
		return err
	}
	if b.onlyFollows() {
		if same, err := b.inputsCameOutTheSame(ctx); err != nil {
			return err
		} else if same {
			return b.withdraw(ctx)
		}
	}
	if b.table != nil && b.precedesItsTwin() {
		return b.leaveToTwin(ctx)
	}
	needsDbt := b.sql.Route == rewrite.Dbt || b.sql.Script.NeedsColumns
	if m.refresh.aside {
		if needsDbt {
			return fmt.Errorf("it needs dbt (%s), which cannot build it beside the old table", b.sql.Reason)
		}
		return b.writeInTurn(ctx)
	}
	needsDbt = needsDbt || m.dbt.all != "" || (b.step.Last && m.dbt.last != "")
	// Until dbt has built a partition, a contract that failed the first must not let the others by.
	awaitsDbt := m.dbt.first != "" && !m.soFar().dbtBuilt
	// Only dbt can tell whether new columns are allowed.
	vetsColumns := m.config["on_schema_change"] == "fail" || render.ContractEnforced(m.config)
	changesColumns := b.changesColumns(b.sql)
	mayWrite := !needsDbt && (!awaitsDbt || m.dbt.onlyFeatures)
	if needsDbt || awaitsDbt || changesColumns {
		if err := b.writeWithDbt(ctx, mayWrite); !errors.Is(err, errNeedsAmending) {
			return err
		}
		if vetsColumns && b.newColumns != nil {
			return guard.Refuse("its columns have changed, and dbt's write would leave wrong rows in it; nothing was changed: run a new partition first, or alter the table")
		}
		b.call.journal.note(fmt.Sprintf("%s: dbt would leave wrong rows in %s, so dbtpart writes it", m.Label, b.step.Name))
		if err := b.addColumns(ctx); err != nil {
			return err
		}
	}
	err := b.writeInTurn(ctx)
	if errors.Is(err, errNewColumns) || (err != nil && b.recorded == nil && tooLong.MatchString(err.Error()) && dbtcli.Available() == nil) {
		return b.writeWithDbt(ctx, false)
	}
	return err
}

func (b *build) addColumns(ctx context.Context) error {
	if b.newColumns == nil {
		return nil
	}
	err := b.call.pool.Exec(ctx, b.newColumns...)
	b.call.pool.Tables.Forget(b.model.relation)
	return cmp.Or(err, b.prepare(ctx))
}

func (b *build) writeInTurn(ctx context.Context) error {
	err := b.write(ctx)
	if errors.Is(err, errInTheWay) {
		if err = b.turn.Await(ctx); err == nil {
			err = b.write(ctx)
		}
	}
	return err
}

// changesColumns reports whether on_schema_change has work to do for this partition.
func (b *build) changesColumns(sql *project.SQL) bool {
	if b.table == nil || !render.ChangesSchema(sql.Write.Config) {
		return false
	}
	columns, _ := b.call.pool.Spec.OutputColumns(sql.Select, nil)
	return slices.ContainsFunc(columns, func(name string) bool { return b.table.Column(name) == nil }) ||
		(columns != nil && len(columns) != len(b.table.Columns))
}

// precedesItsTwin holds for the first of the two hours that share a name when summer time ends,
// if their vars are the same and the model would add their rows twice.
func (b *build) precedesItsTwin() bool {
	m := b.model.Partitioned
	bindings := slices.Concat(m.Vars, m.Env)
	if m.Microbatch || m.Grain != partition.Hour || len(bindings) == 0 || b.call.pool.Spec.Effect(b.model.config) != warehouse.AddsRows {
		return false
	}
	own, next := b.step.Window, m.At(b.step.Window.End)
	return own.Start.Hour() == next.Start.Hour() && len(b.windows) == 1 &&
		!slices.ContainsFunc(bindings, func(b manifest.Binding) bool { return b.Format.Spell(own) != b.Format.Spell(next) })
}

// leaveToTwin records the hour as empty. The second writes the rows of both, which are only complete by then.
func (b *build) leaveToTwin(ctx context.Context) error {
	b.call.journal.note(fmt.Sprintf("%s: the hour %s comes twice with the same vars, so the second writes the rows of both", b.model.Label, b.step.Window.Start.Format("2006-01-02 15:04")))
	b.staged.Rows = 0
	return b.record(ctx, b.entries()...)
}
