package calendar

import (
	"strings"
	"testing"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/state"
)

type alike struct {
	partitions int
	state.Status
}

func statusOf(name string, calendar partition.Calendar, start time.Time, runs ...alike) []*state.Report {
	model := &state.Report{Model: name, Grain: calendar.Grain, Timezone: calendar.Location().String(), Calendar: calendar, Counts: map[ledger.State]int{}}
	for _, r := range runs {
		span := partition.Window{Start: start, End: calendar.Shift(start, r.partitions)}
		model.Spans, start = append(model.Spans, state.Span{Window: span, Status: r.Status}), span.End
		model.Counts[r.State] += r.partitions
		windows, _ := calendar.Split(span, r.partitions)
		for _, window := range windows {
			model.Partitions = append(model.Partitions, state.PartitionReport{Partition: calendar.Name(window.Start), Start: window.Start, Status: r.Status, Rows: new(int64(5))})
		}
	}
	return []*state.Report{model}
}

var done = state.Status{State: ledger.Done}

func expectText(t *testing.T, models []*state.Report, want string) {
	t.Helper()
	var got strings.Builder
	if err := WriteText(&got, models, func(_ ledger.State, text string) string { return text }); err != nil {
		t.Fatal(err)
	}
	if got.String() != want[1:]+"\n"+legend+"\n" {
		t.Errorf("got\n%s\nwant%s", got.String(), want)
	}
}

func TestYearsOfHoursFoldAroundWhatStandsOut(t *testing.T) {
	expectText(t, statusOf("m", partition.Calendar{Grain: partition.Hour}, time.Date(2022, 1, 1, 20, 0, 0, 0, time.UTC),
		alike{4 + 24*400 + 3, done}, alike{2, state.Status{State: ledger.Failed, Error: "no room"}}, alike{1, state.Status{State: ledger.Empty}},
		alike{1, state.Status{State: ledger.Done, Stale: true}}, alike{1, state.Status{State: ledger.Done, Changed: true}},
		alike{1, state.Status{State: ledger.Done, Tests: "fail"}}, alike{16, state.Status{State: ledger.Missing}}, alike{1, state.Status{State: ledger.Open}}), `
m (hour, UTC): 9610 done, 1 empty, 1 open, 2 failed, 16 missing, 1 older than their inputs, 1 built by earlier logic, 1 failing tests
              0     3     6     9     12    15    18    21
  2022-01-01                                          # # # #
  2022-01-02  # # # # # # # # # # # # # # # # # # # # # # # #
              (398 more like it)
  2023-02-05  # # # # # # # # # # # # # # # # # # # # # # # #
  2023-02-06  # # # X X o s c T . . . . . . . . . . . . . . .
  2023-02-07  . ~
  2023-02-06T03..2023-02-06T04 failed: no room
`)
}

func TestAClockChangeShortensOrLengthensItsRow(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	hours := partition.Calendar{Grain: partition.Hour, Zone: zone}
	expectText(t, statusOf("m", hours, time.Date(2024, 3, 10, 0, 0, 0, 0, zone), alike{23, done}), `
m (hour, America/New_York): 23 done
              0     3     6     9     12    15    18    21
  2024-03-10  # #   # # # # # # # # # # # # # # # # # # # # #
`)
	expectText(t, statusOf("m", hours, time.Date(2024, 11, 3, 0, 0, 0, 0, zone), alike{25, done}), `
m (hour, America/New_York): 25 done
              0     3     6     9     12    15    18    21
  2024-11-03  # # # # # # # # # # # # # # # # # # # # # # # # #
`)
}

func TestThePageKeepsTextAsTextAndLoadsNothing(t *testing.T) {
	const markup = `"><script>`
	var page strings.Builder
	models := statusOf(markup, partition.Calendar{Grain: partition.Day}, time.Date(2024, 2, 3, 0, 0, 0, 0, time.UTC),
		alike{30, state.Status{State: ledger.Done, Tests: "pass"}}, alike{1, state.Status{State: ledger.Failed, Error: markup}})
	if err := WriteHTML(&page, markup, time.Now(), models); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]int{
		"<script": 0, "src=": 0, "href=": 0, "url(": 0, `<td class="done`: 30, `<td class="failed"`: 1, "<tr><th>2024-": 2,
		"2024-02-29: done\nrows: 5\ntests: pass": 1,
	} {
		if got := strings.Count(page.String(), text); got != want {
			t.Errorf("%q stands %d times, want %d", text, got, want)
		}
	}
}
