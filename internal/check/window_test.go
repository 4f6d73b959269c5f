package check

import (
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
)

// shorthand keeps each case on a line.
var shorthand = strings.NewReplacer(
	"$start", "'{{ var('lo') }}'", "$end", "'{{ var('hi') }}'", "$last", "'{{ var('last') }}'",
	"$batchStart", "'{{ model.batch.event_time_start }}'", "$batchEnd", "'{{ model.batch.event_time_end }}'",
	"$events", "{{ source('raw', 'events') }}", "$log", "{{ source('raw', 'log') }}", "$texts", "{{ source('raw', 'texts') }}",
)

// byVars is a model with a var for each edge of its window. Meta is more keys of meta.dbtpart.
func byVars(grain, sql, meta string, config ...string) node {
	vars := `"vars": {"lo": "{start}", "hi": "{end}", "last": "{last}"}`
	own := `"unique_key": "id", "meta": {"dbtpart": {` + meta + `"grain": "` + grain + `", "column": "day", ` + vars + `}}`
	return hourly(shorthand.Replace(sql), append([]string{own}, config...)...)
}

func daily(sql string, config ...string) node { return byVars("day", sql, "", config...) }

func byBatch(sql string, config ...string) node { return batches(shorthand.Replace(sql), config...) }

type windowCase struct {
	model   node
	want    Rule
	adapter string
	files   files
}

func typed(n node, types ...string) node {
	columns := node{}
	for i := 0; i < len(types); i += 2 {
		columns[types[i]] = node{"name": types[i], "data_type": types[i+1]}
	}
	return n.With("columns", columns)
}

func runCases(t *testing.T, cases map[string]windowCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := testproject.Write(t, c.files, c.model,
				typed(testproject.Source("events"), "ts", "timestamp", "d", "date", "tz", "timestamptz"),
				typed(testproject.Source("log", `"event_time": "at"`), "at", "timestamptz"),
				typed(testproject.Source("texts", `"event_time": "dt"`), "dt", "varchar(10)"),
				testproject.Model("handed_on", shorthand.Replace("select ts as seen from $events")),
				typed(testproject.Model("days", shorthand.Replace("select date_trunc('day', ts) as seen from $events")), "seen", "timestamp"))
			if c.adapter != "" {
				text := testproject.Read(t, dir, "target/manifest.json")
				if adapter.Spec(c.adapter).Features&sqltext.BacktickNames != 0 {
					text = strings.ReplaceAll(text, `\"db\".\"raw\".\"events\"`, "`db`.`raw`.`events`")
				}
				testproject.Put(t, dir, files{"target/manifest.json": strings.Replace(text, `"adapter_type":"postgres"`, `"adapter_type":"`+c.adapter+`"`, 1)})
			}
			report, err := checkProject(t, manifest.Options{ProjectDir: dir, ProfilesDir: dir})
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, f := range report.Findings {
				got = append(got, string(f.Rule))
			}
			if strings.Join(got, " ") != string(c.want) {
				t.Errorf("want %q, got\n%s", c.want, report.Text())
			}
		})
	}
}

// conditions makes a daily model of each WHERE clause.
func conditions(want Rule, faults, sound []string) map[string]windowCase {
	cases := map[string]windowCase{}
	for _, where := range faults {
		cases[where] = windowCase{model: daily("select id from $events e where " + where), want: want}
	}
	for _, where := range sound {
		cases[where] = windowCase{model: daily("select id from $events e where " + where)}
	}
	return cases
}

func TestInclusiveEnd(t *testing.T) {
	cases := conditions(InclusiveEnd, []string{
		"ts >= $start and ts <= $end",
		"$start <= ts and ($end >= e.ts)",
		"ts BETWEEN $start AND $end order by 1",
		"ts::date between date $start and cast($end as date)",
		"x >= $start and x <= to_timestamp($end, 'YYYY-MM-DD') at time zone 'UTC'",
		"ts between $start and $start::date + interval '1 day'",
		"ts between $start and dateadd(hour, 24, $start)",
		"d between $start and date_add(date($start), interval 1 day)",
		"d between $start and $last::date + 1",
	}, []string{
		"ts >= $start and ts < $end",
		"ts > $start and ts <= $end",
		"ts between $start and $end::timestamp - interval '1 second'",
		"d between $start and $end::date - 1",
		"ts between $start and $end and ts <> $end",
		"ts >= $start and ts + interval '1 day' <= $end",
		"valid_from <= $end and valid_to >= $start",
		"ts not between $start and $end",
		"not (ts >= $start and ts <= $end)",
		"case when id > 0 and ts between $start and $end then true end",
		"ts >= $start and )) <= between and ( select from , join group",
	})
	const wide = "select id, ts from $events where ts between $start and $end"
	cases["batch"] = windowCase{model: byBatch("select id from $events where ts between $batchStart and $batchEnd"), want: InclusiveEnd}
	cases["batch that dbt filters"] = windowCase{model: byBatch("select id from $log where at between $batchStart and $batchEnd")}
	cases["month"] = windowCase{model: byVars("month", "select id from t where d between $start and add_months($start, 1)", ""), want: InclusiveEnd}
	cases["days around an hour"] = windowCase{model: byVars("hour", "select id from t where d between date($start) and date($end)", "")}
	cases["bounds in a CTE"] = windowCase{model: daily("with b as (select $start as lo, $end as hi) select id from $events, b where ts between lo and (select hi from b)"), want: InclusiveEnd}
	cases["cut afterwards"] = windowCase{model: daily("with w as (" + wide + ") select id from w where ts < $end")}
	cases["declared"] = windowCase{model: byVars("day", wide, `"writes": {"after": 1}, `)}
	cases["in an aggregate"] = windowCase{model: daily("select count(*) filter (where ts between $start and $end) from t")}
	runCases(t, cases)
}

