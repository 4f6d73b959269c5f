// Package guard judges a write by what its staged rows would do to the table. It does no I/O:
// a Meter takes each measurement, and only when a rule asks for it.
package guard

import (
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
	"github.com/dbtpart/dbtpart/render"
)

// OnEmpty says what to do when a partition that has rows now comes out empty, or its input
// has lost its oldest rows. By default it fails.
type OnEmpty string

// The other choices.
const (
	ClearWhenEmpty OnEmpty = "clear"
	KeepWhenEmpty  OnEmpty = "keep"
)

// Write is a step that is about to change its table.
type Write struct {
	Spec   *warehouse.Spec
	Model  *manifest.Partitioned
	Config warehouse.Config
	Match  render.Match
	// Window is the step's, and Windows are its partitions.
	Window     partition.Window
	Windows    []partition.Window
	Column     *warehouse.TimeColumn
	Staged     Staged
	Inputs     []Input
	History    *ledger.History
	TextInputs []TextInput

	// Creates is set where the staged rows are a new table, and NewTable where this call made the table.
	Creates, NewTable bool
	// Atomic is set where a DELETE of ours commits together with the write.
	Atomic bool
	// Strayed is set once any partition has written outside its window.
	Strayed bool
	// Independent is set where another partition's SELECT gives the same rows whenever it runs.
	Independent bool
	// ReadsOwnTable is set where the SELECT names the table, and Rewound where it was shown only the earlier partitions.
	ReadsOwnTable, Rewound bool
	// FollowsRows is set where this call has just written rows for the partition before.
	FollowsRows bool
	// OnlyByTime is set where the model reads no var but those of the partition.
	OnlyByTime bool

	Call Call
}

// Call is what the rules know of the call that a write belongs to.
type Call struct {
	Now     time.Time
	Vars    string
	OnEmpty OnEmpty
	// Automatic is set for a partition that dbtpart chose, and Changed under --changed.
	Automatic, Changed bool

	// Upcoming reports whether the call is going to build a later partition anyway.
	Upcoming func(partition.Window) bool
	// Without switches a rule off, for the tests that show each to be needed.
	Without Rule
}

// Staged is what the SELECT gave.
type Staged struct {
	Rows    int64 // -1 when only dbt has the SELECT
	Outside int64 // of the step's window, or with no time at all
	// Undeclared counts the rows outside what meta.dbtpart.writes allows.
	Undeclared int64
	NullKeys   int64
	// Times spans the partition column, and Keys each part of the key that holds time.
	Times Extent
	Keys  []KeyExtent
	// Spelled spans a partition column that holds its times as text or as numbers.
	Spelled Extent
	// ByPartition counts the rows of a step that covers several, if its table has a partition column.
	ByPartition map[int64]int64
	// LeftOut are the columns that the table lacks.
	LeftOut []string
	// Altered, if not nil, is a column of the table whose type would change a value.
	Altered *warehouse.Column
}

// Extent is the least and the greatest of some times. Both are zero if there are none.
type Extent struct{ First, Last time.Time }

// KeyExtent is the extent of a part of the key. Each time has the offset that it was written with.
type KeyExtent struct {
	Key string
	Extent
}

// RowsIn returns the rows of one of a step's partitions, or -1.
func (s Staged) RowsIn(window partition.Window, partitions int) int64 {
	switch {
	case partitions == 1 || s.Rows == 0:
		return s.Rows
	case s.ByPartition != nil:
		return s.ByPartition[window.Start.Unix()]
	}
	return -1
}

// Input is a table that the write reads by time.
type Input struct {
	// Key tells it from the write's other inputs.
	Key, Name string
	// Read is the window that the write reads of it, and First its first time in that, or else the end of it.
	Read  partition.Window
	First time.Time
	// Recorded is set where the partition's last write took a fingerprint of it.
	Recorded bool
	// Changed is set where its fingerprint is known to differ from that write's, and Grew where it has more rows.
	Changed, Grew bool
	// Thinned is set where it has lost the oldest row that that write read, or nearly all of the oldest.
	Thinned bool
}

// TextInput is an input whose event_time dbt's filter compares as text, with one of its values.
type TextInput struct {
	Node  *manifest.Node
	Value string
}

// Effect is the strategy's, unless what a matched row becomes cannot be told.
func (w *Write) Effect() warehouse.Effect {
	if w.Match.Accumulates {
		return warehouse.Undeclared
	}
	return w.Spec.Effect(w.Config)
}

// IsColumn reports whether a part of the key is the partition column.
func (w *Write) IsColumn(key string) bool {
	return w.Column != nil && strings.EqualFold(render.Unquoted(key), w.Column.Name)
}

// ByWindow reports whether each row, stored or staged, lies in the window of the partition that gave it.
func (w *Write) ByWindow() bool { return w.Column.IsTime() && w.Staged.Outside == 0 && !w.Strayed }

// Confined reports whether the write can only replace rows of its own window.
func (w *Write) Confined() bool {
	return w.Column.IsTime() && w.Staged.Outside == 0 && (w.Effect() == warehouse.ReplacesWindow || w.keyHoldsColumn())
}

func (w *Write) keyHoldsColumn() bool { return slices.ContainsFunc(w.Match.Keys, w.IsColumn) }

// Allowed returns the time to which the model says that the step writes, and whether it says.
func (w *Write) Allowed() (partition.Window, bool) {
	if w.Model.Writes == nil {
		return w.Window, false
	}
	return w.Model.Widen(w.Window, *w.Model.Writes), true
}

// LoadsHistory reports whether the step may be one that takes all of history while there is no table.
func (w *Write) LoadsHistory() bool {
	return w.Creates && w.Model.Reach.Incremental && !w.Model.Microbatch
}
