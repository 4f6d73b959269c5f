package sqltext_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
)

const model = `-- Clicks and revenue for each campaign and hour.
with clicks as (
    select * from "db"."raw"."clicks"
    where clicked_at >= '2024-01-02 10:00:00' and clicked_at < '2024-01-02 11:00:00'
), campaigns as (
    select id as campaign_id, lower(name) as campaign_name, budget::numeric(18, 2) as budget
    from "db"."raw"."campaigns" where deleted_at is null
), hourly as (
    select
        campaign_id,
        date_trunc('hour', clicked_at) as _partition_hourly,
        count(*) as clicks,
        count(distinct user_id) users,
        sum(case when converted and amount > 0 then amount else 0 end) as revenue
    from clicks
    group by 1, 2
), final as (
    select hourly.*, c.campaign_name, c.budget, revenue / nullif(clicks, 0) as revenue_per_click
    from hourly
    left join campaigns c on c.campaign_id = hourly.campaign_id
)
select * from final`

func tableColumns(name []string) []string {
	return map[string][]string{"s/t": {"a", "B"}, "S/T": {"A"}, "p-1/D/t": {"a"}, "x/items": {"wrong"}}[strings.Join(name, "/")]
}

const twoTables = "with l as (select 1 a, 2 k), r as (select 3 b, 4 k) "

// An empty want means that the columns are not certain.
var columnCases = []struct{ adapter, query, want string }{
	{"postgres", model, "campaign_id _partition_hourly clicks users revenue campaign_name budget revenue_per_click"},
	{"postgres", `select distinct on (a, b) a, t.B, s.t."C", 1 "d", f(x) e from t;`, `a B "C" "d" e`},
	{"postgres", "select t.order, 1 as From, 2 as user, year from t", `"order" "from" "user" year`},
	{"postgres", "select a::double precision, (b), cast(t.c as int), d::timestamp(3) with time zone::text[] from t", "a b c d"},
	{"duckdb", "select a::int from t", ""},
	{"snowflake", "select a::double precision from t", ""},
	{"postgres", "select a::double precision b, interval '1' day c, x is not null d, case when a then b end e", "b c d e"},
	{"postgres", "select a is distinct from b as c, x at time zone 'utc' d, sum(a) over w e from t", "c d e"},
	{"postgres", "select interval '1' day", ""},
	{"postgres", "select now() - interval '1-2' year to month", ""},
	{"postgres", "select x is not null", ""},
	{"postgres", "select x at time zone tz", ""},
	{"postgres", "select a operator(pg_catalog.+) b", ""},
	{"postgres", "select sum(a) over w", ""},
	{"postgres", "select case when a then b end", ""},
	{"postgres", "select not a", ""},
	{"postgres", "select current_date", ""},
	{"postgres", "select (f(x)).* as y", ""},
	{"postgres", "select (t.*) as y from t", ""},
	{"postgres", "select a, A", ""},
	{"postgres", "select a into b from t", ""},
	{"postgres", "select a; select b", ""},
	{"postgres", "select * from s.t", `"a" "B"`},
	{"postgres", "select s.t.*, u.n from s.t, unnest(a) u(n)", `"a" "B" n`},
	{"postgres", "select * from s.t, unnest(a) u(n)", ""},
	{"postgres", "select * from unknown", ""},
	{"postgres", "select * from s.t x(c)", `c "B"`},
	{"postgres", "select * from (values (1, 2)) v(a, b), lateral (select a + b c) w", "a b c"},
	{"postgres", "with recursive n(i) as (select 1 union all select i + 1 from n) select * from n", "i"},
	{"postgres", "with t as (select 1 a) select * from (with t as (select 2 b) select * from t) x, t", "b a"},
	{"postgres", "with t as (select * from t) select * from t", ""},
	{"postgres", `with "T" as (select 1 a) select * from t`, ""},
	{"postgres", "((select 1 a) union select 2 b) order by 1", "a"},
	{"postgres", twoTables + "select * from l join r using (k)", "k a b"},
	{"postgres", twoTables + "select * from l natural full join r", "k a b"},
	{"postgres", twoTables + "select * from l join r on l.k = r.k", ""},
	{"duckdb", twoTables + "select * from l join r using (k)", "a k b"},
	{"duckdb", twoTables + "select * from l anti join r using (k)", "a k"},
	{"duckdb", twoTables + "from l union all by name from r", "a k b"},
	{"duckdb", twoTables + "select * exclude k replace (1 as a) rename b as c, d: 1, from l, r", "a c d"},
	{"duckdb", twoTables + "select * from l pivot (sum(a) for k in (1))", ""},
	{"duckdb", "select unnest(s) as a from t", ""},
	{"duckdb", "select unnest([1, 2]) as a", "a"},
	{"duckdb", "select max(columns('a.*')) as a from t", ""},
	{"redshift", twoTables + "select * exclude a, k from l", ""},
	{"redshift", "select top 5 distinct a from t", "a"},
	{"snowflake", "select * rename a b, v:c.d::string e, 1 as group from s.t", `b e "GROUP"`},
	{"snowflake", "select v:c from t", ""},
	{"snowflake", "select a, offset, b from t", ""},
	{"snowflake", "select prior a from t", ""},
	{"snowflake", "select * ilike '%a%' from s.t", ""},
	{"snowflake", "select * from s.t, lateral flatten(input => a)", ""},
	{"snowflake", "select 1 a ->> select 2 b", ""},
	{"bigquery", "select struct<a int64, b array<string>>(1, []) as s, `c` from t", "s `c`"},
	{"bigquery", twoTables + "select * except (k) from l except distinct select 1", "a"},
	{"bigquery", "select * from `p-1.D`.t", "`a`"},
	{"bigquery", "select * from s.t x, x.items", ""},
	{"bigquery", "select as struct 1 as a", ""},
	{"bigquery", "select a from t |> select b", ""},
	{"bigquery", "select 1 a full outer union all by name select 2 b", ""},
	{"spark", "select a div b from t", ""},
	{"spark", "select map < 1 as a, b > 2 as c, d::map<int, int> e from t", "a c e"},
	{"spark", "select explode(m) as (k, v) from t", ""},
	{"spark", "select * from s.t lateral view explode(a) e as b", ""},
	{"spark", twoTables + "select * from l left semi join r on l.k = r.k", "a k"},
}

