package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/internal/state"
)

// detectors returns those that --missing, --stale and --changed ask for, or else those of catch-up.
func (o Options) detectors(hasRange bool) (detectors []state.Detector) {
	if !o.byState() {
		return []state.Detector{state.NewGaps, state.ChangedInputs, state.Unreached}
	}
	if o.Missing {
		detectors = append(detectors, state.Gaps)
	}
	if o.Stale {
		detectors = append(detectors, state.ChangedInputs)
	}
	if o.Changed {
		detectors = append(detectors, state.ChangedLogic)
	}
	if o.Changed && hasRange {
		detectors = append(detectors, state.Unrecorded)
	}
	if o.Missing || o.Stale {
		detectors = append(detectors, state.Unreached) // which may be a repeat or a reader that a crash left owed
	}
	return detectors
}

func (o Options) inquiry() state.Inquiry {
	if !o.byState() {
		return state.Inquiry{Inputs: true, Reach: state.Watched}
	}
	return state.Inquiry{SinceBegin: true, Staleness: o.Changed, Inputs: o.Stale}
}

// detect returns the partitions that the call's detectors find. Catch-up looks only before those that are already chosen.
func (chosen choice) detect(ctx context.Context, c *call) ([][]partition.Window, error) {
	options, catchesUp := c.options, !c.options.byState()
	models := slices.DeleteFunc(c.graph.Partitioned(), func(model *project.Model) bool {
		return catchesUp && (c.graph.HasRange(model) || c.graph.Ranges[model].FirstRun)
	})
	reports, err := c.state.Reports(ctx, models, options.inquiry())
	if err != nil {
		return nil, err
	}
	found := make([][]partition.Window, len(c.graph.Models))
	for n, model := range models {
		i, report := slices.Index(c.graph.Models, model), reports[n]
		if options.Missing && report.Start.IsZero() && model.Partitioned.Begin.IsZero() {
			return nil, fmt.Errorf("%s: --missing cannot tell where its history starts; give --start, or add meta={'dbtpart': {'begin': '2022-12-01'}}", model.Label)
		}
		within := partition.AllTime
		if catchesUp && len(chosen.windows[i]) > 0 {
			within.End = chosen.windows[i][0].Start
		}
		findings := state.Detect(report, within, options.detectors(c.graph.HasRange(model))...)
		if report.Calendar.Count(findings.Windows()...) > partition.MaxPartitionsPerModel {
			return nil, lacksTooMany(model)
		}
		found[i], chosen.findings[model] = report.Calendar.Partitions(findings.Windows()...), findings

		if options.Changed {
			if err := c.refuseOldViews(ctx, model, report); err != nil {
				return nil, err
			}
		}
		chosen.lost[model] = state.Where(report.Spans, func(s state.Status) bool { return s.Marks.Lost })
		c.explain(model, report, findings)
	}
	return found, nil
}

// maxReasons is how many findings of a model a run explains. A dry run gives each partition's reason.
const maxReasons = 3

// explain says why partitions were chosen, and which could not be judged.
func (c *call) explain(model *project.Model, report *state.Report, findings state.Findings) {
	options, calendar := c.options, report.Calendar
	note := func(format string, args ...any) { c.journal.note(model.Label + ": " + fmt.Sprintf(format, args...)) }
	if !options.byState() && len(findings) > 0 {
		note("catching up on %s, from %s", partitions(calendar.Count(findings.Windows()...), "earlier "), calendar.Name(findings[0].Start))
	}
	for _, finding := range findings[:min(len(findings), maxReasons)] {
		if !options.DryRun {
			note("%s is built, since %s", calendar.NameSpan(finding.Window), finding.Reason)
		}
	}
	if !options.byState() && report.StaleAtEdge() {
		note("the oldest partition that it watches is stale, so earlier ones may be too; `dbtpart run --stale` checks them")
	}
	if aged := report.Count(func(s state.Status) bool { return s.Marks.Aged }); aged > 0 && !options.byState() {
		note("the table has lost %s at its old end, as by retention; declare meta.dbtpart.keep if that is meant, or run --missing", partitions(aged, ""))
	}
	if !options.Stale && !options.Changed {
		return
	}
	if kept := report.Count(func(s state.Status) bool { return s.Marks.Kept }); kept > 0 && options.Stale {
		note("an input has lost the rows behind %s, as by a purge, so the table keeps its own; "+
			"to rebuild from what is left, give the range and --on-empty clear", partitions(kept, ""))
	}
	adopted := partition.Without(state.Where(report.Spans, func(s state.Status) bool { return s.Unrecorded }), findings.Windows())
	if len(adopted) > 0 {
		note("%s that plain dbt built cannot be judged by the ledger; `dbtpart audit` can", partitions(calendar.Count(adopted...), ""))
	}
	if report.Unjudged > 0 {
		note("%s cannot be judged, since the ledger lacks a fingerprint of an input as it is now; `dbtpart audit` can", partitions(report.Unjudged, ""))
	}
}

func partitions(count int, kind string) string {
	if count == 1 {
		return "1 " + kind + "partition"
	}
	return fmt.Sprintf("%d %spartitions", count, kind)
}
