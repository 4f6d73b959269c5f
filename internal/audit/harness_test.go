package audit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/run"
	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
)

// Raw.events has four rows in each hour of the first day of 2024.
const rawData = `create schema raw;
create table raw.events as
select n as id, timestamp '2024-01-01' + n * interval '15 minutes' as ts, 1 as worth, cast('x' as text) as tag from generate_series(0, 95) as g(n)`

const (
	thisHour   = `cast('{{ var("target_partition") }}:00' as timestamp)`
	events     = ` from {{ source('raw', 'events') }}`
	inThisHour = ` where date_trunc('hour', ts) = ` + thisHour
	hourColumn = `date_trunc('hour', ts) as hr`
	hourOfRows = `select id, ` + hourColumn + `, worth, tag` + events + inThisHour

	byID    = `"unique_key": "id"`
	appends = `"incremental_strategy": "append", "unique_key": null`
)

var now = time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)

// hourly is a var-driven model that replaces the hours that it writes.
func hourly(name, sql string, config ...string) testproject.Node {
	return testproject.Model(name, sql, append([]string{testproject.Hourly, `"unique_key": "hr"`, declares(`"column": "hr"`)}, config...)...)
}

func declares(keys string) string { return `"meta": {"dbtpart": {"grain": "hour", ` + keys + `}}` }

func hook(kind, sql string) string {
	return fmt.Sprintf(`%q: [{"sql": %q, "transaction": true}]`, kind, sql)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type testProject struct {
	*runtest.Project
	t testing.TB
}

func newProject(t *testing.T, db testdb.DB, nodes ...testproject.Node) *testProject {
	db.MustExec(rawData)
	p := &testProject{runtest.New(t, db), t}
	p.define(nodes...)
	return p
}

func (p *testProject) define(nodes ...testproject.Node) {
	p.Define(append(nodes, testproject.Source("events", `"event_time": "ts"`), testproject.Source("untimed"))...)
}

func (p *testProject) open(selectors ...string) *project.Project {
	p.DB.Release()
	return must(runtest.Open(p.Dir, "", now, selectors...))
}

// hours is a range of the first day of 2024.
func hours(start, end int) Options {
	at := func(hour int) *partition.Moment {
		return &partition.Moment{Time: time.Date(2024, 1, 1, hour, 0, 0, 0, time.UTC), Zoned: true}
	}
	return Options{Options: run.Options{Range: partition.Range{Start: at(start), End: at(end), Now: now}}}
}

var built = Options{Options: run.Options{Range: partition.Range{Now: now}}}

func (p *testProject) succeeds(summary *run.Summary, err error) {
	p.t.Helper()
	if err != nil || summary.Error > 0 {
		p.t.Fatalf("the run failed: %v %+v", err, summary)
	}
}

func (p *testProject) build(options Options, selectors ...string) {
	p.t.Helper()
	p.succeeds(run.Run(p.t.Context(), p.open(selectors...), options.Options))
}

func (p *testProject) repair(report *Report) {
	p.t.Helper()
	p.succeeds(run.Repair(p.t.Context(), p.open(), built.Options, report.Repairs()))
}

func (p *testProject) audit(options Options, selectors ...string) *Report {
	p.t.Helper()
	report, err := Run(p.t.Context(), p.open(selectors...), options)
	if err != nil {
		p.t.Fatal(err)
	}
	return report
}

// finds audits, and compares each model's findings: "3 equal", then each other partition, such as "02 +1 -0 ~2 worth".
func (p *testProject) finds(options Options, want map[string]string) *Report {
	p.t.Helper()
	report := p.audit(options)
	for _, m := range report.Models {
		findings := []string{fmt.Sprint(m.Counts[Equal], " equal")}
		for _, result := range m.Partitions {
			switch hour := result.Start.UTC().Format("15"); result.Outcome {
			case Equal:
			case Differs:
				findings = append(findings, strings.TrimSpace(fmt.Sprintf("%s +%d -%d ~%d %s", hour, result.Added, result.Removed, result.Changed, strings.Join(result.Columns, ","))))
			default:
				findings = append(findings, hour+" "+string(result.Outcome))
			}
		}
		expected, isNamed := want[m.Name]
		if !isNamed {
			expected = want["*"]
		}
		if got := strings.Join(findings, "; "); got != expected {
			p.t.Errorf("%s: got %q, want %q, in\n%s", m.Name, got, expected, report.Text())
		}
	}
	return report
}

func all(findings string) map[string]string { return map[string]string{"*": findings} }

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
