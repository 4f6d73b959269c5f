package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// staged is what the SELECT gave.
type staged struct {
	rows     int64 // -1 when not known
	outside  int64 // of the step's window, or with no time at all
	nullKeys int64
	// byPartition counts the rows of a step that covers several, if its table has a partition column.
	byPartition map[int64]int64
}

// rowsIn returns the rows of one of a step's partitions, or -1.
func (s staged) rowsIn(window partition.Window, partitions int) int64 {
	switch {
	case partitions == 1 || s.rows == 0:
		return s.rows
	case s.byPartition != nil:
		return s.byPartition[window.Start.Unix()]
	}
	return -1
}

// matchedKeys returns the keys on which a write finds its earlier rows, and on which null matches nothing.
func (j *job) matchedKeys(write render.Write) []string {
	strategy := render.Strategy(j.adapter, write.Config)
	if j.adapter == "databricks" || (strategy != render.DeleteInsert && write.Flags["enable_truthy_nulls_equals_macro"] == true) ||
		(strategy != render.DeleteInsert && strategy != render.Merge && (strategy != render.Microbatch || j.adapter != "postgres")) {
		return nil
	}
	// A key may also be an expression, or several in one string.
	return slices.DeleteFunc(manifest.Strings(j.model.Config.Get("unique_key")), func(key string) bool { return strings.ContainsAny(key, ",(") })
}

func anyNull(keys []string) string { return "(" + strings.Join(keys, " is null or ") + " is null)" }

// measureUnstaged is for BigQuery's merge, which stages nothing. Its SELECT is run
// twice, but only where the partition has rows that a guard may have to keep.
func (j *job) measureUnstaged(ctx context.Context, session conn.Session, sql *project.SQL) error {
	needsSetUp := sql.Script.Statements[0].Role != render.Insert // a hook, a header or a variable
	if j.model.firstRun || needsSetUp || len(j.windows) > 1 || len(j.matchedKeys(sql.Write)) == 0 {
		return nil
	}
	if again, err := j.wasWritten(ctx, session); !again || err != nil {
		return err
	}
	return j.measure(ctx, session, sql, "(\n"+sql.Select+"\n) staged", nil)
}

// wasWritten asks the table whether it has rows of the step, or else the ledger.
func (j *job) wasWritten(ctx context.Context, session conn.Session) (bool, error) {
	if j.column.bounds() {
		return j.hasRows(ctx, session, j.column.within(j.step.Window))
	}
	return j.recordedRows(j.windows), nil
}

// measure executes statements, and then counts the rows of staging.
func (j *job) measure(ctx context.Context, session conn.Session, sql *project.SQL, staging string, statements []string) error {
	inside, nullKey := "1 = 1", "1 = 0"
	if j.model.Partitioned.Microbatch {
		inside, _ = render.BatchCondition(sql.Write)
	} else if j.column.bounds() {
		inside = j.column.within(j.step.Window)
	}
	if keys := j.matchedKeys(sql.Write); len(keys) > 0 {
		nullKey = anyNull(keys)
	}
	rows, err := session.Query(ctx, append(statements, "select count(*) as row_count, count(case when "+inside+" then 1 end) as inside_count, "+
		"count(case when "+nullKey+" then 1 end) as null_key_count from "+staging)...)
	if err != nil || len(rows) == 0 {
		return err
	}
	j.staged = staged{rows: number(cell(rows, 0)), outside: number(cell(rows, 0)) - number(cell(rows, 1)), nullKeys: number(cell(rows, 2))}
	if len(j.windows) > 1 && j.column != nil {
		rows, err = session.Query(ctx, j.column.countQuery(staging))
		j.staged.byPartition = j.column.readCounts(rows)
	}
	return err
}

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// guard refuses a write that would double or lose rows without a word. It may
// return a condition for rows that must be deleted first, which needs a transaction.
func (j *job) guard(ctx context.Context, session conn.Session, sql *project.SQL, atomic bool) (stale string, err error) {
	if err := j.guardWindow(); err != nil {
		return "", err
	}
	if render.RerunDoubles(j.adapter, sql.Write.Config) {
		return j.guardRerun(ctx, session, sql, atomic)
	}
	if j.model.firstRun {
		return "", nil // what the table holds of this window, other partitions have just written
	}
	if j.staged.nullKeys > 0 {
		keys := j.matchedKeys(sql.Write)
		// Rows whose partition column is null lie in no window, so only the ledger can tell whose they are.
		again := j.recordedRows(j.windows)
		if j.column.bounds() && j.staged.outside == 0 {
			again, err = j.hasRows(ctx, session, j.column.within(j.step.Window)+" and "+anyNull(keys))
		}
		if again {
			return "", refuse("%d of its rows have a null in the unique_key (%s), which matches nothing, so running it again would double them; "+
				"nothing was changed: fill or filter out the nulls, and delete the earlier such rows", j.staged.nullKeys, strings.Join(keys, ", "))
		}
	}
	if err != nil || !render.KeepsRowsWhenEmpty(j.adapter, sql.Write.Config) || j.OnEmpty == KeepWhenEmpty {
		return "", err
	}
	return j.guardEmpty(ctx, session)
}

