//go:build cgo

package sqltext_test

import (
	"cmp"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/sqltext"
)

// queryGrammar makes queries of which many are valid. <rule> is a random line of that rule.
var queryGrammar = map[string][]string{
	"query": {"<select>", "<select>", "<select>", "<select> <tail>", "with <cte> <select>", "with <cte>, <cte> select * from <with>",
		"with recursive <cte> select * from <with>", "(<query>)", "(<select>) limit 1", "<select> <setop> <select>",
		"select 1 <alias> <setop> select 2 <alias> <setop> (select 3 <alias>)", "from <from>", "from <from> select <items>"},
	"select": {"select <items> from <from>", "select <items> from t", "select <star> from <from>", "select <star>, <item> from <from>",
		"select distinct <items> from t", "select distinct on (a) <item> from t", "select <items>, from t", "select 1 <alias>, 2 <alias>"},
	"cte":   {"<with> as (<query>)", "<with>(<name>) as (<select>)", "<with> as not materialized (<select>)"},
	"with":  {"w", "w", "W", `"W"`, "u"},
	"setop": {"union", "union all", "union all by name", "union by name", "intersect", "except"},
	"tail":  {"where true", "order by 1", "limit 1 offset 0", "group by all", "window win as ()", "fetch first 1 rows only", "-- , z\n"},
	"from": {"<table>", "<table>", "<table> <join>", "t <join>", "t <join> <join>", "v, t <join>", "t x <join>", "(t <join>)",
		"t pivot (sum(a) for b in (1))", "t <join> unpivot (p for q in (b))"},
	"table": {"t", "u", "u", "u y", "v", "v as y", "w", "u y(<name>)", "(<query>) y", "(<query>) x", "lateral (select 1 <alias>) z",
		"(values (1, 2)) y(<name>, <name>)", "(values (1, 2)) y(<name>)", "generate_series(1, 2) y(<name>)", "u tablesample system (10)"},
	"join": {", <table>", "cross join <table>", "<side> join <table> on <condition>", "<side> join <table> using (<keys>)",
		"<side> join <table> using (<keys>)", "natural <side> join <table>", "positional join <table>"},
	"side":      {"", "inner", "left", "right outer", "full", "semi", "anti", "asof"},
	"keys":      {"a", "a", "c", "c, a", "a, c"},
	"condition": {"true", "t.b = 1 and left('a', 1) is not null", "(1 = 1)", "t.b between 1 and 2"},
	"star":      {"*", "*", "*", "t.*", "y.*", "x.*", "u.*", "* <modifier>", "* <modifier> <modifier>", "t.* <modifier>", "y.* <modifier>"},
	"modifier": {"exclude <column>", "exclude (<column>, <column>)", "except (<column>)", "replace (1 as <column>)", "replace 1 as b",
		"rename (<column> as <name>)", "rename <column> as <name>", "like 'a%'"},
	"items":  {"<item>", "<item>", "<item>, <item>"},
	"item":   {"<value>", "<column>", "<value> <alias>", "<value> <alias>", "<name>: <value>", "<other>", "<other> <alias>", "<other> <alias>"},
	"alias":  {"<name>", "as <name>", "/* as z */ AS <name>"},
	"name":   {"a", "d", "e", "f", "g", "H", `"I"`, `"j ""k"`, "day", "precision", "zone", "end", "order", "filter", "at", "top", "É", "isnull"},
	"column": {"a", "b", "c", "A", `"b"`, "t.b", "d"},
	"value": {"<column>", "<column>", "1", "1e3", "(<value>)", "- <value>", "<value> * <value>", "<value>::<type>", "cast(<value> as <type>)",
		"abs(<value>)", "case when true then <value> end", "case <value> when 1 then 2 else 3 end", "(select <value>)", "sum(a) over ()",
		"count(*) filter (where true) over ()", "([<value>])[1]", "(array[<value>])[1]", "null"},
	"type": {"int", "double precision", "numeric(9, 2)"},
	"other": {"<value> is not null", "<value> isnull", "<value> not null", "<value> is not distinct from <value>", "not true", "current_date",
		"<value> not between 1 and <value>", "<value> in (1, 2)", "interval '1' day", "interval 1 day", "interval '1 day'", "interval (a) hours",
		"date '2024-01-02'", "now() at time zone 'utc'", "'a' like 'b' escape 'c'", `'a' collate "C"`, "'a'::character varying",
		"now()::timestamp without time zone", "'1'::interval day", "timestamp with time zone '2024-01-02'", "E'\\', '", "$$, $$", "t", "(t).a",
		"(t).*", "(t.*)", "({'p': 1}).p", "unnest({'p': 1, 'q': 2})", "unnest([1])", "columns('a|b')", "'a' ~~ 'b'", "a::text::int[]", "user"},
}

