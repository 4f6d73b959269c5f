// Package output makes what dbtpart hands to others: the tree of SQL files with its
// plan.json, the descriptions that `ls` gives, and the test scopes that dbt reads.
package output

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/dbtpart/dbtpart/internal/parallel"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/plan"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Sink takes the files of an output tree, from several goroutines.
type Sink interface {
	Write(name, content string) error
	Stream(name string, write func(io.Writer) error) error
}

// Outcome is how a step, or the most indirect of a model's steps, came out.
type Outcome struct {
	Route  rewrite.Route
	Reason string
	// HasSelect is set when the SELECT was written, which it can be on any route.
	HasSelect    bool
	NeedsColumns bool
	err          error
}

func outcomeOf(sql *project.SQL, err error) Outcome {
	return Outcome{Route: sql.Route, Reason: sql.Reason, HasSelect: sql.Select != "", NeedsColumns: sql.Script.NeedsColumns, err: err}
}

var routeOrder = []rewrite.Route{rewrite.Evaluated, rewrite.Rewritten, rewrite.Dbt}

func (o *Outcome) include(step Outcome) {
	if slices.Index(routeOrder, step.Route) > slices.Index(routeOrder, o.Route) {
		o.Route, o.Reason = step.Route, step.Reason
	}
	o.NeedsColumns = o.NeedsColumns || step.NeedsColumns
	o.err = cmp.Or(o.err, step.err)
}

// Report says what Write wrote. Its slices follow the plan's.
type Report struct {
	Steps     []*Outcome // neighbours that came out alike share one
	Models    []Outcome
	FirstRuns []Outcome
	// Counts is the number of steps of each model.
	Counts []int

	suites []suiteReport
}

// planWriter writes the files of one plan.
type planWriter struct{ *plan.Plan }

// A worker takes this many steps of one model at a time, so that workers seldom share a folder.
const stepsPerTask = 256

func selectFile(model *project.Model, partition string) string {
	return "compiled/" + model.Folder + "/" + partition + ".sql"
}

func runFile(model *project.Model, partition string) string {
	return "run/" + model.Folder + "/" + partition + ".sql"
}

// Write gives sink every partition's SQL and the tests, and then plan.json. It holds no more
// than one partition's SQL for each core.
func Write(ctx context.Context, planned *plan.Plan, sink Sink) (*Report, error) {
	p := planWriter{planned}
	report := &Report{
		Steps: make([]*Outcome, len(p.Steps)), Models: make([]Outcome, len(p.Models)),
		FirstRuns: make([]Outcome, len(p.Models)), Counts: make([]int, len(p.Models)),
	}
	byModel := make([][]int, len(p.Models))
	for i, step := range p.Steps {
		byModel[step.Model] = append(byModel[step.Model], i)
	}
	var tasks [][]int
	for _, steps := range byModel {
		tasks = slices.AppendSeq(tasks, slices.Chunk(steps, stepsPerTask))
	}
	err := parallel.For(len(tasks), func(task int) error {
		shared := &Outcome{}
		for _, i := range tasks[task] {
			outcome, err := p.writeStep(&p.Steps[i], sink, report)
			if err = cmp.Or(ctx.Err(), err); err != nil {
				return err
			}
			if outcome.err != nil || outcome != *shared {
				shared = new(outcome)
			}
			report.Steps[i] = shared
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, step := range p.Steps {
		report.Models[step.Model].include(*report.Steps[i])
		report.Counts[step.Model]++
	}
	var problems []error
	for i, model := range report.Models {
		problems = append(problems, cmp.Or(model.err, report.FirstRuns[i].err))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	report.suites = make([]suiteReport, len(p.Models))
	err = parallel.For(len(p.Models), func(i int) (err error) {
		report.suites[i], err = p.writeTests(p.Models[i], p.windowsOf(byModel[i]), sink)
		return cmp.Or(ctx.Err(), err)
	})
	if err != nil {
		return nil, err
	}
	return report, sink.Stream(PlanFile, func(file io.Writer) error { return p.encode(file, report) })
}

func (p planWriter) writeStep(step *partition.Step, sink Sink, report *Report) (Outcome, error) {
	model, request := p.Models[step.Model], p.Request(step)
	if step.First && model.Partitioned != nil {
		first := request
		first.FirstRun = true
		sql, err := model.Compile(first)
		report.FirstRuns[step.Model] = outcomeOf(sql, err)
		if err == nil && sql.Route != rewrite.Dbt {
			if err := sink.Write(runFile(model, "create"), sql.Script.Text()); err != nil {
				return Outcome{}, err
			}
		}
	}
	sql, err := model.Compile(request)
	outcome := outcomeOf(sql, err)
	if err != nil || sql.Select == "" {
		return outcome, nil //nolint:nilerr // the outcome has it, so that all models' errors are told at once
	}
	if err := sink.Write(selectFile(model, step.Name), sql.Select); err != nil || sql.Route == rewrite.Dbt {
		return outcome, err
	}
	return outcome, sink.Write(runFile(model, step.Name), sql.Script.Text())
}
