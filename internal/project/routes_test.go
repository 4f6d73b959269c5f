package project_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	tp "github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
)

const (
	hour = "'{{ var('target_partition') }}'"
	// star asks the warehouse for columns. dbt got id and at.
	star         = "select {{ adapter.get_columns_in_relation(ref('events')) | map(attribute='name') | join(', ') or '*' }} "
	compiledStar = "select id, at "
	events       = `"db"."mart"."events"`
	recordedHour = `"vars": {"target_partition": "2022-12-01T00:00"}`
	profiles     = "p: {target: dev, outputs: {dev: &dev {type: postgres, dbname: db, schema: mart}, prod: *dev}}"
)

// routeCase is a project around a model m, and what should come of m's partition at 2022-12-16T10.
type routeCase struct {
	name, sql, config, compiled string
	args                        string // of the `dbt compile` that wrote the manifest
	nodes                       []tp.Node
	files                       tp.Files
	options                     manifest.Options
	// want stands in "ROUTE: REASON", the SELECT or the statements.
	want string
}

func (c routeCase) open(t *testing.T) (*project.Project, *project.Model) {
	model := tp.Model("m", c.sql, cmp.Or(c.config, tp.Hourly))
	if c.compiled != "" {
		model = model.With("compiled_code", c.compiled)
	}
	nodes := append([]tp.Node{model, tp.Model("events", "select 1 as id", `"event_time": "at"`)}, c.nodes...)
	c.options.ProjectDir = tp.Write(t, c.files, nodes...)
	if c.args != "" {
		tp.Put(t, c.options.ProjectDir, tp.Files{"target/run_results.json": tp.RunResults(c.args)})
	}
	project, models := openModels(t, c.options)
	if models["m"] == nil {
		t.Fatal("m is not partitioned")
	}
	return project, models["m"]
}

func checkRoutes(t *testing.T, cases []routeCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			_, model := c.open(t)
			sql := compileAt(t, model, "2022-12-16T10", false)
			if got := fmt.Sprintf("%s: %s\n%s\n%s", sql.Route, sql.Reason, sql.Select, sql.Script.Text()); !strings.Contains(got, c.want) {
				t.Errorf("got\n%s\nwant in it\n%s", got, c.want)
			}
		})
	}
}

func TestRewrittenRoute(t *testing.T) {
	const (
		from, compiledFrom = star + "from {{ ref('events') }}", compiledStar + "from " + events
		where, recorded    = " where at = " + hour, " where at = '2022-12-01T00:00'"
		taken              = "rewritten: it asks the warehouse for columns or relations (adapter.get_columns_in_relation)\n"
	)
	batch := func(name, sql, compiled, want string) routeCase {
		return routeCase{name: name, sql: sql, config: tp.Microbatch, compiled: compiled, want: want,
			nodes: []tp.Node{tp.Macro("whole", "relation", "{{ relation.render() }}")}}
	}
	byVar := func(name, sql, compiled, args, want string) routeCase {
		return routeCase{name: name, sql: sql, compiled: compiled, args: args, want: want}
	}
	checkRoutes(t, []routeCase{
		batch("upstream filter", from, compiledFrom, taken+compiledStar+"from (select * from "+events+
			" where at >= '2022-12-16 00:00:00+00:00' and at < '2022-12-17 00:00:00+00:00') _dbt_et_filter_subq_events\n"),
		byVar("the var's own text", from+where, compiledFrom+recorded, recordedHour, taken+compiledFrom+" where at = '2022-12-16T10:00'\n"),

		batch("not compiled", from, "", "the manifest has no compiled SQL"),
		batch("render", star+"from {{ ref('events').render() }}", compiledFrom, "cannot be rewritten"),
		batch("render in a macro", star+"from {{ whole(ref('events')) }}", compiledFrom, "cannot be rewritten"),
		batch("is_incremental", from+"{% if is_incremental() %} limit 1{% endif %}", compiledFrom, "cannot be rewritten"),
		batch("compiling would not help", from+"{% if is_incremental() %} limit 1{% endif %}", "", "cannot be rewritten"),
		batch("model.batch", from+" -- {{ model.batch.id if model.batch }}", compiledFrom+" -- ", "cannot be rewritten"),
		batch("name in a comment", from+" -- {{ ref('events') }}", compiledFrom+" -- "+events, "also stands in a comment or a string"),
		batch("name in a string", from+" where '"+events+"' > ''", compiledFrom+" where '"+events+"' > ''", "also stands in a comment or a string"),
		batch("name typed out", from+", "+events, compiledFrom+", "+events, "the partition changes more of its SQL"),
		batch("missing when compiled", from, "select * from "+events, "did not exist when dbt compiled it"),
		batch("own table", from+"{{ adapter.get_columns_in_relation(this) and '' }}", compiledFrom, "asks about its own table"),
		batch("clock", from+" -- {{ run_started_at.year }}", compiledFrom+" -- 2022", "it reads the clock"),
		batch("environment", from+" -- {{ env_var('X', 1) }}", compiledFrom+" -- 1", "environment variable X"),
		batch("data", "{% do run_query('select 1') %}"+from, compiledFrom, "dbt: it queries the warehouse"),
		byVar("vars not recorded", from+where, compiledFrom+recorded, "", "no run_results.json records"),
		byVar("deferred", from+where, compiledFrom+recorded, recordedHour+`, "defer": true`, "--defer"),
		byVar("var cut up", from+" -- {{ var('target_partition')[:10] }}", compiledFrom+" -- 2022-12-01", recordedHour, "the partition changes more of its SQL"),
		byVar("same text typed out", from+where+" or at > '2022-12-01T00:00'", compiledFrom+recorded+" or at > '2022-12-01T00:00'", recordedHour,
			"the partition changes more of its SQL"),
		byVar("a table for each partition", "{% if adapter.get_relation('db', 'raw', var('target_partition')) %}select 1{% endif %}", "select 1", recordedHour,
			"which relations it asks about depends on the partition"),
		{name: "catalog", sql: from + where, want: "evaluated: \nselect b, a from", files: tp.Files{"target/catalog.json": `{"nodes": {"x": {
			"metadata": {"database": "db", "schema": "mart", "name": "events"}, "columns": {"a": {"name": "a", "index": 2}, "b": {"name": "b", "index": 1}}}}}`}},
	})
}

