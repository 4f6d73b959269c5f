package rewrite

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/jinja/pymodules"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

// TestSelect is what dbt would compile for a data test.
type TestSelect struct {
	// Select returns the failing rows.
	Select string
	// Source is the text that stands for the tested model in Select: its name, or
	// what get_where_subquery made of that.
	Source string
	// ReadsPartition is set when another window may give another Select.
	ReadsPartition bool
}

// Test evaluates a data test of model as `dbt test` would, given a window's vars.
// The error is a *NeedsDbt unless dbt would fail too.
func (r *Rewriter) Test(test *manifest.Node, model *manifest.Partitioned, window partition.Window) (TestSelect, error) {
	in := r.inputsAt(model, window, false)
	in.Batch, in.Command = nil, "test"
	var trace dbtcontext.Trace
	sql, err := r.Engine.Select(test, in, &trace)
	result := TestSelect{Select: sql, Source: model.RelationName, ReadsPartition: r.readsAny(trace.Vars, trace.Envs)}
	if argument := test.Field("test_metadata").Get("kwargs.model").Str; argument != "" && err == nil {
		result.Source, err = r.Engine.Render(test, argument, in, &trace)
		result.Source = strings.TrimSpace(result.Source)
	}
	if err == nil && len(trace.Assumed) > 0 {
		err = &NeedsDbt{trace.Assumed[0]}
	}
	return result, r.classify(test, err)
}

// StartedAt returns a partition's SELECT under another run_started_at, where it was evaluated.
func (p *Partition) StartedAt(moment time.Time) string {
	reach := p.model.Reach
	names := func(macro *manifest.Macro) bool { return strings.Contains(macro.Source, "run_started_at") }
	source, _ := p.model.RawCode()
	if p.Route != Evaluated || !strings.Contains(source, "run_started_at") && !slices.ContainsFunc(reach.Macros, names) {
		return p.Select
	}
	in := *p.inputs
	in.Globals = map[string]jinja.Value{"run_started_at": pymodules.UTCDateTime(moment)}
	sql, _ := p.model.rewriter.Engine.Select(p.model.Node, &in, &dbtcontext.Trace{})
	return sql
}

// CountFailures wraps a test's SELECT as dbt does, to give failures, should_warn and should_error.
func CountFailures(test *manifest.Node, sql string) string {
	setting := func(key, fallback string) string { return cmp.Or(test.Config.Get(key).Str, fallback) }
	failures := setting("fail_calc", "count(*)")
	if limit := test.Config.Get("limit").String(); limit != "" {
		sql += "\nlimit " + limit
	}
	return "select\n  " + failures + " as failures,\n  " +
		failures + " " + setting("warn_if", "!= 0") + " as should_warn,\n  " +
		failures + " " + setting("error_if", "!= 0") + " as should_error\n" +
		"from (\n" + strings.TrimSpace(sql) + "\n) dbt_internal_test\n"
}

// NamesPartitionVar reports whether a file's text holds the name of a partition var in quotes.
func (r *Rewriter) NamesPartitionVar(text string) bool {
	quoted := strings.FieldsFunc(text, func(c rune) bool { return c == '\'' || c == '"' || c == '\\' })
	return slices.ContainsFunc(quoted, func(name string) bool { return r.readsAny([]string{name}, []string{name}) })
}
