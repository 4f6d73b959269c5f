package sqldiff

import (
	"slices"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
)

// probes are the hours that are tried when no range is given, on each model's
// own clock. Between them they have every hour, weekday and month. A change is
// shown in the first that it touches, so the ordinary one leads.
var probes = []struct {
	year      int
	month     time.Month
	day, hour int
}{
	{2024, 6, 12, 10},
	{2024, 7, 18, 0},                    // midnight
	{2024, 1, 1, 0}, {2023, 12, 31, 23}, // the turn of the year, from a Sunday to a Monday
	{2024, 3, 1, 0}, {2024, 2, 29, 23}, // a leap day
	{2024, 4, 30, 22}, {2024, 10, 1, 1}, // a short month's end, and a quarter's start
	{2024, 5, 2, 2}, {2024, 8, 3, 3}, {2024, 9, 4, 4}, {2024, 11, 5, 5}, {2024, 2, 6, 6}, {2024, 4, 7, 7}, {2024, 5, 8, 8},
	{2024, 8, 9, 9}, {2024, 9, 10, 11}, {2024, 11, 15, 12}, {2024, 12, 16, 13}, {2024, 1, 14, 14}, {2024, 3, 20, 15},
	{2024, 6, 21, 16}, {2024, 7, 25, 17}, {2024, 10, 26, 18}, {2024, 12, 27, 19}, {2023, 2, 28, 20}, {2024, 5, 31, 21},
}

// fixedNow is the clock that Jinja reads, on both sides and on any day.
var fixedNow = time.Date(2025, 1, 15, 12, 0, 0, 0, time.UTC)

func isRange(span partition.Range) bool {
	return span.At != nil || span.Start != nil || span.End != nil
}

// windowsOf returns the partitions to compare.
func windowsOf(name string, schedule partition.Schedule, span partition.Range) ([]partition.Window, error) {
	if isRange(span) {
		return partition.Model{Name: name, Schedule: schedule}.Windows(span)
	}
	var windows []partition.Window
	for _, probe := range probes {
		window := schedule.At(time.Date(probe.year, probe.month, probe.day, probe.hour, 0, 0, 0, schedule.Location()))
		if !slices.ContainsFunc(windows, func(other partition.Window) bool { return other.Start.Equal(window.Start) }) {
			windows = append(windows, window)
		}
	}
	return windows, nil
}
