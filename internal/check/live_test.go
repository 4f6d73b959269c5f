package check

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/adapter"
	"github.com/dbtpart/dbtpart/internal/dbtcli"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/internal/testproject"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

var wanted = regexp.MustCompile(`want ([a-z-]+)(?: on (\w+))?`)

// wantFindings holds a report to the "want RULE" marks in a project's files.
func wantFindings(t *testing.T, dir, target string, report *Report) {
	t.Helper()
	var got, want []string
	for _, f := range report.Findings {
		got = append(got, fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Rule))
		if f.Message == "" || f.Fix == "" {
			t.Errorf("%+v lacks its message or its fix", f)
		}
	}
	err := filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(path, "target"+string(filepath.Separator)) {
			return err
		}
		text, err := os.ReadFile(path)
		for i, line := range strings.Split(string(text), "\n") {
			if mark := wanted.FindStringSubmatch(line); mark != nil && (mark[2] == "" || mark[2] == target) {
				want = append(want, fmt.Sprintf("%s:%d %s", filepath.ToSlash(path), i+1, mark[1]))
			}
		}
		return err
	})
	slices.Sort(got)
	slices.Sort(want)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%v\n%s\nwant\n%s", err, report.Text(), strings.Join(want, "\n"))
	}
}

// Real dbt parses the project, and then bears out each rule that says what dbt would do.
func TestMistakesWithDbt(t *testing.T) {
	if err := dbtcli.Available(); err != nil {
		testdb.MissingDbt(t, err.Error())
	}
	for _, target := range []string{"postgres", "duckdb"} {
		t.Run(target, func(t *testing.T) {
			db := map[string]func(testing.TB) testdb.DB{"postgres": testdb.Postgres, "duckdb": testdb.DuckDB}[target](t)
			t.Setenv("MISTAKES_DB", map[string]string{"postgres": db.Name(), "duckdb": db.Path()}[target])
			db.MustExec(`create schema raw; create table raw.log as
				select 1 as id, timestamp '2022-12-16 10:30' as seen_at, date '2022-12-16' as seen_on`)
			db.Release()
			archive, err := txtar.ParseFile(filepath.Join("testdata", "mistakes.txtar"))
			dir := t.TempDir()
			if err != nil || txtar.Write(archive, dir) != nil {
				t.Fatal("cannot write the project: ", err)
			}
			options := project.Options{ProjectDir: dir, ProfilesDir: dir, Target: target, Now: time.Now()}
			project, err := project.OpenFresh(options, func(p *manifest.Project, output *manifest.Output, command rewrite.Command) error {
				return dbtcli.Dbt{Project: p, Output: output, Connector: adapter.For(output.Adapter()).Connector}.Run(t.Context(), command, p.TargetDir)
			})
			if err != nil {
				t.Fatal(err)
			}
			report, err := Run(project)
			if err != nil {
				t.Fatal(err)
			}
			wantFindings(t, dir, target, report)

			run := func(start, end string, models ...string) string {
				args := append([]string{"dbt", "run", "--target", target, "--vars", `{target_partition: "2022-12-16T10:00"}`,
					"--event-time-start", start, "--event-time-end", end, "--select"}, models...)
				return fmt.Sprint(dbtcli.Dbt{Project: project.Project, Connector: adapter.For(project.Adapter).Connector}.Run(t.Context(), rewrite.Command{Args: args}, project.TargetDir))
			}
			const ten, eleven = "2022-12-16 10:00:00", "2022-12-16 11:00:00"
			models := []string{"aliased", "aliased_asks", "ok_alias_in_cte", "keyless", "keyed", "appends_by_yaml", "hours_over_dates"}
			run(ten, eleven, models...)
			run(ten, eleven, models...) // a strategy counts only once the table exists
			statuses := runStatuses(t, project.TargetDir)
			for _, name := range models {
				flagged := slices.ContainsFunc(report.Findings, func(f Finding) bool {
					return f.Model == name && (f.Rule == AliasAfterRef || f.Rule == UniqueKey)
				})
				if status := statuses["model.mistakes."+name]; status == "" || (status == "error") != flagged {
					t.Errorf("%s: dbt says %q, and a finding that it fails is %v", name, status, flagged)
				}
			}
			counts := db.Rows("select (select count(*) from main.appends_by_yaml), (select count(*) from main.hours_over_dates)")
			if counts[0] != "2|0" {
				t.Errorf("want the one row doubled, and missed by its hour; got %v", counts)
			}
		})
	}
}

func runStatuses(t *testing.T, dir string) map[string]string {
	statuses := map[string]string{}
	for result := range gjson.Get(testproject.Read(t, dir, "run_results.json"), "results").Values() {
		statuses[result.Get("unique_id").Str] = result.Get("status").Str
	}
	return statuses
}
