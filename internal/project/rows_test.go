package project_test

import (
	"encoding/json"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/output"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/testdb"
	"github.com/dbtpart/dbtpart/manifest"
)

// memoryTree is an output tree that is never written to disk.
type memoryTree struct{ files sync.Map }

func (m *memoryTree) Write(name, content string) error {
	m.files.Store(name, content)
	return nil
}

func (m *memoryTree) Stream(name string, write func(io.Writer) error) error {
	var content strings.Builder
	err := write(&content)
	m.files.Store(name, content.String())
	return err
}

func (m *memoryTree) read(t *testing.T, name string) string {
	t.Helper()
	content, ok := m.files.Load(name)
	if !ok {
		t.Fatalf("the tree has no %q", name)
	}
	return content.(string)
}

// writtenPlan is what a scheduler needs of plan.json.
type writtenPlan struct {
	Models []struct {
		Name     string
		FirstRun struct{ Run string } `json:"first_run"`
	}
	Steps []struct {
		Model, Run string
		FirstRun   bool `json:"first_run"`
	}
}

func writeHours(t *testing.T, opened *project.Project, hours []string) (*memoryTree, writtenPlan) {
	end := timeOf(t, hours[len(hours)-1])
	end.Time = end.Time.Add(time.Hour)
	planned, err := plan.New(opened, partition.Range{Start: timeOf(t, hours[0]), End: end, Now: opened.Now})
	if err != nil {
		t.Fatal(err)
	}
	tree, written := &memoryTree{}, writtenPlan{}
	if _, err := output.Write(t.Context(), planned, tree); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(tree.read(t, output.PlanFile)), &written); err != nil {
		t.Fatal(err)
	}
	return tree, written
}

func execute(t *testing.T, db testdb.DB, files []string) {
	t.Helper()
	if db.Adapter() == "duckdb" {
		for _, file := range files {
			db.MustExec(file)
		}
		return
	}
	psql := exec.CommandContext(t.Context(), "psql", "--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", "--dbname", db.Name())
	psql.Stdin = strings.NewReader(strings.Join(files, "\ndiscard all;\n"))
	if psql.Err != nil {
		testdb.Missing(t, "needs psql on PATH")
	}
	if output, err := psql.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestRunFilesLeaveTheRowsOfDbt(t *testing.T) {
	for _, r := range fixtures.Recordings(t) {
		if !r.Executed() {
			continue
		}
		t.Run(r.String(), func(t *testing.T) {
			open := map[string]func(testing.TB) testdb.DB{"postgres": testdb.Postgres, "duckdb": testdb.DuckDB}[r.Target]
			db, dir := open(t), fixtures.Copy(t, r.Project.Name, r.Target, fixtures.Compiled)
			setEnv(t, r.Project)
			if r.Target == "postgres" {
				fixtures.UseDatabase(t, dir, db.Name())
				t.Setenv("PGDATABASE", db.Name())
			}
			project, models := openModels(t, manifest.Options{ProjectDir: dir, Target: r.Target})
			db.MustExec(r.Project.LoadSQL(t))
			buildInputs(db, project, models)
			tree, plan := writeHours(t, project, r.Project.Hours)
			creates := map[string]string{}
			for _, model := range plan.Models {
				creates[model.Name] = model.FirstRun.Run
			}
			for _, tablesExist := range []bool{false, true} {
				var files []string
				leftToDbt := map[string]bool{}
				for _, step := range plan.Steps {
					if step.FirstRun && !tablesExist {
						step.Run = creates[step.Model]
					}
					if step.Run == "" {
						leftToDbt[step.Model] = true
					} else {
						files = append(files, tree.read(t, step.Run))
					}
				}
				execute(t, db, files)
				for _, name := range r.Models(t) {
					storesIsIncremental := name == "batch_object" || name == "this_object"
					if (leftToDbt[name] && slices.Contains(r.Project.MayNeedDbt, name)) || (tablesExist && storesIsIncremental) {
						continue
					}
					want := r.Table(t, name)
					got := db.Rows(want.Query)
					for i, row := range got {
						if r.Target == "postgres" {
							got[i] = strings.ReplaceAll(row, db.Name(), fixtures.PostgresDatabase)
						}
					}
					slices.Sort(got)
					if !slices.Equal(got, want.Rows) {
						t.Errorf("%s, executed again %v: got\n%q, want\n%q", name, tablesExist, got, want.Rows)
					}
				}
			}
		})
	}
}

// buildInputs makes the schemas, and the unpartitioned tables that dbt would have built.
func buildInputs(db testdb.DB, project *project.Project, models map[string]*project.Model) {
	built := map[*manifest.Node]bool{}
	for _, model := range models {
		db.MustExec(`create schema if not exists "` + model.Schema + `"`)
		for _, node := range manifest.Ancestors(model.Node) {
			if node.Kind == "model" && !node.IsEphemeral() && models[node.Label] == nil && !built[node] {
				built[node] = true
				db.MustExec(`create schema if not exists "` + node.Schema + `"; create table ` + node.RelationName + " as " + project.Rewriter.ExampleSelect(node))
			}
		}
	}
}