func TestExclusiveLast(t *testing.T) {
	cases := conditions(ExclusiveLast, []string{
		"d >= $start and d < $last",
		"d >= $start::date - 3 and date $last > d",
		"ts >= $start and ts < '{{ var('last') }} 23:59:59'",
	}, []string{
		"d >= $start and d <= $last",
		"d >= $start and d < $last::date + 1",
		"d >= $start::date - 3 and d < $start",
		"d = $last and id not in (select id from t where d < $last)",
	})
	cases["hour"] = windowCase{model: byVars("hour", "select id from t where ts >= $start and ts < $last", ""), want: ExclusiveLast}
	runCases(t, cases)
}

func TestOnlyMidnight(t *testing.T) {
	cases := conditions(OnlyMidnight, []string{
		"ts between $start and $last",
		"e.tz <= date $last",
		"ts = $start",
		"ts between $start and $end::date - 1",
		"cast(x as timestamp) between $start and $last",
	}, []string{
		"d between $start and $last",
		"x between $start and $last",
		"ts::date between $start and $last",
		"date_trunc('day', ts) = $start",
		"d::timestamp = $start",
		"ts <= $start",
		"ts = '{{ var('lo') }} 00:00:00'",
		"ts between $start and '{{ var('last') }} 23:59:59.999999'",
	})
	catalog := files{"target/catalog.json": `{"nodes": {}, "sources": {"source.p.raw.events": {
		"metadata": {"database": "db", "schema": "raw", "name": "events", "type": "BASE TABLE"},
		"columns": {"x": {"name": "x", "index": 1, "type": "timestamp without time zone"}}}}}`}
	cases["catalog"] = windowCase{model: daily("select id from $events where x = $start"), files: catalog, want: OnlyMidnight}
	cases["month"] = windowCase{model: byVars("month", "select id from $events where ts between $start and $last", ""), want: OnlyMidnight}
	cases["renamed"] = windowCase{model: daily("with e as (select ts as seen from $events) select 1 from e where seen = $start"), want: OnlyMidnight}
	cases["cut in a CTE"] = windowCase{model: daily("with e as (select ts::date as ts from $events) select 1 from e where ts = $start")}
	cases["handed on"] = windowCase{model: daily("select 1 from {{ ref('handed_on') }} where seen = $start"), want: OnlyMidnight}
	cases["cut upstream"] = windowCase{model: daily("select 1 from {{ ref('days') }} where seen = $start")}
	cases["another table's"] = windowCase{model: daily("select 1 from $events e join t using (id) where t.ts = $start")}
	runCases(t, cases)
}

func TestCoarseKey(t *testing.T) {
	const (
		window    = " from $events where ts >= $start and ts < $end"
		byDay     = `"unique_key": "day"`
		totals    = "select ts::date as day, shop, extract(hour from ts) as n, count(*)" + window + " group by 1, 2, 3"
		months    = "select date_trunc('month', ts) as day"
		overwrite = `"incremental_strategy": "insert_overwrite", "unique_key": null, "partition_by": `
	)
	runCases(t, map[string]windowCase{
		"date under hours":  {model: byVars("hour", totals, "", byDay), want: CoarseKey},
		"a stored date":     {model: byVars("hour", "select *"+window, "", `"unique_key": "d"`), want: CoarseKey},
		"totals":            {model: byVars("hour", totals, "", `"unique_key": ["day", "shop"]`), want: CoarseKey},
		"month under days":  {model: daily("with m as ("+months+window+") select * from m", byDay), want: CoarseKey},
		"an expression":     {model: daily("select ts"+window, `"unique_key": "date_trunc('week', ts)"`), want: CoarseKey},
		"batch":             {model: byBatch("select date_trunc('year', at) as day from $log", byDay), want: CoarseKey},
		"granularity":       {model: byVars("hour", "select ts"+window, "", overwrite+`{"field": "ts", "data_type": "timestamp"}`), adapter: "bigquery", want: CoarseKey},
		"partition columns": {model: daily(months+window, overwrite+`["day"]`), adapter: "databricks", want: CoarseKey},
		"quarter":           {model: byVars("month", "select date_trunc('quarter', ts) as day"+window, "", byDay), want: CoarseKey},
		"same granularity":  {model: daily("select ts"+window, overwrite+`{"field": "ts", "data_type": "timestamp"}`), adapter: "bigquery"},
		"date under days":   {model: daily(totals, byDay)},
		"with the hour":     {model: byVars("hour", totals, "", `"unique_key": ["day", "n"]`)},
		"with an ID":        {model: daily(months+", id"+window, `"unique_key": ["day", "id"]`)},
		"declared":          {model: byVars("hour", totals, `"writes": {"before": 23}, `, byDay)},
		"month to date":     {model: daily(months+" from t where ts >= date_trunc('month', date $start) and ts < $end", byDay)},
		"changed months":    {model: daily("with m as ("+months+window+") select m.day, count(*) from m join t on t.month = m.day group by 1", byDay)},
		"months in a list":  {model: daily(months+" from t where month in ("+months+window+")", byDay)},
		"adds to its table": {model: daily(months+window+" and exists (select 1 from {{ this }})", byDay)},
	})
}

