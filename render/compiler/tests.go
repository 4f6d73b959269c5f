package compiler

import (
	"errors"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/partition"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Test is a data test of a partitioned model. It is safe for concurrent use.
type Test struct {
	*manifest.Node
	// Scope is what the test got, and Why says why.
	Scope, Why string

	model *Model
}

// Written is what a run wrote to one table.
type Written struct {
	// Windows are those that ran, ascending. They need not be adjacent.
	Windows []partition.Window
	// Since is when the run began, on the clock that stamps the rows; zero if unknown.
	Since    time.Time
	FirstRun bool
	// Columns are the table's columns as stored, when a connection gives them; else nil.
	Columns []string
	// Types are the warehouse's names for the types of Columns, or nil.
	Types []string
}

// TestSQL is a test, ready to execute.
type TestSQL struct {
	// Query gives one row: failures, should_warn and should_error, as dbt's does.
	Query  string
	Scoped bool
	// Probe, when Scoped, gives one row if the scope holds any, and none otherwise.
	// Compile with FirstRun set gives the whole test.
	Probe string
	// NeedsDbt says why only dbt can run the test; Query is then "".
	NeedsDbt string
	Warn     bool // its severity is warn
}

// Tests returns the data tests of a partitioned model: those attached to it, and
// the singular ones that depend on it. It leaves out what --exclude names.
func (m *Model) Tests() []*Test {
	if m.Partitioned == nil || m.Partitioned.Err != nil {
		return nil
	}
	kept, _ := m.project.Select(nil, m.project.options.Exclude)
	var tests []*Test
	for _, node := range m.project.Children(m.Node) {
		if node.Kind == "test" && kept[node] && (!node.Field("test_metadata").IsObject() || node.Field("attached_node").Str == m.ID) {
			tests = append(tests, &Test{Node: node, Scope: "whole", model: m})
		}
	}
	return tests
}

// Compile returns the test's SQL for what a run wrote. An error means that dbt would fail too.
func (t *Test) Compile(written Written) (TestSQL, error) {
	r := t.model.project.Rewriter
	sql := TestSQL{Warn: strings.EqualFold(t.Config.Get("severity").Str, "warn")}
	window := r.ExampleWindow()
	if len(written.Windows) > 0 {
		window = written.Windows[len(written.Windows)-1]
	}
	evaluated, err := r.Test(t.Node, t.model.Partitioned, window)
	if needs, ok := errors.AsType[*rewrite.NeedsDbt](err); ok {
		sql.NeedsDbt = needs.Reason
		return sql, nil
	}
	sql.Query = rewrite.CountFailures(t.Node, evaluated.Select)
	return sql, err
}

// Command returns the call of dbt that runs the test, with a window's vars.
func (t *Test) Command(window partition.Window) rewrite.Command {
	p := t.model.project
	return p.Rewriter.Command([]string{"test", "--select", p.Selector(t.Node)}, t.model.Partitioned, window)
}
