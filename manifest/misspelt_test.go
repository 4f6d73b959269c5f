package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	tp "github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
)

func TestAMisspeltDeclarationIsRefused(t *testing.T) {
	const fine = "<nil>"
	for _, c := range []struct{ name, sql, declared, want string }{
		{"an underscore", "{{ var('d0', 1) }}", `"vars": {"d_0": "{start}"}`, "declares d_0, which it never reads; did you mean d0?"},
		{"swapped letters", "{{ var('run_date', 1) }}", `"vars": {"run_dtae": "{start}"}`, "did you mean run_date?"},
		{"the environment", "{{ env_var('DAY', 1) }}", `"env": {"day": "{start}"}`, "did you mean DAY?"},
		{"the other kind", "{{ env_var('DAY', 1) }}", `"vars": {"DAY": "{start}"}`, "did you mean DAY, under meta.dbtpart.env?"},
		{"through a view", "{{ ref('view') }}", `"vars": {"viewday": "{start}"}`, "did you mean view_day?"},
		{"in a shared block", "{{ var('d0', 1) }} {{ var('d1') }}", `"enabled": "auto", "vars": {"d_0": "{start}", "d1": "{end}"}`, "did you mean d0?"},

		{"shared with its reader", "{{ var('viewday', 1) }} {{ var('d1') }}", `"enabled": "auto", "vars": {"view_day": "{start}", "d1": "{end}"}`, fine},
		{"read upstream", "{{ ref('table') }} {{ var('viewday', 1) }}", `"vars": {"view_day": "{start}"}`, fine},
		{"computed", "{{ var('d_' ~ 0) }} {{ var('d0', 1) }}", `"vars": {"d_0": "{start}"}`, fine},
		{"both declared", "{{ var('d0') }}", `"vars": {"d_0": "{start}", "d0": "{start}"}`, fine},
		{"another number", "{{ var('day_1', 1) }}", `"vars": {"day_0": "{start}"}`, fine},
		{"another edge", "{{ var('batch_min_date', 1) }}", `"vars": {"batch_max_date": "{last}"}`, fine},
	} {
		t.Run(c.name, func(t *testing.T) {
			project := open(t, tp.Write(t, nil, tp.Model("m", c.sql, incremental, `"meta": {"dbtpart": {"grain": "day", `+c.declared+`}}`),
				tp.Model("view", "{{ var('view_day') }}"), tp.Model("table", "{{ ref('view') }}", `"materialized": "table"`)))
			if got := fmt.Sprint(project.Detector.Partitioned()[0].Err); !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAMisspeltKeyOfVarsIsRefused(t *testing.T) {
	dir := tp.Write(t, tp.Files{"models/sources.yml": `schema: "{{ var(\"target_position\") }}"`}, tp.Source("log"),
		tp.Model("m", "{{ var('target_partition') }}", tp.Hourly), tp.Model("other", `{{ var("target_partitions") }}`))
	for vars, want := range map[string]string{
		"{target_partiton: 2022-12-16}":                      "did you mean target_partition?",
		"{targetPartition: 2022-12-16}":                      "did you mean target_partition?",
		"{target_partition:2022-12-16T10:00}":                "with a space after the colon",
		"{target_partition=2022-12-16}":                      "with a space after the colon",
		"{target_partitions: 3, target_position: 1, x: 2}":   "<nil>",
		"{target_partiton: 1, target_partition: 2022-12-16}": "<nil>",
	} {
		project, err := manifest.Open(manifest.Options{ProjectDir: dir, Vars: vars}, adapter.Spec)
		if err == nil {
			err = project.Spelling.RefuseMisspeltVars(project.Detector.Partitioned())
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", vars, err, want)
		}
	}
}

func TestMisspeltMeta(t *testing.T) {
	project := open(t, tp.Write(t, nil, tp.Model("m", "{{ var('target_partition') }}", tp.Hourly, `"meta": {"dbt_part": {}, "department": 1, "dbt_docs": 1}`),
		tp.Model("t", "{{ ref('m') }}", `"meta": {"dbtpart": {"scoped": true}}`).With("resource_type", "test")))
	if hints := project.Spelling.MisspeltMeta(); len(hints) != 1 || !strings.Contains(hints[0], "m: meta.dbt_part is ignored") {
		t.Errorf("got %q", hints)
	}
	if err := project.Detector.Partitioned()[0].Err; !strings.Contains(fmt.Sprint(err), "meta.dbtpart.scoped is not a known key") {
		t.Errorf("got %v", err)
	}
}
