package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	tp "github.com/dbtpart/dbtpart/internal/testproject"
)

const incremental = `"materialized": "incremental"`

func TestProposals(t *testing.T) {
	const (
		halfOpen = "where d >= '{{ var('start_date') }}' and d < '{{ var('end_date') }}'"
		day      = "{start:%Y-%m-%d}"
	)
	for _, c := range []struct{ name, sql, config, preset, given, want string }{
		{name: "half open", sql: halfOpen, want: `grain: day vars: start_date: "` + day + `" end_date: "{end:%Y-%m-%d}"`},
		{name: "at most", sql: "where d >= '{{ var('minDate') }}' and d <= date('{{ var('maxDate') }}')", want: `maxDate: "{last:%Y-%m-%d}"`},
		{name: "between, through a variable", sql: "{% set stop = var('date_to') %} where d between '{{ var('date_from') }}' and '{{ stop }}'", want: `date_to: "{last`},
		{name: "between, through a macro", sql: "where d between '{{ var('RUN_START') }}' and {{ upper_bound(pad=1) }}", want: `RUN_END: "{last`},
		{name: "an hour was given", sql: halfOpen, given: `"start_date": "2022-12-16 10:00", "end_date": "2022-12-16 11:00"`,
			want: `grain: hour vars: start_date: "{start:%Y-%m-%d %H:%M}" end_date: "{end:%Y-%m-%d %H:%M}"`},
		{name: "what was given outweighs the SQL", sql: halfOpen, given: `"start_date": "2022-12-16", "end_date": "2022-12-16"`, want: `end_date: "{last:%Y-%m-%d}"`},
		{name: "a month was given", sql: halfOpen, given: `"start_date": "2022-12-01", "end_date": "2022-12-31"`, want: "grain: month"},
		{name: "the project's spelling", sql: "{{ var('execution_date') }}", preset: "execution_date: '2022/12/16'", want: `execution_date: "{start:%Y/%m/%d}"`},
		{name: "the default's spelling", sql: "{{ var('ds', '20221216') }}", want: `ds: "{start:%Y%m%d}"`},
		{name: "no dashes", sql: "{{ var('ds_nodash') }}", want: `ds_nodash: "{start:%Y%m%d}"`},
		{name: "any name that was given a time", sql: "{{ var('fecha') }}", given: `"fecha": "2022-12-16"`, want: `fecha: "` + day},
		{name: "a day and an hour", sql: "{{ var('run_date') }} {{ var('run_hour') }}", want: `grain: hour vars: run_date: "` + day + `" run_hour: "{start:%H}"`},
		{name: "three numbers", sql: "{{ var('year') }} {{ var('month') }} {{ var('day') }}", want: `grain: day vars: day: "{start:%d}" month: "{start:%m}" year: "{start:%Y}"`},
		{name: "an hourly column", sql: "{{ var('logical_date') }}", config: tp.Hourly, want: `grain: hour vars: logical_date: "{start:%Y-%m-%dT%H:%M}"`},
		{name: "the environment", sql: "{{ env_var('BATCH_DATE') }} {{ env_var('REGION') }}", want: `env: BATCH_DATE: "` + day + `" $`},
		{name: "a name that YAML must quote", sql: "{{ var('run: date') }}", want: `"run: date": "`},
		{name: "both ends of any range", sql: "{{ var('backfill_start_date') }} {{ var('backfill_end_date') }}", want: `backfill_start_date: "` + day},
		{name: "through a view", sql: "{{ ref('staged') }}", want: `load_date: "` + day},
		{name: "constants beside it", sql: "{{ var('run_date') }} {{ var('feed_start_date') }} {{ var('lookback_days') }}", want: `vars: run_date: "` + day + `" $`},
		{name: "a placeholder in a hook", sql: halfOpen, config: `"pre-hook": [{"sql": "{{ var('start_date', 'none') }}"}]`, want: `start_date: "` + day + `" end_date`},
		{name: "a spelling beside a placeholder", sql: "{{ var('ds', '20221216') }} {{ var('ds', 'none') }}", want: `ds: "{start:%Y%m%d}"`},
		{name: "a default in SQL", sql: "{{ var('start_date', 'current_date - 7') }} {{ var('end_date') }}", want: `start_date: "` + day + `" end_date`},
		{name: "from and thru", sql: "where d between '{{ var('from_day', '2022-12-16') }}' and '{{ var('thru_day', '2022-12-16') }}'", want: `from_day: "` + day + `" thru_day: "{last`},

		{name: "where the data begins", sql: "{{ var('start_date') }}", preset: "start_date: '2020-01-01'", want: "none"},
		{name: "how far back to go", sql: "where d >= '{{ var('backfill_date', none) }}'", want: "none"},
		{name: "times of day", sql: "{{ var('day_start') }} {{ var('day_end') }}", preset: "day_start: '06:00', day_end: '21:00'", want: "none"},
		{name: "a number", sql: "{{ var('interval') }} {{ var('window', 7) }}", preset: "interval: 2", want: "none"},
		{name: "a table", sql: halfOpen, config: `"materialized": "table"`, want: "none"},
		{name: "partitioned already", sql: halfOpen + "{{ var('target_partition') }}", want: "none"},
		{name: "opted out", sql: halfOpen, config: `"meta": {"dbtpart": {"enabled": false}}`, want: "none"},
	} {
		t.Run(c.name, func(t *testing.T) {
			files := tp.Files{"dbt_project.yml": "name: p\nvars: {" + c.preset + "}", "target/run_results.json": tp.RunResults(`"vars": {` + c.given + `}`)}
			project := open(t, tp.Write(t, files, tp.Model("m", c.sql, strings.Trim(incremental+","+c.config, ",")),
				tp.Model("staged", "{{ var('load_date') }}"), tp.Macro("upper_bound", "pad", "'{{ var('RUN_END') }}'")))
			all, _ := project.Select(nil, nil)
			got := "none"
			if proposal := project.Detector.Propose(all); proposal != nil {
				got = strings.Join(strings.Fields(proposal.YAML()), " ") + " $"
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("got %s, want in it %s", got, c.want)
			}
		})
	}
}

func TestASharedBlockTakesOnlyTheModelsThatReadItsVars(t *testing.T) {
	const (
		shared = `"meta": {"dbtpart": {"enabled": "auto", "grain": "month", "lookback": 2, "vars": {"ds": "{start}"}}}`
		reads  = "select '{{ var('ds') }}'"
	)
	project := open(t, tp.Write(t, nil,
		tp.Model("reads", reads, incremental, shared), tp.Model("other", "select 1", incremental, shared), tp.Model("view", reads, shared),
		tp.Model("tuned", reads, incremental, `"meta": {"dbtpart": {"lookback": 5}}`),
		tp.Model("table", reads, `"materialized": "table"`, shared), tp.Model("on_table", "{{ ref('table') }}", incremental, shared),
		tp.Model("on_view", "{{ ref('view') }}", incremental, shared), tp.Model("batch", "select 1", tp.Microbatch, shared), tp.Model("batch_reads", reads, tp.Microbatch, shared)))
	var got []string
	for _, model := range project.Detector.Partitioned() {
		got = append(got, fmt.Sprint(model.Name, " ", model.Grain, " ", model.Lookback, " ", model.Vars, " ", model.Err))
	}
	if want := "[batch day 1 [] <nil> batch_reads day 1 [{ds {start}}] <nil> on_view month 2 [{ds {start}}] <nil> reads month 2 [{ds {start}}] <nil> " +
		"tuned month 5 [{ds {start}}] <nil>]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
