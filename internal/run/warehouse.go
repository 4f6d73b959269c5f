package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

// The ways to reach a warehouse. The default is Direct where that is possible.
const (
	Direct = "direct"
	ViaDbt = "dbt"
)

// warehouse is a target's connection, with a pool of sessions and what is known of its tables.
type warehouse struct {
	dialect
	adapter    string
	output     *manifest.Output
	viaDbt     bool
	connection conn.Connection
	dbt        conn.Dbt
	// prepare, if set, readies each new session.
	prepare func(context.Context, conn.Session) error

	// inUse is shared by each lent session, and held alone while another process needs DuckDB's file.
	inUse *gate
	mutex sync.Mutex
	idle  []conn.Session
	// tables holds nil for a relation that does not exist.
	tables map[render.Relation]*manifest.Table
	// changes counts the calls of forget, and restarts those of restart that let go of the connection.
	changes, restarts int

	clockOffset time.Duration
}

type dialer func(conn.Options) (conn.Connection, error)

// connect reaches the target that dbt would use, if the manifest was made for it.
func connect(project *project.Project, via string, options conn.Options, dial dialer) (*warehouse, error) {
	output, err := outputOf(project)
	if err != nil {
		return nil, err
	}
	w := &warehouse{adapter: project.Adapter, output: output, inUse: newGate(), tables: map[render.Relation]*manifest.Table{}}
	if w.dialect, err = dialectOf(project.Adapter); err != nil {
		return nil, err
	}
	direct, whyNot := conn.Direct(output)
	if via == Direct && !direct {
		return nil, fmt.Errorf("--via direct: %s; use --via dbt", whyNot)
	}
	w.viaDbt, w.dbt = via == ViaDbt || !direct, conn.Dbt{Project: project.Project, Output: output}
	options.Project, options.Output, options.ViaDbt = project.Project, output, w.viaDbt
	w.connection, err = dial(options)
	return w, err
}

// outputOf never follows the manifest to another target, as compile may: that
// could write to production when the user meant the default.
func outputOf(project *project.Project) (*manifest.Output, error) {
	profile := project.Profile
	if profile == nil {
		return nil, errors.New("no profiles.yml with this project's profile was found here, in the project or in ~/.dbt; give --profiles-dir")
	}
	name := cmp.Or(project.Options.Target, profile.Default)
	output := profile.Output(name)
	if output == nil {
		return nil, fmt.Errorf("%s: the profile %s has no target %q; give --target", profile.Path, profile.Name, name)
	}
	mismatch := project.Rewriter.Mismatch(output)
	if made := project.Rewriter.Target.Name; mismatch == "" && made != name {
		mismatch = "it was made for the target " + made
	}
	if database, _ := output.Public("database"); mismatch == "" && project.Adapter == "postgres" && database != nil {
		for _, model := range project.Partitioned {
			if stated := fmt.Sprint(database); project.Selection[model.Node] && !strings.EqualFold(model.Database, stated) {
				mismatch = fmt.Sprintf("it puts %s in the database %s, and the target connects to %s", model.Label, model.Database, stated)
			}
		}
	}
	if mismatch != "" {
		return nil, fmt.Errorf("%s does not fit the target %s: %s; give the right --target, or run `%s`",
			project.Path, name, mismatch, project.Rewriter.ParseCommand(name).Scrubbed())
	}
	return output, nil
}

// connectionError means that no session could be had, so that no other step can run either.
type connectionError struct{ error }

func (e connectionError) Unwrap() error { return e.error }

