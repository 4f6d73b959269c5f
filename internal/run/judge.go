package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/measure"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

// newMeter describes the step to the guard, and readies the measuring of it in a session.
func (b *build) newMeter(ctx context.Context, session *conn.Session, sql *project.SQL) *measure.Meter {
	c, m := b.call, b.model
	write := &guard.Write{
		Spec: c.pool.Spec, Model: m.Partitioned, Config: sql.Write.Config, Match: sql.Script.Match,
		Window: b.step.Window, Windows: b.windows, Column: b.column, Staged: guard.Staged{Rows: -1},
		Inputs: b.inputs, TextInputs: m.sources.text, History: b.history,
		Creates: b.table == nil, NewTable: m.firstRun,
		Independent:   m.Order != partition.Cumulative && !m.readsOnePartition,
		ReadsOwnTable: b.readsOwnTable(),
		OnlyByTime:    c.project.Rewriter.ReadsOnlyPartition(m.Partitioned.Reach),
		Call: guard.Call{
			Now: c.options.Range.Now, Vars: c.vars, OnEmpty: c.options.OnEmpty, Without: c.options.Without,
			Automatic: b.step.Window.Within(m.asked) == nil, Changed: c.options.Changed, Upcoming: b.step.isUpcoming,
		},
	}
	if write.Config == nil {
		write.Config = m.config
	}
	if sql.Script.Statements == nil {
		write.Match = render.MatchOf(write.Spec, write.Config)
	}
	return &measure.Meter{
		Context: ctx, Session: session, Memory: &m.measured, Write: write, Table: b.tableName(), Columns: b.table, SelectOf: b.selectOf, SelectOver: b.selectOver,
		EarlierWrites: func() (map[int64]int64, error) { return b.earlierWrites(conn.Nested(ctx)) },
		OlderRowsIn:   func(input guard.Input) (bool, error) { return b.hasOlderRows(ctx, input) },
		LaterWrites:   func() ([]partition.Window, error) { return b.laterWrites(conn.Nested(ctx)) },
	}
}

func (b *build) selectOf(window partition.Window) (string, error) {
	request := b.request
	request.Window, request.SkipPreHooks, request.SkipPostHooks = window, true, true
	sql, err := b.model.target.Compile(request)
	if err == nil && sql.Select == "" {
		err = &rewrite.NeedsDbt{Reason: sql.Reason}
	}
	if err != nil {
		return "", fmt.Errorf("the SELECT of %s: %w", b.model.Partitioned.Calendar.Name(window.Start), err)
	}
	return sql.Select, nil
}

// stageIn runs the SELECT, and measures its rows.
func (b *build) stageIn(meter *measure.Meter, script render.Script, statements []render.Statement) error {
	if slices.ContainsFunc(statements, hasRole(render.RunHook)) {
		meter.BeforeHooks()
	}
	return meter.Stage(measure.Staging{
		Statements: b.calls(statements), SQL: script.Staging, Relation: b.model.relation.Sibling(script.StagingName), Select: b.sql.Select,
	})
}

func (b *build) hasStrayed() bool {
	return b.model.soFar().strayed || (!b.model.firstRun && b.history.Strayed)
}

// judge applies the guard's rules, once the partitions before have been written.
func (b *build) judge(meter *measure.Meter) error {
	write := meter.Write
	write.Strayed, write.FollowsRows = b.hasStrayed(), b.model.soFar().filledUntil.Equal(b.step.Window.Start)
	verdict, err := guard.Judge(write, meter)
	b.verdict, b.staged = verdict, write.Staged
	if err == nil {
		b.learnFacts(meter)
	}
	if verdict.Present && b.staged.Rows == 0 { // the rows that it has are those of its last write
		b.staged.Rows = -1
		if written := b.history.WrittenAt(b.step.Window.Start); written != nil && len(b.windows) == 1 {
			b.staged.Rows = written.Rows
		}
	}
	// Those rows lie in their own windows.
	if write.LoadsHistory() {
		b.staged.Outside = 0
	}
	return cmp.Or(meter.Err(), err)
}

// learnFacts finds out, while the rows are staged, what later calls need to know of the write.
func (b *build) learnFacts(meter *measure.Meter) {
	write, m := meter.Write, b.model
	b.facts = ledger.Facts{Kept: b.verdict.Present}
	if m.hasReaders {
		b.facts.Same = guard.Same(write, meter, b.verdict)
	}
	times := write.Staged.Times
	if !write.Column.IsTime() {
		times = write.Staged.Spelled
	}
	if write.Column != nil && write.Staged.Rows > 0 {
		b.facts.Away = write.Staged.Outside == write.Staged.Rows || times.Last.Before(write.Window.Start) || !times.First.Before(write.Window.End)
	}
	b.facts.Away = b.facts.Away || write.Match.KeepsRows || write.Match.KeepsColumns || slices.ContainsFunc(b.sql.Write.PostHooks, b.deletesOwnRows)
	if write.Column.IsTime() && !m.firstRun {
		b.hadRows = write.Window.Within(meter.Present())
	}
	dropsStrays := m.Partitioned.Microbatch && write.Spec.Writes.Strays == warehouse.StraysDropped && !write.Creates
	if !write.LoadsHistory() && !dropsStrays {
		b.spills = meter.Spills(m.spans)
	}
}

// deletesOwnRows reports whether a hook may rightly leave the partition without the rows that were written.
func (b *build) deletesOwnRows(hook manifest.Hook) bool {
	sql := strings.ToLower(hook.SQL)
	return strings.Contains(sql, "delete") && strings.Contains(sql, strings.ToLower(b.model.relation.Name()))
}

// deletions are the statements that the verdict puts before the write.
func (b *build) deletions(match render.Match) []string {
	return render.Each(b.verdict.Deletes, func(condition string) string {
		return "delete from " + measure.Aliased(b.tableName(), match) + "\nwhere " + condition
	})
}
