package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/render"
)

// replacesOwnRows reports whether the strategy leaves nothing of what the partition wrote before, whatever the rows.
func (j *judge) replacesOwnRows() bool {
	switch j.Effect() {
	case warehouse.ReplacesTable:
		return true
	case warehouse.ReplacesWindow:
		return !j.Match.Narrowed
	}
	return false
}

// rowsLeftBehind deletes the partition's earlier rows that the write would not find:
// those that have left the source, and those that a null key, a predicate or the lack of a key hides.
func (j *judge) rowsLeftBehind() *Refusal {
	if j.Staged.Rows <= 0 || j.replacesOwnRows() || j.Effect() == warehouse.Undeclared || !j.Column.IsTime() || !j.hasRows(j.Windows...) {
		return nil
	}
	if len(j.Match.Keys) == 1 && j.keyHoldsColumn() && !j.Match.Narrowed && j.Column.Type == warehouse.Date && j.Model.Grain == partition.Day {
		return nil // the key is the partition
	}
	stored := j.meter.Stored()
	// Under a predicate, an earlier partition may have put back a row that has moved here, which a merge would keep twice.
	movedTwice := j.Match.Narrowed && stored.InWindow > 0 && stored.Replaced.Outside > 0
	if (stored.InWindow == stored.Replaced.Inside && !movedTwice) || (!j.Atomic && j.addsAgain()) || !j.ownsWindow() {
		return nil
	}
	filled := slices.DeleteFunc(slices.Clone(j.Windows), func(window partition.Window) bool { return j.Staged.RowsIn(window, len(j.Windows)) == 0 })
	if len(filled) == 0 {
		return nil
	}
	condition := j.Column.WithinAny(partition.Merge(filled, 0))
	if !j.Atomic || j.Match.KeepsColumns || j.Match.KeepsRows {
		condition += " and not (" + j.Match.Condition + "\n)"
	}
	j.verdict.Deletes, j.cleared = append(j.verdict.Deletes, condition), true
	return nil
}

// ownsWindow reports whether the stored rows of the window are all from an earlier write of the same step.
func (j *judge) ownsWindow() bool {
	allowed, declared := j.Allowed()
	switch {
	case j.Staged.Outside > 0:
		return false
	case j.ReadsOwnTable && !j.Rewound && !j.addsAgain():
		return false // it may give only what the table lacks
	case j.NewTable && !j.Strayed:
		return true // its first partition took all of history
	case declared:
		return allowed == j.Window
	case j.Strayed:
		return j.meter.Compare(RowsInWindow).Different == 0
	case j.vouched():
		return true
	case j.meter.Compare(RowsInWindow).Different == 0:
		return true
	case j.Effect() == warehouse.AddsRows, !j.OnlyByTime && (j.Match.Narrowed || !j.Model.Microbatch):
		return false // other calls may have added to the window
	case !j.canPeek():
		return j.Model.Microbatch
	}
	return !j.neighboursStray()
}

func (j *judge) neighboursStray() bool {
	_, before := j.meter.Peek(j.previous())
	_, after := j.meter.Peek(j.next())
	return before+after > 0
}

// vouched reports whether the ledger accounts for the window's rows, by writes with the same vars.
func (j *judge) vouched() bool {
	stored, recorded := j.meter.Stored().InWindow, j.recordedRows()
	otherVars := func(window partition.Window) bool {
		record := j.History.At(window)
		return record.Written != nil && record.WrittenWith() != j.Call.Vars
	}
	return stored <= recorded && (j.OnlyByTime || !slices.ContainsFunc(j.Windows, otherVars))
}

// addsAgain reports whether stored rows that stand for staged ones would stay beside them.
func (j *judge) addsAgain() bool {
	keyed := len(j.Match.Keys) > 0
	if keyed && !j.Match.Narrowed && j.Staged.NullKeys == 0 {
		return false
	}
	if j.ByWindow() && !j.hasRows(j.Windows...) {
		return false
	}
	switch {
	case keyed && j.Match.Condition == "":
		return j.Match.Narrowed
	case keyed && j.ByWindow():
		return j.meter.Stored().Shared.Inside > j.meter.Stored().Replaced.Inside
	case keyed:
		shared, replaced := j.meter.Stored().Shared, j.meter.Stored().Replaced
		return shared.Inside+shared.Outside > replaced.Inside+replaced.Outside
	case j.ByWindow():
		return j.meter.Stored().InWindow > j.meter.Stored().Replaced.Inside
	}
	return j.Match.Condition == "" && j.Effect() != warehouse.ReplacesPartitions
}

