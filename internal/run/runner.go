// Package run executes a plan in the warehouse, and keeps a ledger there of
// each partition that it wrote.
package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// What to do when a partition that has rows now comes out empty. By default it fails.
const (
	ClearWhenEmpty = "clear"
	KeepWhenEmpty  = "keep"
)

// MaxThreads is far above what a warehouse grants one client.
const MaxThreads = 256

// Options say what to run, and how.
type Options struct {
	Range partition.Range
	// Missing, Stale and Changed take those partitions, of the range or else of all time.
	Missing, Stale, Changed bool
	// Batch is the number of partitions that a batchable model covers in one query.
	Batch int

	Via         string
	Threads     int // 0 is the profile's
	Tests       bool
	WarnError   bool
	FullRefresh bool
	FailFast    bool
	OnEmpty     string
	DryRun      bool
	// SkipProjectHooks leaves out on-run-start and on-run-end, but for those that a dbt command runs itself.
	SkipProjectHooks bool
	// Since, for Test alone, stands in for the time at which the run began.
	Since time.Time
	// Report gets each event, one at a time.
	Report func(Event)

	// dial stands in for conn.New.
	dial dialer
}

// session is one call's hold on a project and its warehouse.
type session struct {
	Options
	*warehouse
	*journal
	project *project.Project
	graph   *plan.Graph
	id      string
	began   time.Time // on the warehouse's clock
	// histories holds as much of the ledger as the call needs.
	histories histories
	surveys   []*survey
	// unproven holds the models that go to dbt because their SQL could not be checked, and why.
	unproven map[*project.Model]string
	// testThreads is how many tests of one model run at once.
	testThreads int
	// overtakers holds, in a retry, the partitions that were written ahead of an owed one and are not run again.
	overtakers map[*project.Model][]partition.Window
	// inDbt is held during a dbt command, if that runs the project's hooks.
	inDbt    sync.Mutex
	cleanups []func()
}

// open connects. The caller must call end, even after an error.
func open(ctx context.Context, project *project.Project, options Options, readOnly bool) (s *session, err error) {
	s = &session{Options: options, journal: &journal{report: options.Report}, id: newID()}
	if s.report == nil {
		s.report = func(Event) {}
	}
	if s.dial == nil {
		s.dial = conn.New
	}
	if output, _ := outputOf(project); output != nil && s.Threads == 0 {
		threads, _ := output.Public("threads")
		s.Threads = int(number(fmt.Sprint(threads)))
	}
	s.Threads = min(max(s.Threads, 1), MaxThreads)
	// One session more holds the locks, and one keeps the ledger while the others are busy.
	if s.warehouse, err = connect(project, options.Via, conn.Options{Sessions: s.Threads + 2, ReadOnly: readOnly, Notice: s.note}, s.dial); err != nil {
		return s, err
	}
	if !readOnly {
		unlock, err := s.lockFile(ctx)
		if err != nil {
			return s, err
		}
		s.cleanups = append(s.cleanups, unlock)
	}
	s.cleanups = append(s.cleanups, func() { _ = s.close() }) // every write has been committed or reported
	if err := s.readClock(ctx); err != nil {
		return s, err
	}
	s.began = s.now()
	return s, s.use(ctx, project)
}

func (s *session) end() {
	for i := len(s.cleanups) - 1; i >= 0; i-- {
		s.cleanups[i]()
	}
}

// newID returns a UUID, as dbt's invocation_id is.
func newID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// use makes a project the session's, with the connection answering its questions.
func (s *session) use(ctx context.Context, opened *project.Project) (err error) {
	opened.Rewriter.Execute(s.id, s.liveTables(ctx))
	s.project = opened
	var problem error
	s.graph, err = plan.NewGraph(opened, s.Range, plan.Rebuild{Views: s.FullRefresh, Between: s.Stale, Absent: func(node *manifest.Node) bool {
		table, err := s.table(ctx, opened.RelationOf(node))
		problem = cmp.Or(problem, err)
		return table == nil
	}})
	return cmp.Or(err, problem)
}

type liveTables struct {
	ctx       context.Context
	warehouse *warehouse
}

// liveTables may be asked in the middle of a transaction, by a test that is being compiled.
func (s *session) liveTables(ctx context.Context) liveTables {
	return liveTables{context.WithValue(ctx, mayHoldSession{}, true), s.warehouse}
}

func (l liveTables) Table(relation *dbtcontext.Relation) (*manifest.Table, bool) {
	table, err := l.warehouse.table(l.ctx, render.Relation{
		Database: relation.Path[dbtcontext.Database], Schema: relation.Path[dbtcontext.Schema], Identifier: relation.Path[dbtcontext.Identifier],
		QuoteDatabase: relation.Quoted[dbtcontext.Database], QuoteSchema: relation.Quoted[dbtcontext.Schema], QuoteIdentifier: relation.Quoted[dbtcontext.Identifier],
	})
	return table, err == nil
}

func (s *session) relationOf(model *project.Model) render.Relation {
	return s.project.RelationOf(model.Node)
}

// Run builds the selected partitions. An error means that nothing was written;
// what fails later is in the summary.
func Run(ctx context.Context, project *project.Project, options Options) (*Summary, error) {
	return execute(ctx, project, options, (*session).chooseWindows)
}

// chooser returns the windows of each model of the session's graph.
type chooser func(*session, context.Context) ([][]partition.Window, error)

func execute(ctx context.Context, project *project.Project, options Options, choose chooser) (*Summary, error) {
	untilInterrupt := ctx
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s, err := open(ctx, project, options, options.DryRun)
	defer s.end()
	if err == nil {
		err = s.refuseOptions()
	}
	if err == nil && !s.DryRun {
		err = s.prove(ctx)
	}
	if err == nil && !s.DryRun {
		err = s.lockModels(ctx, abort)
	}
	if err != nil {
		return nil, err
	}
	windows, err := choose(s, ctx)
	if err != nil {
		return nil, err
	}
	r, err := s.prepareRun(ctx, windows, abort)
	if err != nil {
		return nil, err
	}
	r.announce()
	if !s.DryRun {
		if err := r.recordPlan(ctx); err != nil {
			return nil, err
		}
		r.execute(ctx, untilInterrupt)
		if err := s.summarize(ctx); err != nil && ctx.Err() == nil {
			s.note("the ledger's summary was not brought up to date, which only slows later calls: " + err.Error())
		}
	}
	if err := untilInterrupt.Err(); err != nil {
		return &s.summary, err
	}
	if cause := context.Cause(ctx); cause != nil {
		s.summary.Stopped = manifest.Scrub(cause.Error())
	}
	return &s.summary, nil
}

func (s *session) lockModels(ctx context.Context, lost func(error)) error {
	var tables []render.Relation
	for _, model := range s.graph.Models {
		tables = append(tables, s.relationOf(model))
	}
	unlock, err := s.lock(ctx, s.id, tables, lost)
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, unlock)
	// Another run may have made a table since it was looked for.
	maps.DeleteFunc(s.tables, func(_ render.Relation, table *manifest.Table) bool { return table == nil })
	return nil
}
