package guard

import (
	"slices"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// Rewinds reports whether a SELECT that reads its own table must be shown only the earlier partitions,
// as in an in-order build, because the table has rows of this one or of later ones.
func Rewinds(write *Write, meter Meter) bool {
	from := partition.Window{Start: write.Window.Start, End: partition.AllTime.End}
	return write.ReadsOwnTable && !write.NewTable && write.Column.IsTime() && !write.Strayed && from.Within(meter.Present()) != nil
}

const rebuildInOrder = "run it with --full-refresh, or declare meta.dbtpart.repeatable: true if the order of its partitions does not matter"

// ownTable refuses a SELECT whose rows depend on what later writes have done to its table, where that cannot be undone.
func (j *judge) ownTable() *Refusal {
	if !j.ReadsOwnTable || j.NewTable || !j.known() || j.Model.Repeatable {
		return nil
	}
	if j.lostWhatItOverwrote() {
		return refuse("its SELECT reads its own table, and the rows that it once read there have since been overwritten", rebuildInOrder)
	}
	if !j.Rewound {
		return j.ownTableUnrewound()
	}
	// Hiding rows brings back no earlier version of those that a key has replaced.
	if len(j.Match.Keys) > 0 && !j.keyHoldsColumn() && len(j.thinned()) > 0 && !j.meter.SameOver(WholeTable) {
		return refuse("its SELECT reads rows of its own table that it or a later partition has overwritten, so they would be counted twice", rebuildInOrder)
	}
	later := slices.DeleteFunc(j.Model.Partitions(j.future().Within(j.meter.Present())...), j.Call.Upcoming)
	if len(later) == 0 || j.meter.SameOver(OtherPartitions) || j.meter.Compare(RowsInWindow) == (Likeness{Same: j.Staged.Rows}) {
		return nil
	}
	return refuse("its SELECT reads its own table, and the later partitions that were built without these rows have a say in it",
		"run them with it, with --start "+j.name(j.Window)+" --end "+j.Model.Calendar.Name(later[len(later)-1].End))
}

// lostWhatItOverwrote reports whether a partition's rows are gone, and with them the earlier versions that they replaced under a key.
func (j *judge) lostWhatItOverwrote() bool {
	if len(j.Match.Keys) == 0 || !j.Column.IsTime() || j.keyHoldsColumn() || j.History.WrittenAt(j.previous().Start) == nil {
		return false
	}
	wasWritten := j.History.At(j.Windows[0]).Cleared() || j.recorded(j.Windows)
	return wasWritten && !j.hasRows(j.Windows...) && len(j.thinned()) > 0
}

// hasLostOwnRows reports whether a table with rows has none of the keys of a partition that was written.
func (j *judge) hasLostOwnRows() bool {
	return len(j.Match.Keys) > 0 && j.meter.Compare(ReplacedRows) == Likeness{} && j.meter.TableRows() > 0
}

// ownTableUnrewound is for a table that does not show whose each row is.
func (j *judge) ownTableUnrewound() *Refusal {
	if j.Column.IsTime() && !j.Strayed {
		return nil // it has only earlier partitions
	}
	rerun := j.recorded(j.Windows)
	// New rows would show, unless later partitions hide them, as under a high-water mark.
	mayPassOver := func(input Input) bool { return input.Changed && (!input.Grew || len(j.meter.Recorded()) > 0) }
	switch {
	case rerun && j.Staged.Rows == 0 && slices.ContainsFunc(j.Inputs, mayPassOver):
		return refuse("its input has changed, and its SELECT passes over the rows that its own table has",
			"name the column that holds its partition's time in meta.dbtpart.column, or run it with --full-refresh")
	case rerun && j.Staged.Rows == 0: // it gives only what the table lacks
		j.verdict.Present = true
	case rerun && len(j.Match.Keys) > 0 && j.meter.Compare(ReplacedRows).Different > 0:
		return refuse("its SELECT reads its own table, and a rerun would change the rows that it wrote, perhaps by counting them twice", rebuildInOrder)
	case len(j.meter.Recorded()) > 0 && (!rerun || j.hasLostOwnRows()):
		return refuse("its SELECT reads its own table, which already has later partitions, and no column tells their rows apart", rebuildInOrder)
	}
	return nil
}
