package project_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/fixtures"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// openModels opens a project on a fixed clock, and returns its partitioned models by name.
func openModels(t testing.TB, options manifest.Options) (*project.Project, map[string]*project.Model) {
	t.Helper()
	options.ProfilesDir = options.ProjectDir
	opened, err := project.Open(project.Options{Options: options, Now: time.Date(2024, 6, 1, 12, 30, 0, 0, time.UTC)})
	if err != nil {
		t.Fatal(err)
	}
	selected, _ := opened.Selected() // a model that is badly declared is left out, and so is missed
	models := map[string]*project.Model{}
	for _, model := range selected {
		if model.Partitioned.Err == nil {
			models[model.Label] = model
		}
	}
	return opened, models
}

func timeOf(t testing.TB, text string) *partition.Moment {
	t.Helper()
	moment, err := partition.ParseMoment(text)
	if err != nil {
		t.Fatal(err)
	}
	return &moment
}

func compileAt(t testing.TB, model *project.Model, instant string, firstRun bool) *project.SQL {
	t.Helper()
	sql, err := model.Compile(project.Request{Window: model.Partitioned.At(timeOf(t, instant).Time), FirstRun: firstRun})
	if err != nil {
		t.Fatal(err)
	}
	return sql
}

func openRecording(t *testing.T, r fixtures.Recording, state string) (*project.Project, map[string]*project.Model) {
	return openModels(t, manifest.Options{ProjectDir: r.Project.Path(), Manifest: r.Manifest(state), Target: r.Target})
}

// setEnv gives the environment in which a project's manifests were made.
func setEnv(t *testing.T, project fixtures.Project) fixtures.Inputs {
	inputs, err := project.Inputs(project.Instants[0])
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PGDATABASE", fixtures.PostgresDatabase)
	for name, value := range inputs.Env {
		t.Setenv(name, value)
	}
	return inputs
}

func TestEveryRecordedPartition(t *testing.T) {
	for _, r := range fixtures.Recordings(t) {
		for _, state := range r.States() {
			t.Run(r.String()+"/"+state, func(t *testing.T) {
				setEnv(t, r.Project)
				_, models := openRecording(t, r, state)
				if recorded := r.Models(t); len(models) != len(recorded) {
					t.Errorf("found %d partitioned models, want %v", len(models), recorded)
				}
				mayNeedDbt := r.Project.MayNeedDbt
				if state == fixtures.Parsed {
					mayNeedDbt = slices.Concat(mayNeedDbt, r.Project.MayNeedCompile)
				}
				for _, want := range r.Partitions(t) {
					compareWithDbt(t, models[want.Model], want, slices.Contains(mayNeedDbt, want.Model))
				}
			})
		}
	}
}

func compareWithDbt(t *testing.T, model *project.Model, want fixtures.Partition, mayNeedDbt bool) {
	t.Helper()
	if model == nil {
		t.Fatalf("%s is not found to be partitioned", want.Model)
	}
	got := compileAt(t, model, want.Instant, want.FirstRun)
	if got.Select != want.SQL && (got.Select != "" || got.Route != rewrite.Dbt) {
		t.Errorf("%s at %s, first run %v: got\n%s\nwant\n%s", want.Model, want.Instant, want.FirstRun, got.Select, want.SQL)
	}
	if got.Route == rewrite.Dbt {
		if !mayNeedDbt {
			t.Errorf("%s at %s is left to dbt: %s", want.Model, want.Instant, got.Reason)
		}
		return
	}
	if rendered := renderedOf(got); !reflect.DeepEqual(rendered, want.Rendered) {
		t.Errorf("%s at %s: got\n%+v, want\n%+v", want.Model, want.Instant, rendered, want.Rendered)
	}
}

func renderedOf(sql *project.SQL) fixtures.Rendered {
	write, script := sql.Write, sql.Script.Text()
	// dbt runs the hooks that are outside the transaction before and after the others or, on some warehouses, never.
	hooks := func(all []manifest.Hook, insideFirst bool) (ordered []fixtures.Hook) {
		for _, inside := range []bool{insideFirst, !insideFirst} {
			for _, hook := range all {
				if hook.Transaction == inside && (inside || strings.Contains(script, hook.SQL)) {
					ordered = append(ordered, fixtures.Hook(hook))
				}
			}
		}
		return ordered
	}
	texts := func(keys ...string) (all []string) {
		for _, key := range keys {
			items, _ := write.Config[key].([]any)
			for _, item := range items {
				all = append(all, item.(string))
			}
		}
		return all
	}
	header, _ := write.Config["sql_header"].(string)
	return fixtures.Rendered{
		PreHooks: hooks(write.PreHooks, false), PostHooks: hooks(write.PostHooks, true), SQLHeader: header,
		IncrementalPredicates: texts("incremental_predicates", "predicates"), Partitions: texts("partitions"),
	}
}

// dbt compiled with its own macros, so this also holds the stand-ins to dbt.
func TestSelfCheckOfEveryCompiledNode(t *testing.T) {
	for _, r := range fixtures.Recordings(t) {
		for _, state := range r.States()[1:] {
			t.Run(r.String()+"/"+state, func(t *testing.T) {
				setEnv(t, r.Project)
				project, _ := openRecording(t, r, state)
				verdicts, err := project.Verify(true)
				if err != nil || len(verdicts) < len(r.Models(t)) {
					t.Fatalf("%d verdicts (%v)", len(verdicts), err)
				}
				for _, verdict := range verdicts {
					asks := slices.Contains(slices.Concat(r.Project.MayNeedDbt, r.Project.MayNeedCompile), verdict.Node.Label)
					excused := asks && verdict.Outcome == rewrite.NeedsWarehouse
					if verdict.Outcome != rewrite.Equal && !excused {
						t.Errorf("%s is %s: %s", verdict.Node.Label, verdict.Outcome, verdict.Reason)
					}
				}
			})
		}
	}
}

func TestManifestWithoutItsProject(t *testing.T) {
	for _, r := range fixtures.Recordings(t) {
		t.Run(r.String(), func(t *testing.T) {
			setEnv(t, r.Project)
			dir := fixtures.Copy(t, r.Project.Name, r.Target, fixtures.Compiled)
			t.Chdir(t.TempDir())
			t.Setenv("HOME", ".")
			if err := os.Rename(filepath.Join(dir, "target"), "alone"); err != nil {
				t.Fatal(err)
			}
			_, models := openModels(t, manifest.Options{Manifest: "alone"})
			made := false
			for _, want := range r.Partitions(t) {
				if model := models[want.Model]; model != nil { // one is partitioned only by way of dbt_project.yml
					compareWithDbt(t, model, want, true)
					made = made || compileAt(t, model, want.Instant, want.FirstRun).Route == rewrite.Evaluated
				}
			}
			if !made {
				t.Error("every model was left to dbt")
			}
		})
	}
}