func TestEvaluatedRoute(t *testing.T) {
	const selectHour = "select " + hour + " as _partition_hourly"
	bare := func(value, typed string) string {
		return `"vars": {"target_partition": ` + value + `}, "invocation_command": "dbt compile --vars {target_partition: ` + typed + `}"`
	}
	checkRoutes(t, []routeCase{
		{name: "self-check fails", sql: selectHour, compiled: "select 2", args: recordedHour, want: "dbt: the self-check failed: line 1"},
		{name: "spelling adopted", sql: selectHour, args: `"vars": {"target_partition": "2022/12/01/00"}`, want: "'2022/12/16/10'"},
		{name: "a datetime without quotes", sql: selectHour + " -- {{ var('target_partition').hour }}", args: bare(`"2022-12-01T00:00:00"`, "2022-12-01T00:00:00"),
			compiled: "select '2022-12-01 00:00:00' as _partition_hourly -- 0", want: "evaluated: \nselect '2022-12-16 10:00:00' as _partition_hourly -- 10"},
		{name: "a number without quotes", sql: "select {{ var('target_partition') % 100 }} as a", args: bare("2022120100", "2022120100"), want: "select 10 as a"},
		{name: "meta built from the var", sql: "{{ config(meta={'at': var('target_partition')}) }}select '{{ config.meta_get('at') }} {{ model.meta.at }} {{ config.get('meta').by }}' as a",
			config: tp.Hourly + `, "meta": {"at": "2022-12-01T00:00", "by": "ads"}`, want: "'2022-12-16T10:00 2022-12-16T10:00 ads'"},
		{name: "config handed to a macro", sql: "{{ header(config) }}select 1 as a", config: tp.Hourly + `, "sql_header": "select '2022-12-01T00:00';"`,
			nodes: []tp.Node{tp.Macro("header", "settings", `{{ settings.set('sql_header', "select '" ~ var('target_partition') ~ "';") }}`)}, want: "select '2022-12-16T10:00';"},
		{name: "config by target", sql: "{{ config(post_hook='select ' ~ (2 if target.name == 'prod' else 1)) }}" + selectHour,
			config: tp.Hourly + `, "post-hook": [{"sql": "select 1"}]`, files: tp.Files{"profiles.yml": profiles}, options: manifest.Options{Target: "prod"}, want: "select 2;"},
		{name: "a package's version", sql: selectHour + " -- {{ builtins.ref.config.dependencies['kit'].version }}",
			files: tp.Files{"dbt_packages/kit/dbt_project.yml": "name: kit\nversion: 1.2.3"}, want: "-- 1.2.3"},
		{name: "contract and flags", sql: selectHour + " -- {{ config.get('contract').enforced }} {{ flags.STORE_FAILURES }} {{ exceptions is mapping }}",
			config: tp.Hourly + `, "contract": {"enforced": false}`, want: "-- False False True"},
		{name: "tests on a relation and on a flag", sql: selectHour + " -- {{ this is mapping }} {{ this is sequence }} {{ modules.re.I is number }} {{ modules.re.I is integer }}",
			want: "-- True False True True"},
		{name: "arguments that a run lacks", sql: selectHour + " -- {{ invocation_args_dict.get('rpc_method') or flags.which or invocation_args_dict.sample or 'none' }} " +
			"{{ invocation_args_dict.defer }} {{ invocation_args_dict.favor_state }}", want: "-- none False False"},
		{name: "a method that the adapter may lack", sql: selectHour + "{% if adapter.unheard_of %}, 1{% endif %}", want: "dbt: it reads adapter.unheard_of"},
		{name: "target without a profile", sql: selectHour + " -- {{ target.name }}", want: "dbt: it reads target.name"},
		{name: "a password", sql: selectHour + " -- [{{ target.password }}]", files: tp.Files{"profiles.yml": strings.Replace(profiles, "type", "password: x, type", 1)}, want: "-- []"},
		{name: "endless var", sql: selectHour + "{{ var('a') }}", options: manifest.Options{Vars: `{a: "{{ var('a') }}"}`}, want: "dbt: its Jinja passes a limit"},
		{name: "endless macro", sql: selectHour + "{{ again() }}", nodes: []tp.Node{tp.Macro("again", "", "{{ again() }}")}, want: "dbt: its Jinja passes a limit"},
	})
}

