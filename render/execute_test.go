package render_test

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// engine is a warehouse that the tests can execute files on.
type engine struct {
	adapter string
	open    func(testing.TB) testdb.DB
	// carryOn executes a file in one session without stopping at errors, and returns their messages.
	carryOn func(t *testing.T, db testdb.DB, file string) string
}

var engines = []engine{{"postgres", testdb.Postgres, psql}}

func psql(t *testing.T, db testdb.DB, file string) string {
	t.Helper()
	if _, err := exec.LookPath("psql"); err != nil {
		testdb.Missing(t, "needs psql on PATH")
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "psql", "--no-psqlrc", "--quiet", "--dbname", db.Name(), "--file", "-")
	cmd.Stdin, cmd.Stderr = strings.NewReader(file), &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("psql: %v\n%s", err, &stderr)
	}
	return stderr.String()
}

// live is one test's database.
type live struct {
	testdb.DB
	t      *testing.T
	engine engine
}

func onEachEngine(t *testing.T, test func(*testing.T, live)) {
	for _, e := range engines {
		t.Run(e.adapter, func(t *testing.T) { test(t, live{e.open(t), t, e}) })
	}
}

func (l live) in(t *testing.T) live {
	l.t = t
	return l
}

func (l live) write(config string) render.Write {
	w := sampleWrite(l.t, l.Adapter(), config)
	w.Target.Database = l.Name()
	w.Select = "select * from mart.fresh -- ends in a comment"
	return w
}

func (l live) file(w render.Write) string { return fileOf(l.t, render.Replace, w) }

func (l live) try(file string) string { return l.engine.carryOn(l.t, l.DB, file) }

func (l live) run(file string) {
	l.t.Helper()
	if messages := l.try(file); messages != "" {
		l.t.Fatalf("%s\nin:\n%s", messages, file)
	}
}

