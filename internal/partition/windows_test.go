package partition

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestSpansAgreeWithSetsOfHours(t *testing.T) {
	random, hours := rand.New(rand.NewPCG(1, 2)), Calendar{Grain: Hour}
	randomSpan := func(longest int) Window {
		start := time.Unix(int64(random.IntN(60))*3600, 0).UTC()
		return Window{start, start.Add(time.Duration(1+random.IntN(longest)) * time.Hour)}
	}
	set := func(spans ...Window) (starts []int64) {
		for _, span := range spans {
			windows, _ := hours.Split(span, 100)
			for _, window := range windows {
				starts = append(starts, window.Start.Unix())
			}
		}
		return starts
	}
	for range 500 {
		var spans []Window
		for range random.IntN(8) {
			spans = append(spans, randomSpan(5))
		}
		w, spans := randomSpan(40), Merge(spans, 0)
		covered := func(start int64) bool { return slices.Contains(set(spans...), start) }
		if got, want := set(w.Within(spans)...), slices.DeleteFunc(set(w), func(start int64) bool { return !covered(start) }); !slices.Equal(got, want) {
			t.Fatalf("%v within %v: %v", w, spans, got)
		}
		if got := set(w.Gaps(spans)...); !slices.Equal(got, slices.DeleteFunc(set(w), covered)) {
			t.Fatalf("gaps of %v in %v: %v", w, spans, got)
		}
		bridged := Bridge(spans, 2)
		if len(bridged) != min(len(spans), 2) || slices.ContainsFunc(spans, func(span Window) bool { return span.Gaps(bridged) != nil }) {
			t.Fatalf("%v bridged: %v", spans, bridged)
		}
	}
}

func TestCountFollowsTheClock(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	march := Window{time.Date(2024, 3, 1, 0, 0, 0, 0, zone), time.Date(2024, 4, 1, 0, 0, 0, 0, zone)}
	for grain, want := range map[Grain]int{Hour: 31*24 - 1, Day: 31, Month: 1} {
		if got := (Calendar{Grain: grain, Zone: zone}).Count(march); got != want {
			t.Errorf("%s: got %d, want %d", grain, got, want)
		}
	}
}
