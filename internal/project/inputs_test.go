package project_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/project"
	tp "github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
)

const (
	start                     = hour + "::timestamp"
	end                       = start + " + interval '1 hour'"
	rawLog, rawBare, rawUsers = "{{ source('raw', 'log') }}", "{{ source('raw', 'bare') }}", "{{ source('raw', 'users') }}"
	parent                    = "{{ ref('parent') }}"
	asks                      = "{% do run_query('select 1') %}"
	table, ephemeral, timed   = `"materialized": "table"`, `"materialized": "ephemeral"`, `"event_time": "at"`
)

func inWindow(column string) string {
	return " " + column + " >= " + start + " and " + column + " < " + end
}

func declaring(reads string) string { return `, "meta": {"dbtpart": {"reads": ` + reads + `}}` }

// readerOf returns the model m, among sources with and without an event_time, an hourly parent and a daily one.
func readerOf(t *testing.T, sql, config string, nodes ...tp.Node) *project.Model {
	t.Helper()
	dir := tp.Write(t, nil, append(nodes,
		tp.Model("m", sql, cmp.Or(config, tp.Hourly)),
		tp.Source("log", timed), tp.Source("bare"), tp.Source("users", `"event_time": "created_at"`),
		tp.Model("parent", "select id, _partition_hourly from t where _partition_hourly = "+hour, tp.Hourly),
		tp.Model("daily", "select id, at from "+rawLog, tp.Microbatch),
	)...)
	_, models := openModels(t, manifest.Options{ProjectDir: dir})
	return models["m"]
}