// guardWindow refuses a batch with rows outside its window, where those would come to harm.
func (j *job) guardWindow() error {
	m := j.model.Partitioned
	if !m.Microbatch || j.staged.outside == 0 {
		return nil
	}
	harm := "a rerun would double them"
	switch j.adapter {
	case "postgres":
		return nil // it merges on a key, wherever the rows lie
	case "duckdb":
		// Its insert keeps only the window, on which a model that reads more on purpose relies.
		if m.Reach.Unfiltered || !slices.ContainsFunc(m.Parents, func(parent *manifest.Node) bool { return parent.EventTime() != "" }) {
			j.staged.rows, j.staged.outside = j.staged.rows-j.staged.outside, 0
			return nil
		}
		harm = "they would be dropped"
	case "bigquery", "databricks":
		harm = "they would overwrite other partitions"
	}
	return refuse("%d of its %d rows have a %s that is null or outside the batch, and %s; nothing was changed: "+
		"take %[3]s from the filtered input, or filter on model.batch", j.staged.outside, j.staged.rows, m.EventTime(), harm)
}

func (j *job) guardEmpty(ctx context.Context, session conn.Session) (string, error) {
	empty := slices.DeleteFunc(slices.Clone(j.windows), func(window partition.Window) bool { return j.staged.rowsIn(window, len(j.windows)) != 0 })
	if len(empty) == 0 {
		return "", nil
	}
	const way = "it now comes out empty, but the table has rows of it, which dbt would keep; nothing was changed: "
	if !j.column.bounds() {
		if j.recordedRows(empty) {
			return "", refuse(way + "give --on-empty keep, or name a date or time column in meta.dbtpart.column and give --on-empty clear")
		}
		return "", nil
	}
	stale := j.column.withinAny(partition.Merge(empty, 0))
	found, err := j.hasRows(ctx, session, stale)
	switch {
	case !found || err != nil:
		return "", err
	case j.OnEmpty == ClearWhenEmpty:
		return stale, nil
	}
	return "", refuse(way + "give --on-empty clear to delete them, or --on-empty keep")
}

// recordedRows reports whether the ledger says that any of the windows was written with rows that are still there.
func (j *job) recordedRows(windows []partition.Window) bool {
	return !j.model.firstRun && !j.cleared && slices.ContainsFunc(windows, func(window partition.Window) bool {
		written := j.histories[j.model.Partitioned].at(window).written
		return written != nil && written.rows != 0
	})
}

func (j *job) hasRows(ctx context.Context, session conn.Session, condition string) (bool, error) {
	rows, err := session.Query(ctx, "select 1 as found from "+j.model.relation.SQL(j.adapter)+" where "+condition+" limit 1")
	return len(rows) > 0, err
}
