package sqltext_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
)

func TestOrigins(t *testing.T) {
	for query, want := range map[string]string{
		"select now() as x":                                       "now()",
		"select 1 as y, now() x from t":                           "now()",
		"select x from t":                                         "column",
		"select y from t":                                         "",
		"select now() as y -- as x":                               "",
		"select now() + 1 as x":                                   "now() + 1",
		"select 1 + now()::date as x":                             "1 + now()::date",
		"select (now() at time zone 'UTC')::timestamp(0) as x":    "now() 1:utc 0:timestamp ( 0 )",
		"select now()::timestamptz at time zone 'utc' as x":       "now() 0:timestamptz 1:utc",
		"select cast(date_trunc('day', t.y) as date) as x from t": "column 3:day 0:date",
		"select timestamp with time zone '2024-01-01' as x":       "'2024-01-01' 0:timestamp with time zone",
		"with a as (select now() as y), b as (select y as x from a) select * from b":                 "now()",
		"with a as (select now() as x) select x from t":                                              "column",
		"with a as (select now() as x) select t.x from t, a":                                         "column",
		"with a as (select now() as x) select a.* from t cross join a":                               "now()",
		"with a as (select now() as x) select a.x from t left join a on true":                        "now() nullable",
		"with a as (select now() as x) select a.x from a left join t on true":                        "now()",
		"with a as (select now() as x) select a.x from a full join t on true":                        "now() nullable",
		"with a(y, x) as (select now() as x, 1 as y) select * from a":                                "",
		"with recursive a as (select now() as x union all select x from a) select * from a":          "",
		"select max(x) as x from (select now() as x) s":                                              "now() nullable",
		"select now() as x, 1 as y union all select old, now() as x from t":                          "now(); column",
		"select 1 as y, now() as x union all select 2, now()":                                        "now(); now()",
		"select now() as x union all select * from t":                                                "",
		"select now() as x, 1 as y union all by name select now() as y, 1 as x":                      "",
		"select *, now() as x from t":                                                                "now()",
		"select *, now() as x from (select old as x from t) s":                                       "",
		"select * exclude (x), now() as x from (select old as x from t) s":                           "now()",
		"select * replace (old as x) from (select now() as x, 1 as old) s":                           "1",
		"select * rename (old as x) from t":                                                          "",
		"select y as x from (select * from t where is_filter) s":                                     "filtered",
		"select y as x from (select * from t where is_filter) s join u on true":                      "filtered",
		"select s.y as x from (select * from t where is_filter) s join u on true":                    "filtered",
		"select u.y as x from (select * from t where is_filter) s join u on true":                    "column",
		"select z as x from (select * from t where is_filter) s":                                     "column",
		"select case when a then now() else old end as x from t":                                     "case when a then now() else old end",
		"select x from " + strings.Repeat("(select x from ", 300) + "t" + strings.Repeat(") s", 300): "",
	} {
		var got []string
		for _, origin := range adapter.Spec("duckdb").Origins(query, "x", func(where, column string) bool { return where == "is_filter" && column == "y" }) {
			text := origin.Expression
			if text == "" {
				text = map[bool]string{true: "filtered", false: "column"}[origin.Filtered]
			}
			for _, conversion := range origin.Conversions {
				text += fmt.Sprintf(" %d:%s", conversion.Kind, conversion.Argument)
			}
			if origin.Nullable {
				text += " nullable"
			}
			got = append(got, text)
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%.100s\n got %q, want %q", query, got, want)
		}
	}
}

func FuzzOrigins(f *testing.F) {
	f.Add("with a as (select *, cast(now() as date)::x at time zone 'utc' x from t left join u using (x) where y) select * replace (max(x) as x) from a union all (select 1)")
	f.Fuzz(func(t *testing.T, query string) {
		for _, origin := range adapter.Spec("duckdb").Origins(query, "x", nil) {
			if !strings.Contains(query, origin.Expression) {
				t.Errorf("%q is not in the query", origin.Expression)
			}
		}
	})
}
