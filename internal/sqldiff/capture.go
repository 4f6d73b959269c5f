// Package sqldiff shows what a change to a dbt project does to each partition's
// SQL, against another manifest or a committed snapshot.
package sqldiff

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/tree"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/rewrite"
)

// Form is the kind of a file of SQL.
type Form string

// The forms, in the order in which they are shown.
const (
	Select     Form = "select"
	Statements Form = "statements"
	FirstRun   Form = "first_run"
	Test       Form = "test"
	// Upstream is a view or a function that the SELECT goes through.
	Upstream Form = "upstream"
	// Source stands in where the SQL does not tell all.
	Source Form = "source"
)

// sourceFolder holds the texts that compile does not write.
const sourceFolder = "source/"

// file is one text of a model. Its path is that of compile's output tree.
type file struct {
	form Form
	key  string // the partition, the test or the view, if the form has several
	path string
	text string
}

// model is all that is compared of one model, on one side.
type model struct {
	name  string
	facts map[string]string
	files []file
	// upstream holds the views and functions.
	upstream []file
	// windows are the partitions by name. A snapshot has none.
	windows map[string]partition.Window
	// source is set wherever it is known, and bySource says why it must be compared.
	source   file
	bySource string
	// err is why dbt would fail on the model.
	err error
}

// side is a project, seen from the viewpoint that both sides share.
type side struct {
	*project.Project
	places *manifest.Places
	models map[string]*project.Model
	span   partition.Range
	// selfCheckFailed holds the models for which dbt compiled other SQL than dbtpart makes.
	selfCheckFailed map[string]bool
}

func newSide(opened *project.Project, view viewpoint, span partition.Range) (*side, error) {
	seen, err := seenFrom(opened, view)
	if err != nil {
		return nil, err
	}
	// Each model carries its own error, and a selection may hold only models that are no longer partitioned.
	models, _ := seen.Selected()
	s := &side{Project: seen, places: seen.Places(), models: map[string]*project.Model{}, span: span}
	for _, m := range models {
		s.models[m.ID] = m
	}
	return s, nil
}

// capture compiles a model, or returns nil if this side does not have it.
func (s *side) capture(id string) *model {
	m := s.models[id]
	if m == nil {
		return nil
	}
	captured := &model{name: m.Label, facts: s.factsOf(m), windows: map[string]partition.Window{}}
	captured.source = file{form: Source, path: sourceFolder + m.Folder + ".txt", text: s.sourceOf(m)}
	captured.upstream = s.upstreamOf(m)
	captured.err = m.Partitioned.Err
	if captured.err == nil {
		captured.err = s.compile(m, captured)
	}
	switch {
	case captured.err != nil:
		captured.files, captured.facts["route"], captured.bySource = nil, "error", "it could not be compiled"
	case s.selfCheckFailed[id]:
		captured.bySource = "dbt compiled other SQL for it than dbtpart makes"
	case captured.bySource == "":
		captured.bySource = s.hiddenBranch(m.Partitioned.Reach, captured.source.text)
	}
	return captured
}

func (s *side) compile(m *project.Model, captured *model) error {
	windows, err := windowsOf(m.Label, m.Partitioned.Schedule, s.span)
	if err != nil || len(windows) == 0 {
		return err
	}
	captured.facts["route"] = string(rewrite.Evaluated)
	var scripts []file
	write := func(request project.Request, form Form, key, name string) (*project.SQL, error) {
		sql, err := m.Compile(request)
		switch {
		case err != nil:
		case sql.Route != rewrite.Dbt:
			scripts = append(scripts, file{form, key, "run/" + m.Folder + "/" + name + ".sql", sql.Script.Text()})
		case form == FirstRun:
			captured.bySource = cmp.Or(captured.bySource, "only dbt can make its first run: "+sql.Reason)
		default:
			captured.facts["route"], captured.bySource = string(rewrite.Dbt), cmp.Or(captured.bySource, "only dbt can build it: "+sql.Reason)
		}
		return sql, err
	}
	// A range is one run, in which a microbatch's hooks go with the first and the last batch. Each probe is a run of its own.
	oneRun := m.Partitioned.Microbatch && isRange(s.span)
	for i, window := range windows {
		name := m.Partitioned.Calendar.Name(window.Start)
		captured.windows[name] = window
		sql, err := write(project.Request{Window: window, SkipPreHooks: oneRun && i > 0, SkipPostHooks: oneRun && i < len(windows)-1}, Statements, name, name)
		if err != nil {
			return err
		}
		if sql.Select != "" {
			captured.files = append(captured.files, file{Select, name, "compiled/" + m.Folder + "/" + name + ".sql", sql.Select})
		}
	}
	if _, err := write(project.Request{Window: windows[0], FirstRun: true, SkipPostHooks: oneRun && len(windows) > 1}, FirstRun, "", "create"); err != nil {
		return err
	}
	captured.files = append(captured.files, scripts...)
	if !isRange(s.span) {
		windows = windows[:1]
	}
	s.compileTests(m, windows, captured)
	return nil
}

func (s *side) compileTests(m *project.Model, windows []partition.Window, captured *model) {
	var names tree.Names
	for _, test := range m.Tests() {
		name := names.For(test.Name)
		sql, err := test.Stored(windows)
		written := file{Test, name, "tests/" + m.Folder + "/" + name + ".sql", sql.Query}
		if err != nil || sql.NeedsDbt != "" {
			written.path, written.text = sourceFolder+m.Folder+"/"+name+".txt", s.testSource(test.Node)
		}
		captured.facts["test "+name] = fmt.Sprintf("scope %s, severity %s", test.Scope, strings.ToLower(test.Config.Get("severity").Str))
		captured.files = append(captured.files, written)
	}
}

// failedSelfChecks finds the models whose SQL, as dbt compiled it, is not what dbtpart makes.
func failedSelfChecks(project *project.Project) map[string]bool {
	failed := map[string]bool{}
	for _, m := range project.Partitioned {
		if project.Selection[m.Node] && project.Rewriter.SelfCheck(m.Node).Outcome == rewrite.Differ {
			failed[m.ID] = true
		}
	}
	return failed
}

// covers reports whether the selection takes a model of the other side.
func (s *side) covers(id string) bool {
	if node := s.Node(id); node != nil {
		return s.Selection[node]
	}
	return !s.HasSelectors()
}

// downstream returns the tables that read a model, however indirectly.
func (s *side) downstream(id string, found map[*manifest.Node]bool) {
	node := s.Node(id)
	if node == nil {
		return
	}
	for _, child := range s.Children(node) {
		if !found[child] && child.Kind != "test" {
			found[child] = true
			s.downstream(child.ID, found)
		}
	}
}
