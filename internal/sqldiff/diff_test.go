package sqldiff

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/output"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/internal/tree"
	"github.com/dbtpart/dbtpart/manifest"
)

type (
	node  = testproject.Node
	files = testproject.Files
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(dir string) *project.Project {
	return must(project.Open(project.Options{ProjectDir: dir, ProfilesDir: dir, Now: time.Now()}))
}

func days(start, end string) partition.Range {
	return partition.Range{Start: new(must(partition.ParseMoment(start))), End: new(must(partition.ParseMoment(end)))}
}

func againstState(dir, state string, options Options) *Report {
	return must(AgainstState(open(dir), must(manifest.OpenState(state, manifest.Options{}, adapter.Spec)), options))
}

// artifacts returns a folder with only the named files of a project's target/.
func artifacts(t *testing.T, dir string, names ...string) string {
	state := filepath.Join(t.TempDir(), "state")
	for _, name := range names {
		testproject.Put(t, state, files{name: testproject.Read(t, dir, "target/"+name)})
	}
	return state
}

// bothWays compares two projects by the first's manifest alone, and by its snapshot.
func bothWays(t *testing.T, before, after string, options Options) map[string]*Report {
	snapshot := t.TempDir()
	must(AgainstSnapshot(open(before), snapshot, true, options))
	return map[string]*Report{
		"state":    againstState(after, artifacts(t, before, "manifest.json"), options),
		"snapshot": must(AgainstSnapshot(open(after), snapshot, false, Options{})),
	}
}

func wantText(t *testing.T, name string, report *Report, wanted ...string) {
	t.Helper()
	text := report.Text(false)
	for _, want := range wanted {
		if unwanted, negated := strings.CutPrefix(want, "!"); strings.Contains(text, unwanted) == negated {
			t.Errorf("%s: want %q in:\n%s", name, want, text)
		}
	}
}

func hourly(name, sql string, config ...string) node {
	return testproject.Model(name, "select id\nfrom t\nwhere h = '{{ var('target_partition') }}'\n"+sql, append([]string{testproject.Hourly}, config...)...)
}

func inSchema(schema string, n node) node {
	return n.With("database", schema+"_db").With("schema", schema).With("relation_name", fmt.Sprintf(`"%s_db"."%[1]s"."%s"`, schema, n["alias"]))
}

func TestChanges(t *testing.T) {
	const asksWarehouse = "{{ run_query('select 1') }}"
	batch := testproject.Model("m", "select id from {{ source('raw', 'log') }}", testproject.Microbatch)
	test := func(config string) node {
		return testproject.Model("not_null_m_id", "select id from {{ ref('m') }}", `"materialized": "test", `+config).
			With("resource_type", "test").With("unique_id", "test.p.not_null_m_id").With("original_file_path", "tests/not_null_m_id.sql")
	}
	for name, c := range map[string]struct {
		before, after []node
		want          []string
	}{
		"macro": {
			[]node{hourly("m", "and {{ f() }}"), testproject.Macro("f", "", "a")}, []node{hourly("m", "and {{ f() }}"), testproject.Macro("f", "", "b")},
			[]string{"SELECT, in all 27 partitions tried; the same in the statements and the first run", "\n-and a\n", "\n+and b\n", "!run/"},
		},
		"upstream event_time": {
			[]node{batch, testproject.Source("log", `"event_time": "seen_at"`)}, []node{batch, testproject.Source("log", `"event_time": "sent_at"`)},
			[]string{"in all 27 partitions", "where sent_at >= '2024-06-12 00:00:00+00:00'"},
		},
		"key": {
			[]node{hourly("m", "")}, []node{hourly("m", "", `"unique_key": ["id", "h"], "meta": {"dbtpart": {"grain": "hour"}}`)},
			[]string{`unique_key: _partition_hourly -> ["id","h"]`, "statements, in all 27", "!SELECT,"},
		},
		"grain": {
			[]node{hourly("m", "")}, []node{hourly("m", "", `"meta": {"dbtpart": {"grain": "day"}}`)},
			[]string{"grain: hour -> day", "--- a/compiled/m/2024-06-12T10.sql\n+++ b/compiled/m/2024-06-12.sql"},
		},
		"own schema": {
			[]node{hourly("m", "")}, []node{hourly("m", "", `"schema": "ads"`).With("schema", "mart_ads").With("relation_name", `"db"."mart_ads"."m"`)},
			[]string{"schema: (none) -> ads", `_ads"."m"`},
		},
		"own alias": {
			[]node{hourly("m", "")}, []node{hourly("m", "", `"alias": "n"`).With("alias", "n").With("relation_name", `"db"."mart"."n"`)},
			[]string{"alias: (none) -> n", `"."n"`},
		},
		"hook": {
			[]node{hourly("m", "")}, []node{hourly("m", "", `"post-hook": [{"sql": "analyze {{ this }}"}]`)},
			[]string{"+analyze ", "statements, in all 27"},
		},
		"first run alone": {
			[]node{hourly("m", "{% if not is_incremental() %}limit 1{% endif %}")}, []node{hourly("m", "{% if not is_incremental() %}limit 2{% endif %}")},
			[]string{"#   first run\n", "+limit 2", "!SELECT,"},
		},
		"year end alone": {
			[]node{hourly("m", "")}, []node{hourly("m", "{% if '-12-31T23' in var('target_partition') %}limit 2{% endif %}")},
			[]string{"SELECT, in 1 of the 27 partitions tried (2023-12-31T23)"},
		},
		"a number that is the hour by chance": {
			[]node{hourly("m", "limit 5")}, []node{hourly("m", "limit {{ 0 if 'T00' in var('target_partition') else 10 }}")},
			[]string{"in 24 of the 27", "+limit 10", "in 3 of the 27", "+limit 0"},
		},
		"a number that is the hour": {
			[]node{hourly("m", "")}, []node{hourly("m", "and path = 'h={{ var('target_partition')[11:13] }}'")},
			[]string{"SELECT, in all 27"},
		},
		"another distance at midnight": {
			[]node{hourly("m", "")},
			[]node{hourly("m", `and h > '{{ modules.datetime.datetime.fromisoformat(var('target_partition')) - modules.datetime.timedelta(hours=48 if 'T00' in var('target_partition') else 7) }}'`)},
			[]string{"in 24 of the 27", "'2024-06-12 03:00:00'", "in 3 of the 27", "'2024-07-16 00:00:00'"},
		},
		"route": {
			[]node{hourly("m", "")}, []node{hourly("m", asksWarehouse)},
			[]string{"route: evaluated -> dbt", "source, because only dbt can build it", "+" + asksWarehouse, "!run/"},
		},
		"macro on the dbt route": {
			[]node{hourly("m", asksWarehouse+"{{ f() }}"), testproject.Macro("f", "", "a")}, []node{hourly("m", asksWarehouse+"{{ f() }}"), testproject.Macro("f", "", "b")},
			[]string{"+{% macro f() %}b"},
		},
		"branch for another target": {
			[]node{hourly("m", "{% if target.name == 'prod' %}limit 1{% endif %}")}, []node{hourly("m", "{% if target.name == 'prod' %}limit 2{% endif %}")},
			[]string{"+{% if target.name == 'prod' %}limit 2"},
		},
		"added, removed and downstream": {
			[]node{hourly("gone", "")},
			[]node{hourly("m", ""), testproject.Model("view", "{{ ref('m') }}"), testproject.Model("report", "{{ ref('view') }}", `"materialized": "table"`)},
			[]string{"# gone: removed", "# m: added", "--- /dev/null", "may need a backfill: report\n"},
		},
		"test": {
			[]node{hourly("m", ""), test(`"severity": "ERROR"`), hourly("child", "{{ ref('m') }}")},
			[]node{hourly("m", ""), test(`"severity": "warn", "limit": 5`), hourly("child", "{{ ref('m') }}")},
			[]string{"severity error -> scope whole, severity warn", "+limit 5", "tests/m/not_null_m_id.sql", "!backfill"},
		},
	} {
		for way, report := range bothWays(t, testproject.Write(t, nil, c.before...), testproject.Write(t, nil, c.after...), Options{}) {
			wantText(t, name+", by "+way, report, append(c.want, "!No difference")...)
		}
	}
}

func TestNoNoise(t *testing.T) {
	project := func(schema, where string) string {
		const stamps = "-- {{ run_started_at }} {{ invocation_id }} {{ modules.datetime.datetime.now() }} {{ target.schema }} {{ schema }} {{ this }}\n"
		return testproject.Write(t, nil,
			inSchema(schema, testproject.Model("parent", "select 1 as id")),
			testproject.Source("log").With("database", schema+"_db").With("relation_name", `"`+schema+`_db"."raw"."log"`),
			inSchema(schema, hourly("m", stamps+"and id in (select id from {{ ref('parent') }}, {{ source('raw', 'log') }})")),
			inSchema(schema, hourly("asks", "{{ ref('parent') }} {{ run_query('select 1') }}")),
			inSchema(schema, hourly("frozen", `{{ config(incremental_predicates=["h = '" ~ var('target_partition') ~ "'"]) }}`,
				`"incremental_predicates": ["h = '`+where+`'"]`)),
		)
	}
	for way, report := range bothWays(t, project("prod", "2020-01-01T00:00"), project("alice", "None"), Options{}) {
		wantText(t, way, report, "No difference in 3", "!Note")
	}
}

func TestRecordedStatesAgree(t *testing.T) {
	for _, recording := range fixtures.Recordings(t) {
		dir := func(state string) *project.Project {
			options := manifest.Options{ProjectDir: recording.Project.Path(), Manifest: recording.Manifest(state), Target: recording.Target}
			return must(project.Open(project.Options{Options: options, Now: time.Now()}))
		}
		last := recording.States()[len(recording.States())-1]
		for _, states := range [][2]string{{fixtures.Parsed, last}, {last, fixtures.Parsed}} {
			state := must(manifest.OpenState(recording.Manifest(states[0]), manifest.Options{}, adapter.Spec))
			wantText(t, fmt.Sprint(recording, states), must(AgainstState(dir(states[1]), state, Options{})), "No difference")
		}
		alone := filepath.Join(t.TempDir(), "manifest.json")
		testproject.Put(t, filepath.Dir(alone), files{"manifest.json": testproject.Read(t, recording.StateDir(last), "manifest.json")})
		wantText(t, fmt.Sprint(recording, " alone"), must(AgainstState(dir(last), must(manifest.OpenState(alone, manifest.Options{}, adapter.Spec)), Options{})), "No difference")

		snapshot := t.TempDir()
		must(AgainstSnapshot(dir(fixtures.Parsed), snapshot, true, Options{}))
		wantText(t, fmt.Sprint(recording, " snapshot"), must(AgainstSnapshot(dir(last), snapshot, false, Options{})), "No difference")
	}
}

func TestChangedVarDefault(t *testing.T) {
	edited := func(state string) string {
		dir := fixtures.Copy(t, "ads", "duckdb", state)
		testproject.Put(t, dir, files{"dbt_project.yml": strings.Replace(testproject.Read(t, dir, "dbt_project.yml"), "hours: 7", "hours: 9", 1)})
		return dir
	}
	after, compiled, parsed := edited(fixtures.Parsed), fixtures.Copy(t, "ads", "duckdb", fixtures.Compiled), fixtures.Copy(t, "ads", "duckdb", fixtures.Parsed)
	withFile := artifacts(t, parsed, "manifest.json")
	testproject.Put(t, withFile, files{"dbt_project.yml": testproject.Read(t, parsed, "dbt_project.yml")})
	for name, state := range map[string]string{
		"compiled":                artifacts(t, compiled, "manifest.json", "run_results.json"),
		"compiled, no results":    artifacts(t, compiled, "manifest.json"),
		"beside its project file": withFile,
		"in another checkout":     filepath.Join(parsed, "target"),
	} {
		wantText(t, name, againstState(after, state, Options{}), "fct_first_clicks: changed", "-7", "-9", "1 changed", "!Note")
	}
	overridden := edited(fixtures.Compiled)
	results := strings.Replace(testproject.Read(t, overridden, "target/run_results.json"), `"target_day"`, `"click_window_hours": 7, "target_day"`, 1)
	testproject.Put(t, overridden, files{"target/run_results.json": results})
	wantText(t, "hidden in dbt's last call", againstState(overridden, withFile, Options{}), "-7", "-9", "1 changed")
	wantText(t, "snapshot", bothWays(t, parsed, after, Options{})["snapshot"], "-9", "1 changed")
	wantText(t, "parsed", againstState(after, artifacts(t, parsed, "manifest.json"), Options{}), "Note: The state has no dbt_project.yml", "click_window_hours")
}

func TestRangeShowsAChangeOnce(t *testing.T) {
	before := testproject.Write(t, nil, hourly("m", "-- {{ var('target_partition') }} a\n"))
	after := testproject.Write(t, nil, hourly("m", "-- {{ var('target_partition') }} b\n{% if var('target_partition') >= '2022-11-30T21' %}limit 1{% endif %}"))
	for way, report := range bothWays(t, before, after, Options{Range: days("2022-11-01", "2022-12-01")}) {
		wantText(t, way, report, "in 717 of the 720 partitions tried (2022-11-01T00 to 2022-11-30T20)", "in 3 of the 720 partitions tried (2022-11-30T21 to 2022-11-30T23)")
		if changes := report.Models[0].Changes; len(changes) != 2 || len(changes[0].Partitions) != 717 {
			t.Errorf("%s:\n%s", way, report.Text(false))
		}
	}
}

func TestProbesCoverTheCalendar(t *testing.T) {
	hours, weekdays, months := map[int]bool{}, map[time.Weekday]bool{}, map[time.Month]bool{}
	for _, window := range must(windowsOf("m", partition.Schedule{Grain: partition.Hour}, partition.Range{})) {
		hours[window.Start.Hour()], weekdays[window.Start.Weekday()], months[window.Start.Month()] = true, true, true
	}
	if len(hours) != 24 || len(weekdays) != 7 || len(months) != 12 {
		t.Errorf("%d hours, %d weekdays and %d months", len(hours), len(weekdays), len(months))
	}
}

func readTree(t *testing.T, dir string, skip ...string) files {
	found := files{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(name, ".dbtpart") && !slices.Contains(skip, name) {
			found[name] = testproject.Read(t, dir, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestPatchTurnsOneCompiledTreeIntoTheOther(t *testing.T) {
	span := days("2022-12-31T22", "2023-01-01T02")
	compile := func(dir string) string {
		out := t.TempDir()
		writer := must(tree.Begin(out))
		defer writer.Close()
		must(output.Write(context.Background(), must(plan.New(open(dir), span)), writer))
		if err := writer.Commit(); err != nil {
			t.Fatal(err)
		}
		return out
	}
	before, after := fixtures.Copy(t, "ads", "duckdb", fixtures.Parsed), fixtures.Copy(t, "ads", "duckdb", fixtures.Parsed)
	for _, name := range []string{"target/manifest.json", "models/marts/fct_impressions.sql", "models/marts/schema.yml"} {
		testproject.Put(t, after, files{name: strings.ReplaceAll(testproject.Read(t, after, name), "cost_micros > 0", "cost_micros > 1")})
		testproject.Put(t, after, files{name: strings.ReplaceAll(testproject.Read(t, after, name), "lower(channel) as channel", "channel, 1 as one")})
	}
	report := againstState(after, filepath.Join(before, "target"), Options{Range: span, Patch: true})
	wantText(t, "text", report, "+    channel, 1 as one", "test accepted_values")
	applyPatch(t, compile(before), report.Text(false))

	patched := compile(before)
	applyPatch(t, patched, report.Patch())
	got, want := readTree(t, patched, output.PlanFile), readTree(t, compile(after), output.PlanFile)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the patched tree differs:\n%s", patchOf(got, want))
	}
}
