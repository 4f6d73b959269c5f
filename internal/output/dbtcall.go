package output

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// dbtCall is what run_results.json says of dbt's last call.
type dbtCall struct {
	project  *project.Project
	args     gjson.Result
	started  time.Time
	statuses map[string]string // by node
	target   string
}

func lastCall(p *project.Project) dbtCall {
	results := p.Artifacts.RunResults()
	call := dbtCall{project: p, args: results.Get("args"), statuses: map[string]string{}, target: results.Get("args.target").Str}
	if call.target == "" && p.Profile != nil {
		call.target = p.Profile.Default
	}
	ended, _ := time.Parse(time.RFC3339Nano, results.Get("metadata.generated_at").Str)
	call.started = ended.Add(-time.Duration(results.Get("elapsed_time").Float() * float64(time.Second)))
	for result := range results.Get("results").Values() {
		call.statuses[result.Get("unique_id").Str] = result.Get("status").Str
	}
	return call
}

func (c dbtCall) is(commands ...string) bool {
	return slices.Contains(commands, c.args.Get("which").Str)
}

// passed reports whether the call came after a run was compiled, and passed all the tests that its scope is for.
func (c dbtCall) passed(model *project.Model, run *expectedRun) bool {
	return c.is("test", "build") && c.started.After(run.Compiled) && c.target == c.project.Rewriter.Target.Name &&
		!slices.ContainsFunc(model.Tests(), func(test *project.Test) bool {
			return !test.IsWhole() && c.statuses[test.ID] != "pass" && c.statuses[test.ID] != "warn"
		})
}

// compare looks for what dbt has run of a model since the moment. It returns whether there is any, and how it departs from run.
func (c dbtCall) compare(model *project.Model, run *expectedRun) (ran bool, doubt string) {
	if c.is("run", "build") && c.statuses[model.ID] != "" && c.started.After(run.Since) {
		ran = !model.Partitioned.Microbatch && len(model.Partitioned.Env) == 0
		if c.args.Get("full_refresh").Bool() {
			doubt = "dbt ran a full refresh"
		}
		vars := c.args.Get("vars").Map()
		for name, allowed := range run.Vars {
			var value jinja.Value
			if given, ok := vars[name]; ok {
				value = manifest.FromJSON(given)
			}
			if !slices.Contains(allowed, digestOf(value)) {
				doubt = max(doubt, "dbt ran with another "+name)
			}
		}
	}
	if !model.Partitioned.Microbatch {
		return ran, doubt
	}
	// dbt leaves a file for each batch, so these show all of its runs and not only the last.
	folder := strings.TrimSuffix(model.Path, path.Ext(model.Path))
	batches, _ := os.ReadDir(filepath.Join(c.project.TargetDir, "run", model.Package, filepath.FromSlash(folder)))
	for _, batch := range batches {
		if info, err := batch.Info(); err == nil && info.ModTime().Before(run.Since) {
			continue
		}
		ran = true
		name := strings.TrimSuffix(strings.TrimPrefix(batch.Name(), path.Base(folder)+"_"), ".sql")
		start, err := time.Parse("2006-01-02T15"[:min(len(name), 13)], name)
		if err != nil || !slices.ContainsFunc(run.Spans, func(span partition.Window) bool { return !start.Before(span.Start) && start.Before(span.End) }) {
			doubt = cmp.Or(doubt, "dbt also ran the batch "+name)
		}
	}
	return ran, doubt
}
