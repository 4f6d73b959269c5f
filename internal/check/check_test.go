package check

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
)

type (
	node  = testproject.Node
	files = testproject.Files
)

func checkProject(t *testing.T, options manifest.Options) (*Report, error) {
	t.Helper()
	project, err := project.Open(project.Options{Options: options, Now: time.Now()})
	if err != nil {
		t.Fatal(err)
	}
	return Run(project)
}

func TestNoFalseAlarmOnFixtures(t *testing.T) {
	for _, name := range []string{"ads", "shop", "idioms"} {
		project := fixtures.Get(t, name)
		for _, target := range project.Targets {
			for _, state := range project.Recording(target).States() {
				report, err := checkProject(t, manifest.Options{ProjectDir: project.Path(), Manifest: project.Recording(target).Manifest(state)})
				if err != nil || report.Checked < 3 || len(report.Findings) > 0 {
					t.Errorf("%s on %s, %s: %v\n%s", name, target, state, err, report.Text())
				}
			}
		}
	}
}

const (
	partitionVar = "'{{ var('target_partition') }}'"
	asks         = "{% do run_query('select 1') %}"
)

func hourly(sql string, config ...string) node {
	return testproject.Model("m", sql, append([]string{testproject.Hourly}, config...)...)
}

func batches(sql string, config ...string) node {
	return testproject.Model("m", sql, append([]string{testproject.Microbatch}, config...)...)
}

