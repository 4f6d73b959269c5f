package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// Test runs the selected models' tests on a range or, with none, on all that
// was written and has not passed yet, and what the last run wrote.
func Test(ctx context.Context, opened *project.Project, options Options) (*Summary, error) {
	s, err := open(ctx, opened, options, false)
	defer s.end()
	if err != nil {
		return nil, err
	}
	s.testThreads = s.Threads
	hasTests := slices.ContainsFunc(s.graph.Models, func(model *project.Model) bool { return len(model.Tests()) > 0 })
	if hooks := s.findDbtHooks(ctx, "test", nil); hasTests && hooks != (dbtHooks{}) {
		return nil, fmt.Errorf("%s, so no test was run; use `dbt test`, or give --skip-project-hooks", cmp.Or(hooks.start, hooks.end))
	}
	if hasTests && s.startHooks(ctx, "test", nil) {
		err = s.testModels(ctx)
	}
	if hasTests && ctx.Err() == nil {
		s.runProjectHooks(ctx, onRunEnd, "test", nil)
	}
	return &s.summary, cmp.Or(err, ctx.Err())
}

func (s *session) testModels(ctx context.Context) error {
	seen := map[*manifest.Node]bool{}
	for i, model := range s.graph.Models {
		tests := slices.DeleteFunc(slices.Clone(model.Tests()), func(test *project.Test) bool { return seen[test.Node] })
		if len(tests) == 0 {
			continue
		}
		for _, test := range tests {
			seen[test.Node] = true
		}
		t, err := s.trialOf(ctx, i)
		if err != nil {
			s.add(Event{Kind: TestEvent, Model: model.Label, State: TestError, Message: err.Error()})
			continue
		}
		if err := s.testWindows(ctx, tests, t); err != nil {
			return err
		}
		if s.FailFast && s.summary.Error > 0 {
			s.summary.Stopped = errFailFast.Error()
			break
		}
	}
	return nil
}

// testWindows runs a test that reads the partition's var once for each partition, and the others once.
func (s *session) testWindows(ctx context.Context, tests []*project.Test, t trial) error {
	once := slices.DeleteFunc(slices.Clone(tests), func(test *project.Test) bool { return test.PerPartition() && len(t.written.Windows) > 1 })
	outcomes, err := s.runTests(ctx, once, t, "")
	each := slices.DeleteFunc(tests, func(test *project.Test) bool { return slices.Contains(once, test) })
	for _, window := range t.written.Windows {
		if len(each) == 0 || err != nil {
			break
		}
		one := t
		one.written.Windows, one.partition = []partition.Window{window}, t.model.Partitioned.Calendar.Name(window.Start)
		_, err = s.runTests(ctx, each, one, outcomes.worst)
	}
	return err
}

// recordsToTest returns the partitions of a model's range or, with none, those that history.untested takes.
func (s *session) recordsToTest(ctx context.Context, index int) (_ *history, records []*record, err error) {
	model, spans := s.graph.Models[index], map[*manifest.Partitioned][]partition.Window{}
	own := model.Partitioned
	if s.graph.HasRange(model) {
		spans[own], err = s.graph.Planned[index].Windows(s.graph.Ranges[model])
	} else {
		var stretches []Stretch
		stretches, err = s.stretchesOf(ctx, model)
		spans[own] = spansWhere(stretches, func(mark Mark) bool { return !hasPassed(mark.Tests) })
		lastRun := "select run_id from " + ledgerOf(s.relationOf(model)).SQL(s.adapter) + " where " + s.modelIn([]string{model.Identifier}) +
			" and " + isWrite + " order by finished_at desc limit 1"
		err = cmp.Or(err, s.addWindows(ctx, spans, map[*manifest.Partitioned]string{own: "run_id = (" + lastRun + ")"}))
	}
	if err != nil {
		return nil, nil, err
	}
	read, err := s.readHistories(ctx, spans)
	if !s.graph.HasRange(model) {
		return read[own], read[own].untested(), err
	}
	for _, window := range spans[own] {
		records = append(records, read[own].at(window))
	}
	return read[own], records, err
}

func (s *session) trialOf(ctx context.Context, index int) (trial, error) {
	model := s.graph.Models[index]
	m := &modelRun{Model: model, relation: s.relationOf(model), ledger: ledgerOf(s.relationOf(model))}
	table, err := s.table(ctx, m.relation)
	if table == nil && err == nil {
		err = fmt.Errorf("its table %s does not exist; run `dbtpart run` first", m.relation.SQL(s.adapter))
	}
	if err != nil {
		return trial{}, err
	}
	history, records, err := s.recordsToTest(ctx, index)
	if err != nil {
		return trial{}, err
	}
	t := trial{model: m, written: writtenTo(table, nil, time.Time{})}
	recorded := true
	for _, r := range records {
		t.written.Windows = append(t.written.Windows, r.window)
		recorded = recorded && r.written != nil
		if recorded {
			// A model may stamp its rows with the clock of the call, which began before the write.
			t.written.Since = earliest(earliest(t.written.Since, r.written.started), r.calledAt())
			t.rows += max(r.written.rows, 0)
			t.written.FirstRun = t.written.FirstRun || r.written.run == history.createdBy
		}
	}
	if !recorded || t.rows == 0 {
		t.rows = -1
	}
	switch {
	case !s.Since.IsZero() && !s.graph.HasRange(model):
		t.written.Windows, t.written.Since, t.written.FirstRun, t.rows = nil, s.Since, false, -1
	case !s.Since.IsZero():
		t.written.Since, t.rows = s.Since, -1
	case !recorded:
		t.written.Since = time.Time{}
	case len(records) == 0:
		t.written.FirstRun = true // nothing says what was written
	}
	return t, nil
}
