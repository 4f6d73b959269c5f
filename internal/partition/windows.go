package partition

import (
	"math"
	"slices"
	"sort"
	"time"
)

// AllTime holds every partition.
var AllTime = Window{time.Date(2, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}

// FirstLikely is where real times begin. One in the year 1 or 1970 is a placeholder.
var FirstLikely = time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC)

// Clip returns the part of w that lies in other, and whether there is any.
func (w Window) Clip(other Window) (Window, bool) {
	if other.Start.After(w.Start) {
		w.Start = other.Start
	}
	if other.End.Before(w.End) {
		w.End = other.End
	}
	return w, w.Start.Before(w.End)
}

// Within returns the parts of w that lie in spans, which Merge has joined.
func (w Window) Within(spans []Window) (parts []Window) {
	first := sort.Search(len(spans), func(i int) bool { return spans[i].End.After(w.Start) })
	for _, span := range spans[first:] {
		part, overlaps := w.Clip(span)
		if !overlaps {
			break
		}
		parts = append(parts, part)
	}
	return parts
}

// Gaps returns the parts of w that lie in none of spans, which Merge has joined.
func (w Window) Gaps(spans []Window) (gaps []Window) {
	for _, part := range append(w.Within(spans), Window{w.End, w.End}) {
		if w.Start.Before(part.Start) {
			gaps = append(gaps, Window{w.Start, part.Start})
		}
		w.Start = part.End
	}
	return gaps
}

// Bridge joins spans across their shortest gaps until at most limit are left.
func Bridge(spans []Window, limit int) []Window {
	spans = Merge(spans, 0)
	if len(spans) <= limit {
		return spans
	}
	gaps := Window{spans[0].Start, spans[len(spans)-1].End}.Gaps(spans)
	sort.SliceStable(gaps, func(a, b int) bool { return gaps[a].End.Sub(gaps[a].Start) < gaps[b].End.Sub(gaps[b].Start) })
	return Merge(slices.Concat(spans, gaps[:len(spans)-limit]), 0)
}

// Count returns the number of partitions in spans of whole ones.
func (c Calendar) Count(spans ...Window) (count int) {
	for _, span := range spans {
		count += c.count(span)
	}
	return count
}

func (c Calendar) count(span Window) (count int) {
	if c.Grain == Hour {
		return int((span.End.Unix() - span.Start.Unix() + 1800) / 3600) // some zones change by half an hour
	}
	for start := span.Start; start.Before(span.End); start = c.Shift(start, 1) {
		count++
	}
	return count
}

// Partitions returns the partitions that cover spans, however many.
func (c Calendar) Partitions(spans ...Window) (windows []Window) {
	for _, span := range spans {
		more, _ := c.Split(span, math.MaxInt)
		windows = append(windows, more...)
	}
	return windows
}

// Without returns the parts of spans that lie in none of others, which Merge has joined.
func Without(spans, others []Window) (rest []Window) {
	for _, span := range spans {
		rest = append(rest, span.Gaps(others)...)
	}
	return rest
}

// Union returns the partitions of several lists once each, ascending.
func Union(lists ...[]Window) []Window {
	windows := slices.Concat(lists...)
	slices.SortFunc(windows, func(a, b Window) int { return a.Start.Compare(b.Start) })
	return slices.CompactFunc(windows, func(a, b Window) bool { return a.Start.Equal(b.Start) })
}

// Earliest returns the earlier of two times. A zero first one stands for none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}
