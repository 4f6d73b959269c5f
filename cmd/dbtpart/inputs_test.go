package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/output"
	"github.com/dbtpart/dbtpart/internal/partition"
)

func TestInputsAreListed(t *testing.T) {
	models := []output.Description{{
		Name: "m", Grain: partition.Hour,
		Watched:   []output.WatchedInput{{Name: "raw.clicks", Column: "at", Margin: partition.Margin{Before: 7}}, {Name: "p", Column: "h", Unbounded: true}},
		Unwatched: []output.UnwatchedInput{{Name: "raw.users", Why: "no filter on time reaches it", Add: "a line"}},
	}}
	var text strings.Builder
	if err := errors.Join(printWatched(&text, models), printUnwatched(&text, models)); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"7 hours before", "all earlier time", "raw.users, in m: no filter on time reaches it\n    add a line\n"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("want %q in\n%s", want, text.String())
		}
	}
}

func TestGuessesAndDoubtsAreListedApart(t *testing.T) {
	models := []output.Description{{
		Name:      "m",
		Watched:   []output.WatchedInput{{Name: "raw.log", Column: "at", Guess: &output.Guess{Why: "a reason", Fix: "a line"}}},
		Unwatched: []output.UnwatchedInput{{Name: "raw.facts", Why: "a doubt", Fix: "qualify it"}},
	}}
	var text strings.Builder
	if err := printInputs(&text, models); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"at (guess)", "raw.log by at, in m: a reason\n    a line\n", "raw.facts, in m: a doubt\n    qualify it\n"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("want %q in\n%s", want, text.String())
		}
	}
	if strings.Contains(text.String(), "master table") {
		t.Errorf("a doubt is called a master table in\n%s", text.String())
	}
}
