package project

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Model is a model of a plan.
type Model struct {
	*manifest.Node
	// Partitioned is nil for a model that is planned only because partitioned ones read it.
	Partitioned *manifest.Partitioned
	Role        partition.Role
	Folder      string // its name in the output tree
	Order       partition.Order
	OrderReason string

	project  *Project
	sql      *rewrite.Model
	selector struct {
		once sync.Once
		text string
	}
	limit struct {
		once sync.Once
		err  error
	}
	aside struct {
		once  sync.Once
		model *Model
	}
	inputs struct {
		once sync.Once
		list []*lineage.Input
	}
	upstreamLogic struct {
		once sync.Once
		hash string
	}
	original *Model // of a model that was set aside
}

// Kind is "microbatch", "var" or "unpartitioned".
func (m *Model) Kind() string {
	switch {
	case m.Partitioned == nil:
		return "unpartitioned"
	case m.Partitioned.Microbatch:
		return "microbatch"
	}
	return "var"
}

// Check returns the model's self-check.
func (m *Model) Check() rewrite.Check { return m.sql.Check }

// Fingerprint identifies the logic that builds a window of a partitioned model.
func (m *Model) Fingerprint(window partition.Window) string { return m.sql.Fingerprint(window) }

// Logic stays the same for as long as the Fingerprint of every window does.
func (m *Model) Logic() string { return m.sql.Logic() }

// Command returns the call of dbt that builds a window of the model.
func (m *Model) Command(window partition.Window) rewrite.Command {
	m.selector.once.Do(func() { m.selector.text = m.project.Selector(m.Node) })
	return m.project.Rewriter.RunCommand(m.selector.text, m.Partitioned, window)
}

// Request names one write of a model.
type Request struct {
	Window   partition.Window
	FirstRun bool // the table is missing
	// FullRefresh evaluates the model as under dbt's flag.
	FullRefresh bool
	// Measured asks for a script that a runner can measure.
	Measured bool
	// A microbatch's pre-hooks go with the first batch of a run, and its post-hooks with the last.
	SkipPreHooks, SkipPostHooks bool
	// Columns are the table's, each spelled as SQL, where a connection gives them.
	Columns []string
}

// SQL is what dbtpart makes of a Request.
type SQL struct {
	Route  rewrite.Route
	Reason string // why the route is not Evaluated
	// Select is dbt's own text. It may be known although the route is Dbt.
	Select string
	Script render.Script
	// Write is what Script was made from.
	Write render.Write
}

// Compile makes a write's SQL, or says why dbt must. An error means that dbt would fail too.
func (m *Model) Compile(request Request) (*SQL, error) {
	if m.Partitioned == nil {
		return &SQL{Route: rewrite.Dbt, Reason: m.OrderReason}, nil
	}
	sql := &SQL{}
	err := m.compile(request, sql)
	if needs, ok := errors.AsType[*rewrite.NeedsDbt](err); ok {
		sql.Route, sql.Reason = rewrite.Dbt, needs.Reason
		return sql, nil
	}
	return sql, err
}

// checkLimits tries one window, so that Jinja without end uses up its budget once and not in every partition.
func (m *Model) checkLimits() error {
	m.limit.once.Do(func() {
		_, err := m.sql.Partition(m.Partitioned.At(m.project.Rewriter.ExampleWindow().Start), false)
		if needs, ok := errors.AsType[*rewrite.NeedsDbt](err); ok && needs.PassesLimit() {
			m.limit.err = err
		}
	})
	return m.limit.err
}

func (m *Model) compile(request Request, sql *SQL) error {
	p := m.project
	if err := m.checkLimits(); err != nil {
		return err
	}
	evaluate := m.sql.Partition
	if request.FullRefresh {
		evaluate = m.sql.Refreshed
	}
	evaluated, err := evaluate(request.Window, request.FirstRun)
	if err != nil {
		return err
	}
	sql.Route, sql.Reason, sql.Select = evaluated.Route, evaluated.Reason, m.Redirect(evaluated.Select)
	switch {
	case m.Materialized != "incremental":
		return &rewrite.NeedsDbt{Reason: "it is materialized as " + m.Materialized + ", so each partition replaces the whole of it"}
	case evaluated.Config["full_refresh"] == true && m.original == nil:
		return &rewrite.NeedsDbt{Reason: "it has full_refresh: true, so each run rebuilds it"}
	case p.customWrite != nil:
		return &rewrite.NeedsDbt{Reason: "the macro " + p.customWrite.Name + " changes how dbt writes it, in " + p.customWrite.Path}
	}
	sql.Write = render.Write{
		Target: p.RelationOf(m.Node), Select: sql.Select, Config: evaluated.Config, Flags: p.Flags, Measured: request.Measured,
		Partition: m.Partitioned.Calendar.Name(request.Window.Start), Start: request.Window.Start, End: request.Window.End,
	}
	if !request.SkipPreHooks {
		if sql.Write.PreHooks, err = evaluated.Hooks(false); err != nil {
			return err
		}
	}
	if !request.SkipPostHooks {
		if sql.Write.PostHooks, err = evaluated.Hooks(true); err != nil {
			return err
		}
	}
	m.redirectHooks(sql.Write.PreHooks)
	m.redirectHooks(sql.Write.PostHooks)
	if m.original != nil { // these two are about the table that takes the rows in the end
		sql.Write.Config = maps.Clone(evaluated.Config)
		delete(sql.Write.Config, "contract")
		delete(sql.Write.Config, "full_refresh")
	}
	sql.Write.Columns = request.Columns
	switch {
	case request.FirstRun:
		sql.Script, err = p.Writer.Create(sql.Write)
	case request.Columns != nil:
		sql.Write.InTableOrder = true
		sql.Script, err = p.Writer.Replace(sql.Write)
	default:
		sql.Script, err = m.replace(&sql.Write)
	}
	if err != nil && !errors.As(err, new(*rewrite.NeedsDbt)) {
		return p.Files.Errorf(m.Node, "%w", err)
	}
	return err
}

// RelationOf returns a node's table.
func (p *Project) RelationOf(node *manifest.Node) warehouse.Relation {
	return warehouse.Relation{Path: [3]string{node.Database, node.Schema, node.Identifier}, Quoted: p.Rewriter.Engine.Relation(node).Quoted}
}

// orderOf decides whether a model's partitions may overlap, and says why not.
func (p *Project) orderOf(model *manifest.Partitioned) (partition.Order, string) {
	readsItself := slices.ContainsFunc(model.Parents, func(parent *manifest.Node) bool {
		return strings.EqualFold(parent.Database+"."+parent.Schema+"."+parent.Identifier, model.Database+"."+model.Schema+"."+model.Identifier)
	})
	concurrent := model.Config.Get("concurrent_batches")

	switch {
	case model.Reach.This || readsItself:
		return partition.Cumulative, "it reads its own table"
	case concurrent.Type == gjson.False:
		return partition.OneAtATime, "it has concurrent_batches: false"
	case !model.Microbatch:
		return partition.WriteInOrder, "a partition may write outside its window"
	case p.Warehouse.Writes.Strays == warehouse.StraysMerged:
		return partition.WriteInOrder, "batches are merged on a key that two of them may share"
	case !p.Warehouse.Writes.Concurrent:
		return partition.WriteInOrder, "concurrent writes to one table can conflict on " + p.Adapter
	}
	return partition.Concurrent, ""
}