func spellInputs(m *project.Model) string {
	var all []string
	for _, in := range m.TimedInputs() {
		text := fmt.Sprintf("%s.%s %d,%d", in.Node.Name, in.Column, in.Margin.Before, in.Margin.After)
		for i, set := range []bool{in.Filtered, in.OnSessionClock, in.Unbounded, in.OpenEnded} {
			if set {
				text += []string{" batch", " session", " unbounded", " open"}[i]
			}
		}
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

func TestTimedInputs(t *testing.T) {
	const v = "{{ ref('v') }}"
	view := func(sql string, config ...string) []tp.Node { return []tp.Node{tp.Model("v", sql, config...)} }
	for name, c := range map[string]struct {
		sql, config string
		nodes       []tp.Node
		want        string
	}{
		"the filtered column":     {sql: "select id from " + rawBare + " where" + inWindow("Seen"), want: "bare.Seen 0,0 session"},
		"before its event_time":   {sql: "select id from " + rawLog + " where" + inWindow("loaded"), want: "log.loaded 0,0 session"},
		"a batch":                 {sql: "select id from " + rawLog, config: tp.Microbatch, want: "log.at 0,0 batch"},
		"a look-back":             {sql: "select id from " + rawLog + " where at >= " + start + " - interval '7 hours' and at < " + end, want: "log.at 7,0 session"},
		"dbt.dateadd":             {sql: "select id from " + rawLog + ` where at between {{ dbt.dateadd('hour', -2, "'" ~ var('target_partition') ~ "'::timestamp") }} and ` + start, want: "log.at 2,0 session"},
		"a shifted column":        {sql: "select id from " + rawLog + " where" + inWindow("at + interval '2 hours'"), want: "log.at 2,0 session"},
		"the whole day":           {sql: "select id from " + rawLog + " where at::date = " + start + "::date", want: "log.at 23,23 session"},
		"the month so far":        {sql: "select id from " + rawLog + " where at >= date_trunc('month', " + start + ") and at < " + end, want: "log.at 743,0 session"},
		"another zone":            {sql: "select id from " + rawLog + " where" + inWindow("at at time zone 'Asia/Tokyo'"), want: "log.at 9,9"},
		"all earlier time":        {sql: "select id from " + rawLog + " where at < " + end, want: "log.at 0,0 session unbounded"},
		"all later time":          {sql: "select id from " + rawLog + " where at >= " + start, want: "log.at 0,0 session open"},
		"either of two hours":     {sql: "select id from " + rawLog + " where at = " + start + " or at = " + start + " - interval '1 day'", want: "log.at 24,0 session"},
		"a filter in other words": {sql: "select id from " + rawLog + " where to_char(at, 'X') like " + hour, want: "log.at 0,0 session"},
		"bounds in a CTE":         {sql: "with b as (select " + start + " as s) select id from " + rawBare + " l, b where l.seen >= b.s - interval '1 hour' and l.seen < b.s", want: "bare.seen 1,0 session"},
		"a subquery":              {sql: "select 1 from t where id in (select id from " + rawBare + " where" + inWindow("seen") + ")", want: "bare.seen 0,0 session"},
		"a union":                 {sql: "select * from (select id, at from " + rawLog + " union all select id, seen from " + rawBare + ") u where" + inWindow("at"), want: "log.at 0,0 session; bare.seen 0,0 session"},

		"a master table":                  {sql: "select id from " + rawLog + " join " + rawUsers + " using (id) where" + inWindow("at"), want: "log.at 0,0 session"},
		"a master table, as of a time":    {sql: "select id from " + rawLog + " l join " + rawUsers + " u on u.id = l.id and u.created_at <= l.at where" + inWindow("l.at"), want: "log.at 0,0 session"},
		"a join on time":                  {sql: "select id from " + rawLog + " l join " + parent + " p on p._partition_hourly = date_trunc('hour', l.at) - interval '1 hour' where" + inWindow("l.at"), want: "log.at 0,0 session; parent._partition_hourly 1,0 session"},
		"the kept side of a join":         {sql: "select id from " + rawLog + " l left join t on" + inWindow("l.at")},
		"either of two tables":            {sql: "select id from " + rawBare + " join t using (id) where" + inWindow("seen")},
		"render without bounds":           {sql: "select id from " + rawLog + " join {{ source('raw', 'users').render() }} using (id)", config: tp.Microbatch, want: "log.at 0,0 batch"},
		"render with bounds":              {sql: "select id from {{ source('raw', 'log').render() }} where at >= '{{ model.batch.event_time_start }}'::timestamptz - interval '2 days' and at < '{{ model.batch.event_time_end }}'", config: tp.Microbatch, want: "log.at 2,0"},
		"a view that dbt does not filter": {sql: "select id from " + v, config: tp.Microbatch, nodes: view("select * from " + rawLog)},
		"declared":                        {sql: "select " + hour + " from " + rawLog, config: tp.Hourly + declaring(`{"log": {"before": 3}}`), want: "log.at 3,0 session"},

		"renamed in a view":             {sql: "select id from " + v, config: tp.Microbatch, nodes: view("with s as (select * from "+rawBare+") select id, s.seen::timestamptz as at from s", timed), want: "bare.seen 0,0 batch"},
		"a view with a master table":    {sql: "select id from " + v, config: tp.Microbatch, nodes: view("select b.id, b.seen as at from "+rawBare+" b join "+rawUsers+" u on u.id = b.id", timed), want: "bare.seen 0,0 batch"},
		"an ephemeral over a view":      {sql: "select id from {{ ref('e') }} where" + inWindow("b"), nodes: append(view("select seen as a from "+rawBare), tp.Model("e", "select a as b from "+v, ephemeral)), want: "bare.seen 0,0 session"},
		"never through a table":         {sql: "select id from " + v, config: tp.Microbatch, nodes: view("select * from "+rawLog, table, timed), want: "v.at 0,0 batch"},
		"a view that computes its time": {sql: "select id from " + v, config: tp.Microbatch, nodes: view("select coalesce(a, b) as at from "+rawBare, timed), want: "v.at 0,0 batch"},
		"the same, with a join":         {sql: "select id from " + v, config: tp.Microbatch, nodes: view("select coalesce(a, b) as at from "+rawBare+" join "+rawUsers+" using (id)", timed)},
		"the same, without event_time":  {sql: "select id from " + v + " where" + inWindow("at"), nodes: view("select coalesce(a, b) as at from " + rawBare)},
		"a view that reads the var":     {sql: "select id, " + hour + " from " + v, nodes: view("select * from " + rawBare + " where" + inWindow("seen")), want: "bare.seen 0,0 session"},

		"by dbt":                 {sql: asks + "select " + hour + " from " + rawLog + ", " + rawBare + ", " + parent, want: "log.at 0,0 session; parent._partition_hourly 0,0 session"},
		"by dbt, through a view": {sql: asks + "select id from " + v, config: tp.Microbatch, nodes: view("select seen as at from "+rawBare, timed), want: "bare.seen 0,0 batch"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := spellInputs(readerOf(t, c.sql, c.config, c.nodes...)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestUnwatchedInputsSayWhatToAdd(t *testing.T) {
	for _, c := range []struct{ sql, config, want string }{
		{"select id from " + rawBare, tp.Microbatch, "it has no event_time, so dbt does not filter it: config: {event_time: COLUMN} to raw.bare"},
		{"select id from " + rawBare + " join t using (id) where" + inWindow("seen"), "", "the filtered column seen may be another table's: qualify seen with its table's alias, or add config: {event_time: seen} to the one table that has it"},
		{"select " + hour + " from " + rawUsers, "", "no filter on time reaches it: meta={'dbtpart': {'reads': {'raw.users': {'before': 0}}}} to m"},
		{asks + "select " + hour + " from " + rawBare, "", "its time column cannot be told from the SQL: config: {event_time: COLUMN} to raw.bare"},
	} {
		inputs := readerOf(t, c.sql, c.config).UnwatchedInputs()
		if len(inputs) != 1 || inputs[0].Why+": "+inputs[0].Fix != c.want {
			t.Errorf("%s: got %+v, want %s", c.sql, inputs, c.want)
		}
	}
}

func TestInputsOfDoublingCTEsEnd(t *testing.T) {
	var sql strings.Builder
	sql.WriteString("with c0 as (select * from " + rawLog + ")")
	for i := range 40 {
		fmt.Fprintf(&sql, ", c%d as (select * from c%d union all select * from c%[2]d)", i+1, i)
	}
	if got := spellInputs(readerOf(t, sql.String()+" select * from c40 where"+inWindow("at"), "")); got != "log.at 0,0 session" {
		t.Errorf("got %s", got)
	}
}

func TestMarginIsInferredOnlyWherePlain(t *testing.T) {
	const (
		from     = "select id from " + parent + " where _partition_hourly"
		lookBack = from + " between " + start + " - interval '7 hours' and " + start
	)
	for name, c := range map[string]struct{ sql, config, want string }{
		"a look-back":              {sql: lookBack, want: "{7 0} true"},
		"its own window":           {sql: from + " = " + start, want: "{0 0} true"},
		"declared":                 {sql: lookBack, config: tp.Hourly + declaring(`{"parent": {"before": 2}}`), want: "{2 0} true"},
		"through a view":           {sql: "select id from {{ ref('v') }} where h = " + start + " + interval '1 hour'", want: "{0 1} true"},
		"its day of a daily table": {sql: "select id from {{ ref('daily') }} where at::date = " + start + "::date", want: "{0 0} true"},
		"the day so far":           {sql: from + " between date_trunc('day', " + start + ") and " + start, want: "{0 0} false"},
		"unbounded":                {sql: from + " <= " + start, want: "{0 0} false"},
		"also whole":               {sql: lookBack + " and id in (select id from " + parent + ")", want: "{0 0} false"},
		"another column":           {sql: "select id from " + parent + " where" + inWindow("loaded"), want: "{0 0} false"},
		"after a window function":  {sql: "select * from (select *, lag(id) over (order by id) from " + parent + ") p where _partition_hourly = " + start, want: "{0 0} false"},
		"through a table":          {sql: "select id from {{ ref('stored') }} where _partition_hourly = " + start, want: "{0 0} false"},
	} {
		t.Run(name, func(t *testing.T) {
			m := readerOf(t, c.sql, c.config, tp.Model("v", "select id, _partition_hourly as h from "+parent), tp.Model("stored", "select * from "+parent, table))
			margin, known := m.MarginOn(m.Parents[0], m.Upstream()[0].Node)
			if got := fmt.Sprint(margin, known); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
