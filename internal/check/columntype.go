package check

import (
	"github.com/dbtpart/dbtpart/internal/lineage"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// hasTimeOfDay reports whether an origin is a timestamp that nothing has cut to midnight.
// A truncated time often keeps its type, so the models upstream are asked too.
func (s *checkedModel) hasTimeOfDay(o *lineage.Origin) bool {
	if kind := s.TimeType(s.TypeOf(o)); kind != warehouse.Zoned && kind != warehouse.Zoneless {
		return false
	}
	for ; o != nil; o = s.Definition(o.Node, o.Column) {
		stored := s.TimeType(s.StoredType(o.Node, o.Column))
		cut := o.Has(lineage.Truncates) && s.UnitAfter(o.Steps) == "" || lineage.IsLonger(s.UnitAfter(o.Steps), partition.Hour)
		if cut || stored == warehouse.Date || stored == warehouse.Text {
			return false
		}
		if o.Node == nil || o.Node.Kind != "model" {
			return true
		}
	}
	return false
}
