package project

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/scope"
	"github.com/dbtpart/dbtpart/manifest"
)

// RunsFile, in dbt's target folder, holds the runs that `compile` expects. It is outside
// the output tree, whose bytes do not depend on the clock.
const RunsFile = "dbtpart_runs.json"

// expectedRuns holds a run for each target and model.
type expectedRuns map[string]map[string]*expectedRun

// expectedRun is all that was compiled for a model since its tests last passed.
type expectedRun struct {
	Since    time.Time           `json:"since"`
	Compiled time.Time           `json:"compiled"`
	Checksum string              `json:"checksum"`
	Spans    []partition.Window  `json:"spans"`
	Vars     map[string][]string `json:"vars,omitempty"`
	Doubt    string              `json:"doubt,omitempty"`
}

// RunStart says when the run that follows a compile begins.
type RunStart struct {
	Now, Since time.Time
	// Given is set when the user said so, which overrules earlier calls.
	Given bool
}

func (p *Project) runsPath() string { return filepath.Join(p.TargetDir, RunsFile) }

func (p *Project) readRuns() (expectedRuns, error) {
	var runs expectedRuns
	text, err := os.ReadFile(p.runsPath())
	if err == nil {
		err = json.Unmarshal(text, &runs)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read %s: %w; remove it, and run dbt test once without scopes", p.runsPath(), err)
	}
	if runs == nil {
		runs = expectedRuns{}
	}
	return runs, nil
}

// HasScopeMacro reports whether the manifest holds the macro that `init` adds.
func (p *Project) HasScopeMacro() bool {
	return p.Macros.Package(p.ProjectName)[scope.MacroName] != nil
}

// ExpectRun records that dbt is about to run the plan, if the project has the macro. It returns the
// earliest moment of the plan's scopes, or zero. A moment stands until its rows have passed their
// tests, since a later one would hide them.
func (p *Plan) ExpectRun(report *Report, start RunStart) (earliest time.Time, err error) {
	project := p.Project
	if !project.HasScopeMacro() && !start.Given {
		return earliest, nil
	}
	lock := flock.New(project.runsPath() + ".lock")
	if err := lock.Lock(); err != nil {
		return earliest, fmt.Errorf("cannot lock %s: %w", project.runsPath(), err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	runs, err := project.readRuns()
	if err != nil {
		return earliest, err
	}
	target, last := project.Rewriter.Target.Name, project.lastCall()
	if runs[target] == nil {
		runs[target] = map[string]*expectedRun{}
	}
	for i, model := range p.Models {
		windows := report.suites[i].windows
		if len(windows) == 0 {
			continue
		}
		run := runs[target][model.ID]
		if run == nil || start.Given || last.passed(model, run) {
			run = &expectedRun{Since: start.Since, Checksum: model.Checksum}
		}
		run.add(model, windows, start.Now)
		if p.Range.FirstRun {
			run.Doubt = "this is a first run"
		}
		runs[target][model.ID] = run
		if earliest.IsZero() || run.Since.Before(earliest) {
			earliest = run.Since
		}
	}
	text, err := json.MarshalIndent(runs, "", "  ")
	if err != nil {
		return earliest, err
	}
	draft := project.runsPath() + ".new"
	if err := os.WriteFile(draft, text, 0o666); err != nil {
		return earliest, err
	}
	return earliest, os.Rename(draft, project.runsPath())
}

// maxVarValues bounds what is kept of a long backfill. A call of dbt for an earlier partition is tested whole.
const maxVarValues = 48

func (run *expectedRun) add(model *Model, windows []partition.Window, now time.Time) {
	p := model.project
	if run.Checksum != model.Checksum {
		run.Checksum, run.Doubt = model.Checksum, modelChanged
	}
	if run.Vars == nil {
		run.Vars = map[string][]string{}
	}
	run.Compiled, run.Spans = now, scope.Merge(slices.Concat(run.Spans, windows))
	allow := func(name, digest string) {
		values := append(slices.DeleteFunc(run.Vars[name], func(other string) bool { return other == digest }), digest)
		run.Vars[name] = values[max(len(values)-maxVarValues, 0):]
	}
	for _, binding := range model.Partitioned.Vars {
		for _, window := range windows[max(len(windows)-maxVarValues, 0):] {
			allow(binding.Name, scope.VarDigest(binding.Format.Spell(window)))
		}
	}
	for _, name := range model.Partitioned.Reach.Vars {
		if !p.Rewriter.ReadsPartition(&manifest.Reach{Vars: []string{name}}) {
			value, _ := p.CommandVars.GetStr(name)
			allow(name, digestOf(value))
		}
	}
}

const modelChanged = "the model changed during the run"

func digestOf(value jinja.Value) string {
	if value == nil {
		return ""
	}
	text, _ := jinja.ToStr(value)
	return scope.VarDigest(text)
}

// dbtCall is what run_results.json says of dbt's last call.
type dbtCall struct {
	args     gjson.Result
	started  time.Time
	statuses map[string]string // by node
	target   string
}

func (p *Project) lastCall() dbtCall {
	results := p.RunResults()
	call := dbtCall{args: results.Get("args"), statuses: map[string]string{}, target: results.Get("args.target").Str}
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
func (c dbtCall) passed(model *Model, run *expectedRun) bool {
	return c.is("test", "build") && c.started.After(run.Compiled) && c.target == model.project.Rewriter.Target.Name &&
		!slices.ContainsFunc(model.Tests(), func(test *Test) bool {
			return test.rule.Kind != scope.Whole && c.statuses[test.ID] != "pass" && c.statuses[test.ID] != "warn"
		})
}

// compare looks for what dbt has run of a model since the moment. It returns whether there is any, and how it departs from run.
func (c dbtCall) compare(model *Model, run *expectedRun) (ran bool, doubt string) {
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
	batches, _ := os.ReadDir(filepath.Join(model.project.TargetDir, "run", model.Package, filepath.FromSlash(folder)))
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