func TestTextEventTime(t *testing.T) {
	const recast = "select id, dt::date as at from "
	runCases(t, map[string]windowCase{
		"input":         {model: byBatch(recast + "$texts"), want: TextEventTime},
		"its own":       {model: byBatch("select id, cast(at as text) as at from $log"), want: TextEventTime},
		"declared":      {model: typed(byBatch("select id, to_char(at, 'YYYY-MM-DD') as at from $log"), "at", "text"), want: TextEventTime},
		"cast since":    {model: typed(byBatch("select id, at::date as at from $log"), "at", "text")},
		"typed bounds":  {model: byBatch(recast + "$texts"), adapter: "snowflake"},
		"not filtered":  {model: byBatch(recast + "{{ source('raw', 'texts').render() }} where dt::date = $batchStart::date")},
		"not a batch":   {model: daily(recast + "$texts where dt = $start")},
		"a proper time": {model: byBatch("select id, at from $log")},
	})
}

func TestSessionZone(t *testing.T) {
	const (
		totals = "select cast(at as date) as day, count(*) from $log group by 1"
		tokyo  = `"pre-hook": [{"sql": "set time zone 'Asia/Tokyo'"}]`
		byDays = "select date_trunc('day', tz) as day from $events where "
	)
	profile := files{"profiles.yml": "p: {target: dev, outputs: {dev: {type: duckdb, path: db.duckdb, schema: mart, settings: {TimeZone: Asia/Tokyo}}}}"}
	runCases(t, map[string]windowCase{
		"hook":              {model: byBatch(totals, tokyo), want: SessionZone},
		"header":            {model: byBatch(totals, `"sql_header": "SET LOCAL timezone TO 'Europe/London';"`), want: SessionZone},
		"profile":           {model: byBatch(totals, `"unique_key": null`), adapter: "duckdb", files: profile, want: SessionZone},
		"key":               {model: daily(byDays+"tz >= '{{ var('lo') }} 00:00:00+00:00' and tz < '{{ var('hi') }} 00:00:00+00:00'", tokyo, `"unique_key": "day"`), want: SessionZone},
		"bounds in session": {model: daily(byDays+"tz >= $start and tz < $end", tokyo, `"unique_key": "day"`)},
		"unknown zone":      {model: byBatch(totals)},
		"set back":          {model: byBatch(totals, tokyo, `"sql_header": "set timezone = 'UTC';"`)},
		"same offset":       {model: byBatch(totals, `"sql_header": "set timezone = 'Africa/Abidjan';"`)},
		"another statement": {model: byBatch(totals, `"pre-hook": [{"sql": "update t set timezone = 'Asia/Tokyo'"}]`)},
		"zone named":        {model: byBatch("select (at at time zone 'UTC')::date as day from $log group by 1", tokyo)},
		"only a column":     {model: byBatch("select id, at, at::date as day from $log", tokyo)},
		"zoneless":          {model: byBatch("select ts::date from $events where ts >= $batchStart and ts < $batchEnd group by 1", tokyo)},
	})
}

func TestEmptyPartitionByOverwritesTable(t *testing.T) {
	cases := map[string]windowCase{}
	for by, want := range map[string]Rule{"null": OverwritesTable, "[]": OverwritesTable, `["day"]`: ""} {
		config := `"incremental_strategy": "insert_overwrite", "unique_key": null, "partition_by": ` + by
		cases[by] = windowCase{model: daily("select date $start as day", config), adapter: "databricks", want: want}
	}
	runCases(t, cases)
}

func TestBoundIsFoundOnItsLine(t *testing.T) {
	dir := testproject.Write(t, nil, daily("select id from t where ts <= '2030-01-01'\nand ts >= $start\nand ts <= $end -- want inclusive-end"))
	report, err := checkProject(t, manifest.Options{ProjectDir: dir})
	if err != nil {
		t.Fatal(err)
	}
	wantFindings(t, dir, "", report)
}
