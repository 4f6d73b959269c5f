// Package partition cuts time into windows and orders them into a plan.
// It does no I/O and reads no clock.
package partition

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Grain is the length of a partition.
type Grain string

// The grains, finest first.
const (
	Hour  Grain = "hour"
	Day   Grain = "day"
	Week  Grain = "week"
	Month Grain = "month"
	Year  Grain = "year"
)

var grains = []Grain{Hour, Day, Week, Month, Year}

// ParseGrain reads a grain's name.
func ParseGrain(name string) (Grain, error) {
	if grain := Grain(strings.ToLower(strings.TrimSpace(name))); slices.Contains(grains, grain) {
		return grain, nil
	}
	return "", fmt.Errorf("%q is not a grain; use hour, day, week, month or year", name)
}

// FinerThan reports whether g's partitions are shorter than other's.
func (g Grain) FinerThan(other Grain) bool {
	return slices.Index(grains, g) < slices.Index(grains, other)
}

// Window is the time [Start, End) that one partition, or a run of them, covers.
type Window struct{ Start, End time.Time }

// Calendar cuts time into partitions.
type Calendar struct {
	Grain     Grain
	Zone      *time.Location // nil means UTC
	WeekStart time.Weekday
}

// Location returns the zone whose clock the partitions follow.
func (c Calendar) Location() *time.Location {
	if c.Zone == nil {
		return time.UTC
	}
	return c.Zone
}

// Floor returns the start of the partition that holds t.
func (c Calendar) Floor(t time.Time) time.Time { return c.Shift(t, 0) }

// Ceil returns t if a partition starts there, and else the next start.
func (c Calendar) Ceil(t time.Time) time.Time {
	if start := c.Floor(t); start.Equal(t) {
		return start
	}
	return c.Shift(t, 1)
}

// Shift returns the start of the nth partition after the one that holds t.
func (c Calendar) Shift(t time.Time, n int) time.Time {
	t = t.In(c.Location())
	year, month, day := t.Date()
	switch c.Grain {
	case Hour:
		_, minute, second := t.Clock()
		return time.Unix(t.Unix()-int64(minute*60+second)+int64(n)*3600, 0).In(t.Location())
	case Day:
		day += n
	case Week:
		day += 7*n - (int(t.Weekday()-c.WeekStart)+7)%7
	case Month:
		month, day = month+time.Month(n), 1
	case Year:
		year, month, day = year+n, time.January, 1
	}
	return firstInstant(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), t.Location())
}

// firstInstant returns the earliest time at which zone's clock shows wall or
// later. time.Date leaves that open where a clock change skips or repeats it.
func firstInstant(wall time.Time, zone *time.Location) time.Time {
	if zone == time.UTC {
		return wall
	}
	before := wall.Add(-24 * time.Hour).In(zone)
	_, offset := before.Zone()
	_, change := before.ZoneBounds()
	t := wall.Add(-time.Duration(offset) * time.Second)
	if change.IsZero() || t.Before(change) {
		return t.In(zone)
	}
	_, offset = change.Zone()
	t = wall.Add(-time.Duration(offset) * time.Second)
	if t.Before(change) {
		return change
	}
	return t.In(zone)
}

// At returns the partition that holds t.
func (c Calendar) At(t time.Time) Window { return Window{c.Floor(t), c.Shift(t, 1)} }

// Widen returns w with more partitions on either side.
func (c Calendar) Widen(w Window, margin Margin) Window {
	return Window{c.Shift(w.Start, -margin.Before), c.Shift(c.Ceil(w.End), margin.After)}
}

// Margin counts partitions around a window.
type Margin struct {
	Before int `json:"before"`
	After  int `json:"after"`
}

// Name spells the partition that starts at start as dbt names its batches.
func (c Calendar) Name(start time.Time) string {
	start = start.In(c.Location())
	switch c.Grain {
	case Hour:
		// When the clock goes back, the offset tells the second 01:00 from the first.
		_, offset := start.Zone()
		if wall := start.Add(time.Duration(offset) * time.Second).UTC(); firstInstant(wall, c.Location()).Before(start) {
			return start.Format("2006-01-02T15-0700")
		}
		return start.Format("2006-01-02T15")
	case Month:
		return start.Format("2006-01")
	case Year:
		return start.Format("2006")
	default:
		return start.Format(time.DateOnly)
	}
}

// Split returns the partitions that cover span, or false if there are more than limit.
func (c Calendar) Split(span Window, limit int) ([]Window, bool) {
	var windows []Window
	for start := c.Floor(span.Start); start.Before(span.End); {
		if len(windows) == limit {
			return nil, false
		}
		end := c.Shift(start, 1)
		windows = append(windows, Window{start, end})
		start = end
	}
	return windows, true
}

// NameSpan names the partitions of a span: the only one, or the first and the last.
func (c Calendar) NameSpan(span Window) string {
	first, last := c.Name(span.Start), c.Name(c.Shift(span.End, -1))
	if first == last {
		return first
	}
	return first + ".." + last
}