// The manifest holds table names and configs as they came out under dbt's last vars.
func TestWhatOtherVarsWouldChangeInTheManifest(t *testing.T) {
	const sources = `sources: [{name: raw, schema: "{{ var('home', 'raw') }}", tables: [{name: log}]}]`
	parent := func(key, recorded string) []tp.Node {
		return []tp.Node{tp.Model("input", fmt.Sprintf("{{ config(%s=var('home', '%s')) }}", key, recorded), fmt.Sprintf("%q: %q", key, recorded))}
	}
	naming := tp.Macro("generate_schema_name", "custom, node", "{{ var('home', 'mart') }}")
	for _, c := range []routeCase{
		{name: "source", sql: "{{ source('raw', 'log') }}", nodes: []tp.Node{tp.Source("log")}, files: tp.Files{"models/sources.yml": sources}, want: "the schema of log"},
		{name: "alias", sql: "{{ ref('input') }}", nodes: parent("alias", "input"), want: "the alias of input"},
		{name: "ephemeral", sql: "{{ ref('input') }}", nodes: parent("materialized", "view"), want: "the materialized of input"},
		{name: "event_time", sql: "{{ ref('input') }}", nodes: parent("event_time", "at"), want: "the event_time of input"},
		{name: "naming macro", sql: "t", nodes: []tp.Node{naming}, want: "the schema of m"},
	} {
		c.sql = "select " + hour + " as a from " + c.sql
		same, other := c, c
		same.want = "evaluated"
		other.options.Vars, other.want = "{home: ephemeral}", "dbt: "+c.want+" depends on vars"
		checkRoutes(t, []routeCase{same, other})
	}
}

func TestTheRootProjectOverridesAPackagesConfig(t *testing.T) {
	const sql = "{{ config(sql_header='select ' ~ var('n', 1), post_hook='select ' ~ var('hook', 1)) }}select " + hour + " as a"
	model := tp.Model("m", sql, tp.Hourly, `"sql_header": "select 'root'", "post-hook": [{"sql": "select 1"}, {"sql": "select 'last'"}]`).
		With("package_name", "kit").With("fqn", []string{"kit", "m"})
	c := routeCase{nodes: []tp.Node{model}, files: tp.Files{
		"dbt_project.yml":                  `{name: p, models: {kit: {+sql_header: "select 'root'", +post-hook: "select 'last'"}}}`,
		"dbt_packages/kit/dbt_project.yml": "name: kit", "dbt_packages/kit/models/m.sql": sql, "models/m.sql": "",
	}}
	header, hooks, moved := c, c, c
	header.want, hooks.want = "select 'root';", "select 1;\n\nselect 'last';"
	moved.options.Vars, moved.want = "{hook: 2}", "cannot be told from the root project's"
	checkRoutes(t, []routeCase{header, hooks, moved})
}

func TestAFirstRunsHookCannotKnowItsOwnColumns(t *testing.T) {
	hook := `, "post-hook": [{"sql": "select {{ adapter.get_columns_in_relation(this) | length }}"}]`
	_, model := routeCase{sql: "select " + hour + " as a", config: tp.Hourly + hook}.open(t)
	if sql := compileAt(t, model, "2022-12-16T10", true); !strings.HasPrefix(sql.Reason, "in a hook") {
		t.Errorf("got %s %s", sql.Reason, sql.Script.Text())
	}
}

