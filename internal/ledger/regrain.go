package ledger

import (
	"slices"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// OtherGrain is the hash of a partition that was written while the model was cut otherwise.
const OtherGrain = "other grain"

// regrain gives a write to each partition that has none of its own, and that writes of another grain or zone
// have touched. It is done if those cover it, and open if they do not.
func (h *History) regrain(calendar partition.Calendar, spans []partition.Window) {
	var complete []partition.Window
	for _, e := range h.otherwiseCut {
		if e.State != Open {
			complete = append(complete, e.Window)
		}
	}
	complete = partition.Merge(complete, 0)
	for _, e := range slices.Backward(h.otherwiseCut) {
		for _, window := range calendar.Partitions(calendar.Widen(e.Window, partition.Margin{}).Within(spans)...) {
			r := h.At(window)
			if r.Written != nil || r.cleared.After(e.Finished) {
				continue
			}
			written := *e
			written.State, written.Window, written.Rows, written.Hash, written.Detail = Done, window, -1, OtherGrain, Facts{Kept: true}.Detail()
			if window.Gaps(complete) != nil {
				written.State = Open
			}
			r.Written, r.ChangedAt, h.records[window.Start.Unix()] = &written, e.Finished, r
		}
	}
	h.otherwiseCut = nil
}
