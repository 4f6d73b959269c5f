package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// Sessions holds a connection to the promises of conn.Session. Each name chooses a test; none chooses all.
func Sessions(t *testing.T, target Target, c *Connection, names ...string) {
	s := suite{target, c, EngineOf(target.Connector.Spec.Name)}
	for _, test := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"values", s.values}, {"nulls", s.nulls}, {"text", s.text}, {"quoting", s.quoting}, {"scripts", s.scripts},
		{"autocommit", s.autocommit}, {"transactions", s.transactions}, {"errors", s.errors}, {"secrets", s.secrets},
		{"describe", s.describe}, {"clock", s.clock}, {"times", s.times}, {"windows", s.windows},
		{"concurrency", s.concurrency}, {"cancel", s.cancel}, {"release", s.release},
	} {
		if len(names) == 0 || slices.Contains(names, test.name) {
			t.Run(test.name, test.run)
		}
	}
}

type suite struct {
	Target
	c      *Connection
	engine Engine
}

// rows returns a query's rows, from a session that it closes.
func (s suite) rows(t *testing.T, statements ...string) []conn.Row {
	t.Helper()
	a := Session(t, s.c)
	defer a.Close()
	rows, err := a.Rows(t.Context(), statements...)
	Check(t, err)
	return rows
}

