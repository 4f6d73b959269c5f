package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/state"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

type (
	node   = testproject.Node
	object = runtest.Object
)

// Raw.events has four rows in each hour of the first two days of 2024. A worth of 0 fails the models that read its row.
const rawData = `create schema raw;
create table raw.events as
select n as id, timestamp '2024-01-01' + n * interval '15 minutes' as ts, 1 as worth from generate_series(0, 191) as g(n);
create table raw.log (entry text)`

const (
	thisHour   = `cast('{{ var("target_partition") }}:00' as timestamp)`
	eventRows  = `select id, ts, date_trunc('hour', ts) as _partition_hourly, cast(case worth when 0 then 'worthless' else '1' end as int) * worth as worth from {{ source('raw', 'events') }}`
	hourOfRows = eventRows + ` where date_trunc('hour', ts) = ` + thisHour

	appends = `"incremental_strategy": "append", "unique_key": null`
	keyless = `"unique_key": null`
)

// hourly is a var-driven model that replaces the hours that it writes.
func hourly(name, sql string, config ...string) node {
	return testproject.Model(name, sql, append([]string{testproject.Hourly, declares(`"column": "_partition_hourly"`)}, config...)...)
}

func declares(keys string) string { return `"meta": {"dbtpart": {"grain": "hour", ` + keys + `}}` }

func microbatch(db testdb.DB, name, sql string, config ...string) node {
	own := []string{testproject.Microbatch, `"event_time": "ts", "batch_size": "hour", "begin": "2024-01-01T00:00:00"`}
	if db.Adapter() == "duckdb" {
		own = append(own, keyless)
	}
	return testproject.Model(name, sql, append(own, config...)...)
}

// copyOf is a model with its parent's rows.
func copyOf(name, parent string, config ...string) node {
	return hourly(name, "select * from {{ ref('"+parent+"') }} where _partition_hourly = "+thisHour, config...)
}

func hook(kind, sql string) string {
	return fmt.Sprintf(`%q: [{"sql": %q, "transaction": true}]`, kind, sql)
}

func projectHook(kind, sql string) node {
	name := "p-" + kind + "-0"
	return node{
		"unique_id": "operation.p." + name, "resource_type": "operation", "name": name, "package_name": "p", "fqn": []string{"p", "hooks", name},
		"original_file_path": "hooks/" + name, "raw_code": sql, "tags": []string{kind}, "index": 0, "config": object{"tags": []string{kind}},
	}
}

// dataTest is one of dbt's generic tests that takes only a column.
func dataTest(kind, model, column string, config object) node {
	name, settings := kind+"_"+model+"_"+column, object{"materialized": "test", "severity": "ERROR", "fail_calc": "count(*)", "warn_if": "!= 0", "error_if": "!= 0"}
	maps.Copy(settings, config)
	return node{
		"unique_id": "test.p." + name, "resource_type": "test", "name": name, "package_name": "p", "fqn": []string{"p", name},
		"original_file_path": "tests/" + name, "raw_code": "{{ test_" + kind + "(**_dbt_generic_test_kwargs) }}", "config": settings,
		"attached_node": "model.p." + model, "column_name": column, "depends_on": object{"nodes": []string{"model.p." + model}, "macros": []string{"macro.dbt.test_" + kind}},
		"test_metadata": object{"name": kind, "kwargs": object{"column_name": column, "model": "{{ get_where_subquery(ref('" + model + "')) }}"}},
	}
}

