package scope_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/scope"
)

var (
	postgres = narrower("postgres")
	hour     = partition.Calendar{Grain: partition.Hour}.At(time.Date(2024, 1, 2, 10, 0, 0, 0, time.UTC))
)

func TestWhatIsNotAStamp(t *testing.T) {
	for _, query := range []string{
		"select 1 as id", "select s from t", "select * from t -- now() as s", "select current_date as s", "select now()::date as s",
		"select date_trunc('hour', now()) as s", "select now() - interval '1 day' as s", "select coalesce(old, now()) as s from t",
		"select now() at time zone 'Asia/Tokyo' as s", "select now()::timestamp at time zone 'utc' as s", "select now()::text as s",
		"select '2024-01-02 10:00:00'::timestamp as s", "select '2001-02-03'::timestamp as s", "select '2001-02-03 04:05:06+09:00' as s",
		"select now() as s union all select s from t", "select now() as s union all select now() at time zone 'utc'",
		"select c.s from t left join (select now() as s) c on t.ok", `select now() as "S"`,
	} {
		if stamp, why := postgres.ReadStamp(query, postgres.Column("s"), ""); stamp != nil || why == "" {
			t.Errorf("%s gives %+v", query, stamp)
		}
	}
	if stamp, _ := postgres.ReadStamp("select now() as s", postgres.Column("s"), "date"); stamp != nil {
		t.Error("a date column is taken for a stamp")
	}
}

func TestWhatIsNotABound(t *testing.T) {
	const filtered = "(select * from t where c >= '2024-01-02 10:00:00+00:00' and c < '2024-01-02 11:00:00+00:00') f"
	for _, query := range []string{
		"select c from t", "select other as c from " + filtered, "select c + interval '1 day' as c from " + filtered,
		"select u.c from " + filtered + " join u on true", "select c from " + filtered + " union all select c from u",
		"select c::text as c from " + filtered, "select c from " + strings.Replace(filtered, "and", "or", 1),
		"select c from " + strings.Replace(filtered, "10:00", "09:00", 1),
	} {
		if postgres.ReadBound(query, postgres.Column("c"), hour) != nil {
			t.Errorf("%s is taken as bounded", query)
		}
	}
}

func TestEachWarehousesConditions(t *testing.T) {
	const from, to = "'2024-01-02 10:00:00+00:00'", "'2024-01-02 11:00:00+00:00'"
	for _, c := range []struct{ adapter, clock, stamp, filter, columnType, window string }{
		{"postgres", "now()", "s >= timestamptz 'M+00:00'", "c >= " + from + " and c < " + to, "timestamp", "c >= timestamp '2024-01-02 10:00:00' and c < timestamp '2024-01-02 11:00:00'"},
		{"duckdb", "current_localtimestamp()", "s >= timestamptz 'M+00:00'", "c >= " + from + " and c < " + to, "DATE", "c >= date '2024-01-02' and c <= date '2024-01-02'"},
		{"redshift", "getdate()", "s >= timestamptz 'M+00:00'", "c >= " + from + " and c < " + to, "", "c >= " + from + " and c < " + to},
		{"snowflake", "convert_timezone('UTC', current_timestamp())", "s >= to_timestamp_tz('M+00:00')", "c >= to_timestamp_tz(" + from + ") and c < to_timestamp_tz(" + to + ")", "DATE", "c >= to_timestamp_tz(" + from + ") and c < to_timestamp_tz(" + to + ")"},
		{"snowflake", "convert_timezone('UTC', current_timestamp())::timestamp_ntz", "s >= to_timestamp_ntz('M')", "c >= " + from + " and c < " + to, "", "c >= " + from + " and c < " + to},
		{"bigquery", "current_timestamp()", "s >= timestamp 'M+00:00'", "cast(c as timestamp) >= " + from + " and cast(c as timestamp) < " + to, "datetime", "c >= datetime '2024-01-02 10:00:00' and c < datetime '2024-01-02 11:00:00'"},
		{"bigquery", "current_datetime()", "s >= datetime 'M'", "cast(c as timestamp) >= " + from + " and cast(c as timestamp) < " + to, "timestamp", "c >= timestamp " + from + " and c < timestamp " + to},
		{"databricks", "current_timestamp()", "s >= timestamp 'M+00:00'", "c >= " + from + " and c < " + to, "timestamp", "c >= timestamp " + from + " and c < timestamp " + to},
	} {
		w := narrower(c.adapter)
		query := "select c, " + c.clock + " as s from (select * from t where " + c.filter + ")"
		stamp, _ := w.ReadStamp(query, w.Column("s"), "")
		bound := w.ReadBound(query, w.Column("c"), hour)
		if stamp == nil || bound == nil {
			t.Fatalf("%s: %s gives %v and %v", c.adapter, query, stamp, bound)
		}
		bound.Type, bound.Calendar.Grain = c.columnType, partition.Hour
		if got := w.Within(bound, []partition.Window{hour}); stamp.Since("M") != c.stamp || got != "("+c.window+" or c is null)" {
			t.Errorf("%s: got %s and %s", c.adapter, stamp.Since("M"), got)
		}
	}
}

