package output

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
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

func runsPath(p *project.Project) string { return filepath.Join(p.TargetDir, RunsFile) }

func readRuns(p *project.Project) (expectedRuns, error) {
	var runs expectedRuns
	text, err := os.ReadFile(runsPath(p))
	if err == nil {
		err = json.Unmarshal(text, &runs)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read %s: %w; remove it, and run dbt test once without scopes", runsPath(p), err)
	}
	if runs == nil {
		runs = expectedRuns{}
	}
	return runs, nil
}

// ExpectRun records that dbt is about to run the plan, if the project has the macro. It returns the
// earliest moment of the plan's scopes, or zero. A moment stands until its rows have passed their
// tests, since a later one would hide them.
func ExpectRun(planned *plan.Plan, report *Report, start RunStart) (earliest time.Time, err error) {
	p := planned.Project
	if !p.HasScopeMacro() && !start.Given {
		return earliest, nil
	}
	lock := flock.New(runsPath(p) + ".lock")
	if err := lock.Lock(); err != nil {
		return earliest, fmt.Errorf("cannot lock %s: %w", runsPath(p), err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	runs, err := readRuns(p)
	if err != nil {
		return earliest, err
	}
	target, last := p.Rewriter.Target.Name, lastCall(p)
	if runs[target] == nil {
		runs[target] = map[string]*expectedRun{}
	}
	for i, model := range planned.Models {
		windows := report.suites[i].windows
		if len(windows) == 0 {
			continue
		}
		run := runs[target][model.ID]
		if run == nil || start.Given || last.passed(model, run) {
			run = &expectedRun{Since: start.Since, Checksum: model.Checksum}
		}
		run.add(p, model, windows, start.Now)
		if planned.Range.FirstRun {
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
	draft := runsPath(p) + ".new"
	if err := os.WriteFile(draft, text, 0o666); err != nil {
		return earliest, err
	}
	return earliest, os.Rename(draft, runsPath(p))
}

// maxVarValues bounds what is kept of a long backfill. A call of dbt for an earlier partition is tested whole.
const maxVarValues = 48

func (run *expectedRun) add(p *project.Project, model *project.Model, windows []partition.Window, now time.Time) {
	if run.Checksum != model.Checksum {
		run.Checksum, run.Doubt = model.Checksum, modelChanged
	}
	if run.Vars == nil {
		run.Vars = map[string][]string{}
	}
	run.Compiled, run.Spans = now, partition.Merge(slices.Concat(run.Spans, windows), 0)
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
