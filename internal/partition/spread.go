package partition

import (
	"slices"
	"time"
)

// Reach says how far a change spreads into one model of a plan.
type Reach struct {
	// Down takes the partitions that read a planned one, and Up those that a planned one reads.
	Down, Up bool
	// Horizon is where the model's partitions end, so far. Nothing is added past it.
	Horizon time.Time
	// Writes is how many partitions the model writes around its own.
	Writes Margin
}

// Spread adds to each Partitioned model's windows those that its Reach asks for.
// It returns false if a model would pass MaxPartitionsPerModel.
func Spread(models []Model, windows [][]Window, reach []Reach) bool {
	ok := true
	add := func(model int, spans []Window) {
		var fits bool
		windows[model], fits = models[model].Schedule.Extend(windows[model], spans, reach[model].Horizon)
		ok = ok && fits
	}

	// An unpartitioned model passes on whatever reaches it.
	needed := make([][]Window, len(models))
	for i, model := range slices.Backward(models) {
		reads := needed[i]
		if model.Role == Partitioned {
			if reach[i].Up {
				add(i, needed[i])
			}
			reads = Merge(windows[i], 0)
		}
		for _, input := range model.Inputs {
			for _, span := range reads {
				needed[input.Model] = append(needed[input.Model], model.widen(span, input.Margin))
			}
		}
	}

	changed := make([][]Window, len(models))
	for i, model := range models {
		for _, input := range model.Inputs {
			for _, span := range changed[input.Model] {
				changed[i] = append(changed[i], model.widen(span, input.Margin.Reversed()))
			}
		}
		if model.Role != Partitioned {
			continue
		}
		if reach[i].Down {
			add(i, changed[i])
			if model.Order == Cumulative && len(windows[i]) > 0 {
				add(i, []Window{{windows[i][0].Start, reach[i].Horizon}})
			}
		}
		changed[i] = Merge(windows[i], 0)
		for n, span := range changed[i] {
			changed[i][n] = model.widen(span, reach[i].Writes)
		}
	}
	return ok
}

// Extend adds to ascending windows the partitions of spans that lie between
// begin and horizon. It returns false if there are too many.
func (s Schedule) Extend(windows, spans []Window, horizon time.Time) ([]Window, bool) {
	for _, span := range Merge(spans, 0) {
		span.Start = Latest(span.Start, s.First())
		if span.End.After(horizon) {
			span.End = horizon
		}
		more, fits := s.Split(span, MaxPartitionsPerModel)
		if !fits {
			return windows, false
		}
		windows = append(windows, more...)
	}
	windows = Union(windows)
	return windows, len(windows) <= MaxPartitionsPerModel
}

func (m Model) widen(span Window, margin Margin) Window {
	if m.Role != Partitioned {
		return span
	}
	return m.Schedule.Widen(span, margin)
}

// Reversed turns "a partition reads these" into "these read a partition".
func (m Margin) Reversed() Margin { return Margin{Before: m.After, After: m.Before} }

// Merge joins windows that touch or overlap, at most limit into one; 0 is no limit.
func Merge(windows []Window, limit int) []Window {
	var merged []Window
	joined := 0
	for _, window := range slices.SortedFunc(slices.Values(windows), func(a, b Window) int { return a.Start.Compare(b.Start) }) {
		if !window.Start.Before(window.End) {
			continue
		}
		last := len(merged) - 1
		if last < 0 || window.Start.After(merged[last].End) || joined == limit {
			merged, joined = append(merged, window), 1
			continue
		}
		joined++
		if window.End.After(merged[last].End) {
			merged[last].End = window.End
		}
	}
	return merged
}
