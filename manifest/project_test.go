package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
)

func open(t testing.TB, dir string) *manifest.Project {
	t.Helper()
	project, err := manifest.Open(manifest.Options{ProjectDir: dir}, adapter.Spec)
	if err != nil {
		t.Fatal(err)
	}
	return project
}

func TestDamagedManifestsAreRefused(t *testing.T) {
	dir := testproject.Write(t, nil, testproject.Model("a", `select '"[{\'`))
	whole := testproject.Read(t, dir, "target/manifest.json")
	damaged := []string{whole + whole, whole[:500] + "\x00\x00" + whole[502:], strings.Repeat("[", 1<<24),
		strings.Replace(whole, `"meta":{}`, `"meta":`+strings.Repeat("[", 1e5)+strings.Repeat("]", 1e5), 1)}
	for size := 0; size < len(whole); size += 97 {
		damaged = append(damaged, whole[:size])
	}
	for _, text := range damaged {
		testproject.Put(t, dir, testproject.Files{"damaged.json": text})
		if _, err := manifest.Load(filepath.Join(dir, "damaged.json"), adapter.Spec); err == nil || !strings.Contains(err.Error(), "dbt parse") {
			t.Errorf("%d bytes: got %v", len(text), err)
		}
	}
}

func TestACycleIsRefused(t *testing.T) {
	dir := testproject.Write(t, nil, testproject.Model("a", "{{ ref('b') }}"), testproject.Model("b", "{{ ref('c') }}"), testproject.Model("c", "{{ ref('b') }}"))
	if _, err := manifest.Open(manifest.Options{ProjectDir: dir}, adapter.Spec); err == nil || !strings.Contains(err.Error(), ": b reads c reads b;") {
		t.Errorf("got %v", err)
	}
}

func TestVarScopes(t *testing.T) {
	project := open(t, testproject.Write(t, testproject.Files{
		"dbt_project.yml":                  "name: p\nvars: {a: root, b: root, kit: {a: root for kit}}",
		"dbt_packages/kit/dbt_project.yml": "name: kit\nvars: {a: kit, b: kit, c: kit, d: kit, kit: {d: kit for kit}}",
	}))
	for name, want := range map[string]string{"a": "root for kit", "b": "root", "c": "kit", "d": "kit for kit"} {
		if got, known := project.Vars.Lookup("kit", name); !known || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", name, got, want)
		}
	}
	if value, known := project.Vars.Lookup("p", "c"); value != nil || !known {
		t.Errorf("a package's var reaches the project: %v", value)
	}
	if _, known := project.Vars.Lookup("uninstalled", "c"); known {
		t.Error("the vars of a package that is not installed are known")
	}
}

func TestVarsFileCountsFromTheReleaseThatReadsIt(t *testing.T) {
	for version, want := range map[string]string{"1.11.7": "<nil>", "1.12.0": "1"} {
		dir := testproject.Write(t, testproject.Files{"vars.yml": "vars: {a: 1}"})
		testproject.Put(t, dir, testproject.Files{"target/manifest.json": strings.Replace(testproject.Read(t, dir, "target/manifest.json"), "1.11.7", version, 1)})
		if got, _ := open(t, dir).Vars.Lookup("p", "a"); fmt.Sprint(got) != want {
			t.Errorf("dbt %s: got %v, want %s", version, got, want)
		}
	}
}

func TestPythonsInfinityIsNoDamage(t *testing.T) {
	dir := testproject.Write(t, nil, testproject.Model("a", "select 1", `"meta": {"limits": 0}`))
	text := strings.ReplaceAll(testproject.Read(t, dir, "target/manifest.json"), `"limits":0`, `"limits": [Infinity, -Infinity, "\"Infinity"]`)
	testproject.Put(t, dir, testproject.Files{"target/manifest.json": text})
	if got := describeValue(manifest.FromJSON(open(t, dir).Node("model.p.a").Field("meta"))); got != `dict {'limits': [inf, -inf, '"Infinity']}` {
		t.Errorf("got %s", got)
	}
}

