package run

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

var update = flag.Bool("update", false, "rewrite the SQL in testdata/golden")

// recorder stands in for a warehouse that no test can reach. It executes nothing.
type recorder struct {
	adapter string
	// counts is what the guards are told of a partition: its rows, those in its window, and those with a null key.
	counts []string
	// present is a day and a bit for each of its hours in which the table has rows.
	present []string

	mutex  sync.Mutex
	tables map[string]bool
	sent   []string
}

func (r *recorder) Open(context.Context) (conn.Link, error) { return r, nil }
func (r *recorder) Release() error                          { return nil }
func (r *recorder) Close()                                  {}

var createsTable = regexp.MustCompile(`^create (?:transient )?table (?:if not exists )?(\S+)`)

func (r *recorder) record(statements []string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, statement := range statements {
		if match := createsTable.FindStringSubmatch(statement); match != nil {
			r.tables[match[1]] = true
		}
	}
	r.sent = append(r.sent, statements...)
}

func (r *recorder) Run(_ context.Context, statements []string, each func(conn.Row)) error {
	r.record(statements)
	var row []string
	switch last := statements[len(statements)-1]; {
	case strings.HasSuffix(last, "as wall_clock"):
		row = []string{"2030-01-01 12:00:00"}
	case strings.Contains(last, "as inside_count"):
		row = r.counts
	case strings.Contains(last, "as should_warn"):
		row = []string{"0", "false", "false"}
	case strings.Contains(last, "as hour_bits"):
		row = r.present
	case strings.Contains(last, "'window' as fact"):
		row = []string{"window", "2022-12-16 10:00:00", "5"}
	case strings.Contains(last, "as oldest"):
		row = []string{"2022-01-01 00:00:00"}
	case strings.HasSuffix(last, "limit 1"):
		row = []string{"1"}
	}
	var values conn.Row
	for _, text := range row {
		values = append(values, conn.Value{Text: text})
	}
	if each != nil && values != nil {
		each(values)
	}
	return nil
}

func (r *recorder) Describe(_ context.Context, relation warehouse.Relation) (*warehouse.Table, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.tables[adapter.Spec(r.adapter).SQL(relation)] {
		return nil, nil
	}
	names := "impression_id text, channel text, _partition_hourly timestamp, _last_dbt_run_at timestamp"
	if relation.Name() == "enriched_transactions" {
		names = "transaction_id integer, sold_on date, item_name text, category text"
	}
	if r.adapter == "snowflake" {
		names = strings.ToUpper(strings.ReplaceAll(names, "timestamp", "timestamp_ntz"))
	}
	table := &warehouse.Table{}
	for column := range strings.SplitSeq(names, ", ") {
		name, kind, _ := strings.Cut(column, " ")
		table.Columns = append(table.Columns, warehouse.Column{Name: name, Type: kind})
	}
	return table, nil
}

var (
	clockTimes = regexp.MustCompile(`2030-01-01 [\d:.]+`)
	runIDs     = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// cloudProject is a fixture on a recorder.
type cloudProject struct {
	t          *testing.T
	dir, model string
	*recorder
}

func newCloudProject(t *testing.T, fixture, adapter, model string) cloudProject {
	return cloudProject{t, fixtures.Copy(t, fixture, adapter, fixtures.Compiled), model, &recorder{adapter: adapter, counts: []string{"5", "5", "0"}, tables: map[string]bool{}}}
}

// run returns what was sent, but for clocks and ids.
func (p cloudProject) run(options Options) (*outcome, string) {
	project := must(project.Open(project.Options{
		ProjectDir: p.dir, ProfilesDir: p.dir, Target: p.adapter, Select: []string{p.model}, Now: longAfter,
	}))
	o := &outcome{t: p.t}
	options.Report = func(event Event) { o.events = append(o.events, event) }
	options.Driver = func(conn.Target) (conn.Driver, error) { return p.recorder, nil }
	p.sent = nil
	o.Summary, o.err = Run(p.t.Context(), project, options)
	return o, runIDs.ReplaceAllString(clockTimes.ReplaceAllString(strings.Join(p.sent, "\n-- next call\n")+"\n", "NOW"), "RUN")
}

func (p cloudProject) setStrategy(from, to string) {
	for _, name := range []string{"dbt_project.yml", "target/manifest.json"} {
		testproject.Put(p.t, p.dir, testproject.Files{name: strings.ReplaceAll(testproject.Read(p.t, p.dir, name), from, to)})
	}
}

var cloudAdapters = []string{"snowflake", "bigquery", "redshift"}

// Each golden holds a build that creates the table and then replaces one partition.
func TestWhatReachesACloudWarehouse(t *testing.T) {
	t.Parallel()
	for _, adapter := range cloudAdapters {
		for _, c := range []struct{ name, fixture, model, start, end string }{
			{"var", "ads", "fct_impressions", "2022-12-16T10", "2022-12-16T12"},
			{"microbatch", "shop", "enriched_transactions", "2022-12-16", "2022-12-18"},
		} {
			o, sent := newCloudProject(t, c.fixture, adapter, c.model).run(between(c.start, c.end).tested())
			o.succeeds().steps(c.model, "done done")
			golden := filepath.Join("testdata", "golden", adapter+"_"+c.name+".sql")
			if *update {
				testproject.Put(t, ".", testproject.Files{golden: sent})
			}
			if sent != string(must(os.ReadFile(golden))) {
				t.Errorf("%s differs; run `go test ./internal/run -run Cloud -update`, and read git's diff", golden)
			}
		}
	}
}

var changesRows = regexp.MustCompile(`(?m)^(delete from|merge into|insert (overwrite )?into) \S*(fct_impressions|enriched_transactions)`)

func TestGuardsHoldOnCloudWarehouses(t *testing.T) {
	t.Parallel()
	refuses := func(p cloudProject, options Options, parts ...string) (sent string) {
		t.Helper()
		o, sent := p.run(options)
		if changesRows.MatchString(sent) {
			t.Errorf("%s changed its table:\n%s", p.adapter, sent)
		}
		o.says(append(parts, unchanged)...)
		return sent
	}
	day, hour := between("2022-12-16", "2022-12-17"), between("2022-12-16T10", "2022-12-16T11")
	for _, adapter := range cloudAdapters {
		p := newCloudProject(t, "shop", adapter, "enriched_transactions")
		p.counts = []string{"5", "4", "0"}
		undone := map[bool]string{true: `(?m)^rollback$`, false: `(?m)^drop table \S+\.\W?enriched_transactions`}[adapter == "redshift"]
		if sent := refuses(p, day, "outside the batch"); !regexp.MustCompile(undone).MatchString(sent) {
			t.Errorf("%s kept a table that it had refused:\n%s", adapter, sent)
		}
		refuses(p, day, "outside the batch") // the recorder still has the table

		p = newCloudProject(t, "ads", adapter, "fct_impressions")
		p.setStrategy("insert_overwrite", "merge")
		o, _ := p.run(hour)
		o.succeeds()
		p.counts, p.present = []string{"0", "0", "0"}, []string{"2022-12-16 00:00:00", "1024"}
		refuses(p, hour, "--on-empty clear")
	}
	p := newCloudProject(t, "ads", "snowflake", "fct_impressions")
	p.setStrategy("delete+insert", "insert_overwrite")
	refuses(p, day, "would replace the whole table", "run one partition")
}
