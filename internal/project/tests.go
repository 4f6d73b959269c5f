package project

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/scope"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Test is a data test of a partitioned model. It is safe for concurrent use.
type Test struct {
	*manifest.Node
	// Scope is what the test got: rows, keys, partitions or whole. Why says why.
	Scope, Why string

	table     *table
	evaluated scope.Test
	rule      scope.Rule
	perWindow bool   // it reads a partition var
	needsDbt  string // why only dbt can run it
	err       error
}

// Written is what a run wrote to one table.
type Written struct {
	// Windows are those that ran, ascending. They need not be adjacent.
	Windows []partition.Window
	// Since is when the run began, on the clock that stamps the rows; zero if unknown. Rows may
	// be stamped with the Now of the Project that wrote them; for an earlier call's, give no later time.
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

// testSettings is what the tests of a project share.
type testSettings struct {
	once   sync.Once
	kept   manifest.Selection // nil without --exclude
	custom *manifest.Macro    // one of the project's that changes how dbt runs a test
	tests  sync.Map           // *Model to a function that returns its tests
	yaml   sync.Map           // a file to its yamlText
}

func (p *Project) testSettings() *testSettings {
	s := &p.testing
	s.once.Do(func() {
		if p.excluded != nil {
			s.kept, _ = p.Select(nil, p.excluded) // Open has checked them
		}
		for _, macro := range p.Macros.All {
			wraps := slices.ContainsFunc([]string{"get_test_sql", "get_limit_subquery_sql", "get_limit_sql"}, func(name string) bool {
				return macro.Name == name && macro.Package == p.ProjectName || strings.HasSuffix(macro.Name, "__"+name) && p.Macros.Dispatch(p.ProjectName, name, "dbt") == macro
			})
			materializes := slices.ContainsFunc(p.Macros.Prefixes, func(prefix string) bool { return macro.Name == "materialization_test_"+prefix })
			if !macro.BuiltIn && (wraps && !isOurHook(macro) || materializes && p.Overrides(macro)) {
				s.custom = macro
			}
		}
	})
	return s
}

// Tests returns the data tests of a partitioned model: those attached to it, and
// the singular ones that depend on it. It leaves out what --exclude names.
func (m *Model) Tests() []*Test {
	if m.Partitioned == nil || m.Partitioned.Err != nil {
		return nil
	}
	tests, _ := m.project.testSettings().tests.LoadOrStore(m, sync.OnceValue(m.prepareTests))
	return tests.(func() []*Test)()
}

func (m *Model) prepareTests() (tests []*Test) {
	kept := m.project.testSettings().kept
	var shared *table
	for _, node := range m.project.Children(m.Node) {
		if node.Kind != "test" || kept != nil && !kept[node] || isGeneric(node) && node.Field("attached_node").Str != m.ID {
			continue
		}
		if shared == nil {
			shared = newTable(m)
		}
		test := &Test{Node: node, table: shared}
		test.rule = test.decide()
		test.Scope, test.Why = string(test.rule.Kind), test.rule.Why
		tests = append(tests, test)
	}
	return tests
}

func isGeneric(test *manifest.Node) bool { return test.Field("test_metadata").IsObject() }

func (t *Test) decide() scope.Rule {
	whole := func(why string) scope.Rule { return scope.Rule{Kind: scope.Whole, Why: why} }
	m, p := t.table.Model, t.table.project
	evaluated, err := t.evaluate(t.table.example)
	if needs, ok := errors.AsType[*rewrite.NeedsDbt](err); ok {
		t.needsDbt = needs.Reason
		return whole(needs.Reason)
	} else if err != nil {
		t.err = err
		_, cause, _ := strings.Cut(err.Error(), ": "+t.Label+": ")
		return whole("dbt would fail on it: " + cause)
	}
	choice := t.Meta().Get("scope")
	t.needsDbt, t.perWindow = t.runsOnlyInDbt(), evaluated.ReadsPartition
	t.evaluated = scope.Test{
		Arguments: t.Field("test_metadata").Get("kwargs"), OptedIn: choice.Type == gjson.True,
		Select: evaluated.Select, Source: evaluated.Source, Relation: m.RelationName,
	}
	t.evaluated.Name, t.evaluated.Overridden = p.genericTest(t.Node)
	isPartitioned := func(parent *manifest.Node) bool { return p.IsPartitioned(parent) && parent != m.Node }
	switch {
	case choice.Type == gjson.False || m.Meta().Get("scope").Type == gjson.False:
		return whole("meta.dbtpart.scope opts it out")
	case choice.Type != gjson.Null && choice.Type != gjson.True:
		return whole("meta.dbtpart.scope must be true or false")
	case t.perWindow:
		return whole("it reads the partition's var itself")
	case !isGeneric(t.Node) && t.evaluated.OptedIn && slices.ContainsFunc(t.Parents, isPartitioned):
		return whole("it reads several partitioned models")
	}
	rule := t.table.Decide(t.evaluated, t.table.stampColumn, t.table.partitionColumn)
	if usual := t.table.usual; rule.Kind != scope.Whole && usual.stamp == nil && usual.bound == nil {
		return whole("the model has no scope: " + usual.why())
	}
	return rule
}

func (t *Test) evaluate(window partition.Window) (rewrite.TestSelect, error) {
	p := t.table.project
	if check := p.Rewriter.SelfCheck(t.Node); check.Outcome == rewrite.Differ {
		return rewrite.TestSelect{}, &rewrite.NeedsDbt{Reason: "the self-check failed: " + check.Reason}
	}
	if t.whereMayBeFrozen() {
		return rewrite.TestSelect{}, &rewrite.NeedsDbt{Reason: "its where may depend on the partition's var, which dbt reads as it parses"}
	}
	return p.Rewriter.Test(t.Node, t.table.Partitioned, window)
}

// whereMayBeFrozen reports whether the manifest may have the test's where as it came
// out for dbt's last partition. One that stands in a file word for word holds no Jinja.
func (t *Test) whereMayBeFrozen() bool {
	p, where := t.table.project, oneLine(t.Config.Get("where").Str)
	if !strings.ContainsAny(where, "0123456789") {
		return false
	}
	files := []yamlText{p.yamlText(p.Files.Path(t.Package, t.Path)), p.yamlText(p.Files.Path(p.ProjectName, "dbt_project.yml"))}
	return slices.ContainsFunc(files, func(file yamlText) bool { return file.mayFreeze }) &&
		!slices.ContainsFunc(files, func(file yamlText) bool { return strings.Contains(file.oneLine, where) })
}

// oneLine undoes the line breaks with which YAML folds a long text.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

type yamlText struct {
	oneLine   string
	mayFreeze bool // it names a partition var, and has Jinja after a where
}

func (p *Project) yamlText(file string) yamlText {
	text, known := p.testing.yaml.Load(file)
	if !known {
		content, _ := os.ReadFile(file) // a manifest may come without its project
		_, afterWhere, _ := strings.Cut(string(content), "where")
		text = yamlText{oneLine(string(content)), manifest.HasJinja(afterWhere) && p.Rewriter.NamesPartitionVar(string(content))}
		p.testing.yaml.Store(file, text)
	}
	return text.(yamlText)
}

func (t *Test) runsOnlyInDbt() string {
	p := t.table.project
	switch custom := p.testSettings().custom; {
	case t.Config.Get("store_failures").Bool():
		return "it stores its failures"
	case custom != nil:
		return "the macro " + custom.Name + " changes how dbt runs tests, in " + custom.Path
	case t.Materialized != "test":
		return "it is materialized as " + t.Materialized
	case t.Config.Get("sql_header").Str != "" && p.Flags["require_sql_header_in_test_configs"] == true:
		return "it has a sql_header"
	}
	return ""
}

// genericTest names a generic test, and says whether another macro than the original gives its SQL.
func (p *Project) genericTest(test *manifest.Node) (name string, overridden bool) {
	about := test.Field("test_metadata")
	name, home := about.Get("name").Str, about.Get("namespace").Str
	original := p.Macros.Package(home)["test_"+name]
	if home == "" {
		original = p.Macros.Find(test.Package, "test_"+name)
	}
	isOriginal := func(macro *manifest.Macro) bool {
		return macro.Package == home || macro.BuiltIn && cmp.Or(home, "dbt") == "dbt"
	}
	overridden = original == nil || !isOriginal(original)
	// Many of dbt_expectations' tests are made by the last two.
	for _, dispatched := range []string{"test_" + name, "expression_is_true", "truth_expression"} {
		if macro := p.Macros.Dispatch(test.Package, dispatched, cmp.Or(home, "dbt")); macro != nil && !isOriginal(macro) {
			overridden = overridden || home == "dbt_expectations" || dispatched == "test_"+name
		}
	}
	if home != "" && home != "dbt" {
		name = home + "." + name
	}
	return name, overridden
}

// Compile returns the test's SQL for what a run wrote. An error means that dbt would fail too.
func (t *Test) Compile(written Written) (TestSQL, error) {
	var rows scope.Scope
	if t.rule.Kind != scope.Whole {
		rows = t.table.scopeOf(written, func(stamp *scope.Stamp) string {
			since := written.Since
			if since.IsZero() {
				return ""
			} else if now := t.table.project.Now; stamp.FromDbt && now.Before(since) {
				since = now
			}
			return stamp.Earliest(since).Format(scope.MomentLayout)
		})
	}
	return t.Within(rows, written.Windows)
}

// Within returns the test's SQL for some rows of its table, which are those of windows.
func (t *Test) Within(rows scope.Scope, windows []partition.Window) (TestSQL, error) {
	sql := TestSQL{Warn: strings.EqualFold(t.Config.Get("severity").Str, "warn"), NeedsDbt: t.needsDbt}
	if t.err != nil || t.needsDbt != "" {
		return sql, t.err
	}
	failing := t.table.Narrow(t.evaluated, t.rule, rows)
	if t.perWindow {
		var err error
		failing, err = t.forEach(windows)
		if needs, ok := errors.AsType[*rewrite.NeedsDbt](err); ok {
			sql.NeedsDbt = needs.Reason
			return sql, nil
		} else if err != nil {
			return sql, err
		}
	}
	sql.Query = rewrite.CountFailures(t.Node, failing)
	sql.Scoped = t.rule.Kind != scope.Whole && rows != (scope.Scope{})
	if sql.Scoped {
		sql.Probe = rows.Probe(t.table.RelationName)
	}
	return sql, nil
}

// maxUnion bounds the SELECTs in one query, below any warehouse's limit.
const maxUnion = 200

// forEach gathers the failures of a test that reads the partition's var.
func (t *Test) forEach(windows []partition.Window) (string, error) {
	if len(windows) == 0 {
		return "", &rewrite.NeedsDbt{Reason: "it reads the partition's var, and no partition is given"}
	}
	var selects []string
	for _, window := range windows {
		evaluated, err := t.table.project.Rewriter.Test(t.Node, t.table.Partitioned, window)
		if err != nil {
			return "", err
		}
		if !slices.Contains(selects, evaluated.Select) {
			selects = append(selects, evaluated.Select)
		}
		if len(selects) > maxUnion {
			return "", &rewrite.NeedsDbt{Reason: "it reads the partition's var, and there are too many partitions for one query"}
		}
	}
	if len(selects) == 1 {
		return selects[0], nil
	}
	return "select * from (\n" + strings.Join(selects, "\n) one_partition\nunion all\nselect * from (\n") + "\n) one_partition", nil
}

// Command returns the call of dbt that runs the test, with a window's vars.
func (t *Test) Command(window partition.Window) rewrite.Command {
	p := t.table.project
	return p.Rewriter.Command([]string{"test", "--select", p.Selector(t.Node)}, t.table.Partitioned, window)
}

// ReadsPartition reports whether the test's SQL may depend on the window, so that Command tests that window alone.
func (t *Test) ReadsPartition() bool { return t.perWindow || t.evaluated.Select == "" }

// PerPartition reports whether the test's own SQL depends on the partition.
func (t *Test) PerPartition() bool { return t.perWindow }

// NeedsDbt says why only dbt can run the test, or is "".
func (t *Test) NeedsDbt() string { return t.needsDbt }

// JudgesPartition reports whether the test can pass on a table that is half
// backfilled, so that a failure is the fault of the partition just written.
func (t *Test) JudgesPartition() bool {
	if t.perWindow || t.rule.Kind != scope.Whole {
		return true
	}
	return t.evaluated.Select != "" && t.table.Decide(t.evaluated, t.table.stampColumn, t.table.partitionColumn).Kind != scope.Whole
}
