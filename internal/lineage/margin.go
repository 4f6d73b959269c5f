package lineage

import (
	"cmp"
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// sample is what one window reads of an input.
type sample struct {
	window partition.Window
	// first and last are the earliest and the latest time. One that is not known is zero.
	first, last time.Time
	// slack is how far off they may be.
	slack time.Duration
	// exclusive says that first is just after a bound.
	exclusive bool
}

// measure sets the margins from the samples. An input stays plain only if they agree.
func (in *Input) measure() {
	byWindow := map[int64]partition.Margin{}
	isOwn := true
	for _, s := range in.samples {
		first := cmp.Or(s.first, s.window.Start).Add(-s.slack)
		last := cmp.Or(s.last, s.window.End.Add(-time.Nanosecond)).Add(s.slack)
		margin := marginOf(in.reader.Calendar, s.window, first, last)
		in.Margin = Wider(in.Margin, margin)
		byWindow[s.window.Start.Unix()] = Wider(byWindow[s.window.Start.Unix()], margin)
		own := in.covering(s.window)
		isOwn = isOwn && !first.Before(own.Start) && last.Before(own.End)
	}
	if !in.Plain || isOwn {
		return
	}
	for _, margin := range byWindow {
		in.Plain = in.Plain && margin == in.Margin
	}
	if in.Plain {
		in.Reads = in.Margin
	}
}

// Wider returns the least margin that holds two.
func Wider(a, b partition.Margin) partition.Margin {
	return partition.Margin{Before: max(a.Before, b.Before), After: max(a.After, b.After)}
}

// marginOf returns the least margin with which a window holds two times.
func marginOf(calendar partition.Calendar, window partition.Window, first, last time.Time) (margin partition.Margin) {
	if first.Before(window.Start) {
		margin.Before = calendar.Count(partition.Window{Start: calendar.Floor(first), End: window.Start})
	}
	if !last.Before(window.End) {
		margin.After = calendar.Count(partition.Window{Start: window.End, End: calendar.At(last).End})
	}
	return partition.Margin{Before: min(margin.Before, partition.MaxPartitionsPerModel), After: min(margin.After, partition.MaxPartitionsPerModel)}
}

// covering returns the input's own partitions that cover a window, which a plan takes whole.
func (in *Input) covering(window partition.Window) partition.Window {
	if in.own == nil || in.own.Err != nil {
		return window
	}
	return partition.Window{Start: in.own.Floor(window.Start), End: in.own.Ceil(window.End)}
}

// Exceeds reports whether some partition surely reads the input beyond a margin.
func (in *Input) Exceeds(margin partition.Margin) bool {
	return slices.ContainsFunc(in.samples, func(s sample) bool {
		allowed := in.covering(in.reader.Widen(s.window, margin))
		first, last := s.first.Add(s.slack), s.last.Add(-s.slack)
		// Where the column holds only whole days or hours, `day > start - 1` takes nothing before the start.
		if s.exclusive && !s.first.IsZero() {
			first = in.reader.Ceil(first)
		}
		// To include the very end is another mistake than to read ahead.
		readsAhead := last.After(allowed.End) || !first.Before(allowed.End) && !s.first.IsZero()
		return !s.first.IsZero() && first.Before(allowed.Start) || !s.last.IsZero() && readsAhead
	})
}
