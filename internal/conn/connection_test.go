package conn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

var routes = []struct {
	name    string
	options func(testing.TB) Options
}{
	{"duckdb", func(t testing.TB) Options { needDuckDB(t); return target(t, duckDBOutput()) }},
	{"postgres", func(t testing.TB) Options { return target(t, postgresOutput(testdb.Postgres(t))) }},
	{"duckdb via dbt", func(t testing.TB) Options { return viaDbt(t, target(t, duckDBOutput())) }},
	{"postgres via dbt", func(t testing.TB) Options { return viaDbt(t, target(t, postgresOutput(testdb.Postgres(t)))) }},
}

// TestInterface holds every route to the promises of Connection and Session.
func TestInterface(t *testing.T) {
	for _, route := range routes {
		t.Run(route.name, func(t *testing.T) {
			o := route.options(t)
			s := suite{o, connect(t, o)}
			for _, test := range []struct {
				name string
				run  func(*testing.T)
			}{
				{"values", s.values}, {"text", s.text}, {"scripts", s.scripts}, {"autocommit", s.autocommit},
				{"transactions", s.transactions}, {"errors", s.errors}, {"describe", s.describe},
				{"concurrency", s.concurrency}, {"cancel", s.cancel}, {"release", s.release},
			} {
				t.Run(test.name, test.run)
			}
		})
	}
}

type suite struct {
	Options
	c Connection
}

func (s suite) values(t *testing.T) {
	a := session(t, s.c)
	wantRows(t, a, "|true|false|1|0|12|1.5|100|9007199254740993|1000000000000000000000|-0.25",
		`select null, true, false, 1, 0, 12.00, 1.50, 100::float8, 9007199254740993, 1e21::float8, -0.25::float8`)
	wantRows(t, a, "007|null|True|1.0|| |2024-01-02", `select '007', 'null', 'True', '1.0', '', ' ', date '2024-01-02'`)
	wantRows(t, a, "2024-01-02 03:00:00", `select timestamp '2024-01-02 03:00'`)
	wantRows(t, a, "1|a;|b", `select * from (values (1, 'a'), (null, 'b')) v(n, s) order by s`)
	wantRows(t, a, "", "select 1", "select 2 where false")
	wantRows(t, a, "")
}

func (s suite) text(t *testing.T) {
	a := session(t, s.c)
	for _, text := range []string{
		"{{ 1 + 1 }} {% x %} %s %(a)s 100% $1 ? :a", "\"a\",b\r\n\\n\t\x01\x02\x03 é 日本 😀 \u2028~",
		strings.Repeat(" ", 100_000), strings.Repeat(`é",`, 100_000),
	} {
		wantRows(t, a, text, "select '"+text+"'")
	}
}

func (s suite) scripts(t *testing.T) {
	wantRows(t, session(t, s.c), "6", "create table scripts (n int); insert into scripts values (1); -- one", "-- nothing", "",
		"insert into scripts values (2) -- two", "vacuum scripts", "insert into scripts values (3);", "select 0; select sum(n) from scripts -- all")
}

func (s suite) autocommit(t *testing.T) {
	a, b := session(t, s.c), session(t, s.c)
	check(t, a.Exec(t.Context(), "create table autocommit (n int)", "insert into autocommit values (1)"))
	wantRows(t, b, "1", "select n from autocommit")
	err := a.Exec(t.Context(), "insert into autocommit values (2)", "select * from nowhere", "insert into autocommit values (3)")
	wantError(t, err, "nowhere")
	a.Close()
	wantRows(t, b, "1;2", "select n from autocommit order by n")
	wantRows(t, b, "0", "select count(*) from information_schema.schemata where schema_name = 'absent'")
}

func (s suite) transactions(t *testing.T) {
	a, b := session(t, s.c), session(t, s.c)
	check(t, a.Exec(t.Context(), "create table tx (n int)", "begin", "insert into tx values (1)"))
	wantRows(t, a, "2", "insert into tx values (2)", "select count(*) from tx")
	wantRows(t, b, "0", "select count(*) from tx")
	check(t, a.Exec(t.Context(), "commit", "vacuum tx", "create temp table mine (n int)", "begin", "delete from tx"))
	a.Close()
	wantRows(t, b, "2", "update tx set n = n + 1", "select count(*) from tx")

	a = session(t, s.c)
	err := a.Exec(t.Context(), "create temp table mine (n int)", "begin", "delete from tx", "select * from nowhere", "commit", "drop table tx")
	wantError(t, err, "nowhere")
	a.Close()
	wantRows(t, b, "2", "update tx set n = n + 1", "select count(*) from tx")
}

func (s suite) errors(t *testing.T) {
	for range 2 * s.Sessions {
		a := session(t, s.c)
		err := a.Exec(t.Context(), "select cast('seven' as int)")
		wantError(t, err, "seven")
		if text := err.Error(); strings.Contains(text, "seed") || strings.Contains(text, "macro") || strings.HasPrefix(text, " ") {
			t.Fatalf("the error shows the bridge: %q", text)
		}
		a.Close()
	}
}

