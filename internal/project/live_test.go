package project_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/testdb"
	tp "github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
)

// unusualFiles are read by dbt in ways that could make a fresh manifest look stale.
var unusualFiles = tp.Files{
	".dbtignore":                 "drafts/\n*.wip.sql\n",
	"models/drafts/a.sql":        "select 1",
	"models/drafts/a.yml":        "models: [{name: a}]",
	"models/b.wip.sql":           "select 1",
	"models/empty.sql":           "",
	"models/only_a_note.sql":     "{# later #}",
	"models/off.sql":             "{{ config(enabled=false) }} select 1",
	"models/my folder/売上.sql":    "\r\nselect 1 as a\r\n",
	"models/my folder/note.yml":  "# later\n",
	"models/my folder/bare.yml":  "version: 2\r\n",
	"models/my folder/bom.yaml":  "\ufeffmodels: [{name: 売上, description: \"{{ doc('sales') }}\", columns: [{name: a, data_tests: [positive]}]}]\r\n",
	"models/my folder/docs.md":   "{% docs sales %}Sales{% enddocs %}",
	"macros/note.sql":            "{# {% macro old() %}{% endmacro %} #}",
	"macros/two.sql":             "-- about\r\n{%- macro one() -%}\r\n1\r\n{%- endmacro -%}\r\n\r\n{% macro two() %}{{ '{% macro ' }}{% endmacro %}",
	"tests/generic/positive.sql": "{% test positive(model, column_name) %}select 1 from {{ model }} where {{ column_name }} < 0{% endtest %}",
	"tests/singular.sql":         "select 1 from {{ ref('売上') }} where false\n",
	"seeds/codes.csv":            "code\n1\n",
	"seeds/codes.yml":            "seeds: [{name: codes}]",
	"snapshots/both.sql": "{% snapshot first %}\r\n{{ config(unique_key='a', strategy='check', check_cols='all') }} select 1 as a\r\n{% endsnapshot %}\n" +
		"{%- snapshot second -%} {{ config(unique_key='a', strategy='check', check_cols='all') }} select 2 as a {%- endsnapshot -%}",
	"snapshots/third.yml": "snapshots: [{name: third, relation: \"ref('売上')\", config: {unique_key: a, strategy: check, check_cols: all}}]",
}

// This holds dbtpart to the dbt on PATH, with dbt's own macros in place of the stand-ins.
func TestAProjectThatDbtHasJustParsed(t *testing.T) {
	if _, err := exec.LookPath("dbt"); err != nil {
		testdb.MissingDbt(t, "needs dbt, with its DuckDB adapter, on PATH")
	}
	fixture, dir := fixtures.Get(t, "context"), filepath.Join(t.TempDir(), "my project")
	tp.Put(t, dir, unusualFiles)
	if err := fixture.CopySources(dir); err != nil {
		t.Fatal(err)
	}
	vars, _ := json.Marshal(setEnv(t, fixture).Vars)
	t.Setenv("DO_NOT_TRACK", "1")
	dbt := exec.CommandContext(t.Context(), "dbt", "parse", "--vars", string(vars))
	dbt.Dir = dir
	if output, err := dbt.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	_, models := openModels(t, manifest.Options{ProjectDir: dir})
	for _, want := range fixture.Recording("duckdb").Partitions(t) {
		compareWithDbt(t, models[want.Model], want, slices.Contains(fixture.MayNeedDbt, want.Model))
	}
	for _, name := range []string{"dbt_project.yml", "seeds/codes.yml", "dbt_packages/calendar_kit/dbt_project.yml"} {
		before := tp.Read(t, dir, name)
		tp.Put(t, dir, tp.Files{name: before + "\n# edited"})
		_, err := project.Open(project.Options{Options: manifest.Options{ProjectDir: dir}})
		if err == nil || !strings.Contains(filepath.ToSlash(err.Error()), name+" changed") {
			t.Errorf("after an edit to %s: %v", name, err)
		}
		tp.Put(t, dir, tp.Files{name: before})
	}
}
