package partition

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// Moment is a time as a person typed it. Without an offset it is a reading of
// the clock in each model's own zone.
type Moment struct {
	Time  time.Time
	Zoned bool
}

// In returns the instant that m names for a model in zone.
func (m Moment) In(zone *time.Location) time.Time {
	if m.Zoned {
		return m.Time.In(zone)
	}
	return firstInstant(m.Time, zone)
}

// A spelling finds the fields of a time. Groups are named after strftime's
// letters; the text between them is kept as it was typed.
var spellings = func() []*regexp.Regexp {
	const (
		zone  = `(?:\s?(?P<z>Z|UTC|[+-]\d\d(?::?\d\d)?))?`
		clock = `(?:(?:[T_/-]|\s+)(?P<H>\d\d?)(?::(?P<M>\d\d)(?::(?P<S>\d\d)(?:[.,](?P<f>\d{1,9}))?)?)?` + zone + `)?`
	)
	var compiled []*regexp.Regexp
	for _, pattern := range []string{
		`(?P<Y>\d{4})(?:[-/._](?P<m>\d\d?)(?:[-/._](?P<d>\d\d?)` + clock + `)?)?`,
		`(?P<Y>\d{4})(?P<m>\d\d)(?P<d>\d\d)(?:[T _-]?(?P<H>\d\d)(?::?(?P<M>\d\d)(?::?(?P<S>\d\d))?)?` + zone + `)?`,
		`(?P<Y>(?:19|2\d)\d\d)(?P<m>0[1-9]|1[0-2])`,
		`y(?:ear)?=(?P<Y>\d{4})(?:/m(?:onth)?=(?P<m>\d\d?)(?:/d(?:ay)?=(?P<d>\d\d?)(?:/h(?:our|r)?=(?P<H>\d\d?))?)?)?/?`,
		`(?:dt|ds|date)=(?P<Y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)(?:/h(?:our|r)?=(?P<H>\d\d?))?/?`,
		`(?P<Y>\d{4})年(?:(?P<m>\d\d?)月(?:(?P<d>\d\d?)日(?:\s?(?P<H>\d\d?)時)?)?)?`,
		`(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<Y>\d{4})` + clock,
	} {
		compiled = append(compiled, regexp.MustCompile(`(?i)^`+pattern+`$`))
	}
	return compiled
}()

// field is one part of a typed time.
type field struct {
	letter   string
	from, to int
}

// typedTime is a time with the place of each of its fields.
type typedTime struct {
	text   string
	fields []field
}

func (t typedTime) get(letter string) string {
	for _, f := range t.fields {
		if f.letter == letter {
			return t.text[f.from:f.to]
		}
	}
	return ""
}

func (t typedTime) number(letter string, absent int) int {
	if n, err := strconv.Atoi(t.get(letter)); err == nil {
		return n
	}
	return absent
}

func scanTime(text string) (typedTime, error) {
	// NFKC turns full-width digits and no-break spaces into plain ones.
	typed := typedTime{text: strings.TrimSpace(norm.NFKC.String(text))}
	for _, spelling := range spellings {
		at := spelling.FindStringSubmatchIndex(typed.text)
		if at == nil {
			continue
		}
		for i, letter := range spelling.SubexpNames() {
			if letter != "" && at[2*i] >= 0 {
				typed.fields = append(typed.fields, field{letter, at[2*i], at[2*i+1]})
			}
		}
		if year := typed.number("Y", 0); len(typed.text) == len("YYMMDD") && len(typed.get("m")) == 2 && (year <= 1912 || year >= 2100) {
			return typed, fmt.Errorf("%q is ambiguous: write the year in full, as in 20%s-%s-%s", text, typed.text[:2], typed.text[2:4], typed.text[4:])
		}
		if typed.fields[0].letter != "a" {
			return typed, nil
		}
		first, second, year := typed.number("a", 0), typed.number("b", 0), typed.get("Y")
		switch {
		case first > 12:
			typed.fields[0].letter, typed.fields[1].letter = "d", "m"
		case second > 12 || first == second:
			typed.fields[0].letter, typed.fields[1].letter = "m", "d"
		default:
			return typed, fmt.Errorf("%q is ambiguous: write %s-%02d-%02d or %s-%02d-%02d", text, year, first, second, year, second, first)
		}
		return typed, nil
	}
	return typed, fmt.Errorf("%q is not a time: write it as 2022-12-16, 2022-12-16T10 or 2022-12-16T10:00:00+09:00", text)
}

// ParseMoment reads a time in any of the spellings that docs/cli.md lists.
func ParseMoment(text string) (Moment, error) {
	typed, err := scanTime(text)
	if err != nil {
		return Moment{}, err
	}
	return typed.moment()
}

func (t typedTime) moment() (Moment, error) {
	canonical := fmt.Sprintf("%s-%02d-%02dT%02d:%02d:%02d.%s0", t.get("Y"), t.number("m", 1), t.number("d", 1),
		t.number("H", 0), t.number("M", 0), t.number("S", 0), t.get("f"))
	zone := strings.ReplaceAll(t.get("z"), ":", "")
	if strings.ContainsAny(zone, "+-") {
		canonical += zone[:3] + ":" + (zone + "00")[3:5]
	} else {
		canonical += "Z"
	}
	parsed, err := time.Parse(time.RFC3339Nano, canonical)
	if err != nil || parsed.Year() == 0 {
		return Moment{}, fmt.Errorf("%q is not on the calendar: check its month, day and hour", t.text)
	}
	return Moment{Time: parsed, Zoned: zone != ""}, nil
}