func (l live) expect(query string, want ...string) {
	l.t.Helper()
	got := l.Rows(query)
	slices.Sort(got)
	want = slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		l.t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

func (l live) expectNothingLeft() {
	l.t.Helper()
	l.expect("select table_name from information_schema.tables where table_name like 'dbtpart%'")
	if l.Adapter() == "duckdb" {
		l.expect("select name from duckdb_prepared_statements() union all select name from duckdb_variables()")
	}
}

// The table's columns are in another order than the SELECT's, and two of them have the same type.
const sampleTables = `
	drop schema if exists mart cascade;
	create schema mart;
	create table mart.events (note text, ts timestamp, id int, kind text);
	insert into mart.events (id, kind, ts, note) values (1, 'a', '2024-01-02 01:00', 'old'), (2, 'a', '2024-01-01 01:00', 'old');
	create table mart.fresh (id int, kind text, ts timestamp, note text);
	insert into mart.fresh values (1, 'a', '2024-01-02 01:00', 'new');
`

const sampleRows = "select id, note from mart.events"

// replacing returns, for each strategy that replaces rows, a config that the engine accepts.
func (l live) replacing() map[string]string {
	microbatch := `{"incremental_strategy": "microbatch", "event_time": "ts"}`
	if l.Adapter() == "postgres" {
		microbatch = `{"incremental_strategy": "microbatch", "event_time": "ts", "unique_key": "id"}`
	}
	return map[string]string{
		"microbatch":    microbatch,
		"delete+insert": `{"incremental_strategy": "delete+insert", "unique_key": "id"}`,
		"list key":      `{"incremental_strategy": "delete+insert", "unique_key": ["id", "kind"]}`,
		"merge":         `{"incremental_strategy": "merge", "unique_key": "id"}`,
	}
}

func TestFailureLeavesTableUnchanged(t *testing.T) {
	failures := map[string]func(live, *render.Write){
		"SELECT with a syntax error": func(_ live, w *render.Write) { w.Select = "select from where" },
		"SELECT with a wrong name":   func(_ live, w *render.Write) { w.Select = "select * from mart.absent" },
		"value of the wrong type":    func(_ live, w *render.Write) { w.Select = "select 'x' || id as id, kind, ts, note from mart.fresh" },
		"wrong column name":          func(_ live, w *render.Write) { w.Select = "select id, kind, ts, note as remark from mart.fresh" },
		"wrong predicate":            func(_ live, w *render.Write) { w.Config["incremental_predicates"] = []any{"absent = 1"} },
		"unparsable predicate":       func(_ live, w *render.Write) { w.Config["incremental_predicates"] = []any{"1 = = 1"} },
		"violated constraint": func(l live, _ *render.Write) {
			l.MustExec("alter table mart.events alter note set not null; update mart.fresh set note = null")
		},
		"post-hook": func(_ live, w *render.Write) {
			w.PostHooks = []manifest.Hook{{SQL: "select cast(note as int) from mart.events", Transaction: true}}
		},
	}
	onEachEngine(t, func(t *testing.T, l live) {
		for strategy, config := range l.replacing() {
			for name, breakIt := range failures {
				t.Run(strategy+"/"+name, func(t *testing.T) {
					l := l.in(t)
					l.MustExec(sampleTables)
					w := l.write(config)
					breakIt(l, &w)
					if l.try(l.file(w)) == "" {
						t.Error("no statement failed")
					}
					l.expect(sampleRows, "1|old", "2|old")
					l.expectNothingLeft()
				})
			}
		}
	})
}

func TestFailedFileDoesNotSpoilTheNext(t *testing.T) {
	onEachEngine(t, func(_ *testing.T, l live) {
		for _, config := range l.replacing() {
			l.MustExec(sampleTables)
			broken := l.write(config)
			broken.Select = "select * from mart.absent"
			l.try(l.file(broken) + l.file(l.write(config)))
			l.expect(sampleRows, "1|new", "2|old")
		}
	})
}

func TestCallsWriteTheSameRowsAsTheFile(t *testing.T) {
	onEachEngine(t, func(t *testing.T, l live) {
		for _, config := range l.replacing() {
			l.MustExec(sampleTables)
			script, err := render.Replace(l.write(config))
			if err != nil {
				t.Fatal(err)
			}
			for i, call := range script.Calls(l.Adapter()) {
				l.MustExec(call)
				if script.Statements[i].Role == render.Stage {
					l.expect("select note from "+script.Staging, "new")
				}
			}
			l.expect(sampleRows, "1|new", "2|old")
			l.expectNothingLeft()
		}
	})
}

func TestHooksAndHeaderRunInDbtsOrder(t *testing.T) {
	log := func(step string) string {
		return "insert into mart.log select count(*), '" + step + "', (select max(note) from mart.events where id = 1) from mart.log"
	}
	onEachEngine(t, func(_ *testing.T, l live) {
		l.MustExec(sampleTables + "create table mart.log (n int, step text, note text)")
		w := l.write(`{"unique_key": "id"}`)
		w.Config["sql_header"] = log("header") + "; -- comment"
		w.PreHooks = []manifest.Hook{{SQL: log("pre a") + ";\n" + log("pre b") + " -- comment", Transaction: true}, {SQL: log("before")}, {SQL: " -- empty"}}
		w.PostHooks = []manifest.Hook{{SQL: log("after") + ";"}, {SQL: log("post"), Transaction: true}, {SQL: "vacuum mart.log"}}
		l.run(l.file(w))
		l.expect("select * from mart.log", "0|before|old", "1|pre a|old", "2|pre b|old", "3|header|old", "4|post|new", "5|after|new")
	})
}

func TestCreate(t *testing.T) {
	onEachEngine(t, func(t *testing.T, l live) {
		w := l.write(`{"unique_key": "id", "unlogged": true}`)
		w.Select = "select 1 as id, 'first' as note -- comment"
		l.run(fileOf(t, render.Create, w))

		w.Select = "select 2 as id, 'second' as note"
		if messages := l.try(fileOf(t, render.Create, w)); !strings.Contains(messages, "already exists") {
			t.Errorf("a second create said %q", messages)
		}
		l.expect(sampleRows, "1|first")
		if l.Adapter() == "postgres" {
			l.expect("select relpersistence::text from pg_class where relname = 'events'", "u")
		}
	})
}

func TestCreateNeedsNoRightsOnAnExistingSchema(t *testing.T) {
	l := live{testdb.Postgres(t), t, engines[0]}
	l.MustExec("create schema mart; grant all on schema mart to pg_monitor") // a built-in role that cannot create schemas
	w := l.write(`{}`)
	w.Select = "select 1 as id, 'first' as note"
	l.run("set role pg_monitor;\n" + fileOf(t, render.Create, w))
	l.expect(sampleRows, "1|first")
}

func TestAwkwardNamesStayNames(t *testing.T) {
	onEachEngine(t, func(t *testing.T, l live) {
		for strategy, config := range l.replacing() {
			w := l.write(config)
			w.Target.Schema = `My "%s' $do$ ` + strategy
			w.Target.Identifier = "é$sql$; 100%" + strings.Repeat("x", 50)
			w.Columns = nil
			w.Config["incremental_predicates"] = []any{`'%I $do$ $sql$ \' like '%'`}
			w.Select = `select 1 as id, 'a' as kind, timestamp '2024-01-02' as ts, 'old' as "Order, %s"`
			l.run(fileOf(t, render.Create, w))
			w.Select = strings.Replace(w.Select, "old", "new", 1)
			l.run(l.file(w))
			quote := adapter.Spec(l.Adapter()).Dialect.QuoteName
			l.expect(`select id, "Order, %s" from `+quote(w.Target.Schema)+"."+quote(w.Target.Identifier), "1|new")
		}
	})
}

func TestWindowIgnoresTheSessionsTimeZone(t *testing.T) {
	onEachEngine(t, func(_ *testing.T, l live) {
		for _, kind := range []string{"timestamp", "timestamptz", "date"} {
			l.MustExec(sampleTables + "alter table mart.events alter ts type " + kind + "; alter table mart.fresh alter ts type " + kind)
			l.run("set timezone = 'America/Los_Angeles';\n" + l.file(l.write(l.replacing()["microbatch"])) + "set timezone = 'UTC';")
			l.expect(sampleRows, "1|new", "2|old")
		}
	})
}
