package guard

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// bounds refuses rows that lie where the model says that it does not write, or where a batch cannot put them.
func (j *judge) bounds() *Refusal {
	m, staged := j.Model, &j.Staged
	if m.Microbatch && staged.Outside > 0 && j.Spec.Writes.Strays != warehouse.StraysMerged {
		return j.batchBounds()
	}
	if staged.Undeclared > 0 && !j.LoadsHistory() {
		return refuse(fmt.Sprintf("%d of its %d rows have a %s that is null or outside what meta.dbtpart.writes allows", staged.Undeclared, staged.Rows, j.Column.Name),
			"compare the window's end with <, and check the session's time zone; or widen writes")
	}
	if j.Effect() == warehouse.ReplacesListed && !j.Creates && j.Column.IsTime() && staged.Outside == 0 && j.meter.Stored().Replaced.Outside > 0 {
		return refuse(fmt.Sprintf("it would delete %d rows of other partitions, and has none for them", j.meter.Stored().Replaced.Outside),
			"make the config that lists what it replaces name this partition alone")
	}
	return nil
}

func (j *judge) batchBounds() *Refusal {
	m, staged := j.Model, &j.Staged
	harm := "they would overwrite other partitions"
	switch j.Spec.Writes.Strays {
	case warehouse.StraysDropped:
		// A model that reads more on purpose relies on that. A CREATE keeps them all.
		if m.Reach.Unfiltered || !slices.ContainsFunc(m.Parents, func(parent *manifest.Node) bool { return parent.EventTime() != "" }) {
			if !j.Creates {
				staged.Rows -= staged.Outside
			}
			staged.Outside = 0
			return nil
		}
		harm = "they would be dropped"
	case warehouse.StraysInserted:
		harm = "a rerun would double them"
	}
	return refuse(fmt.Sprintf("%d of its %d rows have a %s that is null or outside the batch, and %s", staged.Outside, staged.Rows, m.EventTime(), harm),
		"take "+m.EventTime()+" from the filtered input, or filter on model.batch")
}

const checkWindow = "compare the window's end with <, keep the key as fine as the grain, and check the session's time zone; " +
	"if it rewrites other partitions in full on purpose, say how many with meta.dbtpart.writes, such as {before: 31} for a month of days"

// rivals refuses a write that has a say in another partition's period, and disagrees with that partition.
// A row that moves under its key has no such key: the later partition is meant to win.
func (j *judge) rivals() *Refusal {
	key, rivals := j.otherPeriods()
	if len(rivals) == 0 {
		return nil
	}
	agreed := false
	for _, rival := range rivals {
		if !j.canPeek() {
			break
		}
		switch rivalry := j.meter.Rival(rival); {
		case key == "" && rivalry.Shared > 0:
			return refuse(fmt.Sprintf("%s gives %d of its rows too, so they would be doubled", j.name(rival), rivalry.Shared), checkWindow)
		case rivalry.Disputed > 0:
			return refuse(fmt.Sprintf("its key %s reaches outside its window, and %s gives other rows for %d of the same keys, so one would overwrite the other",
				key, j.name(rival), rivalry.Disputed), checkWindow)
		case rivalry.Shared > 0:
			agreed = true
		}
	}
	// With nobody to vouch for them, it may at least not take more rows from others than it gives.
	if key == "" || agreed || j.Creates || !j.Column.IsTime() {
		return nil
	}
	if taken := j.meter.Stored().Replaced.Outside; taken > j.Staged.Outside && (j.Independent || j.Staged.Outside > 0) {
		return refuse(fmt.Sprintf("its key %s would replace %d rows of other partitions with %d", key, taken, j.Staged.Outside), checkWindow)
	}
	return nil
}

// otherPeriods returns a part of the key that names time outside what the step may write, and the
// partitions that would write there too. Without a key, it returns the neighbours that rows stray into.
func (j *judge) otherPeriods() (key string, rivals []partition.Window) {
	allowed, _ := j.Allowed()
	if !j.known() || j.LoadsHistory() {
		return "", nil
	}
	around := func(times Extent) (neighbours []partition.Window) {
		if !times.First.IsZero() && times.First.Before(allowed.Start) {
			neighbours = append(neighbours, j.previous())
		}
		if !times.Last.Before(allowed.End) {
			neighbours = append(neighbours, j.next())
		}
		return neighbours
	}
	if j.Effect() == warehouse.AddsRows && j.Staged.Outside > 0 {
		return "", around(j.Staged.Times)
	}
	for _, part := range j.Staged.Keys {
		rivals = around(part.Extent)
		switch {
		case j.IsColumn(part.Key) && rivals != nil && (j.Staged.Outside > 0 || !j.Column.IsTime()):
			// A window that is cut wrongly shows at its far end.
			ends := slices.DeleteFunc([]time.Time{part.First, part.Last}, func(t time.Time) bool { return !t.Before(allowed.Start) && t.Before(allowed.End) })
			for _, end := range ends {
				rivals = partition.Union(rivals, []partition.Window{j.Model.At(end)})
			}
		case j.IsColumn(part.Key), !j.isPeriod(part.First) || !j.isPeriod(part.Last):
			continue
		case rivals == nil && !j.Creates && allowed == j.Window && j.laterRowsAtStake():
			// The first day of a month has the month's key too.
			rivals = []partition.Window{j.next()}
		}
		if rivals != nil {
			return strings.TrimSpace(part.Key), rivals
		}
	}
	return "", nil
}

func (j *judge) laterRowsAtStake() bool {
	if !j.Column.IsTime() {
		return len(j.meter.Recorded()) > 0
	}
	return j.future().Within(j.meter.Present()) != nil && len(j.meter.Stored().Replaced.Later) > 0
}

// isPeriod reports whether a time, on its own clock, starts a period that touches the step's window.
func (j *judge) isPeriod(t time.Time) bool {
	if t.Minute()+t.Second()+t.Nanosecond() > 0 {
		return false
	}
	end := t.Add(time.Hour)
	switch midnight := t.Hour() == 0; {
	case !midnight:
	case t.YearDay() == 1:
		end = t.AddDate(1, 0, 0)
	case t.Day() == 1 && t.Month()%3 == 1:
		end = t.AddDate(0, 3, 0)
	case t.Day() == 1:
		end = t.AddDate(0, 1, 0)
	case t.Weekday() <= time.Monday:
		end = t.AddDate(0, 0, 7)
	default:
		end = t.AddDate(0, 0, 1)
	}
	return !t.After(j.Window.End) && end.After(j.Window.Start)
}
