package run

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/render"
)

// facts gathers what the guards know of the step without asking the table.
func (b *build) facts(sql *project.SQL) *guard.Write {
	m := b.model
	history := b.step.execution.choice.histories[m.Partitioned]
	write := &guard.Write{
		Spec: b.call.pool.Spec, Model: m.Partitioned, Config: sql.Write.Config, Flags: sql.Write.Flags,
		Window: b.step.Window, Windows: b.windows, Column: b.column, Staged: &b.staged,
		FirstRun: m.firstRun, Cleared: b.cleared, OnEmpty: b.call.options.OnEmpty,
		HasStrayed: m.soFar().strayed || (!m.firstRun && history.Strayed), History: history,
	}
	if write.Config == nil {
		write.Config = m.config
	}
	return write
}

// insideWindow is the condition for the rows that lie in the step's window, as far as that can be told.
func (b *build) insideWindow(sql *project.SQL) string {
	switch {
	case b.model.Partitioned.Microbatch:
		column, _ := sql.Write.Config["event_time"].(string)
		return render.AllOf(b.call.pool.Spec.Writes.Batch.Conditions(column, b.step.Window))
	case b.column.IsTime():
		return b.column.Within(b.step.Window)
	}
	return "1 = 1"
}

// measure executes statements, and then counts the rows of staging.
func (b *build) measure(ctx context.Context, session *conn.Session, sql *project.SQL, staging string, statements []string) error {
	rows, err := session.Rows(ctx, append(statements, "select count(*) as row_count, count(case when "+b.insideWindow(sql)+" then 1 end) as inside_count, "+
		"count(case when "+b.facts(sql).HasNullKey()+" then 1 end) as null_key_count from "+staging)...)
	if err != nil || len(rows) == 0 {
		return err
	}
	count := rows[0].At(0).Int()
	b.staged = guard.Staged{Rows: count, Outside: count - rows[0].At(1).Int(), NullKeys: rows[0].At(2).Int()}
	if len(b.windows) > 1 && b.column != nil {
		counts := state.Counts{}
		err = session.Query(ctx, func(row conn.Row) { counts.Add(b.column, row) }, b.column.CountQuery(staging))
		b.staged.ByPartition = counts
	}
	return err
}

// measureUnstaged is for a write that stages nothing. Its SELECT is run
// twice, but only where the partition has rows that a guard may have to keep.
func (b *build) measureUnstaged(ctx context.Context, session *conn.Session, sql *project.SQL) error {
	facts := b.facts(sql)
	needsSetUp := sql.Script.Statements[0].Role != render.Insert // a hook, a header or a variable
	if b.model.firstRun || needsSetUp || len(b.windows) > 1 || len(facts.MatchedKeys()) == 0 {
		return nil
	}
	if again, err := facts.WasWritten(b.stored(ctx, session, sql)); !again || err != nil {
		return err
	}
	return b.measure(ctx, session, sql, "(\n"+sql.Select+"\n) staged", nil)
}

// storedRows answers the guards' questions about the table.
type storedRows struct {
	ctx     context.Context
	session *conn.Session
	build   *build
	staging string
}

func (b *build) stored(ctx context.Context, session *conn.Session, sql *project.SQL) storedRows {
	return storedRows{ctx, session, b, sql.Script.Staging}
}

func (s storedRows) number(query string) (number int64, err error) {
	err = s.session.Query(s.ctx, func(row conn.Row) { number = row.At(0).Int() }, query)
	return number, err
}

func (s storedRows) Any(condition string) (bool, error) {
	found, err := s.number("select 1 as found from " + s.build.tableName() + " where " + condition + " limit 1")
	return found > 0, err
}

func (s storedRows) Count(condition string) (int64, error) {
	return s.number("select count(*) as row_count from " + s.build.tableName() + " where " + condition)
}

func (s storedRows) HoldsStaged() (bool, error) {
	b, spec := s.build, s.build.call.pool.Spec
	var columns []string
	for _, column := range b.table.Columns {
		switch name := spec.QuoteName(column.Name); {
		case strings.EqualFold(column.Name, b.model.Partitioned.RunAtColumn):
		case strings.EqualFold(column.Type, "boolean"): // which not every warehouse can cast to text
			columns = append(columns, name)
		default:
			columns = append(columns, "cast("+name+" as "+spec.Types.Text+") as "+name)
		}
	}
	from := "select " + strings.Join(columns, ", ") + " from "
	shared, err := s.number("select count(*) as shared_count from (" + from + s.staging + " " + spec.Types.Intersect + " " + from + b.tableName() + ") shared")
	return shared > 0, err
}

var deletesFrom = regexp.MustCompile(`(?is)\bdelete\s+from\s+(\{\{\s*this\s*\}\}|\S+)`)

// clearsItself reports whether a pre-hook deletes from the model's table, as it does to make append safe to repeat.
func (b *build) clearsItself(sql *project.SQL) bool {
	var hooks []string
	for _, hook := range slices.Concat(b.model.Hooks("pre-hook"), sql.Write.PreHooks) { // a macro's SQL shows only in the second
		hooks = append(hooks, hook.SQL)
	}
	return !b.model.Partitioned.Microbatch && slices.ContainsFunc(deletesFrom.FindAllStringSubmatch(strings.Join(hooks, "\n"), -1), func(match []string) bool {
		return strings.Trim(match[1], "{} \t\n") == "this" || strings.EqualFold(match[1], b.model.RelationName)
	})
}
