package partition

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

// Format spells a window as the value of a var: text with {start}, {end} and
// {last} in it, each with an optional strftime format after a colon.
type Format struct {
	source string
	pieces []piece
}

type piece struct {
	edge   string // start, end or last; empty for plain text
	layout string
}

// DefaultFormat is how target_partition is spelled unless a model says otherwise.
func DefaultFormat(grain Grain) Format {
	return startFormat(defaultLayout(grain))
}

func startFormat(layout string) Format {
	return Format{"{start:" + layout + "}", []piece{{"start", layout}}}
}

func defaultLayout(grain Grain) string {
	if grain == Hour {
		return "%Y-%m-%dT%H:%M"
	}
	return "%Y-%m-%d"
}

var minutesForMonth = regexp.MustCompile(`%[Yy][-/._]?%M|%M[-/._]?(%d[-/._]?)?%[Yy]`)

// ParseFormat reads a format for a model of the given grain.
func ParseFormat(source string, grain Grain) (Format, error) {
	format := Format{source: source}
	hasEdge := false
	for rest := source; rest != ""; {
		text, inside, found := strings.Cut(rest, "{")
		format.pieces = append(format.pieces, piece{layout: text})
		if !found {
			break
		}
		inside, rest, found = strings.Cut(inside, "}")
		edge, layout, _ := strings.Cut(inside, ":")
		if !found || (edge != "start" && edge != "end" && edge != "last") {
			return format, fmt.Errorf("%q: between braces, write start, end or last, as in {start:%%Y-%%m-%%d}", source)
		}
		if layout == "" {
			layout = defaultLayout(grain)
		}
		if !strings.Contains(layout, "%") {
			return format, fmt.Errorf("%q has no %% directive; a format is strftime's, as in {start:%%Y-%%m-%%d}", source)
		}
		if minutesForMonth.MatchString(layout) {
			return format, fmt.Errorf("%q has %%M, the minute, beside the year; the month is %%m", source)
		}
		// timefmt copies a directive that it does not know.
		if strings.Contains(timefmt.Format(time.Time{}, strings.ReplaceAll(layout, "%%", "")), "%") {
			return format, fmt.Errorf("%q has a %% directive that strftime does not know", source)
		}
		format.pieces = append(format.pieces, piece{edge, layout})
		hasEdge = true
	}
	if !hasEdge {
		return format, fmt.Errorf("%q is the same for every partition; use {start}, {end} or {last}, as in {start:%%Y-%%m-%%d}", source)
	}
	return format, nil
}

func (f Format) String() string { return f.source }

// Spell returns the value for w. {last} is the last instant inside it.
func (f Format) Spell(w Window) string {
	var text []byte
	for _, p := range f.pieces {
		switch p.edge {
		case "start":
			text = timefmt.AppendFormat(text, w.Start, p.layout)
		case "end":
			text = timefmt.AppendFormat(text, w.End, p.layout)
		case "last":
			text = timefmt.AppendFormat(text, w.End.Add(-time.Microsecond), p.layout)
		default:
			text = append(text, p.layout...)
		}
	}
	return string(text)
}

// Read is the inverse of Spell: the partition of c that has this value.
func (f Format) Read(value string, c Calendar) (Window, error) {
	var layout, edge string
	for _, p := range f.pieces {
		if p.edge == "" {
			layout += strings.ReplaceAll(p.layout, "%", "%%")
		} else {
			layout, edge = layout+p.layout, p.edge
		}
	}
	windowAt := func(t time.Time) Window {
		if edge == "end" {
			t = c.Shift(t, -1)
		}
		return c.At(t)
	}
	// timefmt takes February 30 for a day in March, so its answer must spell the value again.
	if t, err := timefmt.ParseInLocation(value, layout, c.Location()); err == nil && (f.Spell(windowAt(t)) == value || timefmt.Format(t, layout) == value) {
		return windowAt(t), nil
	}
	moment, err := ParseMoment(value)
	if err != nil {
		return Window{}, err
	}
	return windowAt(moment.In(c.Location())), nil
}

