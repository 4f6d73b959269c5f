package check

import (
	"strings"

	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// checkTextTimes reports an event_time that a batch's bounds meet as text.
func (s *checkedModel) checkTextTimes(w *windowed) {
	classes := s.project.Warehouse.Classes
	if !s.Partitioned.Microbatch || classes == nil || classes.Filter.Column != "" || classes.Filter.Bound != "" {
		return
	}
	for _, node := range append([]*manifest.Node{s.Node}, s.Parents...) {
		column := strings.ToLower(node.EventTime())
		if column == "" || node != s.Node && s.Partitioned.Reach.Unfiltered && !w.filtersBare(node, column) {
			continue
		}
		kind := s.StoredType(node, column)
		if kind != "" && s.TimeType(kind) != warehouse.Text {
			continue
		}
		// A cast in the model is newer than its table.
		if defined := s.Definition(node, column); defined != nil && (kind == "" || len(defined.Steps) > 0) {
			kind = s.TypeOf(defined)
		}
		if s.TimeType(kind) != warehouse.Text {
			continue
		}
		place, fix := s.places.Config(s.Node, "event_time"), "cast "+node.EventTime()+" to a date or a timestamp in "+node.Label
		if node != s.Node {
			place = s.placeOfMention(node)
		}
		if node.Kind != "model" {
			fix = "read it through a model that casts " + node.EventTime() + " to a date or a timestamp, and set event_time there"
		}
		s.report(TextEventTime, place, "the event_time of "+node.Label+", "+node.EventTime()+
			", is text, so a batch's bounds are compared with it letter by letter, and a date falls in the batch before its own", fix)
	}
}
