package adaptertest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

func specIsConsistent(t *testing.T, a adapter.Adapter) {
	spec, writer, connector := a.Spec, a.Writer, a.Connector
	writes, bridge := writer.ReplaceRows != nil, connector.Bridge
	parentIsKnown := slices.ContainsFunc(adapter.All(), func(other adapter.Adapter) bool { return other.Spec.Name == spec.Parent })
	for fault, found := range map[string]bool{
		"it has no name or no title":                                 spec.Name == "" || spec.Title == "",
		"its Writer or its Connector has another Spec":               writer.Spec != spec || connector.Spec != spec,
		"its parent is not in the registry":                          spec.Parent != "" && !parentIsKnown,
		"it has only one of ReplaceRows and CreateTable":             writes != (writer.CreateTable != nil),
		"it writes, and has no Types or no Classes":                  writes && (spec.Types == nil || spec.Classes == nil),
		"it has microbatch, and does not say what becomes of strays": spec.HasStrategy(warehouse.Microbatch) && spec.Writes.Strays == 0,
		"it is Transactional, and nothing ends a transaction":        writer.Transactional && len(writer.EndsTransaction) == 0,
		"it has only one of DeferFlush and Flush":                    (spec.Writes.DeferFlush == "") != (spec.Writes.Flush == ""),
		"it has a driver, and no Engine to test it on":               connector.Direct != nil && EngineOf(spec.Name).Open == nil,
		"it has a driver, and no query for columns":                  connector.Direct != nil && connector.Columns == nil,
		"it has a File, and is not Embedded":                         connector.File != nil && !connector.Embedded,
		"it has Cancel or Autocommit without Hello":                  bridge.Hello == "" && (bridge.Cancel != "" || bridge.Autocommit != nil),
		"its Classes quote otherwise than its Dialect":               spec.Classes != nil && spec.QuoteName("a") != spec.Classes.Quote+"a"+spec.Classes.Quote,
	} {
		if found {
			t.Error(fault)
		}
	}
	for _, format := range []string{writer.Raise, bridge.Cancel} {
		if format != "" {
			wantVerbs(t, spec.Dialect, format, "first")
		}
	}
	for _, name := range []string{spec.Writes.KeyedDefault, spec.Writes.KeylessDefault} {
		// An adapter that leaves every write to dbt need not know dbt's default.
		if !spec.HasStrategy(name) && (writes || name != "default") {
			t.Errorf("the default %q is not one of its strategies", name)
		}
	}
	comparisons := []warehouse.Comparison{spec.Writes.Batch}
	if spec.Classes != nil {
		comparisons = append(comparisons, spec.Classes.Filter)
	}
	for _, c := range comparisons {
		if !strings.Contains(c.Operand("the_column"), "the_column") || !strings.Contains(c.Literal("the time"), "'the time'") {
			t.Errorf("%+v lacks a ?", c)
		}
	}
}

func effectsAreDeclared(t *testing.T, spec *warehouse.Spec) {
	seen := map[string]bool{}
	for _, strategy := range spec.Writes.Strategies {
		if seen[strategy.Name] {
			t.Errorf("%s is declared twice", strategy.Name)
		}
		seen[strategy.Name] = true
		for _, key := range append([]string{"alias"}, strategy.IfSet...) {
			if spec.Effect(warehouse.Config{"incremental_strategy": strategy.Name, key: "x"}) == warehouse.Undeclared {
				t.Errorf("%s declares no effect with %s set", strategy.Name, key)
			}
		}
		if len(strategy.IfSet) == 0 && strategy.Then != warehouse.Undeclared {
			t.Errorf("%s has Then without IfSet", strategy.Name)
		}
	}
}

func typesAreComplete(t *testing.T, types *warehouse.Types) {
	if types == nil {
		return
	}
	if slices.Contains([]string{types.Text, types.Integer, types.EpochSeconds, types.UTCNow}, "") {
		t.Errorf("a field is empty in %+v", types)
	}
	for name, want := range map[string]warehouse.TimeType{
		types.Text: warehouse.Text, types.Integer: warehouse.NotTime, types.Zoneless: warehouse.Zoneless, types.Zoned: warehouse.Zoned,
	} {
		if got := types.TimeType(strings.ToUpper(name)); got != want {
			t.Errorf("the type %q is of kind %d, want %d", name, got, want)
		}
	}
	wantVerbs(t, sqltext.Dialect{}, types.Print, "first")
	wantVerbs(t, sqltext.Dialect{}, types.Hour, "first")
	wantVerbs(t, sqltext.Dialect{}, types.InZone, "first", "second")
}

// wantVerbs checks that a format uses each argument, wants no more, and gives complete SQL.
func wantVerbs(t *testing.T, dialect sqltext.Dialect, format string, arguments ...any) {
	t.Helper()
	sql := fmt.Sprintf(format, arguments...)
	_, err := dialect.Lex(sql)
	unused := slices.ContainsFunc(arguments, func(argument any) bool { return !strings.Contains(sql, fmt.Sprint(argument)) })
	if err != nil || unused || strings.Contains(sql, "%!") {
		t.Errorf("the format %q gives %q, %v", format, sql, err)
	}
}

// awkwardTexts would end a name or a string early if a quote or an escape were missed.
var awkwardTexts = []string{
	"it's", `"a" ""b`, "`a` ``b", `ends in \`, `\' \" \n`, "'''", "a; -- b /* c # d // e", "$$ $a$ ${b} %s ?", "a\nb\rc\td", "é 日本 😀", "a.b",
}

func quotingSurvivesLexer(t *testing.T, dialect sqltext.Dialect) {
	for _, text := range awkwardTexts {
		name, literal := dialect.QuoteName(text), dialect.QuoteString(text)
		tokens, err := dialect.Lex(name + "," + literal + ",x")
		if err != nil || len(tokens) != 5 {
			t.Errorf("%q: got the tokens %v, %v", text, tokens, err)
			continue
		}
		if tokens[0].Kind != sqltext.QuotedName || dialect.Unquote(tokens[0]) != text {
			t.Errorf("the name %s reads as %q", name, dialect.Unquote(tokens[0]))
		}
		if tokens[2].Kind != sqltext.String || tokens[2].Text != literal {
			t.Errorf("the string %s reads as %v", literal, tokens[2])
		}
	}
}
