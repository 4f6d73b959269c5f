package measure_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/guard"
	"github.com/dbtpart/dbtpart/internal/measure"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

var update = flag.Bool("update", false, "rewrite the SQL in testdata")

// recorder is a warehouse that executes nothing.
type recorder struct{ sent []string }

func (r *recorder) Open(context.Context) (conn.Link, error) { return r, nil }
func (r *recorder) Release() error                          { return nil }
func (r *recorder) Close()                                  {}

func (r *recorder) Run(_ context.Context, statements []string, _ func(conn.Row)) error {
	r.sent = append(r.sent, statements...)
	return nil
}

func (r *recorder) Describe(context.Context, warehouse.Relation) (*warehouse.Table, error) {
	return nil, nil
}

// The runner's tests execute these queries on PostgreSQL and DuckDB. For the others, the goldens show what would be sent.
func TestEachMeasurementOnACloudWarehouse(t *testing.T) {
	for _, name := range []string{"snowflake", "bigquery", "redshift", "databricks"} {
		t.Run(name, func(t *testing.T) {
			sent := measureAll(t, name)
			golden := filepath.Join("testdata", name+".sql")
			if *update {
				testproject.Put(t, ".", testproject.Files{golden: sent})
			}
			if want, err := os.ReadFile(golden); err != nil || sent != string(want) {
				t.Errorf("%s differs; run `go test ./internal/measure -update`, and read git's diff", golden)
			}
		})
	}
}

func measureAll(t *testing.T, name string) string {
	entry, link := adapter.For(name), &recorder{}
	spec := entry.Writer.Spec
	dir := fixtures.Copy(t, "ads", "snowflake", fixtures.Compiled)
	opened, err := project.Open(project.Options{ProjectDir: dir, ProfilesDir: dir, Target: "snowflake"})
	if err != nil {
		t.Fatal(err)
	}
	pool, err := conn.NewPool(conn.Target{Project: opened.Project, Output: opened.Profile.Output("snowflake"), Connector: entry.Connector},
		func(conn.Target) (conn.Driver, error) { return link, nil })
	if err != nil {
		t.Fatal(err)
	}
	session, err := pool.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	columns := func(amount string) *warehouse.Table {
		return &warehouse.Table{Columns: []warehouse.Column{
			{Name: "id", Type: spec.Types.Integer}, {Name: "kind", Type: spec.Types.Text}, {Name: "day", Type: "date"}, {Name: "amount", Type: amount},
		}}
	}
	table, relation := columns(spec.Types.Integer), warehouse.Relation{Path: [3]string{"db", "mart", "sales"}}
	model := &manifest.Partitioned{Node: &manifest.Node{}, Reach: &manifest.Reach{}, Writes: &partition.Margin{}}
	model.Grain = partition.Day
	window := model.At(time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC))
	config := warehouse.Config{"incremental_strategy": "merge", "unique_key": []any{"id", "kind"}, "incremental_predicates": []any{"DBT_INTERNAL_DEST.amount > 0"}}
	script, err := entry.Writer.Replace(render.Write{Target: relation, Select: "select 1", Columns: []string{"id"}, Config: config, Measured: true})
	if err != nil {
		t.Fatal(err)
	}
	meter := &measure.Meter{
		Context: t.Context(), Session: session, Memory: &measure.Memory{}, Table: spec.SQL(relation), Columns: table,
		SelectOf: func(partition.Window) (string, error) { return "select * from db.landing.sales", nil },
		Write: &guard.Write{
			Spec: spec, Model: model, Config: config, Match: script.Match, Window: window, Windows: []partition.Window{window},
			Column: spec.TimeColumn(table, "day", model.Calendar), Call: guard.Call{Now: window.End},
		},
	}
	if err := meter.Count(measure.Staging{SQL: script.Staging}, columns("numeric")); err != nil {
		t.Fatal(err)
	}
	meter.Present()
	meter.Oldest()
	meter.TableRows()
	meter.Stored()
	meter.Compare(guard.ReplacedRows)
	meter.Peek(window)
	meter.Rival(window)
	meter.Sharers([]partition.Window{window, window})
	meter.GivesUp([]partition.Window{window})
	meter.Heirs([]partition.Window{window})
	swap := entry.Writer.SwapSQL(render.Swap{Target: relation, Aside: relation.Sibling("sales_new"), Old: table, New: columns("numeric")})
	return render.Terminated(spec.Dialect, append(link.sent, swap...)) + "\n"
}
