package project_test

import (
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/project"
	tp "github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
)

func TestUpstreamLogic(t *testing.T) {
	const (
		view  = "select {{ f() }}, {{ var('k', 1) }}, '{{ run_started_at }} {{ invocation_id }}' from {{ ref('e') }}, {{ ref('stored') }}"
		byVar = "select {{ function('scale') }}(a), {{ var('j', 1) }} from t where h = " + hour
	)
	logic := func(vars string, changed ...tp.Node) string {
		nodes := []tp.Node{
			tp.Model("m", "select "+hour+" from {{ ref('v') }}", tp.Hourly), tp.Model("v", view), tp.Macro("f", "", "a"), tp.Function("scale", "x * 2", "integer"),
			tp.Model("e", "select * from {{ ref('deep') }}", ephemeral), tp.Model("deep", byVar),
			tp.Model("stored", "select * from {{ ref('hidden') }}", table), tp.Model("hidden", "select 1"),
		}
		options := manifest.Options{ProjectDir: tp.Write(t, nil, append(nodes, changed...)...), Vars: vars}
		opened, err := project.Open(project.Options{Options: options, Now: time.Now()})
		if err != nil {
			t.Fatal(err)
		}
		opened.Rewriter.Execute(options.ProjectDir, nil)
		models, err := opened.Selected()
		if err != nil {
			t.Fatal(err)
		}
		return models[0].UpstreamLogic()
	}
	base := logic("")
	for name, same := range map[string]string{
		"the clock and the invocation":  logic(""),
		"the partition":                 logic("{target_partition: '2020-01-01T05:00'}"),
		"comments and spaces":           logic("", tp.Model("v", "-- note\n  "+view), tp.Model("deep", "{# a #}/* b */\n"+byVar), tp.Function("scale", "x*2 -- c", "integer")),
		"a table, and a view behind it": logic("", tp.Model("stored", "select 2 from {{ ref('hidden') }}", table), tp.Model("hidden", "select 2")),
	} {
		if same != base || base == "" {
			t.Errorf("it changes with %s", name)
		}
	}
	for name, other := range map[string]string{
		"a macro": logic("", tp.Macro("f", "", "b")),
		"a var":   logic("{k: 2}"),
		"a var of a view that only dbt can compile": logic("{j: 2}"),
		"an ephemeral model in a view":              logic("", tp.Model("e", "select a from {{ ref('deep') }}", ephemeral)),
		"a view behind that":                        logic("", tp.Model("deep", byVar+" and a > 0")),
		"a function's body":                         logic("", tp.Function("scale", "x * 3", "integer")),
		"a function's types":                        logic("", tp.Function("scale", "x * 2", "bigint")),
	} {
		if other == base {
			t.Errorf("it does not change with %s", name)
		}
	}
	if got := logic("", tp.Model("v", view, table)); got != "" {
		t.Errorf("got %q without a view", got)
	}
}

func TestAFunctionSelectsItsCallers(t *testing.T) {
	dir := tp.Write(t, nil, tp.Function("scale", "x * 2", "integer"),
		tp.Model("calls", "select {{ function('scale') }}(a), "+hour, tp.Hourly), tp.Model("other", "select "+hour, tp.Hourly))
	options := project.Options{Options: manifest.Options{ProjectDir: dir}, Select: []string{"scale+"}}
	opened, err := project.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	if models, _ := opened.Selected(); len(models) != 1 || models[0].Name != "calls" {
		t.Errorf("got %d models", len(models))
	}
	tp.Put(t, dir, tp.Files{"functions/scale.sql": "x * 3"})
	if _, err := project.Open(options); err == nil {
		t.Error("an edited function leaves the manifest fresh")
	}
}
