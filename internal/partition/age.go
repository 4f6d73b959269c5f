package partition

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Age is a length of history, such as 90 days.
type Age struct {
	Count int
	// Unit is "" for the model's own partitions.
	Unit Grain
}

var (
	agePattern = regexp.MustCompile(`^(\d{1,5}) ?([a-z]*?)s?$`)
	ageUnits   = map[string]Grain{
		"": "", "partition": "", "h": Hour, "hour": Hour, "d": Day, "day": Day, "w": Week, "week": Week,
		"mo": Month, "month": Month, "y": Year, "year": Year,
	}
)

// ParseAge reads 12h, 90d, 2w, 6mo, 1y, the same in words, or a bare number of partitions.
func ParseAge(text string) (Age, error) {
	plain := strings.ToLower(strings.TrimSpace(text))
	if match := agePattern.FindStringSubmatch(plain); match != nil {
		unit, known := ageUnits[match[2]]
		if known && plain != match[1]+"s" { // seconds are no unit, and must not pass for partitions
			count, _ := strconv.Atoi(match[1])
			return Age{count, unit}, nil
		}
	}
	return Age{}, fmt.Errorf("%q is not a length of time; write it as 12h, 90d, 2w, 6mo or 1y, or as a number of partitions", text)
}

// Back returns the start of the partition that lies an age before a time.
func (c Calendar) Back(from time.Time, age Age) time.Time {
	from = from.In(c.Location())
	switch age.Unit {
	case Hour:
		from = from.Add(-time.Duration(age.Count) * time.Hour)
	case Day:
		from = from.AddDate(0, 0, -age.Count)
	case Week:
		from = from.AddDate(0, 0, -7*age.Count)
	case Month, Year:
		months := map[Grain]int{Month: age.Count, Year: 12 * age.Count}[age.Unit]
		// From the 31st, AddDate would run over into the next month.
		first := time.Date(from.Year(), from.Month()-time.Month(months), 1, from.Hour(), from.Minute(), 0, 0, from.Location())
		from = first.AddDate(0, 0, min(from.Day(), first.AddDate(0, 1, -1).Day())-1)
	default:
		from = c.Shift(from, -age.Count)
	}
	return c.Floor(Latest(from, AllTime.Start))
}

// Recent returns where the last days or the last three partitions before a time start, whichever is longer.
func (c Calendar) Recent(from time.Time, days int) time.Time {
	return Earliest(c.Back(from, Age{days, Day}), c.Back(from, Age{Count: 3}))
}

// Latest returns the later of two times.
func Latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