// with lends a session. One that work changed, or failed in, is not lent again.
func (w *warehouse) with(ctx context.Context, changes bool, work func(conn.Session) error) error {
	leave := w.inUse.share()
	session, err := w.take(ctx)
	for errors.Is(err, conn.ErrSpent) && ctx.Value(mayHoldSession{}) == nil {
		restarts := w.restarts
		leave()
		err = w.restart(restarts)
		leave = w.inUse.share()
		if err == nil {
			session, err = w.take(ctx)
		}
	}
	defer leave()
	if err != nil {
		return connectionError{err}
	}
	if err = work(session); changes || (err != nil && !isRefusal(err)) {
		session.Close()
		return err
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.idle = append(w.idle, session)
	return err
}

// mayHoldSession marks the context of a caller that cannot wait for every session to be given back.
type mayHoldSession struct{}

// restart lets go of a spent connection, unless another step has done so since.
func (w *warehouse) restart(seen int) error {
	defer w.inUse.holdAlone()()
	if w.restarts != seen {
		return nil
	}
	w.restarts++
	return w.close()
}

func (w *warehouse) take(ctx context.Context) (conn.Session, error) {
	w.mutex.Lock()
	if last := len(w.idle) - 1; last >= 0 {
		defer w.mutex.Unlock()
		session := w.idle[last]
		w.idle = w.idle[:last]
		return session, nil
	}
	w.mutex.Unlock()
	session, err := w.connection.Session(ctx)
	if err == nil && w.prepare != nil {
		if err = w.prepare(ctx, session); err != nil {
			session.Close()
		}
	}
	return session, err
}

func (w *warehouse) closeIdle() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, session := range w.idle {
		session.Close()
	}
	w.idle = nil
}

func (w *warehouse) close() error {
	w.closeIdle()
	return w.connection.Release()
}

func (w *warehouse) exec(ctx context.Context, statements ...string) error {
	return w.with(ctx, false, func(session conn.Session) error { return session.Exec(ctx, statements...) })
}

func (w *warehouse) query(ctx context.Context, sql string) (rows [][]string, err error) {
	err = w.with(ctx, false, func(session conn.Session) error {
		rows, err = session.Query(ctx, sql)
		return err
	})
	return rows, err
}

// runDbt runs a plain dbt command.
func (w *warehouse) runDbt(ctx context.Context, command rewrite.Command, targetPath string) error {
	if w.adapter == "duckdb" {
		defer w.inUse.holdAlone()()
		if err := w.close(); err != nil {
			return err
		}
	}
	return w.dbt.Run(ctx, command, targetPath)
}

// table describes a relation, or returns nil if it does not exist.
func (w *warehouse) table(ctx context.Context, relation render.Relation) (*manifest.Table, error) {
	w.mutex.Lock()
	table, known := w.tables[relation]
	changes := w.changes
	w.mutex.Unlock()
	if known {
		return table, nil
	}
	err := w.with(ctx, false, func(session conn.Session) (err error) {
		table, err = session.Describe(ctx, relation)
		return err
	})
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if err == nil && w.changes == changes { // or the answer may be from before the change
		w.tables[relation] = table
	}
	return table, err
}

// forget drops what is known of a relation that has changed, however its name was quoted.
func (w *warehouse) forget(changed render.Relation) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.changes++
	for relation := range w.tables {
		if strings.EqualFold(relation.Identifier, changed.Identifier) {
			delete(w.tables, relation)
		}
	}
}

func (w *warehouse) forgetAll() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.changes++
	clear(w.tables)
}

// readClock sets now by the warehouse's clock, which stamps the rows and is the same for every machine.
func (w *warehouse) readClock(ctx context.Context) error {
	rows, err := w.query(ctx, "select "+fmt.Sprintf(w.show, "("+w.dialect.now+")")+" as wall_clock")
	if theirs, unreadable := parseWall(cell(rows, 0)); unreadable == nil {
		w.clockOffset = time.Until(theirs)
	}
	return err
}

// now is never ahead of the warehouse's clock.
func (w *warehouse) now() time.Time {
	return time.Now().Add(w.clockOffset).UTC().Truncate(time.Microsecond)
}

// cell returns a value of the first row, or "".
func cell(rows [][]string, column int) string {
	if len(rows) == 0 || column >= len(rows[0]) {
		return ""
	}
	return rows[0][column]
}

func number(text string) int64 {
	whole, _, _ := strings.Cut(text, ".")
	n, _ := strconv.ParseInt(whole, 10, 64)
	return n
}

func isTrue(text string) bool {
	return slices.Contains([]string{"true", "t", "1"}, strings.ToLower(text))
}
