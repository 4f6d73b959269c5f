package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/jinja"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/project"
	"github.com/dbtpart/dbtpart/manifest"
)

// rangesOf gives each model its range. Without a flag for it, a partition var
// in --vars names the partition, as it does when a scheduler calls dbt.
func rangesOf(p *project.Project, models []*project.Model, span partition.Range) (map[*project.Model]partition.Range, error) {
	named := map[*manifest.Partitioned]partition.Range{}
	shared, sharedGrain := span, partition.Grain("")
	if err := p.Spelling.RefuseMisspeltVars(p.Partitioned); err != nil {
		return nil, err
	}
	var incomplete error
	for _, model := range p.Partitioned {
		if p.UserVars == nil || span.At != nil || span.Start != nil || span.End != nil || model.Err != nil {
			continue
		}
		own, isNamed, err := namedRange(p, model, span)
		if errors.Is(err, errIncomplete) { // the same var may be the whole name for a coarser model
			incomplete = cmp.Or(incomplete, err)
		} else if err != nil {
			return nil, err
		}
		if !isNamed {
			continue
		}
		named[model] = own
		if sharedGrain == "" || model.Grain.FinerThan(sharedGrain) {
			shared, sharedGrain = own, model.Grain
		}
	}
	if len(named) == 0 && incomplete != nil {
		return nil, incomplete
	}
	ranges := map[*project.Model]partition.Range{}
	for _, model := range models {
		own, isNamed := named[model.Partitioned]
		ranges[model] = shared
		if isNamed {
			ranges[model] = own
		}
	}
	return ranges, nil
}

func namedRange(p *project.Project, model *manifest.Partitioned, span partition.Range) (partition.Range, bool, error) {
	first, firstErr := namedEdge(p, model, true)
	last, lastErr := namedEdge(p, model, false)
	for _, err := range []error{firstErr, lastErr} {
		if err != nil && (first == nil || !errors.Is(err, errIncomplete)) {
			return span, false, fmt.Errorf("--vars: the partition of %s cannot be told: %w", model.Label, err)
		}
	}
	switch {
	case first == nil && last == nil:
		return span, false, nil
	case first == nil:
		first = last
	case last != nil && !last.Start.Equal(first.Start):
		span.Start, span.End = &partition.Moment{Time: first.Start, Zoned: true}, &partition.Moment{Time: last.End, Zoned: true}
		if span.Validate() != nil {
			return span, false, fmt.Errorf("--vars: the vars of %s end before they start", model.Label)
		}
		return span, true, nil
	}
	span.At = &partition.Moment{Time: first.Start, Zoned: true}
	return span, true, nil
}

var errIncomplete = errors.New("give its other vars too, or --partition")

// namedEdge returns the partition that the user's vars name by its start, or
// else by its end, or nil. A name may be spread over several, such as a day and an hour.
func namedEdge(p *project.Project, model *manifest.Partitioned, start bool) (*partition.Window, error) {
	var named *partition.Window
	var names, values []string
	var formats []partition.Format
	for _, binding := range model.Vars {
		value, given := p.UserVars.GetStr(binding.Name)
		if !given || binding.Format.NamesStart() != start {
			continue
		}
		text, _ := jinja.ToStr(value)
		names, values, formats = append(names, binding.Name), append(values, text), append(formats, binding.Format)
		if !binding.Format.Identifies(model.Calendar) {
			continue
		}
		window, err := binding.Format.Read(text, model.Calendar)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", binding.Name, err)
		}
		if named != nil && !named.Start.Equal(window.Start) {
			return nil, fmt.Errorf("%s name different partitions", strings.Join(names, " and "))
		}
		named = &window
	}
	if named != nil || len(names) == 0 {
		return named, nil
	}
	together := partition.Join(formats...)
	if !together.Identifies(model.Calendar) {
		return nil, fmt.Errorf("%s does not name one %s; %w", strings.Join(names, " with "), model.Grain, errIncomplete)
	}
	text := strings.Join(values, " ")
	window, err := together.Read(text, model.Calendar)
	if err != nil || together.Spell(window) != text {
		return nil, fmt.Errorf("%s are %q, which does not fit %s", strings.Join(names, " and "), text, together)
	}
	return &window, nil
}

// LastWindow returns the newest partition of a range, for a command that takes just one.
func LastWindow(p *project.Project, model *project.Model, span partition.Range) (partition.Window, error) {
	ranges, err := rangesOf(p, []*project.Model{model}, span)
	if err = cmp.Or(span.Validate(), err); err != nil {
		return partition.Window{}, err
	}
	schedule := model.Partitioned.Schedule
	covered, err := schedule.Span(ranges[model])
	return schedule.At(schedule.Shift(covered.End, -1)), err
}

// inZoneOfRoots reads a time without an offset on the clock of the named
// models, if they share one, so that `hourly+` is one instant for all that it takes in.
func inZoneOfRoots(span partition.Range, selected []*project.Model, roots manifest.Selection) partition.Range {
	var zones []*time.Location
	for _, model := range selected {
		if roots[model.Node] {
			zones = append(zones, model.Partitioned.Location())
		}
	}
	if len(slices.CompactFunc(slices.Clone(zones), func(a, b *time.Location) bool { return a.String() == b.String() })) != 1 {
		return span
	}
	for _, moment := range []**partition.Moment{&span.At, &span.Start, &span.End} {
		if *moment != nil {
			*moment = &partition.Moment{Time: (*moment).In(zones[0]), Zoned: true}
		}
	}
	return span
}
