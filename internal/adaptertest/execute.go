package adaptertest

import (
	"slices"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// Live is one test's database, on which it executes files.
type Live struct {
	testdb.DB
	Writer *render.Writer
	t      *testing.T
	engine Engine
}

// NewLive returns a fresh database of a warehouse that has an Engine.
func NewLive(t *testing.T, name string) Live {
	engine := EngineOf(name)
	return Live{engine.Open(t), adapter.For(name).Writer, t, engine}
}

// executeFiles checks what the Writer's statements do to a table.
func executeFiles(t *testing.T, name string) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, Live)
	}{
		{"rows equal dbt's", rowsEqualDbts}, {"failure", failureLeavesTableUnchanged}, {"after a failure", failedFileDoesNotSpoilTheNext},
		{"calls", callsWriteTheSameRowsAsTheFile}, {"hooks", hooksAndHeaderRunInDbtsOrder}, {"create", create},
		{"awkward names", awkwardNamesStayNames}, {"time zone", windowIgnoresTheSessionsTimeZone},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, NewLive(t, name)) })
	}
}

func (l Live) in(t *testing.T) Live {
	l.t = t
	return l
}

// Write is SampleWrite on this database.
func (l Live) Write(config string) render.Write {
	w := SampleWrite(l.t, l.Adapter(), config)
	w.Target.Path[warehouse.Database] = l.Name()
	w.Select = "select * from mart.fresh -- ends in a comment"
	return w
}

func (l Live) file(w render.Write) string { return FileOf(l.t, l.Writer.Replace, w) }

// Try executes a file without stopping at errors, and returns their messages.
func (l Live) Try(file string) string { return l.engine.CarryOn(l.t, l.DB, file) }

// Run executes a file, and ends the test on an error.
func (l Live) Run(file string) {
	l.t.Helper()
	if messages := l.Try(file); messages != "" {
		l.t.Fatalf("%s\nin:\n%s", messages, file)
	}
}

