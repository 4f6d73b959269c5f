package lineage

import (
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// timeRange is what the limits on one column let through, as the column is stored.
type timeRange struct {
	lower, upper bool
	// first and last are the earliest and the latest time in each trial, or zero if they are not known.
	first, last [2]time.Time
	// exact says that both ends come from conditions that are understood.
	exact bool
	// exclusive says that first is just after a bound.
	exclusive                                             bool
	guess                                                 Guess
	zones                                                 []string
	batch, onSessionClock, converted, looksBack, windowed bool
}

// rangeOf intersects the limits that are understood. At an end that has none, it takes the widest of the others.
func (r *Reader) rangeOf(limits []limit) timeRange {
	var firm, loose timeRange
	read := timeRange{guess: guessOf(limits)}
	spills := slices.ContainsFunc(limits, func(l limit) bool { return l.earlier })
	for _, l := range limits {
		// A join that tells no times does not bring back an end that rows get past.
		if spills && l.isKey() {
			continue
		}
		l.lower = l.lower && !l.earlier
		l.upper = l.upper && !l.later
		first, last := r.storedTimes(l)
		isFirm := !l.loose && !first[0].IsZero()
		if isFirm {
			firm.narrow(l, first, last)
		} else {
			loose.widen(l, first, last)
		}
		read.zones = slices.Concat(read.zones, l.zones, zonesOf(l.Steps))
		read.batch = read.batch || l.batch
		read.converted = read.converted || len(l.Steps) > 0
		if isFirm || !l.joined {
			read.windowed = read.windowed || l.windowed
			read.onSessionClock = read.onSessionClock || !l.zonedBound || r.dropsZone(l.Steps)
		}
	}
	read.onSessionClock = read.onSessionClock && len(read.zones) == 0
	read.lower, read.upper, read.exact = firm.lower || loose.lower, firm.upper || loose.upper, firm.lower && firm.upper
	read.first, read.last, read.looksBack = loose.first, loose.last, loose.looksBack
	if firm.lower {
		read.first, read.exclusive, read.looksBack = firm.first, firm.exclusive, false
	}
	if firm.upper {
		read.last = firm.last
	}
	return read
}

func (t *timeRange) narrow(l limit, first, last [2]time.Time) {
	for i := range first {
		if l.lower && first[i].After(t.first[i]) {
			t.first[i], t.exclusive = first[i], l.exclusive
		}
		if l.upper {
			t.last[i] = partition.Earliest(t.last[i], last[i])
		}
	}
	t.lower, t.upper = t.lower || l.lower, t.upper || l.upper
}

func (t *timeRange) widen(l limit, first, last [2]time.Time) {
	for i := range first {
		if l.lower && !first[i].IsZero() {
			t.first[i] = partition.Earliest(t.first[i], first[i])
		}
		if l.upper && last[i].After(t.last[i]) {
			t.last[i] = last[i]
		}
	}
	t.lower, t.upper, t.looksBack = t.lower || l.lower, t.upper || l.upper, t.looksBack || l.looksBack
}

// storedTimes undoes a limit's steps, to give the range of the stored values. It gives zeros if it cannot.
func (r *Reader) storedTimes(l limit) (first, last [2]time.Time) {
	if l.first[0].IsZero() || l.first[1].IsZero() {
		return first, last
	}
	first, last = l.first, l.last
	for _, step := range slices.Backward(l.Steps) {
		calendar := r.model.Calendar
		calendar.Grain, _ = partition.ParseGrain(step.Argument)
		isDate := step.Kind == Casts && r.TimeType(step.Argument) == warehouse.Date
		if isDate {
			calendar.Grain = partition.Day
		}
		for i := range first {
			switch {
			case step.Kind == Shifts:
				back := Step{Shifts, step.Argument, -step.count}
				first[i], last[i] = shifted(first[i], back), shifted(last[i], back)
			case step.Kind != Truncates && !isDate, step.Argument == "minute", step.Argument == "second":
			case calendar.Grain == "":
				first[i] = time.Time{}
			case l.exclusive:
				first[i], last[i] = calendar.Ceil(first[i]), calendar.At(last[i]).End.Add(-time.Nanosecond)
			default:
				first[i], last[i] = calendar.Floor(first[i]), calendar.At(last[i]).End.Add(-time.Nanosecond)
			}
			if first[i].IsZero() {
				return [2]time.Time{}, [2]time.Time{}
			}
		}
	}
	return first, last
}

// widestOffset is the furthest that any zone's clock lies from UTC.
const widestOffset = 14 * time.Hour

// zoneSlack returns how far conversions between some zones can move a window. Which way they do
// hangs on the column's type, and that is not known without the warehouse.
func (r *Reader) zoneSlack(names []string) time.Duration {
	if len(names) == 0 {
		return 0
	}
	offsets := []time.Duration{0}
	for _, name := range append(slices.Clip(names), r.model.Location().String()) {
		zone, err := time.LoadLocation(name)
		switch {
		case strings.EqualFold(name, "utc"):
		case err != nil || name == "" || name == "Local":
			offsets = append(offsets, widestOffset)
		default:
			for _, at := range trials { // one in summer and one in winter
				_, seconds := at.In(zone).Zone()
				offsets = append(offsets, time.Duration(seconds)*time.Second)
			}
		}
	}
	return slices.Max(offsets) - slices.Min(offsets)
}
