package sqldiff

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Every name and config of this project hangs on the target or the environment, in the ways that projects do it.
var personalProject = files{
	"profiles.yml": `p:
  target: dev
  outputs:
    dev: {type: postgres, host: 127.0.0.1, port: 5432, user: u, password: unused, dbname: sandbox, schema: alice}
    prod: {type: postgres, host: 127.0.0.1, port: 5432, user: u, password: unused, dbname: warehouse, schema: analytics}
`,
	"dbt_project.yml": `name: p
profile: p
models:
  p:
    +materialized: incremental
    +incremental_strategy: delete+insert
    +unique_key: _partition_hourly
    by_env:
      +schema: "{{ env_var('TEAM', 'core') }}"
    stage:
      +materialized: "{{ 'table' if target.name == 'prod' else 'view' }}"
`,
	"macros/names.sql": `{% macro generate_schema_name(custom, node) %}{{ generate_schema_name_for_env(custom, node) }}{% endmacro %}
{% macro generate_alias_name(custom=none, node=none) %}{{ '' if target.name == 'prod' else 'dev_' }}{{ custom or node.name }}{% endmacro %}`,
	"models/sources.yml": `sources:
  - name: raw
    schema: "{{ target.schema }}_raw"
    tables:
      - name: log
        identifier: "log_{{ env_var('TEAM', 'core') }}"
        config: {event_time: at}
models:
  - name: hours
    columns:
      - name: id
        data_tests:
          - not_null
          - unique:
              config: {where: "_partition_hourly = '{{ var('target_partition') }}'"}
`,
	"models/stage.sql": "select * from {{ source('raw', 'log') }}",
	"models/hours.sql": `{{ config(schema='marts', post_hook="grant select on {{ this }} to " ~ target.name) }}
select id, _partition_hourly, '{{ invocation_id }}' as run, '{{ run_started_at }}' as started from {{ ref('stage') }}
where _partition_hourly = '{{ var("target_partition") }}' {% if target.name != 'prod' %}limit 10{% endif %}`,
	"models/by_env.sql": `select id, _partition_hourly from {{ ref('hours') }} where _partition_hourly = '{{ var("target_partition") }}'`,
	"models/batches.sql": `{{ config(incremental_strategy='microbatch', event_time='at', batch_size='day', unique_key='id',
  begin='2020-01-01' if target.name == 'prod' else modules.datetime.date.today().isoformat()) }}
select id, at from {{ source('raw', 'log') }}`,
}

func TestProductionAgainstADeveloper(t *testing.T) {
	if err := dbtcli.Available(); err != nil {
		testdb.MissingDbt(t, err.Error())
	}
	parsed := func(dir, target string, now time.Time) *project.Project {
		options := project.Options{ProjectDir: dir, ProfilesDir: dir, Target: target, Now: now}
		return must(project.OpenFresh(options, func(p *manifest.Project, output *manifest.Output, command rewrite.Command) error {
			return dbtcli.Dbt{Project: p, Output: output, Connector: adapter.For(output.Adapter()).Connector}.Run(t.Context(), command, p.TargetDir)
		}))
	}
	prod, dev, snapshot := t.TempDir(), t.TempDir(), t.TempDir()
	testproject.Put(t, prod, personalProject)
	testproject.Put(t, dev, personalProject)
	t.Setenv("TEAM", "finance")
	must(AgainstSnapshot(parsed(prod, "prod", time.Now().AddDate(-1, 0, 0)), snapshot, true, Options{}))
	t.Setenv("TEAM", "growth")

	compare := func(want ...string) {
		t.Helper()
		for way, state := range map[string]string{"manifest": artifacts(t, prod, "manifest.json"), "checkout": filepath.Join(prod, "target")} {
			wantText(t, way, must(AgainstState(parsed(dev, "", time.Now()), must(manifest.OpenState(state, manifest.Options{}, adapter.Spec)), Options{})), want...)
		}
		wantText(t, "snapshot", must(AgainstSnapshot(parsed(dev, "", time.Now()), snapshot, false, Options{})), want...)
	}
	compare("No difference in 3")

	// Under the developer's target, neither edit changes any SQL.
	edit := strings.NewReplacer("schema='marts'", "schema='reports'", "limit 10{% endif", "limit 10{% else %}and id > 0{% endif")
	testproject.Put(t, dev, files{"models/hours.sql": edit.Replace(personalProject["models/hours.sql"])})
	compare("schema: marts -> reports", "and id > 0", "!# batches")
	asProd := must(AgainstState(parsed(dev, "", time.Now()), must(manifest.OpenState(filepath.Join(prod, "target"), manifest.Options{}, adapter.Spec)), Options{AsTarget: "prod"}))
	wantText(t, "as prod", asProd, `+select id, _partition_hourly from "sandbox"."reports"."hours"`)
}
