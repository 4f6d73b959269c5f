package run

import (
	"cmp"
	"context"
	"slices"
	"time"
	"uuid"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/internal/watch"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// call is one command's hold on a project and its warehouse.
type call struct {
	options Options
	id      string
	began   time.Time // on the warehouse's clock
	// vars are those of the command line, as the ledger keeps them.
	vars    string
	journal *journal

	target conn.Target
	pool   *conn.Pool
	dbt    *dbtCommands

	project *project.Project
	graph   *plan.Graph
	ledger  *ledger.Store
	state   *state.Reader

	cleanups []func()
}

// open connects. The caller must call end, even after an error.
func open(ctx context.Context, p *project.Project, options Options, readOnly bool) (c *call, err error) {
	c = &call{options: options, id: uuid.NewV4().String(), journal: &journal{report: options.Report}}
	if p, err = withOwnVars(p); err != nil {
		return c, err
	}
	if c.target, err = targetOf(p); err != nil {
		return c, err
	}
	c.options.Threads = threadsOf(c.target, options.Threads)
	// One session more holds the locks, and one keeps the ledger while the others are busy.
	c.target.Sessions, c.target.ReadOnly, c.target.Notice = c.options.Threads+2, readOnly, c.journal.note
	if c.pool, err = connect(c.target, options); err != nil {
		return c, err
	}
	c.dbt = newDbtCommands(c.target, c.pool)
	if file := c.target.File(); file != "" && !readOnly {
		unlock, err := conn.LockFile(ctx, file)
		if err != nil {
			return c, err
		}
		c.cleanups = append(c.cleanups, unlock)
	}
	c.cleanups = append(c.cleanups, func() { _ = c.pool.Release() }) // every write has been committed or reported
	if err := c.pool.ReadClock(ctx); err != nil {
		return c, err
	}
	c.began = c.pool.Now()
	return c, c.use(ctx, p)
}

// withOwnVars drops the vars that a project has taken over from dbt's last call. They are for reading SQL, not for writing rows.
func withOwnVars(p *project.Project) (*project.Project, error) {
	if p.UserVars != nil || p.Rewriter.OtherVars() == "" {
		return p, nil
	}
	return p.Reopen(func(options *project.Options) { options.Vars = "{}" })
}

func (c *call) end() {
	for _, cleanup := range slices.Backward(c.cleanups) {
		cleanup()
	}
}

// use makes a project the call's, with the warehouse answering its questions.
func (c *call) use(ctx context.Context, p *project.Project) (err error) {
	p.Rewriter.Execute(c.id, c.liveTables(ctx))
	var problem error
	absent := func(node *manifest.Node) bool {
		table, err := c.pool.Tables.Describe(ctx, p.RelationOf(node))
		problem = cmp.Or(problem, err)
		return table == nil
	}
	c.vars = p.Rewriter.StoredVars()
	c.project, c.ledger = p, ledger.NewStore(c.pool, p.Writer, p.RelationOf)
	c.graph, err = plan.NewGraph(p, c.options.Range, plan.Rebuild{Views: c.options.FullRefresh, Between: c.options.Stale, Absent: absent})
	c.state = state.NewReader(c.graph, c.pool, c.ledger, watch.New(p, c.pool, c.journal.note), c.options.Threads)
	return cmp.Or(err, problem)
}

// liveTables answers a model's Jinja from the warehouse.
type liveTables struct {
	ctx    context.Context
	tables *conn.Tables
}

// liveTables may be asked in the middle of a transaction, by a test that is being compiled.
func (c *call) liveTables(ctx context.Context) liveTables {
	return liveTables{conn.Nested(ctx), c.pool.Tables}
}

func (l liveTables) Table(relation *dbtcontext.Relation) (*warehouse.Table, bool) {
	table, err := l.tables.Describe(l.ctx, relation.Relation)
	return table, err == nil
}

// lock keeps other runs from the graph's models until the call ends. Lost is called if the claim lapses.
func (c *call) lock(ctx context.Context, lost func(error)) (err error) {
	var models []*manifest.Node
	var tables []warehouse.Relation
	for _, model := range c.graph.Models {
		models, tables = append(models, model.Node), append(tables, c.project.RelationOf(model.Node))
	}
	unlock := func() {}
	switch lock := c.target.Connector.Lock; {
	case len(models) == 0, c.target.File() != "": // a file has been locked since before it was opened
	case lock != nil:
		unlock, err = lock(ctx, c.pool, tables)
	default:
		unlock, err = c.ledger.Lease(ctx, c.id, models, lost)
	}
	if err != nil {
		return err
	}
	c.cleanups = append(c.cleanups, unlock)
	c.pool.Tables.ForgetAbsent() // another run may have made a table since it was looked for
	return nil
}

// refreshes reports whether --full-refresh applies to a model.
func (c *call) refreshes(model *project.Model) bool {
	return c.options.FullRefresh && model.Partitioned != nil && model.Config.Get("full_refresh").Type != gjson.False
}

// entry returns a row for the ledger, as of now.
func (c *call) entry(model *project.Model, state ledger.State, window partition.Window) ledger.Entry {
	now := c.pool.Now()
	return ledger.Entry{Model: model.Identifier, State: state, Grain: model.Partitioned.Grain, Window: window, Rows: -1, Started: now, Finished: now, Run: c.id}
}

// atomically executes statements in one transaction, where the warehouse has those.
func (c *call) atomically(ctx context.Context, statements []string) error {
	if c.project.Writer.Transactional {
		statements = slices.Concat([]string{"begin"}, statements, []string{"commit"})
	}
	return c.pool.Exec(ctx, statements...)
}

// historyOf reads a model's ledger for one span.
func (c *call) historyOf(ctx context.Context, model *project.Model, span partition.Window) (*ledger.History, error) {
	histories, err := c.ledger.Histories(ctx, ledger.Spans{model.Partitioned: {span}})
	return histories[model.Partitioned], err
}

// newestSQL compiles a model's newest partition. An error shows again when that partition runs.
func (c *call) newestSQL(model *project.Model) *project.SQL {
	window, _ := plan.LastWindow(c.project, model, c.options.Range)
	sql, _ := model.Compile(project.Request{Window: window})
	return sql
}