func TestDiamondsOfEphemeralsAreWalkedOnce(t *testing.T) {
	var nodes []tp.Node
	from := "{{ ref('events') }}"
	for i := range 50 {
		for _, side := range []string{"a", "b"} {
			nodes = append(nodes, tp.Model(fmt.Sprint(side, i), "select * from "+from, `"materialized": "ephemeral"`))
		}
		from = fmt.Sprintf("{{ ref('a%d') }} natural join {{ ref('b%[1]d') }}", i)
	}
	sql := "select * from other where " + hour + " in (select 1 from " + from + ")"
	checkRoutes(t, []routeCase{{sql: sql, nodes: nodes, want: "__dbt__cte__b49 as ("}})
}

func TestRangesThatVarsDecide(t *testing.T) {
	declare := func(grain, vars string) string {
		return tp.Hourly + `, "meta": {"dbtpart": {"grain": "` + grain + `", "vars": {` + vars + `}}}`
	}
	split, edges := declare("hour", `"day": "{start:%Y-%m-%d}", "hour": "{start:%H}"`), declare("day", `"from": "{start}", "to": "{last}"`)
	for _, c := range []struct{ sql, config, vars, want string }{
		{hour, tp.Hourly, "{target_partition: 2022-12-16T10:30}", "[2022-12-16T10]"},
		{hour, tp.Hourly, "{}", "[2024-06-01T11]"},
		{"1", split, "{day: 2022-12-16, hour: '09'}", "[2022-12-16T09]"},
		{"1", split, "{hour: '09'}", "hour does not name one hour; give its other vars too"},
		{"1", split, "{day: 2022-12-16, hour: noon}", "does not fit"},
		{"1", edges, "{from: 2022-12-16, to: 2022-12-18}", "[2022-12-16 2022-12-17 2022-12-18]"},
		{"1", edges, "{from: 2022-12-16, to: 2022-12-15}", "end before they start"},
		{"1", edges, "{from: '2022-02-30'}", "not on the calendar"},
		{"1", declare("day", `"a": "{start}", "b": "{start:%Y%m%d}"`), "{a: 2022-12-16, b: 20221217}", "a and b name different partitions"},
		{"{{ config(lookback=var('days', 1)) }}", tp.Microbatch, "{days: 2}", "[2024-05-30 2024-05-31 2024-06-01]"},
	} {
		project, _ := routeCase{sql: c.sql, config: c.config, options: manifest.Options{Vars: c.vars}}.open(t)
		planned, err := plan.New(project, partition.Range{Now: project.Now})
		got := fmt.Sprint(err)
		if err == nil {
			var names []string
			for _, step := range planned.Steps {
				names = append(names, step.Name)
			}
			got = fmt.Sprint(names)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.vars, got, c.want)
		}
	}
}

func TestADbtCommandCarriesEachVarUnchanged(t *testing.T) {
	const vars = `{tiny: 1.0e-9, huge: 1.0e+30, top: .inf, day: 2022-12-16, text: "2022-12-16 😀 '\"\\\n", nested: [{1: null}, on]}`
	project, model := routeCase{sql: "select 1", config: tp.Microbatch, options: manifest.Options{Vars: vars}}.open(t)
	args := model.Command(model.Partitioned.At(project.Now)).Args
	const want = `{"tiny": 1.0e-09, "huge": 1.0e+30, "top": .inf, "day": 2022-12-16, "text": "2022-12-16 \U0001f600 '\"\\\n", "nested": [{1: null}, true]}`
	if got := args[len(args)-1]; got != want {
		t.Errorf("got %s", got)
	}
}

func TestOnlyAWhereThatMayHoldJinjaIsLeftToDbt(t *testing.T) {
	const neighbour = "other: {where: \"h = " + hour + "\"}\n"
	for name, c := range map[string]struct {
		schema, project string
		wantDbt         bool
	}{
		"made from the var":  {schema: neighbour, wantDbt: true},
		"folded":             {schema: neighbour + "own:\n  where: h >\n    '2022-12-01'\n"},
		"set in the project": {schema: neighbour, project: "tests: {+where: h > '2022-12-01'}"},
	} {
		test := tp.Model("positive", "select 1 from {{ ref('m') }}", `"materialized": "test", "where": "h > '2022-12-01'"`).
			With("resource_type", "test").With("unique_id", "test.p.positive").With("original_file_path", "models/m.yml")
		_, model := routeCase{sql: "select " + hour, nodes: []tp.Node{test.With("checksum", nil)},
			files: tp.Files{"models/m.yml": c.schema, "dbt_project.yml": "name: p\n" + c.project}}.open(t)
		if why := model.Tests()[0].Why; strings.HasPrefix(why, "its where may depend") != c.wantDbt {
			t.Errorf("%s: %s", name, why)
		}
	}
}