// testProject is a made-up project that a test makes calls on.
type testProject struct {
	*runtest.Project
	t    *testing.T
	vars string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var onEachWarehouse = runtest.OnEachWarehouse

func newProject(t *testing.T, db testdb.DB, nodes ...node) *testProject {
	db.MustExec(rawData)
	return &testProject{Project: runtest.New(t, db, append(nodes, testproject.Source("events", `"event_time": "ts"`))...), t: t}
}

func needDbt(t *testing.T) {
	if dbtcli.Available() != nil {
		testdb.MissingDbt(t, "needs dbt, with the adapters for PostgreSQL and DuckDB")
	}
}

// newLiveProject is one that dbt can run too. Properties are those of schema.yml's models.
func newLiveProject(t *testing.T, db testdb.DB, properties []object, nodes ...node) *testProject {
	needDbt(t)
	p := newProject(t, db, nodes...)
	p.declareLive(properties, nodes...)
	return p
}

// declareLive writes the YAML from which dbt takes the nodes' configs.
func (p *testProject) declareLive(properties []object, nodes ...node) {
	models := object{}
	settings := object{"name": "p", "profile": "p", "models": object{"p": models}, "flags": object{"send_anonymous_usage_stats": false}}
	for _, n := range nodes {
		if n["resource_type"] == "operation" {
			settings[n["tags"].([]string)[0]] = n["raw_code"]
			continue
		}
		config := object{}
		for key, value := range n["config"].(object) {
			config["+"+key] = value
		}
		models[n["name"].(string)] = config
	}
	p.Put("dbt_project.yml", settings)
	p.Put("models/sources.yml", object{"models": append([]object{}, properties...), "sources": []object{{"name": "raw", "tables": []object{{"name": "events", "config": object{"event_time": "ts"}}}}}})
}

func (p *testProject) open(now time.Time, selectors ...string) *project.Project {
	p.t.Helper()
	opened, err := runtest.Open(p.Dir, p.vars, now, selectors...)
	if err != nil {
		p.t.Fatal(err)
	}
	return opened
}

var (
	firstHour = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	longAfter = time.Date(2025, 6, 1, 0, 0, 0, 0, time.UTC)
)

func hourAt(n int) time.Time { return firstHour.Add(time.Duration(n) * time.Hour) }

func at(text string) *partition.Moment { return new(must(partition.ParseMoment(text))) }

func only(instant string) Options {
	return Options{Range: partition.Range{At: at(instant), Now: longAfter}}
}

func asOf(now string) Options { return Options{Range: partition.Range{Now: at(now).Time}} }

func between(start, end string) Options {
	return Options{Range: partition.Range{Start: at(start), End: at(end), Now: longAfter}}
}

// hours is the range [from, to), counted from firstHour.
func hours(from, to int) Options {
	return between(hourAt(from).Format(time.RFC3339), hourAt(to).Format(time.RFC3339))
}

func noRange() Options { return Options{Range: partition.Range{Now: longAfter}} }

func (o Options) but(change func(*Options)) Options {
	change(&o)
	return o
}

func (o Options) tested() Options { return o.but(func(o *Options) { o.Tests = true }) }

type command = func(context.Context, *project.Project, Options) (*Summary, error)

// outcome is all that a call reported.
type outcome struct {
	t      *testing.T
	events []Event
	err    error
	*Summary
}

func (p *testProject) callIn(ctx context.Context, call command, options Options, selectors ...string) *outcome {
	p.t.Helper()
	if p.DB.Adapter() == "duckdb" {
		p.DB.Release()
	}
	o, report := &outcome{t: p.t}, options.Report
	options.Report = func(event Event) {
		o.events = append(o.events, event)
		if report != nil {
			report(event)
		}
	}
	o.Summary, o.err = call(ctx, p.open(options.Range.Now, selectors...), options)
	return o
}

func (p *testProject) call(call command, options Options, selectors ...string) *outcome {
	p.t.Helper()
	return p.callIn(p.t.Context(), call, options, selectors...)
}

func (o *outcome) succeeds() *outcome {
	o.t.Helper()
	if o.err != nil || o.Error+o.Skip > 0 || o.Stopped != "" {
		o.t.Fatalf("the call failed: %v, %+v", o.err, o.Summary)
	}
	return o
}

// says requires each part in the call's error or in one of its events.
func (o *outcome) says(parts ...string) *outcome {
	o.t.Helper()
	said := fmt.Sprintln(o.err)
	for _, event := range o.events {
		if event.Message != "" {
			said += event.Message + "\n"
		}
	}
	for _, part := range parts {
		if !strings.Contains(said, part) {
			o.t.Fatalf("want %q in:\n%s", part, said)
		}
	}
	return o
}

// steps requires a model's partitions to have ended so, oldest first: "done done failed dbt:done".
func (o *outcome) steps(model, want string) *outcome {
	o.t.Helper()
	events := slices.DeleteFunc(slices.Clone(o.events), func(e Event) bool { return e.Kind != PartitionEvent || e.Model != model })
	slices.SortStableFunc(events, func(a, b Event) int { return a.Start.Compare(b.Start) })
	var got []string
	for _, event := range events {
		got = append(got, map[bool]string{true: "dbt:"}[event.ByDbt]+string(event.State))
	}
	if strings.Join(got, " ") != want {
		o.t.Fatalf("%s:\n got %s\nwant %s\n%v, %+v", model, strings.Join(got, " "), want, o.err, o.Summary)
	}
	return o
}

// ran returns the steps that ended, as model/partition, sorted.
func (o *outcome) ran() (steps []string) {
	for _, event := range o.events {
		if event.Kind == PartitionEvent {
			steps = append(steps, event.Model+"/"+event.Partition)
		}
	}
	slices.Sort(steps)
	return steps
}

func (o *outcome) notes() (notes []string) {
	for _, event := range o.events {
		if event.Kind == NoteEvent {
			notes = append(notes, event.Message)
		}
	}
	return notes
}

// run is a Run that must succeed.
func (p *testProject) run(options Options, selectors ...string) *outcome {
	p.t.Helper()
	return p.call(Run, options, selectors...).succeeds()
}

func (p *testProject) status(options Options, name string) *state.Report {
	p.t.Helper()
	p.DB.Release()
	models, err := Status(p.t.Context(), p.open(options.Range.Now, name), options, true)
	if err != nil || len(models) != 1 {
		p.t.Fatalf("status: %v, %d models", err, len(models))
	}
	return models[0]
}

func partitionsWhere(report *state.Report, keep func(state.PartitionReport) bool) (names []string) {
	for _, p := range report.Partitions {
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

// has requires a query's rows, with a space between them.
func (p *testProject) has(query, want string) {
	p.t.Helper()
	if got := strings.Join(p.DB.Rows(query), " "); got != want {
		p.t.Fatalf("%s:\n got %s\nwant %s", query, got, want)
	}
}

// holds requires the number of rows in each of a table's hours: "0|4 1|4".
func (p *testProject) holds(table, want string) {
	p.t.Helper()
	p.has("select cast(extract(hour from _partition_hourly) as int), count(*) from mart."+table+" group by _partition_hourly order by _partition_hourly", want)
}

// lacks requires that no relation has the name.
func (p *testProject) lacks(table string) {
	p.t.Helper()
	p.has("select count(*) from information_schema.tables where table_name = '"+table+"'", "0")
}

// leaves requires that work does not change a table.
func (p *testProject) leaves(table string, work func()) {
	p.t.Helper()
	query := "select * from mart." + table + " t order by t"
	before := strings.Join(p.DB.Rows(query), " ")
	work()
	p.has(query, before)
}

// setWorth sets the worth of the first row of some hours.
func (p *testProject) setWorth(worth string, hours ...int) {
	for _, hour := range hours {
		p.DB.MustExec(fmt.Sprintf("update raw.events set worth = %s where id = %d", worth, hour*4))
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// start makes a call in the background on PostgreSQL, and returns what waits for it.
func (p *testProject) start(ctx context.Context, options Options, selectors ...string) func() *outcome {
	ended := make(chan *outcome, 1)
	go func() { ended <- p.callIn(ctx, Run, options, selectors...) }()
	return func() *outcome { return <-ended }
}

// stallsAt is a condition that waits, in the given hour, for as long as the test holds the advisory lock 1.
func stallsAt(hour int) string {
	return fmt.Sprintf(` and case when %s = '%s' then cast(pg_advisory_xact_lock_shared(1) as text) = '' else true end`, thisHour, hourAt(hour).Format(time.DateTime))
}

func (p *testProject) awaitSessions(condition string, count int) {
	p.t.Helper()
	eventually(p.t, fmt.Sprint(count, " sessions have ", condition), func() bool {
		return len(p.DB.Rows("select pid from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid() and "+condition)) == count
	})
}

const stalled = "wait_event = 'advisory'"
