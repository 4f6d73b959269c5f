package rewrite

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// Route is how a partition's SQL comes about.
type Route string

// The routes, most direct first.
const (
	Evaluated Route = "evaluated"
	Rewritten Route = "rewritten"
	Dbt       Route = "dbt"
)

// Model makes the SQL of one partitioned model. It is safe for concurrent use.
type Model struct {
	*manifest.Partitioned
	// Check is the self-check, which decides whether the model may be evaluated.
	Check Check

	rewriter *Rewriter
	closed   error // why none of its partitions can be made without dbt
	config   *modelConfig
	baseline func() (*rewriteBaseline, error)
}

// Prepare does the work that all of a model's partitions share.
func (r *Rewriter) Prepare(partitioned *manifest.Partitioned) *Model {
	m := &Model{Partitioned: partitioned, rewriter: r, Check: r.SelfCheck(partitioned.Node)}
	m.baseline = sync.OnceValues(m.makeBaseline)
	m.closed = r.refuse(m)
	if m.closed == nil {
		m.config, m.closed = r.prepareConfig(partitioned)
	}
	m.closed = r.classify(m.Node, m.closed)
	return m
}

// refuse returns what keeps a whole model from dbtpart, or nil.
func (r *Rewriter) refuse(m *Model) error {
	switch custom := r.Project.Macros.Find(r.Project.ProjectName, "get_incremental_microbatch_sql"); {
	case m.IsPython():
		return &NeedsDbt{"it is a Python model"}
	case !r.Engine.KnowsAdapter():
		return &NeedsDbt{"dbtpart does not write SQL for the " + r.Project.Adapter + " adapter"}
	case m.Microbatch && isCustom(custom) && r.Project.Flags["require_batched_execution_for_custom_microbatch_strategy"] != true:
		return &NeedsDbt{"the project has its own get_incremental_microbatch_sql, so dbt does not run it in batches"}
	case m.Check.Outcome == Differ:
		return &NeedsDbt{"the self-check failed: " + m.Check.Reason}
	}
	return r.refuseMovingNames(m.Node)
}

// Partition is one window of a model, evaluated.
type Partition struct {
	Select string
	Route  Route
	// Reason says why the route is not Evaluated.
	Reason string
	// Config is the model's config as JSON values. Partitions may share it.
	Config map[string]any

	model  *Model
	inputs *dbtcontext.Inputs
	hooks  [2][]manifest.Hook
}

// Partition returns what dbt would compile for a window. The error is a
// *NeedsDbt unless dbt would fail too.
func (m *Model) Partition(window partition.Window, firstRun bool) (*Partition, error) {
	return m.partition(m.rewriter.inputsAt(m.Partitioned, window, !firstRun))
}

// Refreshed is Partition under dbt's --full-refresh.
func (m *Model) Refreshed(window partition.Window, firstRun bool) (*Partition, error) {
	in := m.rewriter.inputsAt(m.Partitioned, window, !firstRun)
	in.FullRefresh = true
	return m.partition(in)
}

func (m *Model) partition(in *dbtcontext.Inputs) (*Partition, error) {
	if m.closed != nil {
		return nil, m.closed
	}
	r := m.rewriter
	config, err := m.config.at(in)
	if err != nil {
		return nil, r.classify(m.Node, err)
	}
	in.Config = config.changed
	if m.Check.Outcome == NeedsWarehouse && m.Check.trace.Tables {
		in.Tables = nil // the catalog is older or newer than what dbt saw
	}
	p := &Partition{Route: Evaluated, Config: config.values, model: m, inputs: in, hooks: config.hooks}
	var trace dbtcontext.Trace
	if p.Select, err = r.Engine.Select(m.Node, in, &trace); err == nil {
		err = m.unconfirmed(&trace)
	}
	if question, ok := errors.AsType[*dbtcontext.NeedsWarehouse](err); ok && question.Metadata {
		p.Route, p.Reason = Rewritten, question.Error()
		sql, closed := m.rewritten(in)
		if closed != nil {
			return nil, &NeedsDbt{r.explain(m.Node, err) + ", and " + closed.Error()}
		}
		p.Select, err = sql, nil
	}
	return p, r.classify(m.Node, err)
}

// unconfirmed returns an error for an assumption that dbt's own SQL has not borne out.
func (m *Model) unconfirmed(trace *dbtcontext.Trace) error {
	for _, assumption := range trace.Assumed {
		if m.Check.Outcome != Equal || !slices.Contains(m.Check.trace.Assumed, assumption) {
			return &NeedsDbt{assumption}
		}
	}
	return nil
}

// Hooks renders the partition's hooks as dbt does, leaving out those that come to nothing.
func (p *Partition) Hooks(post bool) ([]manifest.Hook, error) {
	var rendered []manifest.Hook
	hooks, r := p.hooks[0], p.model.rewriter
	if post {
		hooks = p.hooks[1]
	}
	for _, hook := range hooks {
		var trace dbtcontext.Trace
		sql, err := r.Engine.Render(p.model.Node, hook.SQL, p.inputs, &trace)
		if err = r.classify(p.model.Node, cmp.Or(err, p.model.unconfirmed(&trace))); err != nil {
			if needs, ok := errors.AsType[*NeedsDbt](err); ok {
				return nil, &NeedsDbt{"in a hook, " + needs.Reason}
			}
			return nil, err
		}
		sql = strings.TrimSpace(sql)
		if sql != "" {
			rendered = append(rendered, manifest.Hook{SQL: sql, Transaction: hook.Transaction})
		}
	}
	return rendered, nil
}
