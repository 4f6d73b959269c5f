package guard

import (
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// Meter measures a table beside the staged rows. After an error it answers with zeros, and its owner discards the verdict.
type Meter interface {
	// Present returns the time in which the table has rows, from the partition before the step on.
	Present() []partition.Window
	// Recorded returns the later partitions that the ledger has as written.
	Recorded() []partition.Window
	// Earlier counts the rows of each earlier partition, by its start in Unix seconds: in the table, and in the ledger.
	Earlier() (stored, written map[int64]int64)
	// Oldest returns the first time in the table.
	Oldest() time.Time
	// HasOlderRows reports whether an input's history goes on before what is read of it.
	HasOlderRows(Input) bool
	// TableRows counts the whole table. ClearedRows is how many the pre-hooks have removed.
	TableRows() int64
	ClearedRows() int64

	Stored() Stored
	// Compare holds some stored rows against the staged ones, value by value.
	Compare(Rows) Likeness

	// SameOver reports whether the SELECT gives the staged rows when it reads a part of its own table.
	SameOver(Part) bool
	// Peek runs another partition's SELECT for its rows, and Rival holds those against the staged ones.
	Peek(partition.Window) (rows, outside int64)
	Rival(partition.Window) Rivalry
	// Sharers returns those of the partitions whose SELECT gives one of the staged keys.
	Sharers([]partition.Window) []partition.Window
	// GivesUp reports whether one of the partitions has a row with a staged key that its SELECT no longer gives.
	GivesUp([]partition.Window) bool
	// Heirs returns those whose SELECT gives a key that the window has, and the staged rows have not.
	Heirs([]partition.Window) []partition.Window
	// Wrote reports whether a partition's SELECT gives one of the rows that the write would replace.
	Wrote(partition.Window) bool
}

// Stored counts the rows that the table has.
type Stored struct {
	InWindow int64
	// Replaced are those that the write would delete or update.
	Replaced Tally
	// Shared are those that have a staged key, counting null as a value and whatever the predicates.
	Shared Tally
}

// Tally counts stored rows by where they lie. Without a partition column of time, all are Outside.
type Tally struct {
	Inside, Outside int64
	// Later are the partitions after the step that hold some of them.
	Later []partition.Window
}

// Rows names some stored rows.
type Rows int

// The choices.
const (
	RowsInWindow Rows = iota
	ReplacedRows
	AllRows
)

// Part names some of a table, as seen from a step.
type Part int

// The parts.
const (
	EarlierPartitions Part = iota
	OtherPartitions
	WholeTable
)

// Likeness counts the stored rows that a staged one equals, and those that none does.
type Likeness struct{ Same, Different int64 }

// Rivalry counts the keys that another partition gives too, and those for which it gives other counts or
// numbers. Without a key, Shared counts equal rows.
type Rivalry struct{ Shared, Disputed int64 }