func (s suite) nulls(t *testing.T) {
	got := s.rows(t, "select null, cast(null as text), '', 'null', 'None', cast(null as int), 0")
	want := []conn.Row{{{Null: true}, {Null: true}, {}, {Text: "null"}, {Text: "None"}, {Null: true}, {Text: "0"}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func (s suite) quoting(t *testing.T) {
	a, spec := Session(t, s.c), s.c.Spec
	for _, text := range awkwardTexts {
		name := spec.QuoteName(text)
		WantRows(t, a, text, "select "+name+" from (select "+spec.QuoteString(text)+" as "+name+") quoted")
	}
}

// The warehouse repeats a secret in an error, and holds a value that happens to be one.
func (s suite) secrets(t *testing.T) {
	a := Session(t, s.c)
	WantRows(t, a, "model."+secretWord+".orders", "select 'model."+secretWord+".orders'")
	err := a.Exec(t.Context(), "select cast('"+secretWord+"' as int)")
	WantError(t, err, "*****")
	if strings.Contains(err.Error(), secretWord) {
		t.Error(err)
	}
}

// secretWord is in a secret variable while Run tests the sessions.
const secretWord = "analytics"

func (s suite) values(t *testing.T) {
	a := Session(t, s.c)
	WantRows(t, a, "|true|false|1|0|12|1.5|100|9007199254740993|1000000000000000000000|-0.25",
		`select null, true, false, 1, 0, 12.00, 1.50, 100::float8, 9007199254740993, 1e21::float8, -0.25::float8`)
	WantRows(t, a, "007|null|True|1.0|| |2024-01-02", `select '007', 'null', 'True', '1.0', '', ' ', date '2024-01-02'`)
	WantRows(t, a, "2024-01-02 03:00:00", `select timestamp '2024-01-02 03:00'`)
	WantRows(t, a, "1|a;|b", `select * from (values (1, 'a'), (null, 'b')) v(n, s) order by s`)
	WantRows(t, a, "", "select 1", "select 2 where false")
	WantRows(t, a, "")
}

func (s suite) text(t *testing.T) {
	a := Session(t, s.c)
	for _, text := range []string{
		"{{ 1 + 1 }} {% x %} %s %(a)s 100% $1 ? :a", "\"a\",b\r\n\\n\t\x01\x02\x03 é 日本 😀 \u2028~",
		strings.Repeat(" ", 100_000), strings.Repeat(`é",`, 100_000),
	} {
		WantRows(t, a, text, "select '"+text+"'")
	}
}

func (s suite) scripts(t *testing.T) {
	WantRows(t, Session(t, s.c), "6", "create table scripts (n int); insert into scripts values (1); -- one", "-- nothing", "",
		"insert into scripts values (2) -- two", "vacuum scripts", "insert into scripts values (3);", "select 0; select sum(n) from scripts -- all")
}

func (s suite) autocommit(t *testing.T) {
	a, b := Session(t, s.c), Session(t, s.c)
	Check(t, a.Exec(t.Context(), "create table autocommit (n int)", "insert into autocommit values (1)"))
	WantRows(t, b, "1", "select n from autocommit")
	err := a.Exec(t.Context(), "insert into autocommit values (2)", "select * from nowhere", "insert into autocommit values (3)")
	WantError(t, err, "nowhere")
	a.Close()
	WantRows(t, b, "1;2", "select n from autocommit order by n")
	WantRows(t, b, "0", "select count(*) from information_schema.schemata where schema_name = 'absent'")
}

func (s suite) transactions(t *testing.T) {
	a, b := Session(t, s.c), Session(t, s.c)
	Check(t, a.Exec(t.Context(), "create table tx (n int)", "begin", "insert into tx values (1)"))
	WantRows(t, a, "2", "insert into tx values (2)", "select count(*) from tx")
	WantRows(t, b, "0", "select count(*) from tx")
	Check(t, a.Exec(t.Context(), "commit", "vacuum tx", "create temp table mine (n int)", "begin", "delete from tx"))
	a.Close()
	WantRows(t, b, "2", "update tx set n = n + 1", "select count(*) from tx")

	a = Session(t, s.c)
	err := a.Exec(t.Context(), "create temp table mine (n int)", "begin", "delete from tx", "select * from nowhere", "commit", "drop table tx")
	WantError(t, err, "nowhere")
	a.Close()
	WantRows(t, b, "2", "update tx set n = n + 1", "select count(*) from tx")
}

func (s suite) errors(t *testing.T) {
	for range 2 * s.Sessions {
		a := Session(t, s.c)
		err := a.Exec(t.Context(), "select cast('seven' as int)")
		WantError(t, err, "seven")
		if text := err.Error(); strings.Contains(text, "seed") || strings.Contains(text, "macro") || strings.HasPrefix(text, " ") {
			t.Fatalf("the error shows the bridge: %q", text)
		}
		a.Close()
	}
}

func (s suite) describe(t *testing.T) {
	a := Session(t, s.c)
	relation := warehouse.Relation{Path: [3]string{s.Settings().Text("database"), "Shop", `It's "odd"`}, Quoted: [3]bool{true, false, true}}
	want := func(want *warehouse.Table) {
		t.Helper()
		got, err := a.Describe(t.Context(), relation)
		Check(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
	types := s.engine.TypeNames
	columns := []warehouse.Column{{Name: "id", Type: types[0]}, {Name: "Net Sum", Type: types[1]}, {Name: "code", Type: types[2]}}
	want(nil)
	Check(t, a.Exec(t.Context(), "create schema shop", `create table shop."It's ""odd""" (id int, gone int, "Net Sum" numeric(9,2), code varchar(5))`,
		`alter table shop."It's ""odd""" drop column gone`, `create view shop.v as select id from shop."It's ""odd"""`))
	want(&warehouse.Table{Columns: columns})
	relation = relation.Sibling("V")
	want(&warehouse.Table{IsView: true, Columns: columns[:1]})
	Check(t, a.Exec(t.Context(), "drop view shop.v"))
	want(nil)
}

func (s suite) concurrency(t *testing.T) {
	first := Session(t, s.c)
	Check(t, first.Exec(t.Context(), "create table many (n int)"))
	first.Close()
	var group errgroup.Group
	for i := range s.Sessions {
		group.Go(func() error {
			a, err := s.c.Open(t.Context())
			if err != nil {
				return err
			}
			defer a.Close()
			for n := i * 100; n < i*100+50; n++ {
				rows, err := a.Rows(t.Context(), "begin", fmt.Sprintf("insert into many values (%d)", n), "commit", fmt.Sprintf("select %d", n))
				if err != nil || rows[0][0].Text != fmt.Sprint(n) {
					return errors.Join(fmt.Errorf("got %v for %d", rows, n), err)
				}
			}
			return nil
		})
	}
	Check(t, group.Wait())
	WantRows(t, Session(t, s.c), fmt.Sprint(50*s.Sessions), "select count(distinct n) from many")
}

func (s suite) cancel(t *testing.T) {
	a, b := Session(t, s.c), Session(t, s.c)
	Check(t, a.Exec(t.Context(), "create table cancelled (n int)"))
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(300*time.Millisecond, cancel)
	if err := a.Exec(ctx, "begin", "insert into cancelled values (1)", s.engine.Endless, "commit"); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want it cancelled", err)
	}
	a.Close()
	if s.engine.Running != "" {
		WantRows(t, b, "0", s.engine.Running)
	}
	b.Close()
	WantRows(t, Session(t, s.c), "0", "select count(*) from cancelled")
}

func (s suite) release(t *testing.T) {
	a := Session(t, s.c)
	Check(t, a.Exec(t.Context(), "create table released as select 7 as n"))
	a.Close()
	Check(t, s.c.Release())
	Check(t, s.c.Release())
	var names []string
	for _, entry := range Must(os.ReadDir(s.Project.Dir)) {
		names = append(names, entry.Name())
	}
	want := "dbt_project.yml profiles.yml"
	if file := s.File(); file != "" {
		want += " " + filepath.Base(file)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the project holds %s, want %s", got, want)
	}
	WantRows(t, Session(t, s.c), "7", "select n from released")
}
