//go:build cgo

// Package scenarios_test runs made-up projects through the runner over days of made-up time.
package scenarios_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/run"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite/dbtcontext"
)

type object = map[string]any

// model is an incremental model that replaces the partitions of its column `at`.
type model struct {
	name, sql string
	parents   []string // "events" is the source raw.events
	meta      object
	config    object
}

// windowVars are the vars of every model that is not a microbatch.
var windowVars = object{"lo": "{start:%Y-%m-%d %H:%M:%S}", "hi": "{end:%Y-%m-%d %H:%M:%S}"}

type testProject struct {
	t   *testing.T
	db  testdb.DB
	dir string
}

var warehouses = map[string]func(testing.TB) testdb.DB{"duckdb": testdb.DuckDB, "postgres": testdb.Postgres}

func onEachWarehouse(t *testing.T, test func(t *testing.T, db testdb.DB)) {
	for name, open := range warehouses {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

func newProject(t *testing.T, db testdb.DB, models ...model) *testProject {
	p := &testProject{t, db, t.TempDir()}
	p.write("dbt_project.yml", "name: made_up\nprofile: made_up\n")
	p.setZone("UTC")
	p.define(models...)
	return p
}

func (p *testProject) write(name, text string) {
	path := filepath.Join(p.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		p.t.Fatal(err)
	}
}

func (p *testProject) writeJSON(name string, value any) {
	text, err := json.Marshal(value)
	if err != nil {
		p.t.Fatal(err)
	}
	p.write(name, string(text))
}

// setZone sets the time zone of the runner's sessions.
func (p *testProject) setZone(zone string) {
	output := object{"type": "duckdb", "path": p.db.Path(), "schema": "built", "threads": 2, "settings": object{"TimeZone": zone}}
	if p.db.Adapter() == "postgres" {
		p.db.MustExec(fmt.Sprintf("alter database %s set timezone to '%s'", p.db.Name(), zone))
		output = object{
			"type": "postgres", "dbname": p.db.Name(), "schema": "built", "threads": 2, "host": "{{ env_var('PGHOST') }}",
			"port": "{{ env_var('PGPORT', '5432') | int }}", "user": "{{ env_var('PGUSER', 'postgres') }}", "password": "{{ env_var('PGPASSWORD', '') }}",
		}
	}
	p.writeJSON("profiles.yml", object{"made_up": object{"target": "dev", "outputs": object{"dev": output}}})
}

const isIncremental = `{% macro is_incremental() %}{{ return(adapter.get_relation(this.database, this.schema, this.identifier) is not none) }}{% endmacro %}`

// define writes the models and a manifest of them. Its compiled SQL is our own:
// these tests are about which partitions run, and others hold the SQL to dbt's.
func (p *testProject) define(models ...model) {
	id := func(name string) string {
		if name == "events" {
			return "source.made_up.raw.events"
		}
		return "model.made_up." + name
	}
	relation := func(schema, name string) string { return fmt.Sprintf("%q.%q.%q", p.db.Name(), schema, name) }
	if err := os.RemoveAll(filepath.Join(p.dir, "models")); err != nil {
		p.t.Fatal(err)
	}
	nodes := object{}
	for _, m := range models {
		config := object{"materialized": "incremental", "incremental_strategy": "delete+insert", "unique_key": `"at"`}
		meta := object{"column": "at", "vars": windowVars}
		if m.config["incremental_strategy"] == "microbatch" {
			meta = object{}
			config["event_time"] = `"at"`
			if p.db.Adapter() == "duckdb" {
				delete(config, "unique_key")
			}
		}
		maps.Copy(config, m.config)
		maps.Copy(meta, m.meta)
		config["meta"] = object{"dbtpart": meta}
		var parents []string
		for _, parent := range m.parents {
			parents = append(parents, id(parent))
		}
		p.write("models/"+m.name+".sql", m.sql)
		nodes[id(m.name)] = object{
			"resource_type": "model", "name": m.name, "alias": m.name, "package_name": "made_up", "fqn": []string{"made_up", m.name},
			"original_file_path": "models/" + m.name + ".sql", "database": p.db.Name(), "schema": "built", "relation_name": relation("built", m.name),
			"raw_code": m.sql, "config": config, "depends_on": object{"nodes": parents},
		}
	}
	file := object{
		"metadata": object{
			"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "dbt_version": "1.11.7",
			"project_name": "made_up", "adapter_type": p.db.Adapter(), "invocation_id": "1", "invocation_started_at": "2024-01-01T00:00:00Z",
		},
		"nodes": nodes,
		"sources": object{id("events"): object{
			"resource_type": "source", "name": "events", "identifier": "events", "source_name": "raw", "package_name": "made_up", "fqn": []string{"made_up", "raw", "events"},
			"database": p.db.Name(), "schema": "raw", "relation_name": relation("raw", "events"), "config": object{"event_time": `"at"`},
		}},
		"macros": object{"macro.dbt.is_incremental": object{"name": "is_incremental", "package_name": "dbt", "macro_sql": isIncremental}},
	}
	const instant = "2024-01-01 00:00:00"
	p.writeJSON("target/run_results.json", object{"metadata": object{"invocation_id": "1"}, "args": object{"which": "compile", "vars": object{"lo": instant, "hi": instant}}})
	p.writeJSON("target/manifest.json", file)
	parsed := p.open(time.Now())
	for id, node := range nodes {
		in := &dbtcontext.Inputs{Now: parsed.StartedAt, Var: func(string) jinja.Value { return jinja.Str(instant) }}
		sql, err := parsed.Rewriter.Engine.Select(parsed.Node(id), in, &dbtcontext.Trace{})
		if err != nil {
			p.t.Fatal(err)
		}
		node.(object)["compiled_code"] = sql
	}
	p.writeJSON("target/manifest.json", file)
}

func (p *testProject) open(now time.Time, selectors ...string) *project.Project {
	opened, err := project.Open(project.Options{Options: manifest.Options{ProjectDir: p.dir, ProfilesDir: p.dir}, Select: selectors, Now: now})
	if err != nil {
		p.t.Fatal(err)
	}
	return opened
}

func at(text string) *partition.Moment {
	moment, err := partition.ParseMoment(text)
	if err != nil {
		panic(err)
	}
	return &moment
}

// longAfter is a clock by which every made-up partition has closed.
const longAfter = "2025-06-01"

func between(start, end string) run.Options {
	return run.Options{Range: partition.Range{Start: at(start), End: at(end), Now: at(longAfter).Time}}
}

func only(instant string) run.Options {
	return run.Options{Range: partition.Range{At: at(instant), Now: at(longAfter).Time}}
}

func asOf(now string) run.Options {
	return run.Options{Range: partition.Range{Now: at(now).Time}}
}

// result is what a run did: its steps as model/partition, sorted, and its notes.
type result struct {
	steps, notes []string
	*run.Summary
}

func (p *testProject) try(options run.Options, selectors ...string) (r result, err error) {
	p.db.Release()
	options.Report = func(event run.Event) {
		switch event.Kind {
		case run.PartitionEvent:
			r.steps = append(r.steps, event.Model+"/"+event.Partition)
		case run.NoteEvent:
			r.notes = append(r.notes, event.Message)
		}
	}
	r.Summary, err = run.Run(p.t.Context(), p.open(options.Range.Now, selectors...), options)
	slices.Sort(r.steps)
	return r, err
}

func (p *testProject) run(options run.Options, selectors ...string) result {
	p.t.Helper()
	r, err := p.try(options, selectors...)
	if err != nil || r.Error+r.Skip > 0 {
		p.t.Fatalf("the run failed: %v, %+v", err, r.Summary)
	}
	return r
}

func (p *testProject) status(options run.Options, name string) *state.Report {
	p.t.Helper()
	p.db.Release()
	models, err := run.Status(p.t.Context(), p.open(options.Range.Now, name), options, true)
	if err != nil || len(models) != 1 {
		p.t.Fatalf("status: %v, %d models", err, len(models))
	}
	return models[0]
}

func partitionsWhere(status *state.Report, keep func(state.PartitionReport) bool) (names []string) {
	for _, p := range status.Partitions {
		if keep(p) {
			names = append(names, p.Partition)
		}
	}
	return names
}

func expect(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// loadEvents makes raw.events: a row every so often, each worth 1.
func loadEvents(db testdb.DB, columnType, from string, count int, every string) {
	db.MustExec(fmt.Sprintf(`create schema raw; create table raw.events as
		select n as id, cast('%s' as %s) + n * interval '%s' as "at", 1 as worth from generate_series(0, %d) as g(n)`, from, columnType, every, count-1))
}

// sumOf is a model that sums a relation's rows in its window.
func sumOf(name, grain, parent string) model {
	from := "{{ ref('" + parent + "') }}"
	if parent == "events" {
		from = "{{ source('raw', 'events') }}"
	}
	return model{name: name, parents: []string{parent}, meta: object{"grain": grain}, sql: `
		select date_trunc('` + grain + `', "at") as "at", cast(sum(worth) as bigint) as worth from ` + from + `
		where "at" >= '{{ var("lo") }}' and "at" < '{{ var("hi") }}' group by 1`}
}
