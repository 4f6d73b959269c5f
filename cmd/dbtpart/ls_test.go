package main

import (
	"strings"
	"testing"

	"github.com/dbtpart/dbtpart/internal/output"
)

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
