package lineage

import (
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

// edgeTrials are the first and the last hour of a week, a month and a year, the second a leap year.
// A bound such as the start of the month lies furthest from the window in one of them.
var edgeTrials = [2]time.Time{time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2028, 12, 31, 23, 0, 0, 0, time.UTC)}

// TrialWindows returns the two partitions whose SELECTs are compared to find what follows the partition.
func (r *Reader) TrialWindows() [2]partition.Window { return r.windowsAt(trials) }

func (r *Reader) windowsAt(times [2]time.Time) (windows [2]partition.Window) {
	for i, at := range times {
		windows[i] = r.model.At(time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), 0, 0, 0, r.model.Location()))
	}
	return windows
}

// evaluate returns the time of a literal after some steps, or zero.
func (r *Reader) evaluate(literal sqltext.Token, steps []Step, window partition.Window) time.Time {
	// Adding to a number that spells a date does not count days.
	if literal.Kind == sqltext.Number && slices.ContainsFunc(steps, func(s Step) bool { return s.Kind == Shifts }) {
		return time.Time{}
	}
	return r.apply(r.literalTime(Unquoted(literal), window), steps)
}

// apply returns a time after some steps, or zero.
func (r *Reader) apply(at time.Time, steps []Step) time.Time {
	for _, step := range steps {
		grain, _ := partition.ParseGrain(step.Argument)
		calendar := r.model.Calendar
		switch {
		case at.IsZero():
		case step.Kind == Casts && r.TimeType(step.Argument) == warehouse.Date:
			calendar.Grain = partition.Day
			at = calendar.Floor(at)
		case step.Kind == Truncates && grain != "":
			calendar.Grain = grain
			at = calendar.Floor(at)
		case step.Kind == Truncates:
			return time.Time{}
		case step.Kind == Shifts:
			at = shifted(at, step)
		}
	}
	return at
}

func shifted(at time.Time, by Step) time.Time {
	switch by.Argument {
	case "year":
		return addMonths(at, 12*by.count)
	case "month":
		return addMonths(at, by.count)
	case "week":
		return at.AddDate(0, 0, 7*by.count)
	case "day":
		return at.AddDate(0, 0, by.count)
	case "hour":
		return at.Add(time.Duration(by.count) * time.Hour)
	case "minute":
		return at.Add(time.Duration(by.count) * time.Minute)
	case "second":
		return at.Add(time.Duration(by.count) * time.Second)
	case "millisecond":
		return at.Add(time.Duration(by.count) * time.Millisecond)
	case "microsecond":
		return at.Add(time.Duration(by.count) * time.Microsecond)
	}
	return time.Time{}
}

// addMonths stops at the end of a shorter month, as SQL does.
func addMonths(at time.Time, count int) time.Time {
	moved := at.AddDate(0, count, 0)
	if moved.Day() != at.Day() {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}

func (r *Reader) literalTime(text string, window partition.Window) time.Time {
	p := r.model
	if moment, err := partition.ParseMoment(text); err == nil {
		return moment.In(p.Location()).In(p.Location())
	}
	for _, layout := range []string{"20060102", "2006010215", "2006/01/02"} {
		if at, err := time.ParseInLocation(layout, text, p.Location()); err == nil {
			return at
		}
	}
	// Any other spelling is known only by its var.
	for _, binding := range slices.Concat(p.Vars, p.Env) {
		format := binding.Format.String()
		if strings.Count(format, "{") != 1 || binding.Format.Spell(window) != text || !binding.Format.Identifies(p.Calendar) {
			continue
		}
		switch {
		case strings.Contains(format, "{start"):
			return window.Start
		case strings.Contains(format, "{end"):
			return window.End
		}
	}
	return time.Time{}
}

// trials differ in every field, and the second is the end of a day, a month and a year.
var trials = [2]time.Time{time.Date(2024, 6, 12, 10, 0, 0, 0, time.UTC), time.Date(2023, 12, 31, 23, 0, 0, 0, time.UTC)}
