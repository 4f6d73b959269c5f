package guard

import (
	"fmt"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// earlierVersions has an earlier partition run again if it gives the key of a row that is being deleted,
// since an in-order build would keep that version. Only one that has lost rows to later partitions can.
func (j *judge) earlierVersions() *Refusal {
	if len(j.verdict.Deletes) == 0 || len(j.Match.Keys) == 0 || j.keyHoldsColumn() {
		return nil
	}
	stored := j.meter.Stored()
	if stored.InWindow == stored.Shared.Inside {
		return nil
	}
	candidates := j.thinned()
	if len(candidates) > 0 && !j.canPeek() {
		return refuse("rows have left it whose keys an earlier partition may give, and that cannot run again by itself", "run it with --full-refresh")
	}
	if len(candidates) > MaxPeeks {
		return refuse(fmt.Sprintf("rows have left it whose earlier version any of %d partitions may hold, and at most %d are checked", len(candidates), MaxPeeks),
			"run it with --full-refresh")
	}
	j.verdict.Repeat = j.meter.Heirs(candidates)
	return nil
}

// thinned returns the earlier partitions that have fewer rows than they wrote.
func (j *judge) thinned() (windows []partition.Window) {
	stored, written := j.meter.Earlier()

	for start, rows := range written {
		if rows > stored[start] {
			windows = append(windows, j.Model.At(time.Unix(start, 0)))
		}
	}
	// Of a table that plain dbt built, the partition before speaks for all since the oldest row.
	previous, oldest := j.previous(), j.Model.Floor(j.meter.Oldest())
	if len(written) == 0 && j.History.Created.IsZero() && !previous.End.Before(oldest) && previous.End.After(j.Model.Begin) {
		if rows, _ := j.meter.Peek(previous); rows > stored[previous.Start.Unix()] {
			windows = j.Model.Partitions(partition.Window{Start: partition.Earliest(oldest, previous.Start), End: previous.End})
		}
	}
	slices.SortFunc(windows, func(a, b partition.Window) int { return a.Start.Compare(b.Start) })
	return windows
}