// Join returns the format that spells all of formats, with a space between them.
func Join(formats ...Format) Format {
	var joined Format
	for i, format := range formats {
		if i > 0 {
			joined.source, joined.pieces = joined.source+" ", append(joined.pieces, piece{layout: " "})
		}
		joined.source, joined.pieces = joined.source+format.source, append(joined.pieces, format.pieces...)
	}
	return joined
}

// Identifies reports whether Read can tell a partition of c from the value alone, as it cannot from {start:%H}.
func (f Format) Identifies(c Calendar) bool {
	w := c.At(time.Date(2022, time.June, 15, 15, 0, 0, 0, c.Location()))
	read, err := f.Read(f.Spell(w), c)
	return err == nil && read.Start.Equal(w.Start)
}

// NamesStart reports whether the value tells where a window starts.
func (f Format) NamesStart() bool {
	return slices.ContainsFunc(f.pieces, func(p piece) bool { return p.edge == "start" })
}

// TellsApart reports whether neighbouring partitions of c get different values.
func (f Format) TellsApart(c Calendar) bool {
	w := c.At(time.Date(2022, time.June, 15, 10, 0, 0, 0, time.UTC))
	return f.Spell(w) != f.Spell(c.At(w.End))
}

// Repeats looks for two partitions of c, within a year, that get the same value.
func (f Format) Repeats(c Calendar) (first, second Window, found bool) {
	c.Zone = nil // a clock that is set back repeats an hour under any format
	if f.Identifies(c) {
		return first, second, false
	}
	seen := map[string]Window{}
	for w := c.At(time.Date(2022, time.January, 15, 0, 0, 0, 0, time.UTC)); w.End.Year() < 2023; w = c.At(w.End) {
		value := f.Spell(w)
		if earlier, taken := seen[value]; taken {
			return earlier, w, true
		}
		seen[value] = w
	}
	return first, second, false
}

// ErrNotATime is InferFormat's answer for a value such as "" or "latest".
var ErrNotATime = errors.New("it is not a time")

// InferFormat returns the format that spells a partition's start as example
// is spelled. It fails where the example leaves that open.
func InferFormat(example string, grain Grain) (Format, error) {
	typed, err := scanTime(example)
	if len(typed.fields) == 0 {
		return Format{}, ErrNotATime
	}
	if err != nil || (typed.fields[0].letter != "Y" && typed.number("m", 0) == typed.number("d", 0)) {
		return Format{}, errors.New("its day cannot be told from its month")
	}
	if _, err := typed.moment(); err != nil {
		return Format{}, ErrNotATime
	}
	var layout strings.Builder
	at := 0
	for _, f := range typed.fields {
		layout.WriteString(typed.text[at:f.from])
		text := typed.text[f.from:f.to]
		switch {
		case f.letter == "f":
			layout.WriteString(strings.Repeat("0", len(text)))
		case f.letter == "z" && strings.ContainsAny(text, "123456789"):
			return Format{}, errors.New("its offset does not say which time zone the partitions follow")
		case f.letter == "z":
			layout.WriteString(text)
		case len(text) == 1:
			return Format{}, errors.New("it does not show which of its numbers are padded with zeros")
		default:
			layout.WriteString("%" + f.letter)
		}
		at = f.to
	}
	format := startFormat(layout.String() + typed.text[at:])
	if !format.TellsApart(Calendar{Grain: grain}) {
		return Format{}, fmt.Errorf("it names no %s", grain)
	}
	return format, nil
}

// GuessFormat returns a likely format for an example that InferFormat refuses,
// for a person to check.
func GuessFormat(example string, grain Grain) Format {
	typed, _ := scanTime(example)
	var layout strings.Builder
	at := 0
	for _, f := range typed.fields {
		directive := strings.NewReplacer("a", "m", "b", "d", "z", ":z").Replace(f.letter)
		if f.to-f.from == 1 {
			directive = "-" + directive
		}
		layout.WriteString(typed.text[at:f.from] + "%" + directive)
		at = f.to
	}
	if format := startFormat(layout.String()); format.TellsApart(Calendar{Grain: grain}) {
		return format
	}
	return DefaultFormat(grain)
}

// NamesEnd reports whether the value tells where a window ends.
func (f Format) NamesEnd() bool {
	return slices.ContainsFunc(f.pieces, func(p piece) bool { return p.edge == "end" || p.edge == "last" })
}