func TestDetection(t *testing.T) {
	const readsVar = "select '{{ var('target_partition') }}'"
	meta := func(keys string) string { return incremental + `, "meta": {"dbtpart": {` + keys + `}}` }
	for _, c := range []struct{ sql, config, want string }{
		{readsVar, testproject.Hourly, "hour _partition_hourly [{target_partition {start:%Y-%m-%dT%H:%M}}]"},
		{"{{ hour() }}", testproject.Hourly, "hour _partition_hourly"},
		{"{{ ref('inlined') }}", testproject.Hourly, "hour _partition_hourly"},
		{"{{ var(var_name='target_partition') }}", testproject.Hourly, "hour _partition_hourly"},
		{"select 1", testproject.Hourly + `, "post-hook": [{"sql": "{{ hour() }}"}]`, "hour _partition_hourly"},
		{"select 1", testproject.Microbatch, "day at []"},
		{readsVar, incremental + `, "incremental_strategy": "insert_overwrite", "partition_by": {"field": "d"}`, "day d"},
		{"select 1", meta(`"grain": "week", "vars": {"to": "{last}"}`), "week  [{to {last}}]"},
		{"select 1 {# var('target_partition') #}", testproject.Hourly, "not partitioned"},
		{readsVar, `"materialized": "table"`, "not partitioned"},
		{readsVar, meta(`"enabled": false`), "not partitioned"},
		{readsVar, incremental, "models/m.sql:1: m: its grain cannot be told"},
		{"{{ var('start_date') }} {{ var('end_date') }}", incremental + `, "tags": ["partitioned"]`, "'vars': {'start_date': '{start:%Y-%m-%d}', 'end_date': '{end:%Y-%m-%d}'}"},
		{readsVar, meta(`"enabled": "yes"`), "it must be true, false or auto"},
		{readsVar, meta(`"grian": "day"`), "meta.dbtpart.grian is not a known key"},
		{readsVar, meta(`"grain": "minute"`), "is not a grain"},
		{readsVar, meta(`"grain": "day", "lookback": -1`), "lookback: it must be a whole number"},
		{readsVar, meta(`"grain": "day", "timezone": "JST"`), "not an IANA zone"},
		{readsVar, meta(`"grain": "hour", "timezone": "Australia/Lord_Howe"`), "its hours overlap"},
		{readsVar, meta(`"grain": "week", "week_start": "mon"`), "not a day of the week"},
		{readsVar, meta(`"grain": "day", "reads": {"clicks": {"before": 1}}`), "not a model or source that it reads"},
		{"select 1", meta(`"grain": "hour", "vars": {"ds": "{start:%Y-%m-%d}"}`), "the same from one hour to the next"},
		{"select 1", meta(`"grain": "day", "vars": {"ds": "{start:%Y-%M-%d}"}`), "the month is %m"},
		{"select 1", meta(`"grain": "day", "vars": {"ds": "{start:YYYY-MM-DD}"}`), "a format is strftime's"},
		{"select 1", meta(`"grain": "day", "vars": {"y": "{start:%Y}", "d": "{start:%d}"}`), "for both 2022-01-15 and 2022-02-15"},
		{"select 1", meta(`"grain": "hour", "vars": {"h": "{start:%Y-%m-%d %I}"}`), "for both 2022-01-15T00:00 and 2022-01-15T12:00"},
		{"select 1", meta(`"grain": "hour", "timezone": "America/New_York", "vars": {"d": "{start:%m%d}", "h": "{start:%H}"}`), "hour  [{d "},
		{"select 1", meta(`"grain": "week", "vars": {"w": "{start:%G-W%V}"}`), "week  [{w "},
		{"select 1", testproject.Microbatch + `, "meta": {"dbtpart": {"grain": "hour"}}`, "by its batch_size"},
	} {
		project := open(t, testproject.Write(t, nil, testproject.Model("m", c.sql, c.config),
			testproject.Model("inlined", readsVar, `"materialized": "ephemeral"`), testproject.Macro("hour", "", readsVar)))
		got := "not partitioned"
		for _, model := range project.Detector.Partitioned() {
			got = fmt.Sprint(model.Grain, " ", model.Column, " ", model.Vars)
			if model.Err != nil {
				got = filepath.ToSlash(model.Err.Error())
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s with %s: got %q, want %q", c.sql, c.config, got, c.want)
		}
	}
}

func TestASettingThatCannotBeRenderedNamesItsFileAndKey(t *testing.T) {
	dir := testproject.Write(t, testproject.Files{"dbt_project.yml": `{name: p, target-path: "{{ env_var('UNSET') }}"}`})
	_, err := manifest.Open(manifest.Options{ProjectDir: dir}, adapter.Spec)
	if want := "dbt_project.yml: target-path: the environment variable UNSET is not set"; !strings.HasSuffix(fmt.Sprint(err), want) {
		t.Errorf("got %v", err)
	}
}

func TestSecretsOfAProfileStayInIt(t *testing.T) {
	t.Setenv("DBT_ENV_SECRET_USER", "hunter2")
	dir := testproject.Write(t, testproject.Files{"profiles.yml": `p: {outputs: {dev: {type: postgres, dbname: db,
  user: "{{ env_var('DBT_ENV_SECRET_USER') }}", password: "{{ env_var('UNSET') }}"}}}`})
	profile, err := open(t, dir).ReadProfile()
	if err != nil {
		t.Fatal(err)
	}
	if database, err := profile.Output("dev").Public("database"); fmt.Sprint(database) != "db" {
		t.Errorf("got %v (%v)", database, err)
	}
	if user, err := profile.Output("dev").Public("user"); err == nil || strings.Contains(fmt.Sprint(user, err), "hunter2") {
		t.Errorf("got %v (%v)", user, err)
	}
	if got := manifest.Scrub("as " + os.Getenv("DBT_ENV_SECRET_USER")); got != "as *****" {
		t.Errorf("got %q", got)
	}
}