func TestOutputColumns(t *testing.T) {
	for _, c := range columnCases {
		columns, ok := adapter.Spec(c.adapter).OutputColumns(c.query, tableColumns)
		if got := strings.Join(columns, " "); got != c.want || ok != (c.want != "") {
			t.Errorf("%s: %s\ngot %q, %v; want %q", c.adapter, c.query, got, ok, c.want)
		}
	}
}

func TestOutputColumnsGivesUpPastItsLimits(t *testing.T) {
	chain := func(length int, link string) string {
		var query strings.Builder
		query.WriteString("with t0 as (select 1 a)")
		for i := range length {
			fmt.Fprintf(&query, ", t%d as (%s)", i+1, strings.ReplaceAll(link, "@", fmt.Sprint("t", i)))
		}
		return fmt.Sprint(query.String(), " select * from t", length)
	}
	d := adapter.Spec("duckdb").Dialect
	if _, ok := d.OutputColumns(chain(500, "from @ union by name from @"), nil); !ok {
		t.Error("a long chain within the limits has no columns")
	}
	for name, query := range map[string]string{
		"brackets": strings.Repeat("(", 1e5) + "select 1 a" + strings.Repeat(")", 1e5),
		"chain":    chain(20_000, "select * from @"),
		"doubling": chain(100, "select *, * from @"),
	} {
		if _, ok := d.OutputColumns(query, nil); ok {
			t.Errorf("%s: got columns", name)
		}
	}
}

func BenchmarkOutputColumns(b *testing.B) {
	b.SetBytes(int64(len(model)))
	b.ReportAllocs()
	for b.Loop() {
		if _, ok := adapter.Spec("postgres").OutputColumns(model, nil); !ok {
			b.Fatal("no columns")
		}
	}
}
