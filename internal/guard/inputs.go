package guard

import (
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
)

// trimmedInputs keeps a partition's rows from being rebuilt out of what retention has left of its input.
func (j *judge) trimmedInputs() *Refusal {
	if j.NewTable || j.Call.OnEmpty == ClearWhenEmpty || !j.hasRows(j.Windows...) {
		return nil
	}
	cause := j.trimmedBy()
	if cause == "" || !j.losesRows() {
		return nil
	}
	if j.Call.Automatic || j.Call.OnEmpty == KeepWhenEmpty {
		return &Refusal{Message: cause + ", so it keeps the rows that it has", Stands: true, Skips: true}
	}
	return refuse(cause+", so it would lose rows", "give --on-empty clear to rebuild it from what is left, or --on-empty keep")
}

// losesRows reports whether the partition has a row that the SELECT no longer gives.
func (j *judge) losesRows() bool {
	switch {
	case j.Staged.Rows <= 0:
		return true
	case j.Column.IsTime():
		stored := j.meter.Compare(RowsInWindow)
		return stored.Different > 0 || stored.Same == 0 // a pre-hook has deleted them
	}
	return j.Staged.Rows < j.recordedRows() || j.meter.Compare(ReplacedRows).Different > 0
}

// trimmedBy says how it shows that an input has lost rows from its old end, or returns "".
func (j *judge) trimmedBy() string {
	if len(j.Inputs) == 0 {
		return j.trimmedUnseen()
	}
	written := j.History.WrittenAt(j.Window.Start)
	startsEarly := func(input Input) bool { return !input.First.After(input.Read.Start) || j.meter.HasOlderRows(input) }
	for _, input := range j.Inputs {
		// An open partition must take its own rows, whatever has gone from before them.
		if written != nil && written.State == ledger.Open && input.First.Before(j.Window.Start) {
			continue
		}
		trimmed := input.Thinned && !j.meter.HasOlderRows(input)
		if !input.Recorded {
			// One input that starts late may just be a new one.
			trimmed = !slices.ContainsFunc(j.Inputs, startsEarly) && (j.outlived(input.First) || (j.Call.Automatic && !j.keepsOldestRow()))
		}
		if trimmed {
			return "its input " + input.Name + " looks purged up to this partition"
		}
	}
	return ""
}

// keepsOldestRow reports whether the table's first time is a row's own, which the SELECT still gives.
func (j *judge) keepsOldestRow() bool {
	return j.Column.IsTime() && j.Staged.Times.First.After(j.Window.Start) && !j.meter.Oldest().Before(j.Staged.Times.First)
}

// outlived reports whether the table shows that an input once had rows before its oldest.
func (j *judge) outlived(oldest time.Time) bool {
	if !j.Column.IsTime() {
		return j.recorded([]partition.Window{j.previous()}) || j.Staged.Rows < j.recordedRows()
	}
	first := j.meter.Oldest()
	return first.Before(j.Model.Floor(oldest)) || (first.Before(oldest) && j.losesOldestRow())
}

func (j *judge) losesOldestRow() bool {
	first := j.meter.Oldest()
	return j.known() && !first.Before(j.Window.Start) && (j.Staged.Rows == 0 || first.Before(j.Staged.Times.First))
}

// trimmedUnseen is for inputs with no known time: the partition before comes out empty, where it once had rows.
func (j *judge) trimmedUnseen() string {
	if !j.canPeek() || j.FollowsRows {
		return ""
	}
	hadOlder := j.hasRows(j.previous()) || (j.Column.IsTime() && j.losesOldestRow())
	if !hadOlder {
		return ""
	}
	if rows, _ := j.meter.Peek(j.previous()); rows > 0 {
		return ""
	}
	return "its input has lost its oldest rows, and has none left for " + j.name(j.previous())
}

// leavesNothing reports whether the window has no rows but those that the write deletes anyway.
func (j *judge) leavesNothing() bool {
	stored := j.meter.Stored()
	return stored.InWindow == stored.Replaced.Inside
}

// mayHaveOwnRows is false where the ledger shows that the rows in a window are other partitions'.
func (j *judge) mayHaveOwnRows(window partition.Window) bool {
	record := j.History.At(window)
	return !record.Spilled && (record.Written == nil || record.Written.Rows != 0)
}

// followsItsInput reports whether dbtpart chose the partition, and a change of its input explains a new result.
func (j *judge) followsItsInput() bool {
	return j.Call.Automatic && slices.ContainsFunc(j.Inputs, func(input Input) bool {
		// Where an input still has rows, it is the earlier partitions that have taken them.
		return input.Changed || (j.Rewound && input.First.Before(input.Read.End))
	})
}

// emptyResult keeps an empty result from passing for done while the partition has rows.
func (j *judge) emptyResult() *Refusal {
	empty := slices.DeleteFunc(slices.Clone(j.Windows), func(window partition.Window) bool { return j.Staged.RowsIn(window, len(j.Windows)) != 0 })
	// In a new table, other partitions have just written what it holds of this window.
	keepsRows := j.Effect().KeepsRowsWhenEmpty() || j.Match.Narrowed
	if len(empty) == 0 || j.NewTable || !keepsRows || j.Call.OnEmpty == KeepWhenEmpty || !j.hasRows(empty...) {
		return nil
	}
	const cause = "it now comes out empty, but the table has rows of it, which dbt would keep"
	switch {
	case !j.Column.IsTime() && j.hookCleared(), j.Column.IsTime() && j.leavesNothing():
		return nil
	case j.Strayed && !slices.ContainsFunc(empty, j.mayHaveOwnRows):
		return nil
	case !j.Column.IsTime():
		return refuse(cause, "give --on-empty keep, or name a date or time column in meta.dbtpart.column and give --on-empty clear")
	case j.Strayed && (!j.canPeek() || j.neighboursStray()):
		return refuse(cause+", and they cannot be told from those that other partitions put there", "give --on-empty keep, or run it with --full-refresh")
	case j.Call.OnEmpty != ClearWhenEmpty && !j.followsItsInput():
		return refuse(cause, "give --on-empty clear to delete them, or --on-empty keep")
	}
	j.verdict.Deletes = append(j.verdict.Deletes, j.Column.WithinAny(partition.Merge(empty, 0)))
	return nil
}