func generate(random *rand.Rand, rule string) string {
	var out strings.Builder
	rest := queryGrammar[rule][random.IntN(len(queryGrammar[rule]))]
	for rest != "" {
		var text, inner string
		text, rest, _ = strings.Cut(rest, "<")
		out.WriteString(text)
		inner, rest, _ = strings.Cut(rest, ">")
		if inner != "" {
			out.WriteString(generate(random, inner))
		}
	}
	return out.String()
}

// A database runs a statement, and returns its column names and its first value as text.
type database func(statement string) (names []string, first string, err error)

func TestAgainstDuckDB(t *testing.T) {
	db, err := sql.Open("duckdb", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxOpenConns(1) // temporary tables belong to one connection
	checkAgainst(t, adapter.Spec("duckdb").Dialect, func(statement string) (names []string, first string, err error) {
		rows, err := db.Query(statement)
		if err != nil {
			return nil, "", err
		}
		defer func() { _ = rows.Close() }()
		names, err = rows.Columns()
		if rows.Next() {
			_ = rows.Scan(&first) // fails for several columns, when nobody asks for the value
		}
		return names, first, cmp.Or(err, rows.Err())
	})
}

func TestAgainstPostgres(t *testing.T) {
	if os.Getenv("PGHOST") == "" {
		t.Skip("needs a PostgreSQL server: set PGHOST and the other PG variables")
	}
	conn, err := pgconn.Connect(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(t.Context()) }()
	checkAgainst(t, adapter.Spec("postgres").Dialect, func(statement string) (names []string, first string, err error) {
		reader := conn.ExecParams(t.Context(), statement, nil, nil, nil, nil)
		for _, field := range reader.FieldDescriptions() {
			names = append(names, field.Name)
		}
		if reader.NextRow() {
			first = string(reader.Values()[0])
		}
		_, err = reader.Close()
		return names, first, err
	})
}

func checkAgainst(t *testing.T, d sqltext.Dialect, run database) {
	tables := map[string][]string{"t": {"b", "a", "c"}, "u": {"c", "d", "a"}, "v": {"e", "a"}}
	for name, columns := range tables {
		if _, _, err := run(fmt.Sprintf("create temporary table %s (%s int)", name, strings.Join(columns, " int, "))); err != nil {
			t.Fatal(err)
		}
	}
	realNames := func(query string) []string {
		names, _, err := run(query)
		if err != nil {
			return nil
		}
		for i, name := range names {
			names[i] = d.Name(sqltext.Token{Kind: sqltext.QuotedName, Text: d.QuoteName(name)})
		}
		return names
	}

	const awkward = "a'b\\'\"\n-- $$ /* é\\"
	names, text, err := run("select " + d.QuoteString(awkward) + " as " + d.QuoteName(awkward))
	if err != nil || text != awkward || names[0] != awkward {
		t.Errorf("quoted text came back as %q named %q, %v", text, names, err)
	}

	random, compared := rand.New(rand.NewPCG(1, 2)), 0
	for range 5000 {
		query := generate(random, "query")
		columns, ok := d.OutputColumns(query, func(name []string) []string { return tables[name[0]] })
		if !ok {
			continue
		}
		want := realNames(query)
		if want == nil {
			continue
		}
		compared++
		// A column list has the syntax of an INSERT list.
		echo := fmt.Sprintf("select * from (select 1%s) x(%s)", strings.Repeat(", 1", len(columns)-1), strings.Join(columns, ", "))
		if !slices.Equal(realNames(echo), want) {
			t.Errorf("%s\ngot %q, want %q", query, columns, want)
		}
	}
	t.Logf("compared %d queries", compared)
	if compared < 500 {
		t.Error("too few queries were both valid and understood")
	}
}
