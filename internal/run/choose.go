package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
)

// refreshes reports whether --full-refresh applies to a model.
func (s *session) refreshes(model *project.Model) bool {
	return s.FullRefresh && model.Partitioned != nil && model.Config.Get("full_refresh").Type != gjson.False
}

func (s *session) refuseOptions() error {
	if s.FullRefresh && (s.Missing || s.Stale || s.Changed) {
		return errors.New("--full-refresh rebuilds every partition; leave out --missing, --stale and --changed")
	}
	var problems []error
	for _, model := range s.graph.Models {
		switch {
		case !s.refreshes(model):
		case s.graph.HasRange(model):
			problems = append(problems, fmt.Errorf("%s: --full-refresh with a range would drop every partition outside it, so nothing was changed; "+
				"leave out --full-refresh to replace the range, or leave out the range to rebuild from begin", model.Label))
		case model.Partitioned.Begin.IsZero() && !model.Partitioned.Reach.Incremental:
			problems = append(problems, fmt.Errorf("%s: --full-refresh would leave only the latest partition, so nothing was changed; "+
				"say where its history starts with meta={'dbtpart': {'begin': '2022-12-01'}}", model.Label))
		}
	}
	return errors.Join(problems...)
}

// chooseWindows returns what was asked for; with no range, also what earlier runs left undone.
func (s *session) chooseWindows(ctx context.Context) ([][]partition.Window, error) {
	for _, model := range s.graph.Models {
		if model.Partitioned == nil {
			continue
		}
		table, err := s.table(ctx, s.relationOf(model))
		if err != nil {
			return nil, err
		}
		span := s.graph.Ranges[model]
		span.FirstRun = table == nil || table.IsView || s.refreshes(model)
		s.graph.Ranges[model] = span
	}
	var problem error
	horizon := func(model *project.Model) time.Time {
		end, err := s.builtUntil(ctx, model)
		problem = errors.Join(problem, err)
		return end
	}
	windows := make([][]partition.Window, len(s.graph.Models))
	var err error
	if !s.Missing && !s.Stale && !s.Changed {
		if windows, err = s.graph.Windows(horizon); err != nil {
			return nil, err
		}
	}
	extra, err := s.undone(ctx, windows)
	if err == nil && slices.ContainsFunc(extra, func(windows []partition.Window) bool { return len(windows) > 0 }) {
		// What was built on a gap is wrong once the gap is filled.
		err = s.graph.Restate(extra, horizon)
	}
	for i, model := range s.graph.Models {
		if len(extra) > i && len(extra[i]) > 0 {
			windows[i] = slices.SortedFunc(slices.Values(append(windows[i], extra[i]...)), func(a, b partition.Window) int { return a.Start.Compare(b.Start) })
			windows[i] = slices.CompactFunc(windows[i], func(a, b partition.Window) bool { return a.Start.Equal(b.Start) })
			if len(windows[i]) > partition.MaxPartitionsPerModel {
				err = lacksTooMany(model)
			}
		}
	}
	for _, assumption := range s.graph.Assumptions {
		s.note(assumption)
	}
	return windows, errors.Join(err, problem)
}

// undone returns the partitions that --missing, --stale or --changed ask for,
// or else those that a scheduled run must catch up on, beyond asked.
func (s *session) undone(ctx context.Context, asked [][]partition.Window) ([][]partition.Window, error) {
	filtered := s.Missing || s.Stale || s.Changed
	models := slices.DeleteFunc(s.partitionedModels(), func(model *project.Model) bool {
		return !filtered && (s.graph.HasRange(model) || s.graph.Ranges[model].FirstRun)
	})
	statuses, err := s.statuses(ctx, models, inquiry{sinceBegin: s.Missing, judged: s.Stale || s.Changed})
	if err != nil {
		return nil, err
	}
	extra := make([][]partition.Window, len(s.graph.Models))
	for n, model := range models {
		i, status := slices.Index(s.graph.Models, model), statuses[n]
		if s.Missing && status.Start.IsZero() && model.Partitioned.Begin.IsZero() {
			return nil, fmt.Errorf("%s: --missing cannot tell where its history starts; give --start, or add meta={'dbtpart': {'begin': '2022-12-01'}}", model.Label)
		}
		if !filtered && len(asked[i]) > 0 {
			status.Stretches = cut(status.Stretches, partition.Window{Start: status.Start, End: asked[i][0].Start})
		}
		wanted := func(mark Mark) bool {
			return (s.Stale && mark.Stale) || (s.Changed && mark.Changed) || (s.Missing && mark.isGap()) || (!filtered && (mark.isGap() || mark.Pending))
		}
		if status.Count(wanted) > partition.MaxPartitionsPerModel {
			return nil, lacksTooMany(model)
		}
		extra[i] = split(status.Calendar, spansWhere(status.Stretches, wanted))
		if !filtered && len(extra[i]) > 0 {
			s.note(fmt.Sprintf("%s: catching up on what earlier runs missed or left open: %d from %s", model.Label, len(extra[i]), status.Calendar.Name(extra[i][0].Start)))
		}
	}
	return extra, nil
}

func lacksTooMany(model *project.Model) error {
	return fmt.Errorf("%s lacks more than %d partitions; give --start and --end", model.Label, partition.MaxPartitionsPerModel)
}

// builtUntil returns the end of a model's last partition in the ledger or the table, or the zero time if neither can tell.
func (s *session) builtUntil(ctx context.Context, model *project.Model) (end time.Time, err error) {
	stretches, err := s.stretchesOf(ctx, model)
	if err != nil {
		return end, err
	}
	table, err := s.table(ctx, s.relationOf(model))
	if table == nil {
		return time.Unix(0, 0), err
	}
	if written := spansWhere(stretches, func(mark Mark) bool { return mark.State != Missing }); len(written) > 0 {
		end = written[len(written)-1].End
	}
	later := partition.Window{Start: cmp.Or(end, firstLikelyPartition), End: model.Partitioned.Ceil(s.Range.Now)}
	present, err := s.spansWithRows(ctx, model, s.timeColumnOf(model.Partitioned, table), later.Gaps(nil))
	if len(present) > 0 {
		end = present[len(present)-1].End
	}
	return end, err
}
