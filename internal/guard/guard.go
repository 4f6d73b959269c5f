// Package guard judges whether a write would double or lose rows.
package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
	"github.com/dbtpart/dbtpart/manifest"
)

// OnEmpty says what to do when a partition that has rows now comes out empty. By default it fails.
type OnEmpty string

// The other choices.
const (
	ClearWhenEmpty OnEmpty = "clear"
	KeepWhenEmpty  OnEmpty = "keep"
)

// Refusal is the error of a write that must not go on.
type Refusal struct {
	Message string
	// AlreadyWritten is set where the write would add a partition's rows again. No retry would fare better.
	AlreadyWritten bool
}

func (r *Refusal) Error() string { return r.Message }

// Refuse returns a Refusal.
func Refuse(format string, args ...any) error { return &Refusal{Message: fmt.Sprintf(format, args...)} }

func refuseRerun(format string, args ...any) error {
	return &Refusal{Message: fmt.Sprintf(format, args...), AlreadyWritten: true}
}

// Staged is what the SELECT gave.
type Staged struct {
	Rows     int64 // -1 when not known
	Outside  int64 // of the step's window, or with no time at all
	NullKeys int64
	// ByPartition counts the rows of a step that covers several, if its table has a partition column.
	ByPartition map[int64]int64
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

// Stored answers questions about the rows that the table has.
type Stored interface {
	Any(condition string) (bool, error)
	Count(condition string) (int64, error)
	// HoldsStaged reports whether it has a row that equals a staged one.
	HoldsStaged() (bool, error)
}

// Write is a step that is about to change its table.
type Write struct {
	Spec          *warehouse.Spec
	Model         *manifest.Partitioned
	Config, Flags map[string]any
	// Window is the step's, and Windows are its partitions.
	Window  partition.Window
	Windows []partition.Window
	Column  *warehouse.TimeColumn
	Staged  *Staged
	History *ledger.History
	OnEmpty OnEmpty
	// FirstRun is set when this run made the table, and Cleared when a pre-hook deletes the partition's earlier rows.
	FirstRun, Cleared bool
	// HasStrayed is set once any partition has written outside its window.
	HasStrayed bool
}

// MatchedKeys returns the keys on which the write finds its earlier rows, and on which null matches nothing.
func (w *Write) MatchedKeys() []string {
	effect := w.Spec.Effect(w.Config)
	if !effect.MatchesKeys() || w.Spec.Writes.NullKeysMatch || (effect == warehouse.UpdatesKeys && w.Flags["enable_truthy_nulls_equals_macro"] == true) {
		return nil
	}
	// A key may also be an expression, or several in one string.
	return slices.DeleteFunc(manifest.Strings(w.Model.Config.Get("unique_key")), func(key string) bool { return strings.ContainsAny(key, ",(") })
}

// HasNullKey is the condition for the rows with a null in one of those.
func (w *Write) HasNullKey() string {
	keys := w.MatchedKeys()
	if len(keys) == 0 {
		return "1 = 0"
	}
	return "(" + strings.Join(keys, " is null or ") + " is null)"
}

// WasWritten asks the table whether it has rows of the step, or else the ledger.
func (w *Write) WasWritten(stored Stored) (bool, error) {
	if w.Column.IsTime() {
		return stored.Any(w.Column.Within(w.Window))
	}
	return w.recordedRows(w.Windows), nil
}

// recordedRows reports whether the ledger says that any of the windows was written with rows that are still there.
func (w *Write) recordedRows(windows []partition.Window) bool {
	return !w.FirstRun && !w.Cleared && slices.ContainsFunc(windows, func(window partition.Window) bool {
		written := w.History.WrittenAt(window.Start)
		return written != nil && written.Rows != 0
	})
}

// Check refuses a write that would double or lose rows without a word. It may
// return a condition for rows that must be deleted first, which needs a transaction.
func (w *Write) Check(stored Stored, atomic bool) (stale string, err error) {
	if err := w.CheckWindow(); err != nil {
		return "", err
	}
	effect := w.Spec.Effect(w.Config)
	if effect == warehouse.AddsRows {
		return w.checkRerun(stored, atomic)
	}
	if w.FirstRun {
		return "", nil // what the table holds of this window, other partitions have just written
	}
	if w.Staged.NullKeys > 0 {
		// Rows whose partition column is null lie in no window, so only the ledger can tell whose they are.
		again := w.recordedRows(w.Windows)
		if w.Column.IsTime() && w.Staged.Outside == 0 {
			again, err = stored.Any(w.Column.Within(w.Window) + " and " + w.HasNullKey())
		}
		if again {
			return "", Refuse("%d of its rows have a null in the unique_key (%s), which matches nothing, so running it again would double them; "+
				"nothing was changed: fill or filter out the nulls, and delete the earlier such rows", w.Staged.NullKeys, strings.Join(w.MatchedKeys(), ", "))
		}
	}
	if err != nil || !effect.KeepsRowsWhenEmpty() || w.OnEmpty == KeepWhenEmpty {
		return "", err
	}
	return w.checkEmpty(stored)
}

// CheckWindow refuses a batch with rows outside its window, where those would come to harm.
func (w *Write) CheckWindow() error {
	m, staged := w.Model, w.Staged
	if !m.Microbatch || staged.Outside == 0 {
		return nil
	}
	harm := "they would overwrite other partitions"
	switch w.Spec.Writes.Strays {
	case warehouse.StraysMerged:
		return nil
	case warehouse.StraysDropped:
		// A model that reads more on purpose relies on that.
		if m.Reach.Unfiltered || !slices.ContainsFunc(m.Parents, func(parent *manifest.Node) bool { return parent.EventTime() != "" }) {
			staged.Rows, staged.Outside = staged.Rows-staged.Outside, 0
			return nil
		}
		harm = "they would be dropped"
	case warehouse.StraysInserted:
		harm = "a rerun would double them"
	}
	return Refuse("%d of its %d rows have a %s that is null or outside the batch, and %s; nothing was changed: "+
		"take %[3]s from the filtered input, or filter on model.batch", staged.Outside, staged.Rows, m.EventTime(), harm)
}

func (w *Write) checkEmpty(stored Stored) (string, error) {
	empty := slices.DeleteFunc(slices.Clone(w.Windows), func(window partition.Window) bool { return w.Staged.RowsIn(window, len(w.Windows)) != 0 })
	if len(empty) == 0 {
		return "", nil
	}
	const way = "it now comes out empty, but the table has rows of it, which dbt would keep; nothing was changed: "
	if !w.Column.IsTime() {
		if w.recordedRows(empty) {
			return "", Refuse(way + "give --on-empty keep, or name a date or time column in meta.dbtpart.column and give --on-empty clear")
		}
		return "", nil
	}
	stale := w.Column.WithinAny(partition.Merge(empty, 0))
	found, err := stored.Any(stale)
	switch {
	case !found || err != nil:
		return "", err
	case w.OnEmpty == ClearWhenEmpty:
		return stale, nil
	}
	return "", Refuse(way + "give --on-empty clear to delete them, or --on-empty keep")
}

// checkRerun is for a strategy that only adds rows.
func (w *Write) checkRerun(stored Stored, atomic bool) (_ string, err error) {
	// Once a partition has strayed, the rows in a window need not be that window's own.
	bounded := w.Column.IsTime() && w.Staged.Outside == 0 && !w.HasStrayed
	again := w.recordedRows(w.Windows)
	switch {
	case w.Staged.Rows == 0:
		if w.OnEmpty == KeepWhenEmpty || w.FirstRun {
			return "", nil
		}
		return w.checkEmpty(stored)
	case bounded:
		again, err = stored.Any(w.Column.Within(w.Window))
	}
	if again && w.FirstRun { // the first partition, which is not measured, has strayed
		bounded, again = false, false
	}
	if !bounded && !again && w.Staged.Rows > 0 {
		again, err = stored.HoldsStaged()
	}
	strategy := w.Spec.Strategy(w.Config)
	switch {
	case !again || err != nil:
		return "", err
	case bounded && atomic && w.Staged.Rows > 0 && w.Config["incremental_strategy"] != warehouse.Append:
		return w.Column.Within(w.Window), w.checkReplacement(stored)
	case bounded:
		return "", refuseRerun("the table already has rows of this partition, and %s would add them again; nothing was changed: "+
			"use delete+insert with unique_key='%s', or delete them first", strategy, w.Column.Name)
	}
	return "", refuseRerun("this partition has been written before, and %s without a unique_key would add its rows again; nothing was changed: "+
		"use delete+insert with the partition column as unique_key", strategy)
}

// checkReplacement lets a keyless model's window be deleted only if the rows in it are known to be its own.
func (w *Write) checkReplacement(stored Stored) error {
	if writes := w.Model.Writes; writes != nil && *writes == (partition.Margin{}) {
		return nil
	}
	var recorded int64
	for _, window := range w.Windows {
		if written := w.History.WrittenAt(window.Start); written != nil {
			recorded += max(written.Rows, 0)
		}
	}
	found, err := stored.Count(w.Column.Within(w.Window))
	if err == nil && found != recorded {
		return refuseRerun("the table has %d rows in this window and the ledger knows of %d, so with no unique_key they can be neither kept nor replaced; nothing was changed: "+
			"use delete+insert with unique_key='%s', or say that each partition stays in its window with meta.dbtpart.writes: {before: 0, after: 0}", found, recorded, w.Column.Name)
	}
	return err
}
