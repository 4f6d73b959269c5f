// Package ledger stores, beside the tables, a row for each thing that a run did to a partition.
// No other package writes its SQL.
package ledger

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// Table is the name of the ledger in each schema that has partitioned models.
const Table = "dbtpart_ledger"

// FormatVersion is stored in each row.
const FormatVersion = 1

// State is what a row of the ledger says of its window.
type State string

// The states of a partition.
const (
	Done    State = "done"
	Empty   State = "empty"
	Open    State = "open" // it ran before its window closed, or while an input was missing
	Failed  State = "failed"
	Missing State = "missing" // never stored
	Skipped State = "skipped" // never stored
)

// The other rows of the ledger.
const (
	Planned   State = "planned"   // a run set out to build the window
	Created   State = "created"   // the table was made anew, so earlier rows no longer hold
	Tested    State = "tested"    // tests ran on the window after it was written
	Refused   State = "refused"   // a rerun would have harmed its rows, so it stands as it did before that was planned
	Writing   State = "writing"   // a write that cannot be repeated is about to commit apart from its row here
	Unwritten State = "unwritten" // and it did not
	Spilled   State = "spilled"   // another partition wrote rows into it, while it had none
	Cleared   State = "cleared"   // its rows are gone from the table
	leased    State = "leased"    // a run may write the model until window_end
	released  State = "released"  // and no longer does
)

// The outcomes of a test.
const (
	TestPass  State = "pass"
	TestWarn  State = "warn"
	TestFail  State = "fail"
	TestError State = "error"
)

// Passes reports whether an outcome lets a partition stand.
func (s State) Passes() bool { return s == TestPass || s == TestWarn }

// Fails reports whether tests ran and did not pass.
func (s State) Fails() bool { return s == TestFail || s == TestError }

// Worse returns the worse of two outcomes, either of which may be "".
func Worse(a, b State) State {
	order := []State{TestPass, TestWarn, TestFail, TestError}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

// Entry is one row of the ledger. Rows are only ever added, so writers cannot conflict.
type Entry struct {
	Model             string // the table's name
	State             State
	Grain             partition.Grain
	Window            partition.Window
	Rows              int64 // -1 when not known
	Hash              string
	Started, Finished time.Time
	Tests             State
	Run               string
	// Detail is the error of a failed row, the JSON of a planned row's Call, and that of a written row's Facts.
	Detail string
	// Strayed says that some of the rows lay outside the window.
	Strayed bool
}

// Call is what a retry needs to know of the call that planned a window.
type Call struct {
	Replay
	Now time.Time `json:"now"`
	// Refresh is set for a table that was to be rebuilt.
	Refresh bool `json:"full_refresh,omitempty"`
	// These are set for one that is built aside: the time that it is to hold, and when it was first planned.
	Until time.Time `json:"until,omitzero"`
	From  time.Time `json:"from,omitzero"`
	Began time.Time `json:"began,omitzero"`
}

// Replay is the part of a call that a retry repeats.
type Replay struct {
	Tests bool   `json:"tests,omitempty"`
	Vars  string `json:"vars,omitempty"`
}

// Detail returns the call as a planned row holds it.
func (c Call) Detail() string {
	text, _ := json.Marshal(c) // it holds only text, a time and booleans
	return string(text)
}

// Call returns the call of a planned row, which may be nil, as far as it was stored.
func (e *Entry) Call() (call Call) {
	if e != nil {
		_ = json.Unmarshal([]byte(e.Detail), &call) // without it, the window is replayed plainly
	}
	return call
}