func TestAColumnsNameStaysAName(t *testing.T) {
	if got := postgres.Column(`a"; drop table t --`).SQL; got != `"a""; drop table t --"` {
		t.Errorf("got %s", got)
	}
}

const relation = `"db"."s"."orders"`

func testOf(name, where, sql, arguments string) scope.Test {
	source := relation
	if where != "" {
		source = "(select * from " + relation + " where " + where + ") dbt_subquery"
	}
	sql = strings.NewReplacer("MODEL", source, "TABLE", relation).Replace(sql)
	return scope.Test{Name: name, Arguments: gjson.Parse(arguments), Select: sql, Source: source, Relation: relation}
}

func decide(test scope.Test) scope.Rule {
	return postgres.Decide(test, postgres.Column("stamp"), postgres.Column("day"))
}

func TestEachKindOfTest(t *testing.T) {
	const fresh = "(select * from TABLE where S)"
	for _, c := range []struct {
		name, sql, arguments string
		optedIn              bool
		want                 string // "" for whole
	}{
		{"not_null", "select a from MODEL where a is null", "", false, "select a from " + fresh + " dbt_subquery where a is null"},
		{"relationships", "select a from MODEL except select id from TABLE", "", false, "select a from " + fresh + " dbt_subquery except select id from TABLE"},
		{"unique", "select a from MODEL", `{"column_name": "a || b"}`, false, "select a from (select * from TABLE where (a || b) in (select (a || b) from TABLE where S)) dbt_subquery"},
		{"unique", "select a from MODEL", `{"column_name": "a, b"}`, false, ""},
		{"dbt_utils.unique_combination_of_columns", "select a from MODEL", `{"combination_of_columns": "{{ var('keys') }}"}`, false, ""},
		{"dbt_utils.expression_is_true", "select 1 from MODEL where not(orders.a > 0)", "", false, "select 1 from " + fresh + ` "orders" where not(orders.a > 0)`},
		{"dbt_utils.expression_is_true", "select 1 from MODEL where not(a < (select avg(a) from TABLE))", "", false, ""},
		{"dbt_utils.recency", "select max(a) from MODEL", "", false, ""},
		{"dbt_expectations.expect_column_values_to_be_between", "select a > 0 from MODEL", "", false, "select a > 0 from " + fresh + " dbt_subquery"},
		{"dbt_expectations.expect_column_values_to_be_between", "select sum(a) > 0 from MODEL", "", false, ""},
		{"dbt_expectations.expect_column_values_to_be_between", "select b, a > 0 from MODEL group by b", "", false, ""},
		{"dbt_expectations.expect_column_values_to_be_between", "select a > lag(a) over () from MODEL", "", false, ""},
		{"", "select 1 from TABLE", "", false, ""},
		{"", "select 1 from TABLE a join TABLE as b on true", "", true, "select 1 from " + fresh + " a join " + fresh + " as b on true"},
		{"", "select 1 from TABLE join TABLE b on true", "", true, ""},
		{"", "select 'TABLE' from TABLE", "", true, ""},
		{"", "select TABLE.a from TABLE", "", true, ""},
	} {
		test := testOf(c.name, "", c.sql, c.arguments)
		test.OptedIn = c.optedIn
		rule := decide(test)
		got := strings.ReplaceAll(postgres.Narrow(test, rule, scope.Scope{Stamp: "S"}), relation, "TABLE")
		if whole := strings.ReplaceAll(c.sql, "MODEL", "TABLE"); rule.Why == "" || (rule.Kind == scope.Whole) != (c.want == "") || got != c.want && (c.want != "" || got != whole) {
			t.Errorf("%s %s\n got %s (%s)\nwant %s", c.name, c.sql, got, rule.Why, c.want)
		}
	}

	test := testOf("dbt_utils.unique_combination_of_columns", "", "select a from MODEL", `{"combination_of_columns": ["a", "DAY"]}`)
	if got := postgres.Narrow(test, decide(test), scope.Scope{Stamp: "S", Window: "W"}); got != "select a from (select * from "+relation+" where W) dbt_subquery" {
		t.Errorf("a key with the partition column gives %s", got)
	}
	test.Overridden = true
	if decide(test).Kind != scope.Whole {
		t.Error("a test that the project overrides is scoped")
	}
}

