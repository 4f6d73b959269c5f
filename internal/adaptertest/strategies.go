package adaptertest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
	"github.com/dbtpart/dbtpart/rewrite"
)

// usualConfigs are enough, between them, for every strategy on every warehouse.
var usualConfigs = []string{
	`{"event_time": "ts"}`,
	`{"event_time": "ts", "unique_key": "id"}`,
	`{"event_time": "ts", "batch_size": "day", "partition_by": {"field": "ts", "data_type": "timestamp", "granularity": "day"}}`,
}

func onlyDeclaredStrategiesRender(t *testing.T, a adapter.Adapter) {
	names := append(a.Spec.StrategyNames(), "custom", warehouse.Append, warehouse.DeleteInsert, warehouse.InsertOverwrite,
		warehouse.Merge, warehouse.Microbatch, warehouse.ReplaceWhere)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		declared := a.Spec.HasStrategy(name)
		if !declared && a.Spec.Effect(warehouse.Config{"incremental_strategy": name}) != warehouse.Undeclared {
			t.Errorf("%s has an effect, though it is not declared", name)
		}
		for _, build := range []Build{a.Writer.Replace, a.Writer.Create} {
			renders := slices.ContainsFunc(usualConfigs, func(config string) bool {
				w := SampleWrite(t, a.Spec.Name, config)
				w.Config["incremental_strategy"] = name
				script, err := build(w)
				return err == nil || len(script.Statements) > 0
			})
			if want := declared && a.Writer.ReplaceRows != nil; renders != want {
				t.Errorf("%s: renders is %t, want %t", name, renders, want)
			}
		}
	}
}

// Build is a Writer's Replace or Create.
type Build = func(render.Write) (render.Script, error)

// WantLeftToDbt checks that each config is left to dbt, with a reason that holds its text.
func WantLeftToDbt(t *testing.T, name string, build Build, cases map[string]string) {
	t.Helper()
	wantErrors(t, name, build, cases, true)
}

// WantRefused checks that each config is refused as one that dbt would fail on, with an error that holds its text.
func WantRefused(t *testing.T, name string, build Build, cases map[string]string) {
	t.Helper()
	wantErrors(t, name, build, cases, false)
}

func wantErrors(t *testing.T, name string, build Build, cases map[string]string, leftToDbt bool) {
	t.Helper()
	for config, says := range cases {
		_, err := build(SampleWrite(t, name, config))
		var needsDbt *rewrite.NeedsDbt
		if err == nil || errors.As(err, &needsDbt) != leftToDbt || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %#v, want NeedsDbt=%t and %q", config, err, leftToDbt, says)
		}
	}
}

// WantStrategy checks a config's strategy, and whether a rerun would double its rows.
func WantStrategy(t *testing.T, name, config, strategy string, doubles bool) {
	t.Helper()
	spec, parsed := adapter.Spec(name), SampleWrite(t, name, config).Config
	got, adds := spec.Strategy(parsed), spec.Effect(parsed) == warehouse.AddsRows
	if got != strategy || adds != doubles {
		t.Errorf("%s: got %s, %t; want %s, %t", config, got, adds, strategy, doubles)
	}
}

// WantDbtOnly checks a config's features that only dbt applies, joined by spaces.
func WantDbtOnly(t *testing.T, name, config, want string) {
	t.Helper()
	features := adapter.For(name).Writer.DbtOnlyFeatures(SampleWrite(t, name, config).Config)
	if got := strings.Join(features, " "); got != want {
		t.Errorf("%s: got %q, want %q", config, got, want)
	}
}
