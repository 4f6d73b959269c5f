package lineage

import (
	"slices"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/sqltext"
	"github.com/dbtpart/dbtpart/internal/warehouse"
)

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
	at := r.literalTime(Unquoted(literal), window)
	for _, step := range steps {
		grain, _ := partition.ParseGrain(step.Argument)
		calendar := r.model.Calendar
		switch {
		case at.IsZero():
		case step.Kind == casts && r.TimeType(step.Argument) == warehouse.Date:
			calendar.Grain = partition.Day
			at = calendar.Floor(at)
		case step.Kind == Truncates && grain != "":
			calendar.Grain = grain
			at = calendar.Floor(at)
		case step.Kind == Truncates, step.Kind == Shifts && literal.Kind == sqltext.Number:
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
		return at.AddDate(by.count, 0, 0)
	case "month":
		return at.AddDate(0, by.count, 0)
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
	}
	return time.Time{}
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
