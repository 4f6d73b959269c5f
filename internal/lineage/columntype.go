package lineage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// TimeType classifies the name of a type.
func (r *Reader) TimeType(name string) warehouse.TimeType {
	// Without an adapter's own types, the common names still count.
	return cmp.Or(r.rewriter.Project.Warehouse.Types, &warehouse.Types{}).TimeType(name)
}

// StoredType returns a column's type as its data_type and catalog.json give it, or "" if they disagree.
func (r *Reader) StoredType(node *manifest.Node, column string) string {
	if node == nil {
		return ""
	}
	declared := ""
	for name, properties := range node.Field("columns").All() {
		if strings.EqualFold(name.Str, column) {
			declared = properties.Get("data_type").Str
		}
	}
	table := r.rewriter.Project.Catalog().Table(node.Database, node.Schema, node.Identifier)
	if table == nil || table.Column(column) == nil {
		return declared
	}
	stored := table.Column(column).Type
	if declared != "" && r.TimeType(declared) != r.TimeType(stored) {
		return ""
	}
	return stored
}

func (r *Reader) hasColumn(node *manifest.Node, column string) bool {
	return node != nil && (strings.EqualFold(node.EventTime(), column) || r.StoredType(node, column) != "")
}

// TypeOf returns the name of an origin's type, or "".
func (r *Reader) TypeOf(o *Origin) string {
	for i := len(o.Steps) - 1; i >= 0; i-- {
		switch o.Steps[i].Kind {
		case Casts:
			return o.Steps[i].Argument
		case Rezones:
			return ""
		}
	}
	if stored := r.StoredType(o.Node, o.Column); stored != "" {
		return stored
	}
	if defined := r.Definition(o.Node, o.Column); defined != nil {
		return r.TypeOf(defined)
	}
	return ""
}

// Definition returns where a model's own file takes a column from, or nil.
func (r *Reader) Definition(node *manifest.Node, column string) *Origin {
	if node == nil || node.Kind != "model" || node.IsPython() {
		return nil
	}
	sketch, _ := r.Sketch(node)
	l := r.tracer(sketch, node)
	found := l.Output(column, l.BlockIn(-1))
	if found == nil || found.Column == "" || strings.Contains(found.Column, JinjaWord) || strings.Contains(found.Column, partitionWord) {
		return nil
	}
	return found
}

// Quarter is a unit of truncation that is no grain.
const Quarter partition.Grain = "quarter"

var units = []partition.Grain{partition.Hour, partition.Day, partition.Week, partition.Month, Quarter, partition.Year}

// IsLonger compares two units, of which "" is the shortest.
func IsLonger(a, b partition.Grain) bool { return slices.Index(units, a) > slices.Index(units, b) }

// UnitAfter returns the longest unit to which some steps cut a time, or "".
func (r *Reader) UnitAfter(steps []Step) (unit partition.Grain) {
	for _, step := range steps {
		var next partition.Grain
		switch {
		case step.Kind == Casts && r.TimeType(step.Argument) == warehouse.Date:
			next = partition.Day
		case step.Kind == Truncates && slices.Contains(units, partition.Grain(step.Argument)):
			next = partition.Grain(step.Argument)
		}
		if IsLonger(next, unit) {
			unit = next
		}
	}
	return unit
}
