package render_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/render"
)

var record = flag.Bool("record", false, "rewrite testdata/rows/ADAPTER.json from the dbt on PATH")

// rowCase is a model of testdata/rows/cases.json. It is written twice over the table in setup.sql.
type rowCase struct {
	Name   string
	Only   string // an adapter, or "" for both
	Select string
	Config json.RawMessage
}

// dbtRows holds, by case, the rows after dbt's first and second run.
type dbtRows map[string][2][]string

func (l live) rowCases() []rowCase {
	var cases []rowCase
	readJSON(l.t, "testdata/rows/cases.json", &cases)
	cases = slices.DeleteFunc(cases, func(c rowCase) bool { return c.Only != "" && c.Only != l.Adapter() })
	l.MustExec(readFile(l.t, "testdata/rows/setup.sql"))
	return cases
}

func (l live) resetTable(c rowCase) {
	l.MustExec(fmt.Sprintf("drop table if exists mart.%[1]s; create table mart.%[1]s as select * from mart.stale", c.Name))
}

func (c rowCase) query() string { return "select id, kind, ts, note from mart." + c.Name }

func (c rowCase) selectSQL() string {
	if c.Select == "" {
		return "select * from mart.fresh"
	}
	return c.Select
}

func TestRowsEqualDbts(t *testing.T) {
	onEachEngine(t, func(t *testing.T, l live) {
		cases, path := l.rowCases(), "testdata/rows/"+l.Adapter()+".json"
		if *record {
			recordRows(l, cases, path)
		}
		var want dbtRows
		readJSON(t, path, &want)
		for _, c := range cases {
			for _, known := range []bool{true, false} {
				t.Run(fmt.Sprintf("%s/columns=%t", c.Name, known), func(t *testing.T) {
					l := l.in(t)
					w := l.write(string(c.Config))
					w.Target.Identifier, w.Select = c.Name, c.selectSQL()
					if !known {
						w.Columns = nil
					}
					file := l.file(w)
					if script, _ := render.Replace(w); script.NeedsColumns {
						if l.Adapter() != "duckdb" || w.Config["merge_exclude_columns"] == nil && w.Config["merge_update_set_expressions"] == nil {
							t.Error("the script needs columns")
						}
						return
					}
					l.resetTable(c)
					l.run(file)
					l.expect(c.query(), want[c.Name][0]...)
					l.resetTable(c)
					l.run(file + file)
					l.expect(c.query(), want[c.Name][1]...)
					l.expectNothingLeft()
				})
			}
		}
	})
}

// recordRows has dbt run every case twice, and saves the rows.
func recordRows(l live, cases []rowCase, path string) {
	project := l.t.TempDir()
	output := fmt.Sprintf("type: duckdb, path: %q", l.Path())
	if l.Adapter() == "postgres" {
		output = "type: postgres, dbname: " + l.Name() + `, host: "{{ env_var('PGHOST') }}", port: "{{ env_var('PGPORT', '5432') | int }}",` +
			` user: "{{ env_var('PGUSER') }}", password: "{{ env_var('PGPASSWORD', '') }}"`
	}
	writeFile(l.t, filepath.Join(project, "profiles.yml"), "rows: {target: test, outputs: {test: {schema: mart, "+output+"}}}")
	writeFile(l.t, filepath.Join(project, "dbt_project.yml"),
		"{name: rows, profile: rows, flags: {send_anonymous_usage_stats: false}, models: {+materialized: incremental}}")
	for _, c := range cases {
		config := strings.Join(strings.Fields(string(c.Config)), " ")
		writeFile(l.t, filepath.Join(project, "models", c.Name+".sql"), "{{ config("+config+") }}\n"+c.selectSQL())
		l.resetTable(c)
	}

	rows := dbtRows{}
	for run := range 2 {
		l.Release()
		dbt := exec.CommandContext(l.t.Context(), "dbt", "run", "--event-time-start", "2024-01-02", "--event-time-end", "2024-01-03")
		dbt.Dir, dbt.Env = project, append(os.Environ(), "DBT_PROFILES_DIR="+project)
		if log, err := dbt.CombinedOutput(); err != nil {
			l.t.Fatalf("dbt: %v\n%s", err, log)
		}
		for _, c := range cases {
			runs := rows[c.Name]
			runs[run] = slices.Sorted(slices.Values(l.Rows(c.query())))
			rows[c.Name] = runs
		}
	}
	text, err := json.MarshalIndent(rows, "", " ")
	if err != nil {
		l.t.Fatal(err)
	}
	writeFile(l.t, path, string(text)+"\n")
}
