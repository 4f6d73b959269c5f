package guard

import (
	"fmt"
	"slices"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// Verdict is what must go with a write for it to leave the right rows.
type Verdict struct {
	// Deletes are conditions, under the Match's alias, for rows to delete first.
	Deletes []string
	// Present is set where the table already has the partition's rows, and is left as it is.
	Present bool
	// Repeat are the other partitions that share keys with the write, and must then run again.
	Repeat []partition.Window
	// Recount is set where those only show by having fewer rows afterwards.
	Recount bool
	// LeftOut are the columns that the write drops.
	LeftOut []string
}

// Refusal is the error of a write that must not go on.
type Refusal struct {
	Message string
	// Stands is set where the partition is as right as it can be, so that no retry is owed.
	Stands bool
	// Skips is set where that is no failure, since nobody asked for the write.
	Skips bool
}

func (r *Refusal) Error() string { return r.Message }

// Refuse returns a Refusal.
func Refuse(format string, args ...any) error { return &Refusal{Message: fmt.Sprintf(format, args...)} }

// refuse words a rule's refusal: its cause, and a way forward.
func refuse(cause, way string) *Refusal {
	return &Refusal{Message: cause + "; nothing was changed: " + way}
}

// Rule names one kind of verdict.
type Rule string

// rules are applied in this order. A new table has no stored rows, so only some apply to it.
var rules = []struct {
	name     Rule
	apply    func(*judge) *Refusal
	onCreate bool
}{
	{"text times", (*judge).textTimes, true},
	{"altered values", (*judge).alteredValues, false},
	{"new columns", (*judge).newColumns, false},
	{"bounds", (*judge).bounds, true},
	{"rivals", (*judge).rivals, true},
	{"trimmed inputs", (*judge).trimmedInputs, false},
	{"own table", (*judge).ownTable, false},
	{"empty result", (*judge).emptyResult, false},
	{"rows left behind", (*judge).rowsLeftBehind, false},
	{"earlier versions", (*judge).earlierVersions, false},
	{"doubles", (*judge).doubles, false},
	{"order", (*judge).order, false},
}

// Rules returns the name of each rule.
func Rules() (names []Rule) {
	for _, rule := range rules {
		names = append(names, rule.name)
	}
	return names
}

// Judge returns what must go with a write, or a *Refusal.
func Judge(write *Write, meter Meter) (Verdict, error) {
	j := &judge{Write: write, meter: meter}
	for _, rule := range rules {
		if rule.name == write.Call.Without || (write.Creates && !rule.onCreate) {
			continue
		}
		if refusal := rule.apply(j); refusal != nil {
			return Verdict{}, refusal
		}
		if j.verdict.Present { // nothing will be written
			break
		}
	}
	return j.verdict, nil
}

type judge struct {
	*Write
	meter   Meter
	verdict Verdict
	// cleared is set once the verdict deletes whatever the write would leave of the window.
	cleared bool
}

func (j *judge) name(window partition.Window) string { return j.Model.Calendar.Name(window.Start) }

func (j *judge) neighbour(window partition.Window, offset int) partition.Window {
	return j.Model.At(j.Model.Shift(window.Start, offset))
}

func (j *judge) previous() partition.Window { return j.neighbour(j.Windows[0], -1) }
func (j *judge) next() partition.Window     { return j.Model.At(j.Window.End) }

// known reports whether the staged rows are the SELECT's own.
func (j *judge) known() bool { return j.Staged.Rows >= 0 }

// canPeek reports whether other partitions' SELECTs can be held against the staged rows.
func (j *judge) canPeek() bool { return j.known() && j.Independent }

// recorded reports whether the ledger says that any of the windows was written with rows.
func (j *judge) recorded(windows []partition.Window) bool {
	return !j.NewTable && slices.ContainsFunc(windows, func(window partition.Window) bool {
		written := j.History.WrittenAt(window.Start)
		return written != nil && written.Rows != 0
	})
}

// recordedRows sums the rows that the ledger has for the step.
func (j *judge) recordedRows() (rows int64) {
	for _, window := range j.Windows {
		if written := j.History.WrittenAt(window.Start); written != nil && !j.NewTable {
			rows += max(written.Rows, 0)
		}
	}
	return rows
}

// hasRows asks the table whether it had rows of any of the windows, or else the ledger.
func (j *judge) hasRows(windows ...partition.Window) bool {
	if !j.Column.IsTime() {
		return j.recorded(windows)
	}
	present := j.meter.Present()
	return slices.ContainsFunc(windows, func(window partition.Window) bool { return window.Within(present) != nil })
}
