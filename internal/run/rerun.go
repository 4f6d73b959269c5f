package run

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// alreadyWritten is the refusal to add a partition's rows again. No retry would fare better.
type alreadyWritten struct{ error }

func refuseRerun(format string, args ...any) error {
	return refusal{alreadyWritten{fmt.Errorf(format, args...)}}
}

// guardRerun is for a strategy that only adds rows.
func (j *job) guardRerun(ctx context.Context, session conn.Session, sql *project.SQL, atomic bool) (string, error) {
	// Once a partition has strayed, the rows in a window need not be that window's own.
	j.model.mutex.Lock()
	bounded := j.column.bounds() && j.staged.outside == 0 && !j.model.strayed && (j.model.firstRun || !j.histories[j.model.Partitioned].strayed)
	j.model.mutex.Unlock()
	again, err := j.recordedRows(j.windows), error(nil)
	switch {
	case j.staged.rows == 0:
		if j.OnEmpty == KeepWhenEmpty || j.model.firstRun {
			return "", nil
		}
		return j.guardEmpty(ctx, session)
	case bounded:
		again, err = j.hasRows(ctx, session, j.column.within(j.step.Window))
	}
	if again && j.model.firstRun { // the first partition, which is not measured, has strayed
		bounded, again = false, false
	}
	if !bounded && !again && j.staged.rows > 0 {
		again, err = j.repeatsRows(ctx, session, sql.Script.Staging)
	}
	strategy := render.Strategy(j.adapter, sql.Write.Config)
	switch {
	case !again || err != nil:
		return "", err
	case bounded && atomic && j.staged.rows > 0 && sql.Write.Config["incremental_strategy"] != render.Append:
		return j.column.within(j.step.Window), j.guardReplacement(ctx, session)
	case bounded:
		return "", refuseRerun("the table already has rows of this partition, and %s would add them again; nothing was changed: "+
			"use delete+insert with unique_key='%s', or delete them first", strategy, j.column.name)
	}
	return "", refuseRerun("this partition has been written before, and %s without a unique_key would add its rows again; nothing was changed: "+
		"use delete+insert with the partition column as unique_key", strategy)
}

// guardReplacement lets a keyless model's window be deleted only if the rows in it are known to be its own.
func (j *job) guardReplacement(ctx context.Context, session conn.Session) error {
	if writes := j.model.Partitioned.Writes; writes != nil && *writes == (partition.Margin{}) {
		return nil
	}
	var recorded int64
	for _, window := range j.windows {
		if written := j.histories[j.model.Partitioned].at(window).written; written != nil {
			recorded += max(written.rows, 0)
		}
	}
	rows, err := session.Query(ctx, "select count(*) as row_count from "+j.model.relation.SQL(j.adapter)+" where "+j.column.within(j.step.Window))
	if found := number(cell(rows, 0)); err == nil && found != recorded {
		return refuseRerun("the table has %d rows in this window and the ledger knows of %d, so with no unique_key they can be neither kept nor replaced; nothing was changed: "+
			"use delete+insert with unique_key='%s', or say that each partition stays in its window with meta.dbtpart.writes: {before: 0, after: 0}", found, recorded, j.column.name)
	}
	return err
}

// repeatsRows finds a partition that dbt wrote, in a table that has no column to tell by.
func (j *job) repeatsRows(ctx context.Context, session conn.Session, staging string) (bool, error) {
	var columns []string
	for _, column := range j.table.Columns {
		switch name := j.QuoteName(column.Name); {
		case strings.EqualFold(column.Name, j.model.Partitioned.RunAtColumn):
		case strings.EqualFold(column.Type, "boolean"): // which Redshift cannot cast to text
			columns = append(columns, name)
		default:
			columns = append(columns, "cast("+name+" as "+j.text+") as "+name)
		}
	}
	from := "select " + strings.Join(columns, ", ") + " from "
	rows, err := session.Query(ctx, "select count(*) as shared_count from ("+from+staging+" "+j.intersect+" "+from+j.model.relation.SQL(j.adapter)+") shared")
	return number(cell(rows, 0)) > 0, err
}

var deletesFrom = regexp.MustCompile(`(?is)\bdelete\s+from\s+(\{\{\s*this\s*\}\}|\S+)`)

// clearsItself reports whether a pre-hook deletes from the model's table, as it does to make append safe to repeat.
func (j *job) clearsItself(sql *project.SQL) bool {
	var hooks []string
	for _, hook := range j.model.Hooks("pre-hook") {
		hooks = append(hooks, hook.SQL)
	}
	for _, hook := range sql.Write.PreHooks { // a macro's SQL shows only here
		hooks = append(hooks, hook.SQL)
	}
	return !j.model.Partitioned.Microbatch && slices.ContainsFunc(deletesFrom.FindAllStringSubmatch(strings.Join(hooks, "\n"), -1), func(match []string) bool {
		return strings.Trim(match[1], "{} \t\n") == "this" || strings.EqualFold(match[1], j.model.RelationName)
	})
}

// precedesItsTwin holds for the first of the two hours that share a name when summer time ends,
// if their vars are the same and the model would add their rows twice.
func (j *job) precedesItsTwin() bool {
	m := j.model.Partitioned
	bindings := slices.Concat(m.Vars, m.Env)
	if m.Microbatch || m.Grain != partition.Hour || len(bindings) == 0 || !render.RerunDoubles(j.adapter, j.model.config) {
		return false
	}
	own, next := j.step.Window, m.At(j.step.Window.End)
	return own.Start.Hour() == next.Start.Hour() && len(j.windows) == 1 &&
		!slices.ContainsFunc(bindings, func(b manifest.Binding) bool { return b.Format.Spell(own) != b.Format.Spell(next) })
}

// leaveToTwin records the hour as empty. The second writes the rows of both, which are only complete by then.
func (j *job) leaveToTwin(ctx context.Context) error {
	j.note(fmt.Sprintf("%s: the hour %s comes twice with the same vars, so the second writes the rows of both", j.model.Label, j.step.Window.Start.Format("2006-01-02 15:04")))
	j.staged.rows = 0
	return j.record(ctx, map[render.Relation][]entry{j.model.ledger: j.entries()})
}