// Expect compares a query's rows, in any order.
func (l Live) Expect(query string, want ...string) {
	l.t.Helper()
	got := l.Rows(query)
	slices.Sort(got)
	want = slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		l.t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

func (l Live) expectNothingLeft() {
	l.t.Helper()
	l.Expect("select table_name from information_schema.tables where table_name like 'dbtpart%'")
	if l.engine.Leftovers != "" {
		l.Expect(l.engine.Leftovers)
	}
}

// SampleTables makes mart.events and its new rows. The table's columns are in another order than the SELECT's, and two of them have the same type.
const SampleTables = `
	drop schema if exists mart cascade;
	create schema mart;
	create table mart.events (note text, ts timestamp, id int, kind text);
	insert into mart.events (id, kind, ts, note) values (1, 'a', '2024-01-02 01:00', 'old'), (2, 'a', '2024-01-01 01:00', 'old');
	create table mart.fresh (id int, kind text, ts timestamp, note text);
	insert into mart.fresh values (1, 'a', '2024-01-02 01:00', 'new');
`

// SampleRows tells the old rows from the new.
const SampleRows = "select id, note from mart.events"

// replacing returns, for each strategy that replaces rows, a config that the engine accepts.
func (l Live) replacing() map[string]string {
	microbatch := `{"incremental_strategy": "microbatch", "event_time": "ts"}`
	if l.Writer.Spec.Effect(warehouse.Config{"incremental_strategy": warehouse.Microbatch}).MatchesKeys() {
		microbatch = `{"incremental_strategy": "microbatch", "event_time": "ts", "unique_key": "id"}`
	}
	return map[string]string{
		"microbatch":    microbatch,
		"delete+insert": `{"incremental_strategy": "delete+insert", "unique_key": "id"}`,
		"list key":      `{"incremental_strategy": "delete+insert", "unique_key": ["id", "kind"]}`,
		"merge":         `{"incremental_strategy": "merge", "unique_key": "id"}`,
	}
}

func failureLeavesTableUnchanged(t *testing.T, l Live) {
	failures := map[string]func(Live, *render.Write){
		"SELECT with a syntax error": func(_ Live, w *render.Write) { w.Select = "select from where" },
		"SELECT with a wrong name":   func(_ Live, w *render.Write) { w.Select = "select * from mart.absent" },
		"value of the wrong type":    func(_ Live, w *render.Write) { w.Select = "select 'x' || id as id, kind, ts, note from mart.fresh" },
		"wrong column name":          func(_ Live, w *render.Write) { w.Select = "select id, kind, ts, note as remark from mart.fresh" },
		"wrong predicate":            func(_ Live, w *render.Write) { w.Config["incremental_predicates"] = []any{"absent = 1"} },
		"unparsable predicate":       func(_ Live, w *render.Write) { w.Config["incremental_predicates"] = []any{"1 = = 1"} },
		"violated constraint": func(l Live, _ *render.Write) {
			l.MustExec("alter table mart.events alter note set not null; update mart.fresh set note = null")
		},
		"post-hook": func(_ Live, w *render.Write) {
			w.PostHooks = []manifest.Hook{{SQL: "select cast(note as int) from mart.events", Transaction: true}}
		},
	}
	for strategy, config := range l.replacing() {
		for name, breakIt := range failures {
			t.Run(strategy+"/"+name, func(t *testing.T) {
				l := l.in(t)
				l.MustExec(SampleTables)
				w := l.Write(config)
				breakIt(l, &w)
				if l.Try(l.file(w)) == "" {
					t.Error("no statement failed")
				}
				l.Expect(SampleRows, "1|old", "2|old")
				l.expectNothingLeft()
			})
		}
	}
}

func failedFileDoesNotSpoilTheNext(_ *testing.T, l Live) {
	for _, config := range l.replacing() {
		l.MustExec(SampleTables)
		broken := l.Write(config)
		broken.Select = "select * from mart.absent"
		l.Try(l.file(broken) + l.file(l.Write(config)))
		l.Expect(SampleRows, "1|new", "2|old")
	}
}

func callsWriteTheSameRowsAsTheFile(t *testing.T, l Live) {
	for _, config := range l.replacing() {
		l.MustExec(SampleTables)
		script, err := l.Writer.Replace(l.Write(config))
		if err != nil {
			t.Fatal(err)
		}
		for i, call := range l.Writer.Calls(script.Statements) {
			l.MustExec(call)
			if script.Statements[i].Role == render.Stage {
				l.Expect("select note from "+script.Staging, "new")
			}
		}
		l.Expect(SampleRows, "1|new", "2|old")
		l.expectNothingLeft()
	}
}

func hooksAndHeaderRunInDbtsOrder(_ *testing.T, l Live) {
	log := func(step string) string {
		return "insert into mart.log select count(*), '" + step + "', (select max(note) from mart.events where id = 1) from mart.log"
	}
	l.MustExec(SampleTables + "create table mart.log (n int, step text, note text)")
	w := l.Write(`{"unique_key": "id"}`)
	w.Config["sql_header"] = log("header") + "; -- comment"
	w.PreHooks = []manifest.Hook{{SQL: log("pre a") + ";\n" + log("pre b") + " -- comment", Transaction: true}, {SQL: log("before")}, {SQL: " -- empty"}}
	w.PostHooks = []manifest.Hook{{SQL: log("after") + ";"}, {SQL: log("post"), Transaction: true}, {SQL: "vacuum mart.log"}}
	l.Run(l.file(w))
	l.Expect("select * from mart.log", "0|before|old", "1|pre a|old", "2|pre b|old", "3|header|old", "4|post|new", "5|after|new")
}

func create(t *testing.T, l Live) {
	w := l.Write(`{"unique_key": "id", "unlogged": true}`)
	w.Select = "select 1 as id, 'first' as note -- comment"
	l.Run(FileOf(t, l.Writer.Create, w))

	w.Select = "select 2 as id, 'second' as note"
	if messages := l.Try(FileOf(t, l.Writer.Create, w)); !strings.Contains(messages, "already exists") {
		t.Errorf("a second create said %q", messages)
	}
	l.Expect(SampleRows, "1|first")
}

func awkwardNamesStayNames(t *testing.T, l Live) {
	for strategy, config := range l.replacing() {
		w := l.Write(config)
		w.Target.Path[warehouse.Schema] = `My "%s' $do$ ` + strategy
		w.Target.Path[warehouse.Identifier] = "é$sql$; 100%" + strings.Repeat("x", 50)
		w.Columns = nil
		w.Config["incremental_predicates"] = []any{`'%I $do$ $sql$ \' like '%'`}
		w.Select = `select 1 as id, 'a' as kind, timestamp '2024-01-02' as ts, 'old' as "Order, %s"`
		l.Run(FileOf(t, l.Writer.Create, w))
		w.Select = strings.Replace(w.Select, "old", "new", 1)
		l.Run(l.file(w))
		quote := l.Writer.Spec.QuoteName
		l.Expect(`select id, "Order, %s" from `+quote(w.Target.Path[warehouse.Schema])+"."+quote(w.Target.Path[warehouse.Identifier]), "1|new")
	}
}

func windowIgnoresTheSessionsTimeZone(_ *testing.T, l Live) {
	for _, kind := range []string{"timestamp", "timestamptz", "date"} {
		l.MustExec(SampleTables + "alter table mart.events alter ts type " + kind + "; alter table mart.fresh alter ts type " + kind)
		l.Run("set timezone = 'America/Los_Angeles';\n" + l.file(l.Write(l.replacing()["microbatch"])) + "set timezone = 'UTC';")
		l.Expect(SampleRows, "1|new", "2|old")
	}
}
