package partition

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func moment(t testing.TB, text string) *Moment {
	t.Helper()
	if text == "" {
		return nil
	}
	parsed, err := ParseMoment(text)
	if err != nil {
		t.Fatal(err)
	}
	return &parsed
}

func names(c Calendar, windows []Window) string {
	var all []string
	for _, window := range windows {
		all = append(all, c.Name(window.Start))
	}
	return strings.Join(all, " ")
}

// These change their clocks at midnight, by two hours, or at a quarter to the hour, or stand off the hour.
var awkwardZones = []string{
	"UTC", "America/New_York", "America/Sao_Paulo", "America/Havana", "Asia/Beirut", "Asia/Kathmandu", "Antarctica/Troll", "Pacific/Chatham", "Asia/Tokyo",
}

func TestPartitionsTileTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range awkwardZones {
		location := zone(t, name)
		for range 600 {
			c := Calendar{grains[random.IntN(len(grains))], location, time.Weekday(random.IntN(7))}
			at := time.Unix(1_450_000_000+random.Int64N(300_000_000), 0).In(location)
			if _, change := at.ZoneBounds(); !change.IsZero() && random.IntN(4) > 0 {
				at = change.Add(time.Duration(random.IntN(17)-8) * 30 * time.Minute)
			}
			w, n := c.At(at), random.IntN(40)+1
			holds := !w.Start.After(at) && w.End.After(at)
			tiles := c.Floor(w.End).Equal(w.End) && c.Floor(w.End.Add(-time.Nanosecond)).Equal(w.Start) && c.Ceil(w.Start.Add(time.Nanosecond)).Equal(w.End)
			if !holds || !tiles || !c.Shift(c.Shift(at, n), -n).Equal(w.Start) || (c.Grain == Week && w.Start.Weekday() != c.WeekStart) {
				t.Fatalf("%v: %v is put in %v", c, at, w)
			}
			windows, _ := c.Split(Window{c.Shift(at, -3), c.Shift(at, n)}, 100)
			distinct := map[string]bool{}
			for _, window := range windows {
				distinct[c.Name(window.Start)] = true
			}
			if len(windows) != n+3 || len(distinct) != n+3 {
				t.Fatalf("%v: want %d partitions around %v, got %s", c, n+3, at, names(c, windows))
			}
		}
	}
}

func TestHoursOnTheDaysThatTheClockChanges(t *testing.T) {
	c := Calendar{Grain: Hour, Zone: zone(t, "America/New_York")}
	for day, want := range map[string]string{
		"2024-03-10": "2024-03-10T00 2024-03-10T01 2024-03-10T03",
		"2024-11-03": "2024-11-03T00 2024-11-03T01 2024-11-03T01-0500 2024-11-03T02 2024-11-03T03",
	} {
		windows, _ := c.Split(Window{moment(t, day).In(c.Zone), moment(t, day+"T04").In(c.Zone)}, 10)
		if got := names(c, windows); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBatchesAreThoseOfDbt(t *testing.T) {
	recorded, err := os.ReadFile("testdata/batches.jsonl")
	if err != nil || len(recorded) == 0 {
		t.Fatal("no recording:", err)
	}
	for line := range strings.Lines(string(recorded)) {
		var c struct {
			Grain               Grain
			Lookback            int
			FirstRun            bool
			Now, Begin, Until   time.Time
			Start, End, Batches string
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		model := Model{Schedule: Schedule{Calendar: Calendar{Grain: c.Grain}, Microbatch: true, Begin: c.Begin, Lookback: c.Lookback}}
		windows, err := model.Windows(Range{Start: moment(t, c.Start), End: moment(t, c.End), Now: c.Now, FirstRun: c.FirstRun})
		if got := names(model.Schedule.Calendar, windows); err != nil || got != c.Batches || !windows[len(windows)-1].End.Equal(c.Until) {
			t.Errorf("%sgot %s (%v)", line, got, err)
		}
	}
}

func TestRangesOfAVarDrivenModel(t *testing.T) {
	tokyo := zone(t, "Asia/Tokyo")
	model := Model{Schedule: Schedule{Calendar: Calendar{Grain: Day, Zone: tokyo}, Begin: moment(t, "2022-12-13").In(tokyo), Lookback: 1}}
	for _, c := range []struct {
		now, at, start, end string
		firstRun            bool
		want                string
	}{
		{now: "2022-12-16T14:59Z", want: "2022-12-14 2022-12-15"},
		{now: "2022-12-16T15:00Z", want: "2022-12-15 2022-12-16"},
		{now: "2022-12-14T01:00Z", want: "2022-12-13"},
		{now: "2022-12-13T01:00Z", want: ""},
		{now: "2022-12-16T01:00Z", firstRun: true, want: "2022-12-13 2022-12-14 2022-12-15"},
		{now: "2022-12-16T01:00Z", start: "2022-12-15T10", want: "2022-12-15"},
		{now: "2022-12-16T01:00Z", start: "2022-12-20T10", end: "2022-12-21T01", want: "2022-12-20 2022-12-21"},
		{now: "2022-12-16T01:00Z", at: "2022-12-01T20", want: "2022-12-01"},
		{now: "2022-12-16T01:00Z", at: "2022-12-01T20Z", want: "2022-12-02"},
	} {
		windows, err := model.Windows(Range{moment(t, c.at), moment(t, c.start), moment(t, c.end), moment(t, c.now).Time, c.firstRun})
		if got := names(model.Schedule.Calendar, windows); err != nil || got != c.want {
			t.Errorf("%+v: got %q (%v)", c, got, err)
		}
	}
}
