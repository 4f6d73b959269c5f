package audit

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/conn"
	"github.com/dbtpart/dbtpart/internal/runtest"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

var update = flag.Bool("update", false, "rewrite the SQL in testdata/golden")

// cloudColumns are the types of id, hr, worth, is_big and tag on each warehouse that no test can reach.
var cloudColumns = map[string][]string{
	"snowflake":  {"NUMBER(38,0)", "TIMESTAMP_NTZ(9)", "FLOAT", "BOOLEAN", "VARCHAR(16777216)"},
	"bigquery":   {"INT64", "TIMESTAMP", "FLOAT64", "BOOL", "STRING"},
	"redshift":   {"bigint", "timestamp without time zone", "double precision", "boolean", "character varying(256)"},
	"databricks": {"bigint", "timestamp", "double", "boolean", "string"},
}

// recorder stands in for such a warehouse. It executes nothing, and answers so that the first hour differs.
type recorder struct {
	table *warehouse.Table

	mutex sync.Mutex
	sent  []string
}

func (r *recorder) Open(context.Context) (conn.Link, error) { return r, nil }
func (r *recorder) Release() error                          { return nil }
func (r *recorder) Close()                                  {}

func (r *recorder) Describe(_ context.Context, relation warehouse.Relation) (*warehouse.Table, error) {
	if relation.Name() != "m" {
		return nil, nil
	}
	return r.table, nil
}

func (r *recorder) Run(_ context.Context, statements []string, each func(conn.Row)) error {
	answer := func(texts ...string) {
		var row conn.Row
		for _, text := range texts {
			row = append(row, conn.Value{Text: text})
		}
		each(row)
	}
	switch last := statements[len(statements)-1]; {
	case strings.HasSuffix(last, "as wall_clock"):
		return nil
	case strings.Contains(last, "as hour_bits"):
		answer("2024-01-01 00:00:00", "7")
		return nil
	case strings.Contains(last, "as type_0"):
		var types []string
		for _, column := range r.table.Columns {
			types = append(types, column.Type)
		}
		answer(types...)
	case strings.Contains(statements[0], "limit 0"):
		for _, column := range r.table.Columns {
			answer(column.Name, column.Type)
		}
	case strings.Contains(last, "as period_start") && !strings.Contains(last, writerColumn):
		answer("0", "2024-01-01 00:00:00", "4", "-12345678901234567890123", "0")
	case strings.HasPrefix(last, "with fresh_rows as (select"):
		answer("1704067200", "1", "4", "1", "0")
	case strings.Contains(last, "as sharer"):
		answer("2024-01-01 01:00:00")
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.sent = append(r.sent, statements...)
	return nil
}

// sentTo returns what an audit of two hours sends, but for the reading of the state.
func sentTo(t *testing.T, name string, model testproject.Node) []string {
	db := testdb.DuckDB(t)
	p := newProject(t, db, model)
	var file runtest.Object
	text := strings.ReplaceAll(testproject.Read(t, p.Dir, "target/manifest.json"), db.Name(), "db")
	must(0, json.Unmarshal([]byte(text), &file))
	file["metadata"].(runtest.Object)["adapter_type"] = name
	p.Put("target/manifest.json", file)
	p.ConnectTo(runtest.Object{"type": name, "database": "db", "schema": "mart", "threads": 1})

	r := &recorder{table: &warehouse.Table{}}
	for i, column := range []string{"id", "hr", "worth", "is_big", "tag"} {
		if name == "snowflake" {
			column = strings.ToUpper(column)
		}
		r.table.Columns = append(r.table.Columns, warehouse.Column{Name: column, Type: cloudColumns[name][i]})
	}
	options := hours(0, 2)
	options.Driver = func(conn.Target) (conn.Driver, error) { return r, nil }
	if report := p.audit(options); report.Count(Equal) != 2 {
		t.Fatalf("%s:\n%s", name, report.Text())
	}
	// The scan and the first pass start together.
	if i := slices.IndexFunc(r.sent, func(sql string) bool { return strings.Contains(sql, "as period_start") }); i >= 0 {
		slices.Sort(r.sent[i : i+2])
	}
	return r.sent
}

const parseAll = `import sys, sqlglot
for sql in sys.stdin.read().split("\n-- next call\n"):
    if sql != "describe result last_query_id()" and not sql.startswith("describe query "):
        assert not isinstance(sqlglot.parse_one(sql, read=sys.argv[1]), sqlglot.exp.Command), sql
    elif sql.startswith("describe query "):
        sqlglot.parse_one(sql.removeprefix("describe query "), read=sys.argv[1])`

func TestWhatReachesACloudWarehouse(t *testing.T) {
	t.Parallel()
	// It has no ref(), whose quoting would not be the adapter's.
	const sql = `select id, hr, worth, is_big, tag from raw.events where hr = ` + thisHour
	const merges = `"incremental_strategy": "merge", ` + byID
	for name := range cloudColumns {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sent := strings.Join(slices.Concat(sentTo(t, name, hourly("m", sql, merges)), sentTo(t, name, hourly("m", sql, merges, noColumn))), "\n-- next call\n")
			golden := filepath.Join("testdata", "golden", name+".sql")
			if *update {
				testproject.Put(t, ".", testproject.Files{golden: sent + "\n"})
			}
			if sent+"\n" != string(must(os.ReadFile(golden))) {
				t.Errorf("%s differs; run `go test ./internal/audit -run Cloud -update`, and read git's diff", golden)
			}
			if exec.CommandContext(t.Context(), "python", "-c", "import sqlglot").Run() != nil {
				t.Skip("parsing it needs Python with sqlglot")
			}
			parse := exec.CommandContext(t.Context(), "python", "-c", parseAll, name)
			parse.Stdin = strings.NewReader(sent)
			if output, err := parse.CombinedOutput(); err != nil {
				t.Errorf("sqlglot: %v\n%s", err, output)
			}
		})
	}
}

func TestEveryWarehouseThatRunsCanBeAudited(t *testing.T) {
	for _, known := range adapter.All() {
		if (known.Spec.Types == nil) != (known.Spec.Values == nil) {
			t.Errorf("%s has only one of Types and Values", known.Spec.Name)
		}
	}
}
