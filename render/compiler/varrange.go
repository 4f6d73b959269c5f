package compiler

import (
	"fmt"

	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/partition"
	"github.com/dbtpart/dbtpart/rewrite/jinja"
)

// rangesOf gives each model its range. Without a flag for it, a partition var
// in --vars names the partition, as it does when a scheduler calls dbt.
func (p *Project) rangesOf(models []*Model, span partition.Range) (map[*Model]partition.Range, error) {
	named := map[*manifest.Partitioned]partition.Range{}
	shared, sharedGrain := span, partition.Grain("")
	for _, model := range p.Partitioned {
		if p.UserVars == nil || span.At != nil || span.Start != nil || span.End != nil || model.Err != nil {
			continue
		}
		own, isNamed, err := p.namedRange(model, span)
		if err != nil {
			return nil, err
		}
		if !isNamed {
			continue
		}
		if named[model] = own; sharedGrain == "" || model.Grain.FinerThan(sharedGrain) {
			shared, sharedGrain = own, model.Grain
		}
	}
	ranges := map[*Model]partition.Range{}
	for _, model := range models {
		own, isNamed := named[model.Partitioned]
		if ranges[model] = shared; isNamed {
			ranges[model] = own
		}
	}
	return ranges, nil
}

func (p *Project) namedRange(model *manifest.Partitioned, span partition.Range) (partition.Range, bool, error) {
	var first, last *partition.Window
	for _, binding := range model.Vars {
		value, given := p.UserVars.GetStr(binding.Name)
		if !given {
			continue
		}
		text, _ := jinja.ToStr(value)
		window, err := binding.Format.Read(text, model.Calendar)
		if err != nil {
			return span, false, fmt.Errorf("--vars: %s names the partition of %s, but %w", binding.Name, model.Label, err)
		}
		if binding.Format.NamesStart() {
			first = &window
		} else {
			last = &window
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
