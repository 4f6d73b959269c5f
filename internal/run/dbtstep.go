package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

// callDbt runs a command in a target folder of its own, and returns the results of its run_results.json.
func (s *session) callDbt(ctx context.Context, command rewrite.Command) ([]gjson.Result, error) {
	folder, err := os.MkdirTemp("", "dbtpart-dbt-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	// Hooks are not written to run beside themselves.
	if len(s.projectHooks(onRunStart))+len(s.projectHooks(onRunEnd)) > 0 {
		s.inDbt.Lock()
		defer s.inDbt.Unlock()
	}
	err = s.runDbt(ctx, command, folder)
	text, _ := os.ReadFile(filepath.Join(folder, "run_results.json"))
	results := slices.DeleteFunc(gjson.GetBytes(text, "results").Array(), func(result gjson.Result) bool {
		return strings.HasPrefix(result.Get("unique_id").Str, "operation.")
	})
	if err == nil && len(results) == 0 {
		// dbt exits with 0 when its selector matches nothing.
		err = errors.New("dbt ran nothing for `" + command.String() + "`; run `dbt parse`, and try again")
	}
	return results, err
}

// buildWithDbt runs a step as a plain dbt command. SQL, which may be nil, is as much as we could make of it.
func (j *job) buildWithDbt(ctx context.Context, sql *project.SQL) error {
	if err := j.awaitTurn(ctx); err != nil {
		return err
	}
	m := j.model
	j.byDbt = true
	stale, err := j.guardDbt(ctx, sql)
	if err != nil {
		return err
	}
	command := m.Command(j.step.Window)
	if j.step.First && j.refreshes(m.Model) {
		command.Args = append(command.Args, "--full-refresh")
	}
	j.calledDbt = true
	results, err := j.callDbt(ctx, command)
	j.forget(m.relation)
	if m.Partitioned == nil {
		return err
	}
	whole := err == nil || slices.ContainsFunc(results, func(result gjson.Result) bool { return result.Get("status").Str == "success" })
	if whole && err != nil {
		err = unfinished{fmt.Errorf("its rows were written, but %w", err)}
	} else if err != nil {
		// Of several batches, dbt may have written some.
		var written []partition.Window
		for _, result := range results {
			for batch := range result.Get("batch_results.successful").Values() {
				written = append(written, m.Partitioned.At(batch.Get("0").Time()))
			}
		}
		j.windows, j.staged = written, (staged{rows: -1})
		if len(written) == 0 {
			return err
		}
	}
	// What dbt has written must reach the ledger even after an interrupt.
	if err = cmp.Or(err, j.recordDbt(context.WithoutCancel(ctx), stale, whole)); err != nil {
		return err
	}
	return j.testCommitted(ctx, m.eachTests)
}

func (j *job) recordDbt(ctx context.Context, stale string, whole bool) error {
	m := j.model
	table, err := j.warehouse.table(ctx, m.relation)
	if err == nil && stale != "" && whole {
		err = j.exec(ctx, "delete from "+m.relation.SQL(j.adapter)+" where "+stale)
	}
	if table != nil && err == nil && j.staged.rows < 0 && whole {
		j.staged.byPartition, err = j.countRows(ctx, m.Model, j.timeColumnOf(m.Partitioned, table), j.step.Window)
		if j.staged.byPartition != nil {
			j.staged.rows = 0
			for _, window := range j.windows {
				j.staged.rows += j.staged.byPartition[window.Start.Unix()]
			}
		}
	}
	if err != nil {
		return err
	}
	entries := j.entries()
	if err = j.record(ctx, map[render.Relation][]entry{m.ledger: entries}); err == nil {
		j.recorded = entries
	}
	return err
}

// guardDbt applies the guards ahead of dbt, which has none. Where the partition
// has rows that could come to harm and we have its SELECT, that is tried first.
func (j *job) guardDbt(ctx context.Context, sql *project.SQL) (stale string, err error) {
	if j.table == nil || sql == nil || j.cleared || j.model.Materialized != "incremental" {
		return "", nil
	}
	trial := *sql
	if trial.Write.Config == nil {
		trial.Write.Config = j.model.config
	}
	if sql.Script.Staging == "" && !render.RerunDoubles(j.adapter, trial.Write.Config) {
		return "", nil
	}
	err = j.with(ctx, true, func(session conn.Session) (err error) {
		if again, err := j.wasWritten(ctx, session); !again || err != nil {
			return err
		}
		if sql.Script.Staging != "" && len(j.windows) == 1 && len(sql.Write.PreHooks) == 0 && j.unproven[j.model.Model] == "" {
			// dbt may mend what makes this fail, such as a column that the table lacks.
			if j.measure(ctx, session, sql, sql.Script.Staging, j.calls(phasesOf(j.adapter, sql.Script).stage)) != nil {
				return nil
			}
			defer func() { err = cmp.Or(err, j.undo(ctx, session, sql.Script, nil)) }()
		}
		stale, err = j.guard(ctx, session, &trial, false)
		return err
	})
	return stale, err
}