func (s suite) describe(t *testing.T) {
	a := session(t, s.c)
	relation := warehouse.Relation{Database: textOf(must(s.Output.Private("database"))), Schema: "Shop", Identifier: `It's "odd"`, QuoteDatabase: true, QuoteIdentifier: true}
	want := func(want *warehouse.Table) {
		t.Helper()
		got, err := a.Describe(t.Context(), relation)
		check(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
	types := []string{"integer", "numeric(9,2)", "character varying(5)"}
	if s.Output.Adapter() == "duckdb" {
		types = []string{"INTEGER", "DECIMAL(9,2)", "VARCHAR"}
	}
	columns := []warehouse.Column{{Name: "id", Type: types[0]}, {Name: "Net Sum", Type: types[1]}, {Name: "code", Type: types[2]}}
	want(nil)
	check(t, a.Exec(t.Context(), "create schema shop", `create table shop."It's ""odd""" (id int, gone int, "Net Sum" numeric(9,2), code varchar(5))`,
		`alter table shop."It's ""odd""" drop column gone`, `create view shop.v as select id from shop."It's ""odd"""`))
	want(&warehouse.Table{Columns: columns})
	relation.Identifier, relation.QuoteIdentifier = "V", false
	want(&warehouse.Table{IsView: true, Columns: columns[:1]})
	check(t, a.Exec(t.Context(), "drop view shop.v"))
	want(nil)
}

func (s suite) concurrency(t *testing.T) {
	first := session(t, s.c)
	check(t, first.Exec(t.Context(), "create table many (n int)"))
	first.Close()
	var group errgroup.Group
	for i := range s.Sessions {
		group.Go(func() error {
			a, err := s.c.Session(t.Context())
			if err != nil {
				return err
			}
			defer a.Close()
			for n := i * 100; n < i*100+50; n++ {
				rows, err := a.Query(t.Context(), "begin", fmt.Sprintf("insert into many values (%d)", n), "commit", fmt.Sprintf("select %d", n))
				if err != nil || rows[0][0] != fmt.Sprint(n) {
					return errors.Join(fmt.Errorf("got %v for %d", rows, n), err)
				}
			}
			return nil
		})
	}
	check(t, group.Wait())
	wantRows(t, session(t, s.c), fmt.Sprint(50*s.Sessions), "select count(distinct n) from many")
}

func (s suite) cancel(t *testing.T) {
	a, b := session(t, s.c), session(t, s.c)
	check(t, a.Exec(t.Context(), "create table cancelled (n int)"))
	endless := "select pg_sleep(3600)"
	if s.Output.Adapter() == "duckdb" {
		endless = "select sum(hash(range)) from range(100000000000000)"
	}
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(300*time.Millisecond, cancel)
	if err := a.Exec(ctx, "begin", "insert into cancelled values (1)", endless, "commit"); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want it cancelled", err)
	}
	a.Close()
	if s.Output.Adapter() == "postgres" {
		wantRows(t, b, "0", "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'")
	}
	b.Close()
	wantRows(t, session(t, s.c), "0", "select count(*) from cancelled")
}

func (s suite) release(t *testing.T) {
	a := session(t, s.c)
	check(t, a.Exec(t.Context(), "create table released as select 7 as n"))
	a.Close()
	check(t, s.c.Release())
	check(t, s.c.Release())
	var names []string
	for _, entry := range must(os.ReadDir(s.Project.Dir)) {
		names = append(names, entry.Name())
	}
	want := "dbt_project.yml profiles.yml"
	if s.Output.Adapter() == "duckdb" {
		want += " warehouse.duckdb"
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the project holds %s, want %s", got, want)
	}
	wantRows(t, session(t, s.c), "7", "select n from released")
}

// BenchmarkPartition writes a small partition in two calls.
func BenchmarkPartition(b *testing.B) {
	for _, route := range routes {
		b.Run(route.name, func(b *testing.B) {
			s := session(b, connect(b, route.options(b)))
			check(b, s.Exec(b.Context(), "create table t (n int)"))
			for b.Loop() {
				wantRows(b, s, "1", "begin", "create temp table staged as select 1 as n", "select count(*) from staged")
				check(b, s.Exec(b.Context(), "delete from t", "insert into t select * from staged", "drop table staged", "commit"))
			}
		})
	}
}

// BenchmarkConnect opens the first session, and lets go of everything.
func BenchmarkConnect(b *testing.B) {
	for _, route := range routes {
		b.Run(route.name, func(b *testing.B) {
			c := connect(b, route.options(b))
			for b.Loop() {
				session(b, c).Close()
				check(b, c.Release())
			}
		})
	}
}
