package partition

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/itchyny/timefmt-go"
)

var typedLayouts = map[string]Grain{
	"%Y": Year, "%Y-%m": Month, "%Y%m": Month, "%Y-%m-%d": Day, "%Y/%m/%d": Day, "%Y%m%d": Day, "%Y.%m.%d": Day, "dt=%Y-%m-%d": Day, "%Y年%m月%d日": Day,
	"%Y-%m-%dT%H": Hour, "%Y-%m-%d %H:%M": Hour, "%Y-%m-%dT%H:%M:%SZ": Hour, "%Y-%m-%dT%H:%M:%S.000+00:00": Hour, "%Y-%m-%d %H:%M:%S UTC": Hour,
	"%Y%m%d%H": Hour, "%Y%m%dT%H%M%S": Hour, "y=%Y/m=%m/d=%d/h=%H": Hour, "%Y/%m/%d/%H": Hour,
}

func randomWindow(random *rand.Rand, c Calendar) Window {
	return c.At(time.Unix(1_000_000_000+random.Int64N(1_000_000_000), 0))
}

func TestATypedTimeIsReadAndItsSpellingAdopted(t *testing.T) {
	for layout, grain := range typedLayouts {
		random, c := rand.New(rand.NewPCG(2, 2)), Calendar{Grain: grain}
		for range 50 {
			w, other := randomWindow(random, c), randomWindow(random, c)
			text := timefmt.Format(w.Start, layout)
			if got := moment(t, text); !got.Time.Equal(w.Start) {
				t.Fatalf("%s is read as %v", text, got.Time)
			}
			if format, err := InferFormat(text, grain); err != nil || format.Spell(other) != timefmt.Format(other.Start, layout) {
				t.Fatalf("%s gives the format %s (%v)", text, format, err)
			}
		}
	}
}

func TestParseMoment(t *testing.T) {
	for text, want := range map[string]string{
		" 2022-1-6 7:05 ": "2022-01-06T07:05:00Z", "２０２２－１２－１６": "2022-12-16T00:00:00Z", "16/12/2022": "2022-12-16T00:00:00Z",
		"202603": "2026-03-01T00:00:00Z", "199912": "1999-12-01T00:00:00Z",
		"12/16/2022 10:00": "2022-12-16T10:00:00Z", "2022-12-16T10:00:00+09:00": "2022-12-16T01:00:00Z", "2022-12-16 10:00-0330": "2022-12-16T13:30:00Z",
	} {
		if got := moment(t, text).Time.UTC().Format(time.RFC3339); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"01/02/2022": "write 2022-01-02 or 2022-02-01", "2023-02-29": "not on the calendar", "2022-12-16T24": "not on the calendar", "0000": "not on the calendar",
		"260302": "as in 2026-03-02", "190302": "ambiguous",
		"": "not a time", "yesterday": "not a time", "22-12-16": "not a time", "2022-12-16 10:00 JST": "not a time", "2022-12-16 10:00 PM": "not a time",
	} {
		if _, err := ParseMoment(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func format(t testing.TB, source string, grain Grain) Format {
	t.Helper()
	parsed, err := ParseFormat(source, grain)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestReadUndoesSpell(t *testing.T) {
	for source, grain := range map[string]Grain{
		"{start}": Hour, "{end}": Hour, "{last:%Y-%m-%d %H:%M:%S.%f}": Hour, "{start:%s}": Hour, "{start:%d.%m.%Y %H}": Hour,
		"{last}": Day, "{end:%Y%m%d}": Day, "{start}..{end}": Day, "100%_{start:%Y-%j}": Day, "{end:%Y-%m-%d}": Week, "{start:%b %Y}": Month, "FY{start:%Y}": Year,
	} {
		for _, name := range []string{"UTC", "Asia/Kathmandu"} {
			random, f, c := rand.New(rand.NewPCG(3, 3)), format(t, source, grain), Calendar{grain, zone(t, name), time.Monday}
			for range 100 {
				w := randomWindow(random, c)
				if got, err := f.Read(f.Spell(w), c); err != nil || !got.Start.Equal(w.Start) || !f.Identifies(c) {
					t.Fatalf("%s in %s: %s is read as %v (%v)", source, name, f.Spell(w), got, err)
				}
			}
		}
	}
}

func TestReadRefusesWhatNamesNoPartition(t *testing.T) {
	c := Calendar{Grain: Hour}
	day, hour := format(t, "{start:%Y-%m-%d}", Hour), format(t, "{start:%H}", Hour)
	if day.Identifies(c) || hour.Identifies(c) || !Join(day, hour).Identifies(c) {
		t.Error("only the day and the hour together name an hour")
	}
	if w, err := day.Read("2022-02-30", Calendar{Grain: Day}); err == nil {
		t.Errorf("February 30 is read as %v", w)
	}
}

func TestFormatsThatAreRefused(t *testing.T) {
	for _, source := range []string{"", "%Y-%m-%d", "{start", "{begin}", "{start:%Q}", "{{ start }}"} {
		if _, err := ParseFormat(source, Day); err == nil {
			t.Errorf("%q was accepted", source)
		}
	}
	for _, example := range []string{"latest", "2022-12-16", "2022-1-6 10:00", "01/01/2022 10:00", "2022-12-16T10:00+09:00"} {
		if got, err := InferFormat(example, Hour); err == nil {
			t.Errorf("%q was adopted as %s", example, got)
		}
	}
}

func FuzzTimes(f *testing.F) {
	for layout := range typedLayouts {
		f.Add(timefmt.Format(time.Date(2022, 12, 16, 10, 0, 0, 0, time.UTC), layout), "{start:"+layout+"}")
	}
	f.Add("1/2/2022 3:04+05", "{last}%{end:%s}")
	f.Fuzz(func(t *testing.T, text, source string) {
		c := Calendar{Grain: Hour}
		if parsed, err := ParseMoment(text); err == nil {
			if again := moment(t, parsed.Time.Format(time.RFC3339Nano)); !again.Time.Equal(parsed.Time) {
				t.Errorf("%q is %v, and then %v", text, parsed.Time, again.Time)
			}
		}
		if inferred, err := InferFormat(text, Hour); err == nil && !format(t, inferred.String(), Hour).TellsApart(c) {
			t.Errorf("%q gives %s", text, inferred)
		}
		format(t, GuessFormat(text, Hour).String(), Hour)
		if parsed, err := ParseFormat(source, Hour); err == nil {
			if w, err := parsed.Read(text, c); err == nil && w.End.Sub(w.Start) != time.Hour {
				t.Errorf("%q as %s is %v", text, source, w)
			}
		}
	})
}