func TestRules(t *testing.T) {
	const (
		own    = "select id from t where _partition_hourly = " + partitionVar
		log    = "select id, at from {{ source('raw', 'log') }}"
		parent = "{{ ref('parent') }}"
	)
	for name, c := range map[string]struct {
		model   node
		adapter string
		files   files
	}{
		"no input has event_time": {model: batches("-- first\n{{ config(incremental_strategy='microbatch') }} -- want no-filtered-input\nselect id from t")},
		"filtered in a comment":   {model: batches("select id from t -- {{ source('raw', 'log') }} want no-filtered-input")},
		"unfiltered, by dbt":      {model: batches(asks + "select id from t -- want no-filtered-input")},
		"var on a first run only": {model: hourly("select id from t\n{% if not is_incremental() %}where h = " + partitionVar + "{% endif %} -- want same-sql")},
		"var through a view":      {model: hourly("select id from {{ ref('staged') }}", `"meta": {"dbtpart": {"vars": {"target_partition": "{start}"}}}`)},
		"var through a pre-hook":  {model: hourly("select id from t where h = current_setting('p.h')", `"pre-hook": [{"sql": "set p.h = `+partitionVar+`"}]`)},

		"parent in a subquery":      {model: hourly(own + " and id in (\nselect id from " + parent + ") -- want parent-read-whole")},
		"parent in an import CTE":   {model: hourly("with p as (select * from " + parent + ") -- want parent-read-whole\nselect id, " + partitionVar + " from p")},
		"parent in a list":          {model: batches(log + ",\n" + parent + " -- want parent-read-whole")},
		"parent, by dbt":            {model: batches(asks + log + "\njoin " + parent + " using (id) -- want parent-read-whole")},
		"parent filtered outside":   {model: hourly("select id from (select * from " + parent + ") p where h = " + partitionVar)},
		"parent joined on its time": {model: batches("with l as (" + log + ") select id from l join " + parent + " p on p._partition_hourly = l.at")},
		"parent within bounds":      {model: batches("with l as (" + log + ") select id from " + parent + " where h >= (select min(at) from l)")},
		"parent without a column":   {model: hourly(own + " and id in (select id from {{ ref('dimension') }})")},
		"parent declared":           {model: hourly(own+" and id in (select id from "+parent+")", `"meta": {"dbtpart": {"reads": {"parent": {"before": 3}}}}`)},

		"alias":                 {model: batches("select id\nfrom {{ source('raw', 'log') }}\n \"l\""+" where true", `"meta": {"dbtpart": {"ignore": "alias-after-ref"}}`)},
		"alias, bare":           {model: batches("select id\nfrom {{ source('raw', 'log') }} l -- want alias-after-ref")},
		"alias through a set":   {model: batches("{% set r = source('raw', 'log') %} -- want alias-after-ref\nselect id from {{ r }} l")},
		"alias on a first run":  {model: batches(log + "{% if not is_incremental() %} l{% endif %} -- want alias-after-ref")},
		"alias on snowflake":    {model: batches(log + " l"), adapter: "snowflake"},
		"keyword after the ref": {model: batches(log + " LEFT JOIN t using (id)")},

		"no key on postgres":     {model: batches(log, `"unique_key": null`), files: files{"dbt_project.yml": "name: p\nmodels:\n  +incremental_strategy: x\n  p:\n    +incremental_strategy: microbatch # want unique-key\n"}},
		"no partition_by":        {model: batches(log + " -- want partition-by"), adapter: "bigquery"},
		"other granularity":      {model: batches("{{ config(\npartition_by={'field': 'at', 'data_type': 'timestamp', 'granularity': 'month'}) }} -- want partition-by\n"+log, `"partition_by": {"field": "at", "data_type": "timestamp", "granularity": "month"}`), adapter: "bigquery"},
		"strategy that it lacks": {model: hourly(own+" -- want invalid-model", `"incremental_strategy": "insert_overwrite"`)},
		"missing var":            {model: hourly(own + "\nand {{ var('nowhere') }} -- want invalid-model")},
		"whole table":            {model: hourly(own+" -- want overwrites-table", `"incremental_strategy": "insert_overwrite"`), adapter: "snowflake"},
		"keyless merge":          {model: hourly(own+" -- want rerun-doubles", `"incremental_strategy": "merge", "unique_key": null, "meta": {"dbtpart": {"grain": "hour"}}`), adapter: "snowflake"},
		"append past its own":    {model: hourly(own+" and id not in (select id from {{ this }})", `"incremental_strategy": "append"`)},

		"concurrent, in YAML": {
			model: batches(log+" where id not in (select id from {{ this }})", `"concurrent_batches": true`).With("patch_path", "p://models/m.yml"),
			files: files{"models/m.yml": "x: &shared\n  concurrent_batches: true # want concurrent-this\nmodels:\n  - name: other\n    config: {concurrent_batches: true}\n  - name: m\n    config:\n      <<: *shared\n"},
		},
		"serial": {model: batches(log+" where id not in (select id from {{ this }})", `"concurrent_batches": false`)},

		"date by ::":        {model: batches("select id,\nseen::date as at -- want date-under-hours\nfrom {{ source('raw', 'log') }}", `"batch_size": "hour"`)},
		"date plus an hour": {model: batches("select id, h + cast(seen as date) as at from {{ source('raw', 'log') }}", `"batch_size": "hour"`)},
		"date under days":   {model: batches("select id, date(seen) as at from {{ source('raw', 'log') }}")},

		"clock in a call":               {model: batches(log + "\nwhere date_trunc('day', at) > date_add(current_date, -1) -- want wall-clock")},
		"clock on a column handed on":   {model: hourly("select id from {{ ref('handed_on') }} where h = " + partitionVar + "\nand at > current_date - 3 -- want wall-clock")},
		"clock in a join":               {model: batches("with l as (" + log + ") select id from l join t on (l.at > now() - interval '1 day') -- want wall-clock")},
		"clock as the end of a between": {model: hourly("select id from t where _partition_hourly between " + partitionVar + " and now()")},
		"clock as its start":            {model: hourly("select id from t\nwhere _partition_hourly between now() and " + partitionVar + " -- want wall-clock")},
		"clock in a load of history":    {model: hourly("select id from t where _partition_hourly >= {% if is_incremental() %}" + partitionVar + "{% else %}current_date - 90{% endif %}")},
		"clock in a zone":               {model: batches(log + " where at <= current_date('Asia/Tokyo')")},
		"clock elsewhere":               {model: batches(log + " where at is not null and coalesce(valid_to, now()) > valid_from -- at > now()")},
		"clock in a string":             {model: batches(log + " where at > 'now()'")},
		"clock in a stamp":              {model: batches("select extract(hour from now()), at - now() from {{ source('raw', 'log') }}")},
		"clock, by dbt":                 {model: batches(asks + log + "\nwhere at > {{ dbt.current_timestamp() }} - 1 -- want wall-clock")},
		"unbalanced and odd":            {model: batches(log + " where )) at > (( and between as date) as at 'open")},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testproject.Write(t, c.files, c.model, testproject.Source("log", `"event_time": "at"`), testproject.Model("staged", own), testproject.Model("handed_on", log),
				testproject.Model("dimension", own, testproject.Hourly, `"incremental_strategy": "merge", "unique_key": "id", "meta": {"dbtpart": {"grain": "hour"}}`),
				testproject.Model("parent", own, testproject.Hourly, `"incremental_strategy": "merge"`))
			if c.adapter != "" {
				testproject.Put(t, dir, files{"target/manifest.json": strings.Replace(testproject.Read(t, dir, "target/manifest.json"), `"adapter_type":"postgres"`, `"adapter_type":"`+c.adapter+`"`, 1)})
			}
			report, err := checkProject(t, manifest.Options{ProjectDir: dir})
			if err != nil {
				t.Fatal(err)
			}
			wantFindings(t, dir, "", report)
		})
	}
}