func TestWhere(t *testing.T) {
	for where, want := range map[string]string{
		"a = 1 or b = 2":                                           "a = 1 or b = 2",
		"created_at > now() - interval '1 day'":                    "created_at > now() - interval '1 day'",
		"a <> 'stamp > now()'":                                     "a <> 'stamp > now()'",
		"stamp >= now() - interval '1 hour'":                       "1 = 1",
		"(a = 1 and (STAMP > dateadd(hour, -1, getdate()))) and b": "(a = 1 and (1 = 1)) and b",
		"current_timestamp - interval '1' hour <= stamp":           "1 = 1",
		"datediff('minute', stamp, now()) < 60":                    "1 = 1",
		"stamp::date = current_date":                               "1 = 1",
		"stamp between now() - interval '1 hour' and now() and a":  "1 = 1 and a",

		"stamp < now() - interval '1 hour'":                                      "whole",
		"stamp::date = current_date - 1":                                         "whole",
		"now() - stamp > interval '1 hour'":                                      "whole",
		"stamp between now() - interval '2 hours' and now() - interval '1 hour'": "whole",
		"stamp > now() - interval '1 hour' or a = 1":                             "whole",
		"not stamp > now() - interval '1 hour'":                                  "whole",
		"stamp > now() - grace":                                                  "whole",
	} {
		test := testOf("not_null", where, "select a from MODEL", "")
		rule := decide(test)
		if want == "whole" {
			if rule.Kind != scope.Whole || postgres.Narrow(test, rule, scope.Scope{}) != test.Select {
				t.Errorf("%s is not left alone", where)
			}
			continue
		}
		kept := "(select * from " + relation + " where " + want + ") dbt_subquery"
		if got := postgres.Narrow(test, rule, scope.Scope{Stamp: "S"}); got != "select a from (select * from "+kept+" where S) dbt_subquery" {
			t.Errorf("%s gives %s (%s)", where, got, rule.Why)
		}
		if got := postgres.Narrow(test, rule, scope.Scope{}); got != "select a from "+kept {
			t.Errorf("without a scope, %s gives %s", where, got)
		}
	}
}

func TestHooksThatWriteRows(t *testing.T) {
	for statement, want := range map[string]bool{
		"update TABLE set a = 1": true, "insert into s.orders (a) values (1)": true, "grant select on t to x; merge into orders using u on true": true,
		"insert into audit select count(*) from TABLE": false, "grant update on TABLE to x": false, "delete from TABLE": false, "analyze TABLE": false,
	} {
		if postgres.Changes(strings.ReplaceAll(statement, "TABLE", relation), "orders") != want {
			t.Errorf("%s: want %t", statement, want)
		}
	}
}

func offers(count int, where string) (all []scope.Offer) {
	stamp, _ := postgres.ReadStamp("select now() as stamp", postgres.Column("stamp"), "")
	for i := range count {
		offer := scope.Offer{ID: fmt.Sprint("model.p.m", i), Stamp: stamp, Since: hour.Start}
		for n := range 10 {
			name, column := []string{"unique", "not_null"}[min(n, 1)], fmt.Sprintf("c%d_%d", i, n)
			test := testOf(name, where, "select "+column+" as "+name+"_field from MODEL", `{"column_name": "`+column+`"}`)
			if n >= 8 {
				test.Select += fmt.Sprintf(" where x in (%d, %d)", i, n)
			}
			offer.Tests = append(offer.Tests, scope.OfferedTest{Test: test, Rule: decide(test)})
		}
		all = append(all, offer)
	}
	return all
}

func TestVariableFitsWindows(t *testing.T) {
	if value, held := postgres.Encode(offers(1000, ""), 32_000); held != 1000 {
		t.Errorf("%d bytes hold only %d models", len(value), held)
	}
	value, held := postgres.Encode(offers(1000, ""), 8000)
	if len(value) > 8000 || held < 200 || !gjson.Valid(value) || len(strings.Fields(gjson.Get(value, "groups.0.models").Str)) != held {
		t.Errorf("%d bytes for %d models", len(value), held)
	}
}

func TestVariableStaysText(t *testing.T) {
	const condition = "stamp > now() - f('{{ 日本😀 }} {% $(x) `y` %PATH% !z! ^ & | \\ \"\n')"
	value, _ := postgres.Encode(offers(1, condition), 32_000)
	if found := regexp.MustCompile("[^ -~]|[$`%!^&|<>#]|\\{\\{").FindString(value); found != "" {
		t.Errorf("%s holds %q", value, found)
	}
	if got := gjson.Get(value, "groups.0.rules.0.drop.0").Str; got != condition {
		t.Errorf("got back %q", got)
	}
}
