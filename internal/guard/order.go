package guard

import (
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// MaxPeeks is how many later partitions are asked for their keys, where no column tells whose a row is.
const MaxPeeks = 10_000

func (j *judge) future() partition.Window {
	return partition.Window{Start: j.Window.End, End: partition.AllTime.End}
}

// order has each later partition run again that shares a key with the write, so that the later still wins.
func (j *judge) order() *Refusal {
	if len(j.Match.Keys) == 0 || j.Staged.Rows == 0 || j.NewTable || (j.keyHoldsColumn() && j.Staged.Outside == 0 && !j.Strayed) {
		return nil
	}
	sharers, refusal := j.sharers()
	if refusal != nil || len(sharers) == 0 {
		return refusal
	}
	if j.Match.KeepsColumns && !j.recorded(j.Windows) && !j.hasRows(j.Windows...) {
		return refuse(fmt.Sprintf("%s was built first and shares keys with it, and the merge keeps some columns of whichever came first", j.name(sharers[0])),
			"run with --full-refresh, or let the merge update every column")
	}
	sharers = slices.DeleteFunc(sharers, j.Call.Upcoming)
	if len(sharers) > 0 && !j.Independent {
		last := j.Model.Calendar.Name(sharers[len(sharers)-1].End)
		return refuse(fmt.Sprintf("it would put old values in the rows of %s, which cannot run again by itself", j.name(sharers[0])),
			"run the later partitions with it, with --start "+j.name(j.Window)+" --end "+last)
	}
	j.verdict.Repeat = append(j.verdict.Repeat, sharers...)
	return nil
}

// sharers returns the later partitions that have been built, and give a key that the write gives.
func (j *judge) sharers() ([]partition.Window, *Refusal) {
	var built []partition.Window
	if j.Column.IsTime() {
		built = j.future().Within(j.meter.Present())
	}
	if j.ByWindow() && (!j.Match.KeepsColumns || built == nil && j.meter.Recorded() == nil) {
		if built == nil {
			return nil, nil
		}
		if !j.known() {
			j.verdict.Recount = true
			return nil, nil
		}
		return j.withThoseBetween(j.meter.Stored().Shared.Later), nil
	}
	candidates := partition.Union(j.Model.Partitions(built...), j.meter.Recorded())
	unseen := j.unrecorded(candidates)
	if allowed, declared := j.Allowed(); declared && j.keyHoldsColumn() {
		candidates = slices.DeleteFunc(candidates, func(later partition.Window) bool {
			return !j.Model.Widen(later, *j.Model.Writes).Start.Before(allowed.End)
		})
	}
	if !j.Match.KeepsColumns {
		candidates, unseen = slices.DeleteFunc(candidates, j.Call.Upcoming), slices.DeleteFunc(unseen, j.Call.Upcoming)
	}
	switch {
	case len(candidates)+len(unseen) == 0:
		return nil, nil
	case !j.known():
		return candidates, nil
	case j.meter.Compare(ReplacedRows).Different == 0 && !j.addsAgain():
		return nil, nil // it only writes what is there
	case !j.canPeek():
		return candidates, nil
	case len(candidates)+len(unseen) > MaxPeeks:
		return nil, refuse(fmt.Sprintf("it replaces rows that any of %d later partitions may have written, and at most %d are checked", len(candidates)+len(unseen), MaxPeeks),
			"name the column that tells a row's partition in meta.dbtpart.column, or run the later partitions with it")
	}
	// Of a partition that the ledger has not heard of, only its rows can show that it was built.
	unseen = slices.DeleteFunc(j.meter.Sharers(unseen), func(later partition.Window) bool { return !j.meter.Wrote(later) })
	return partition.Union(j.meter.Sharers(candidates), unseen), nil
}

// withThoseBetween adds to the partitions that last wrote some keys those that wrote them before, if one no longer gives its key.
func (j *judge) withThoseBetween(owners []partition.Window) []partition.Window {
	if len(owners) == 0 || !j.canPeek() {
		return owners
	}
	between := j.Model.Partitions(partition.Window{Start: j.Window.End, End: owners[len(owners)-1].Start}.Gaps(partition.Merge(owners, 0))...)
	between = slices.DeleteFunc(between, j.Call.Upcoming)
	if len(between) == 0 || !j.meter.GivesUp(owners) {
		return owners
	}
	// A gap among them stays one.
	if !j.History.Created.IsZero() {
		recorded := partition.Merge(j.meter.Recorded(), 0)
		between = slices.DeleteFunc(between, func(window partition.Window) bool { return window.Within(recorded) == nil })
	}
	return partition.Union(owners, j.meter.Sharers(between))
}

// unrecorded returns the later partitions that plain dbt may have built, where no column would show it.
func (j *judge) unrecorded(recorded []partition.Window) []partition.Window {
	if j.Column.IsTime() || !j.canPeek() {
		return nil
	}
	later := partition.Window{Start: j.Window.End, End: j.Model.Ceil(j.Call.Now)}
	// Since dbtpart made the table, a schedule can only have built the partitions of its own time.
	if created := j.History.Created; !created.IsZero() && created.After(later.Start) {
		later.Start = j.Model.Floor(created)
	}
	if !later.Start.Before(later.End) {
		return nil
	}
	return j.Model.Partitions(later.Gaps(partition.Merge(recorded, 0))...)
}
