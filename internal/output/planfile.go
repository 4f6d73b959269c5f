package output

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// PlanFile is the plan's name in the output tree.
const PlanFile = "plan.json"

// PlanFormatVersion changes only when a reader of the earlier format could be misled.
const PlanFormatVersion = 1

// planHead is plan.json without its steps, which are streamed after it.
type planHead struct {
	FormatVersion int         `json:"format_version"`
	Project       string      `json:"project"`
	Adapter       string      `json:"adapter"`
	Target        string      `json:"target,omitempty"`
	Models        []planModel `json:"models"`
}

type planModel struct {
	Description
	Start      time.Time  `json:"start,omitzero"`
	End        time.Time  `json:"end,omitzero"`
	Partitions int        `json:"partitions"`
	FirstRun   *planWork  `json:"first_run,omitempty"`
	Scope      *planScope `json:"scope,omitempty"`
}

// planWork is either a file to execute or a dbt command to run.
type planWork struct {
	Route        rewrite.Route    `json:"route"`
	Reason       string           `json:"reason,omitempty"`
	Run          string           `json:"run,omitempty"`
	NeedsColumns bool             `json:"needs_columns,omitempty"`
	Dbt          *rewrite.Command `json:"dbt,omitempty"`
}

type planStep struct {
	ID        string            `json:"id"`
	Model     string            `json:"model"`
	Partition string            `json:"partition"`
	Start     time.Time         `json:"start"`
	End       time.Time         `json:"end"`
	Vars      map[string]string `json:"vars,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	Select    string            `json:"select,omitempty"`
	planWork
	FirstRun  bool     `json:"first_run,omitempty"`
	Alone     bool     `json:"alone,omitempty"`
	DependsOn []string `json:"depends_on,omitempty"`
	After     []string `json:"after,omitempty"`
}

// Description is a model as `ls` and plan.json give it.
type Description struct {
	Name         string            `json:"name"`
	UniqueID     string            `json:"unique_id"`
	Path         string            `json:"path"`
	Relation     string            `json:"relation"`
	Kind         string            `json:"kind"`
	Grain        partition.Grain   `json:"grain,omitempty"`
	Timezone     string            `json:"timezone,omitempty"`
	Column       string            `json:"column,omitempty"`
	Strategy     string            `json:"strategy,omitempty"`
	Vars         map[string]string `json:"vars,omitempty"`
	Env          map[string]string `json:"env,omitempty"`
	Route        rewrite.Route     `json:"route,omitempty"`
	Reason       string            `json:"reason,omitempty"`
	SelfCheck    rewrite.Outcome   `json:"self_check,omitempty"`
	Order        partition.Order   `json:"order,omitempty"`
	OrderReason  string            `json:"order_reason,omitempty"`
	FullRefresh  *bool             `json:"full_refresh,omitempty"`
	NeedsColumns bool              `json:"needs_columns,omitempty"`
	DbtOnly      []string          `json:"dbt_only,omitempty"`
	Error        string            `json:"error,omitempty"`
	Tests        []TestDescription `json:"tests,omitempty"`
	// Only `ls` has the inputs.
	Watched   []WatchedInput   `json:"watched_inputs,omitempty"`
	Unwatched []UnwatchedInput `json:"unwatched_inputs,omitempty"`
}

// Describe sums a model up, given how its steps came out.
func Describe(p *project.Project, m *project.Model, outcome Outcome) Description {
	d := Description{
		Name: m.Label, UniqueID: m.ID, Path: m.Path, Relation: m.RelationName, Kind: m.Kind(),
		Route: outcome.Route, Reason: outcome.Reason, NeedsColumns: outcome.NeedsColumns, Order: m.Order, OrderReason: m.OrderReason,
	}
	if outcome.err != nil {
		d.Route, d.Error = "", outcome.err.Error()
	}
	if m.Partitioned == nil || m.Partitioned.Err != nil {
		return d
	}
	d.Grain, d.Timezone, d.Column = m.Partitioned.Grain, m.Partitioned.Location().String(), m.Partitioned.Column
	d.Vars, d.Env = spell(m.Partitioned.Vars, partition.Format.String), spell(m.Partitioned.Env, partition.Format.String)
	d.SelfCheck = m.Check().Outcome
	config, _ := m.Config.Value().(map[string]any)
	if m.Materialized == "incremental" {
		d.Strategy, d.DbtOnly = p.Warehouse.Strategy(config), p.Writer.DbtOnlyFeatures(config)
		if setting, isSet := config["full_refresh"].(bool); isSet {
			d.FullRefresh = &setting
		}
	}
	return d
}

func spell(bindings []manifest.Binding, text func(partition.Format) string) map[string]string {
	if len(bindings) == 0 {
		return nil
	}
	values := make(map[string]string, len(bindings))
	for _, binding := range bindings {
		values[binding.Name] = text(binding.Format)
	}
	return values
}

func work(model *project.Model, outcome Outcome, file string, window partition.Window) planWork {
	w := planWork{Route: outcome.Route, Reason: outcome.Reason, Run: file, NeedsColumns: outcome.NeedsColumns}
	if outcome.Route == rewrite.Dbt {
		w.Run, w.Dbt = "", new(model.Command(window).Scrubbed())
	}
	return w
}

// encode writes one step a line, so that the file diffs and greps well.
func (p planWriter) encode(file io.Writer, report *Report) error {
	head := planHead{PlanFormatVersion, p.Project.ProjectName, p.Project.Adapter, p.Project.Rewriter.Target.Name, []planModel{}}
	for i, model := range p.Models {
		entry := planModel{Description: Describe(p.Project, model, report.Models[i]), Start: p.Spans[i].Start, End: p.Spans[i].End, Partitions: report.Counts[i]}
		if model.Partitioned != nil && report.Counts[i] > 0 {
			entry.FirstRun = new(work(model, report.FirstRuns[i], runFile(model, "create"), model.Partitioned.At(p.Spans[i].Start)))
		}
		entry.Scope, entry.Tests = report.suites[i].scope, report.suites[i].tests
		head.Models = append(head.Models, entry)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(head); err != nil {
		return err
	}
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(file, 1<<16)
	_, _ = out.Write(bytes.TrimSuffix(text.Bytes(), []byte("\n}\n")))
	_, _ = out.WriteString(",\n  \"steps\": [")
	encoder.SetIndent("", "")
	separator := "\n    "
	for i := range p.Steps {
		text.Reset()
		if err := encoder.Encode(p.planStep(i, *report.Steps[i])); err != nil {
			return err
		}
		_, _ = out.WriteString(separator)
		_, _ = out.Write(bytes.TrimSpace(text.Bytes()))
		separator = ",\n    "
	}
	_, _ = out.WriteString("\n  ]\n}\n")
	return out.Flush()
}

func (p planWriter) planStep(i int, outcome Outcome) planStep {
	step := &p.Steps[i]
	model := p.Models[step.Model]
	ids := func(indexes []int) []string {
		names := make([]string, len(indexes))
		for n, index := range indexes {
			names[n] = p.StepID(&p.Steps[index])
		}
		return names
	}
	entry := planStep{
		ID: p.StepID(step), Model: model.Label, Partition: step.Name, Start: step.Window.Start, End: step.Window.End,
		planWork: work(model, outcome, runFile(model, step.Name), step.Window),
		Alone:    step.Alone, DependsOn: ids(step.Needs), After: ids(step.After),
	}
	if outcome.HasSelect {
		entry.Select = selectFile(model, step.Name)
	}
	if model.Partitioned != nil {
		value := func(format partition.Format) string { return format.Spell(step.Window) }
		entry.Vars, entry.Env, entry.FirstRun = spell(model.Partitioned.Vars, value), spell(model.Partitioned.Env, value), step.First
	}
	return entry
}
