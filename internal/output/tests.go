package output

import (
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/scope"
	"github.com/dbtpart/dbtpart/internal/tree"
	"github.com/dbtpart/dbtpart/rewrite"
)

// TestDescription is a test as `ls` and plan.json give it. Only the plan has a file or a command.
type TestDescription struct {
	Name     string           `json:"name"`
	UniqueID string           `json:"unique_id"`
	Scope    string           `json:"scope"`
	Why      string           `json:"why"`
	Warn     bool             `json:"warn,omitempty"`
	File     string           `json:"file,omitempty"`
	Reason   string           `json:"reason,omitempty"`
	Dbt      *rewrite.Command `json:"dbt,omitempty"`
}

func describeTest(t *project.Test) TestDescription {
	return TestDescription{Name: t.Name, UniqueID: t.ID, Scope: t.Scope, Why: t.Why}
}

// planScope is a model's scope, with scope.SincePlaceholder for the moment.
type planScope struct {
	Stamp  string `json:"stamp,omitempty"`
	Window string `json:"window,omitempty"`
	Probe  string `json:"probe"`
}

type suiteReport struct {
	windows []partition.Window
	scope   *planScope
	tests   []TestDescription
}

func (p planWriter) windowsOf(steps []int) []partition.Window {
	windows := make([]partition.Window, len(steps))
	for i, step := range steps {
		windows[i] = p.Steps[step].Window
	}
	return windows
}

func (p planWriter) writeTests(model *project.Model, windows []partition.Window, sink Sink) (report suiteReport, err error) {
	tests := model.Tests()
	if len(tests) == 0 || len(windows) == 0 {
		return report, nil
	}
	written := project.Written{Windows: windows, FirstRun: p.Range.FirstRun}
	rows := model.StoredScope(written)
	report.windows = windows
	var names tree.Names
	for _, test := range tests {
		entry := describeTest(test)
		sql, err := test.Within(rows, windows)
		entry.Warn = sql.Warn
		switch {
		case sql.Scoped:
			report.scope = &planScope{rows.Stamp, rows.Window, sql.Probe}
		case test.IsWhole() || sql.NeedsDbt != "":
		case written.FirstRun:
			entry.Scope, entry.Why = string(scope.Whole), "this is a first run"
		default:
			entry.Scope, entry.Why = string(scope.Whole), "the model has no scope: "+model.WhyNoScope(written)
		}
		// A test that dbt would fail on does not keep the models from being compiled.
		if err != nil || sql.NeedsDbt != "" {
			entry.Reason, entry.Dbt = sql.NeedsDbt, new(test.Command(windows[len(windows)-1]).Scrubbed())
		} else {
			entry.File = "tests/" + model.Folder + "/" + names.For(test.Name) + ".sql"
			if err := sink.Write(entry.File, sql.Query); err != nil {
				return report, err
			}
		}
		report.tests = append(report.tests, entry)
	}
	return report, nil
}
