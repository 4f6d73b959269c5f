package adaptertest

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

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

var record = flag.Bool("record", false, "rewrite each warehouse's testdata/rows/dbt.json from the dbt on PATH")

const sharedRows = "internal/adaptertest/testdata/rows"

// rowCase is a model of a cases.json, the shared one or a warehouse's own. It is written twice over the table in setup.sql.
type rowCase struct {
	Name   string
	Select string
	Config json.RawMessage
}

// dbtRows holds, by case, the rows after dbt's first and second run.
type dbtRows map[string][2][]string

func (l Live) rowCases() []rowCase {
	var cases, own []rowCase
	readJSON(l.t, folder(sharedRows, "cases.json"), &cases)
	readJSON(l.t, testdata(l.Adapter(), "rows/cases.json"), &own)
	l.MustExec(readFile(l.t, folder(sharedRows, "setup.sql")))
	return append(cases, own...)
}

func (l Live) resetTable(c rowCase) {
	l.MustExec(fmt.Sprintf("drop table if exists mart.%[1]s; create table mart.%[1]s as select * from mart.stale", c.Name))
}

func (c rowCase) query() string { return "select id, kind, ts, note from mart." + c.Name }

func (c rowCase) selectSQL() string {
	if c.Select == "" {
		return "select * from mart.fresh"
	}
	return c.Select
}

func rowsEqualDbts(t *testing.T, l Live) {
	cases, path := l.rowCases(), testdata(l.Adapter(), "rows/dbt.json")
	if *record {
		recordRows(l, cases, path)
	}
	var want dbtRows
	readJSON(t, path, &want)
	for _, c := range cases {
		for _, known := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s/columns=%t", c.Name, known), func(t *testing.T) {
				l := l.in(t)
				w := l.Write(string(c.Config))
				w.Target.Path[warehouse.Identifier], w.Select = c.Name, c.selectSQL()
				if !known {
					w.Columns = nil
				}
				file := l.file(w)
				if script, _ := l.Writer.Replace(w); script.NeedsColumns {
					if len(render.Configured(w.Config, slices.Clone(l.engine.NeedColumns)...)) == 0 {
						t.Error("the script needs columns")
					}
					return
				}
				l.resetTable(c)
				l.Run(file)
				l.Expect(c.query(), want[c.Name][0]...)
				l.resetTable(c)
				l.Run(file + file)
				l.Expect(c.query(), want[c.Name][1]...)
				l.expectNothingLeft()
			})
		}
	}
}

// recordRows has dbt run every case twice, and saves the rows.
func recordRows(l Live, cases []rowCase, path string) {
	project := l.t.TempDir()
	output := l.engine.OutputOn(l.DB)
	output["schema"] = "mart"
	profiles := Settings{"rows": Settings{"target": "test", "outputs": Settings{"test": output}}}
	WriteFile(l.t, filepath.Join(project, "profiles.yml"), string(Must(json.Marshal(profiles))))
	WriteFile(l.t, filepath.Join(project, "dbt_project.yml"),
		"{name: rows, profile: rows, flags: {send_anonymous_usage_stats: false}, models: {+materialized: incremental}}")
	for _, c := range cases {
		config := strings.Join(strings.Fields(string(c.Config)), " ")
		WriteFile(l.t, filepath.Join(project, "models", c.Name+".sql"), "{{ config("+config+") }}\n"+c.selectSQL())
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
	WriteFile(l.t, path, string(text)+"\n")
}