// doubles stops a write that would add a partition's rows a second time.
func (j *judge) doubles() *Refusal {
	unseen := !j.known() || j.Effect() == warehouse.Undeclared
	if j.Staged.Rows == 0 || j.cleared || j.replacesOwnRows() || (unseen && j.Model.Repeatable) {
		return nil
	}
	if j.Effect() == warehouse.Undeclared {
		if j.hasRows(j.Windows...) || j.mayHaveCommitted() {
			return standing(refuse("this partition has been written before, and what its strategy does with the earlier rows cannot be told",
				"if it replaces them, declare meta.dbtpart.repeatable: true; or delete them first"))
		}
		return nil
	}
	// A new table has only other partitions' rows, unless the first took all of history.
	if (j.NewTable && !j.Model.Reach.Incremental) || !j.addsAgain() {
		return nil
	}
	written := (j.recorded(j.Windows) && !j.hookCleared() && (j.ByWindow() || j.meter.TableRows() != 0)) || j.mayHaveCommitted()
	rows, narrowed := AllRows, j.Match.Narrowed && j.known() && !j.OnlyByTime
	if j.ByWindow() {
		rows, written = RowsInWindow, written || !narrowed
	}

	var stored Likeness
	if j.known() {
		stored = j.meter.Compare(rows)
	}
	if !written && stored.Same == 0 {
		return nil
	}
	whole := stored.Different == 0 || (rows == AllRows && (j.recordedRows() == j.Staged.Rows || j.mayHaveCommitted()))
	addsColumns := len(j.Staged.LeftOut) > 0 && render.ChangesSchema(j.Config)
	if written && stored.Same == j.Staged.Rows && whole && !addsColumns {
		j.verdict.Present = true
		return nil
	}
	return standing(j.refuseDoubles())
}

func standing(refusal *Refusal) *Refusal {
	refusal.Stands = true
	return refusal
}

// hookCleared reports whether the pre-hooks have removed as many rows as the partition had.
func (j *judge) hookCleared() bool { return j.meter.ClearedRows() >= max(j.recordedRows(), 1) }

// mayHaveCommitted reports whether a write of the step began, left no word of its end, and the table has changed since.
func (j *judge) mayHaveCommitted() bool {
	return slices.ContainsFunc(j.Windows, func(window partition.Window) bool {
		doubt := j.History.At(window).Doubt
		return doubt != nil && !j.NewTable && doubt.Rows != j.meter.TableRows()
	})
}

func (j *judge) refuseDoubles() *Refusal {
	const cause = "the table already has rows of this partition, and "
	keys := strings.Join(j.Match.Keys, ", ")
	way := j.replacingStrategy()
	switch {
	case j.Staged.Outside > 0 || j.Strayed: // a key of time would have partitions delete each other's rows
		way = "give it a unique_key that tells its rows apart, or run it with --full-refresh"
	case j.Column == nil && j.Atomic:
		way = "name the column that holds its partition's time in meta.dbtpart.column, or " + way
	case !j.known() && len(j.Model.Hooks("pre-hook")) > 0:
		way = "if its pre-hook deletes them, declare meta.dbtpart.repeatable: true; or " + way
	case j.Atomic && j.Column.IsTime() && j.Model.Writes == nil:
		way += ", or say that each partition stays in its window with meta.dbtpart.writes: {before: 0, after: 0}"
	}
	switch {
	case j.Staged.NullKeys > 0:
		return refuse(fmt.Sprintf(cause+"a null in the unique_key (%s) matches nothing, so they would be doubled", keys),
			"fill or filter out the nulls, and delete the earlier such rows")
	case j.Match.Narrowed && j.Effect() != warehouse.AddsRows:
		return refuse(cause+"incremental_predicates hides them from the write, so they would be doubled",
			"make the predicates take in the partition that is being built, or leave them out")
	}
	return refuse(cause+j.Spec.Strategy(j.Config)+" would add them again", way)
}

// replacingStrategy is advice that holds on this warehouse.
func (j *judge) replacingStrategy() string {
	column := "the partition column"
	if j.Column != nil {
		column = "'" + j.Column.Name + "'"
	}
	if j.Spec.HasStrategy(warehouse.DeleteInsert) {
		return "use delete+insert with " + column + " as unique_key"
	}
	return "use insert_overwrite with " + column + " in partition_by, or give it a unique_key"
}

// Unrepeatable reports whether a second write might double rows unnoticed, if the ledger never heard of the first.
func (w *Write) Unrepeatable() bool {
	effect := w.Effect()
	adds := effect == warehouse.AddsRows || effect == warehouse.Undeclared || w.Match.Narrowed || w.Staged.NullKeys > 0
	return adds && !w.ByWindow()
}
