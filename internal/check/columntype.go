package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

func (s *checkedModel) timeType(name string) warehouse.TimeType {
	// Without an adapter's own types, the common names still count.
	return cmp.Or(s.project.Warehouse.Types, &warehouse.Types{}).TimeType(name)
}

// storedType returns a column's type as its data_type and catalog.json give it, or "" if they disagree.
func (s *checkedModel) storedType(node *manifest.Node, column string) string {
	if node == nil {
		return ""
	}
	declared := ""
	for name, properties := range node.Field("columns").All() {
		if strings.EqualFold(name.Str, column) {
			declared = properties.Get("data_type").Str
		}
	}
	table := s.project.Catalog().Table(node.Database, node.Schema, node.Identifier)
	if table == nil || table.Column(column) == nil {
		return declared
	}
	stored := table.Column(column).Type
	if declared != "" && s.timeType(declared) != s.timeType(stored) {
		return ""
	}
	return stored
}

func (s *checkedModel) hasColumn(node *manifest.Node, column string) bool {
	return node != nil && (strings.EqualFold(node.EventTime(), column) || s.storedType(node, column) != "")
}

// typeOf returns the name of an origin's type, or "".
func (s *checkedModel) typeOf(o *origin) string {
	for i := len(o.steps) - 1; i >= 0; i-- {
		switch o.steps[i].kind {
		case casts:
			return o.steps[i].argument
		case rezones:
			return ""
		}
	}
	if stored := s.storedType(o.node, o.column); stored != "" {
		return stored
	}
	if defined := s.definition(o.node, o.column); defined != nil {
		return s.typeOf(defined)
	}
	return ""
}

// definition returns where a model's own file takes a column from, or nil.
func (s *checkedModel) definition(node *manifest.Node, column string) *origin {
	if node == nil || node.Kind != "model" || node.IsPython() {
		return nil
	}
	sketch, _ := s.sketch(node)
	l := s.lineageOf(sketch, node)
	found := l.output(column, l.blockIn(-1))
	if found == nil || found.column == "" || strings.Contains(found.column, jinjaWord) || strings.Contains(found.column, partitionWord) {
		return nil
	}
	return found
}

// quarter is a unit of truncation that is no grain.
const quarter partition.Grain = "quarter"

var units = []partition.Grain{partition.Hour, partition.Day, partition.Week, partition.Month, quarter, partition.Year}

// isLonger compares two units, of which "" is the shortest.
func isLonger(a, b partition.Grain) bool { return slices.Index(units, a) > slices.Index(units, b) }

// unitAfter returns the longest unit to which some steps cut a time, or "".
func (s *checkedModel) unitAfter(steps []step) (unit partition.Grain) {
	for _, step := range steps {
		var next partition.Grain
		switch {
		case step.kind == casts && s.timeType(step.argument) == warehouse.Date:
			next = partition.Day
		case step.kind == truncates && slices.Contains(units, partition.Grain(step.argument)):
			next = partition.Grain(step.argument)
		}
		if isLonger(next, unit) {
			unit = next
		}
	}
	return unit
}

// hasTimeOfDay reports whether an origin is a timestamp that nothing has cut to midnight.
// A truncated time often keeps its type, so the models upstream are asked too.
func (s *checkedModel) hasTimeOfDay(o *origin) bool {
	if kind := s.timeType(s.typeOf(o)); kind != warehouse.Zoned && kind != warehouse.Zoneless {
		return false
	}
	for ; o != nil; o = s.definition(o.node, o.column) {
		stored := s.timeType(s.storedType(o.node, o.column))
		cut := o.has(truncates) && s.unitAfter(o.steps) == "" || isLonger(s.unitAfter(o.steps), partition.Hour)
		if cut || stored == warehouse.Date || stored == warehouse.Text {
			return false
		}
		if o.node == nil || o.node.Kind != "model" {
			return true
		}
	}
	return false
}
