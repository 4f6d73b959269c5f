package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// HasRange reports whether a flag or a var named the model's partitions.
func (g *Graph) HasRange(model *project.Model) bool {
	r := g.Ranges[model]
	return r.At != nil || r.Start != nil || r.End != nil
}

// Horizon tells where a model's built partitions end, or returns the zero time if it cannot.
type Horizon func(model *project.Model) time.Time

// Windows returns each partitioned model's windows in the range. A selector
// with + also takes the partitions that read those, or that those read.
func (g *Graph) Windows(horizon Horizon) ([][]partition.Window, error) {
	p := g.Project
	down, up := reachedBy(p, p.Selectors.TakingChildren()), reachedBy(p, p.Selectors.TakingParents())
	windows := make([][]partition.Window, len(g.Models))
	for i, model := range g.Models {
		if model.Partitioned == nil {
			continue
		}
		var err error
		if windows[i], err = g.Planned[i].Windows(g.Ranges[model]); err != nil {
			return nil, err
		}
		if !down[model.Node] || len(windows[i]) == 0 {
			continue
		}
		// A source or an unpartitioned model has no steps, but `clicks+` still says that its range changed.
		asked := partition.Window{Start: windows[i][0].Start, End: windows[i][len(windows[i])-1].End}
		for node, margin := range model.Partitioned.Reads {
			if down[node] && !p.IsPartitioned(node) {
				readers := []partition.Window{model.Partitioned.Widen(asked, margin.Reversed())}
				windows[i], _ = model.Partitioned.Extend(windows[i], readers, g.horizonOf(model, horizon))
			}
		}
	}
	if len(down)+len(up) == 0 {
		return windows, nil
	}
	return windows, g.spread(windows, horizon, func(model *project.Model) (bool, bool) { return down[model.Node], up[model.Node] })
}

// Restate adds to windows every built partition, of a selected model, that reads one of them.
func (g *Graph) Restate(windows [][]partition.Window, horizon Horizon) error {
	return g.spread(windows, horizon, func(*project.Model) (bool, bool) { return true, false })
}

// Follow is Restate for a run that leaves a reader alone if its inputs come out the same. So it also adds the
// partitions that only may read one, such as all later ones of a model that reads all earlier time.
func (g *Graph) Follow(windows [][]partition.Window, horizon Horizon) error {
	if err := g.Restate(windows, horizon); err != nil {
		return err
	}
	for i, model := range g.Models {
		if model.Partitioned == nil {
			continue
		}
		var readers []partition.Window
		for _, input := range model.TimedInputs() {
			parent := slices.IndexFunc(g.Models, func(other *project.Model) bool { return other.Node == input.Node })
			if parent < 0 {
				continue
			}
			for _, span := range partition.Merge(windows[parent], 0) {
				span = model.Partitioned.Widen(span, input.Margin.Reversed())
				if input.Unbounded {
					span.End = partition.AllTime.End
				}
				readers = append(readers, span)
			}
		}
		if len(readers) == 0 {
			continue
		}
		before := len(windows[i])
		windows[i], _ = model.Partitioned.Extend(windows[i], readers, g.horizonOf(model, horizon)) // Restate reports too many
		if len(windows[i]) > before {
			if err := g.Restate(windows, horizon); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *Graph) spread(windows [][]partition.Window, horizon Horizon, directions func(*project.Model) (down, up bool)) error {
	reach := make([]partition.Reach, len(g.Models))
	for i, model := range g.Models {
		if model.Partitioned == nil {
			continue
		}
		reach[i].Down, reach[i].Up = directions(model)
		if reach[i].Up {
			reach[i].Horizon = g.horizonOf(model, nil)
		} else if reach[i].Down && (len(g.Planned[i].Inputs) > 0 || model.Order == partition.Cumulative) {
			reach[i].Horizon = g.horizonOf(model, horizon)
		}
		if model.Partitioned.Writes != nil {
			reach[i].Writes = *model.Partitioned.Writes
		}
	}
	if !partition.Spread(g.Planned, windows, reach) {
		return fmt.Errorf("the change reaches more than %d partitions of one model; take a later range, or select fewer models", partition.MaxPartitionsPerModel)
	}
	g.Assumptions = nil
	goesUp := slices.ContainsFunc(reach, func(r partition.Reach) bool { return r.Up })
	for i, model := range g.Models {
		if inputs := g.unknownInputs[model]; len(inputs) > 0 && len(windows[i]) > 0 && (reach[i].Down || goesUp) {
			g.Assumptions = append(g.Assumptions, fmt.Sprintf("assumed that each partition of %s reads only its own window of %s; meta.dbtpart.reads declares otherwise",
				model.Label, strings.Join(inputs, " and ")))
		}
	}
	return nil
}

// horizonOf falls back on the partition that a scheduled run would end with.
func (g *Graph) horizonOf(model *project.Model, horizon Horizon) time.Time {
	if horizon != nil {
		if end := horizon(model); !end.IsZero() {
			return end
		}
	}
	latest, _ := model.Partitioned.Span(partition.Range{Now: g.Range.Now})
	return latest.End
}

// reachedBy returns the nodes that some of the project's selectors take.
func reachedBy(p *project.Project, selectors manifest.Selectors) manifest.Selection {
	if len(selectors) == 0 {
		return nil
	}
	nodes, _ := p.Select(selectors, nil) // Open has already checked them
	return nodes
}