func TestTestRules(t *testing.T) {
	test := func(where string) node {
		return testproject.Model("not_null_m_id", "", `"materialized": "test", "where": "`+where+`"`).With("resource_type", "test").
			With("unique_id", "test.p.not_null_m_id").With("original_file_path", "models/m.yml").With("raw_code", nil).With("attached_node", "model.p.m").
			With("column_name", "id").With("depends_on", node{"nodes": []string{"model.p.m"}}).With("test_metadata", node{"name": "not_null"})
	}
	const tests = "models:\n  - name: m\n    columns:\n      - name: id\n        tests:\n          - not_null: {where: id > 0}\n"
	for name, declared := range map[string]files{
		"in its properties": {"models/m.yml": tests + "          - test_name: not_null\n            where: h = " + partitionVar + " # want frozen-test-where\n"},
		"for a folder":      {"models/m.yml": tests, "dbt_project.yml": "name: p\ntests:\n  p:\n    +where: h = " + partitionVar + " # want frozen-test-where\n"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testproject.Write(t, declared, hourly("select id from t where h = "+partitionVar).With("patch_path", "p://models/m.yml"), test("h = '2022-12-16T10:00'"))
			report, err := checkProject(t, manifest.Options{ProjectDir: dir})
			if err != nil {
				t.Fatal(err)
			}
			wantFindings(t, dir, "", report)
		})
	}
}

func TestUnknownRuleIsAnError(t *testing.T) {
	dir := testproject.Write(t, nil, hourly(partitionVar, `"meta": {"dbtpart": {"ignore": ["wallclock"]}}`))
	if _, err := checkProject(t, manifest.Options{ProjectDir: dir}); err == nil || !strings.Contains(err.Error(), "wallclock, which is not a rule") {
		t.Errorf("got %v", err)
	}
}

func TestAnnotationsAreEscaped(t *testing.T) {
	root := t.TempDir()
	report := Report{Checked: 1, Findings: []Finding{{filepath.Join(root, "dbt", "a,b.sql"), 3, WallClock, "m", "100%\n::error::x", "mend"}}}
	const want = "::error file=dbt/a%2Cb.sql,line=3,title=dbtpart wall-clock::m: 100%25%0A::error::x%0AFix: mend\n1 finding in 1 partitioned model.\n"
	if got := report.Annotations(root); got != want {
		t.Errorf("got %q", got)
	}
}

func TestEveryRuleIsDocumented(t *testing.T) {
	page := testproject.Read(t, filepath.Join("..", "..", "docs"), "review.md")
	for _, rule := range Rules {
		if !strings.Contains(page, "| `"+string(rule)+"` |") {
			t.Errorf("docs/review.md lacks %s", rule)
		}
	}
}
