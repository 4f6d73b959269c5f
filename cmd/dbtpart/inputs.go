package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dbtpart/dbtpart/internal/output"
)

// printInputs lists the watched inputs and the others, with what is unsure in either set apart.
func printInputs(out io.Writer, models []output.Description) error {
	var guesses, doubts []string
	var shown []output.Description
	for _, model := range models {
		rest := output.Description{Name: model.Name, Grain: model.Grain}
		for _, input := range model.Watched {
			if input.Guess != nil {
				guesses = append(guesses, fmt.Sprintf("  %s by %s, in %s: %s\n    %s\n", input.Name, input.Column, model.Name, input.Guess.Why, input.Guess.Fix))
				input.Column += " (guess)"
			}
			rest.Watched = append(rest.Watched, input)
		}
		for _, input := range model.Unwatched {
			if input.Fix != "" {
				doubts = append(doubts, fmt.Sprintf("  %s, in %s: %s\n    %s\n", input.Name, model.Name, input.Why, input.Fix))
				continue
			}
			rest.Unwatched = append(rest.Unwatched, input)
		}
		shown = append(shown, rest)
	}
	return errors.Join(
		printWatched(out, shown),
		printSection(out, "Watched by a guess, so late rows may be missed:", guesses),
		printSection(out, "Not watched, though one of these tables is read by time:", doubts),
		printUnwatched(out, shown),
	)
}

func printSection(out io.Writer, heading string, entries []string) error {
	if len(entries) == 0 {
		return nil
	}
	_, err := fmt.Fprintf(out, "\n%s\n%s", heading, strings.Join(entries, ""))
	return err
}

func printWatched(out io.Writer, models []output.Description) error {
	rows := [][]string{nil, {"MODEL", "WATCHED INPUT", "COLUMN", "READS"}}
	for _, model := range models {
		for _, input := range model.Watched {
			rows = append(rows, []string{model.Name, input.Name, input.Column, marginText(input, string(model.Grain))})
		}
	}
	if len(rows) == 2 {
		return nil
	}
	return printTable(out, rows)
}

func marginText(input output.WatchedInput, grain string) string {
	var sides []string
	switch {
	case input.Unbounded:
		sides = append(sides, "all earlier time")
	case input.Margin.Before > 0:
		sides = append(sides, count(input.Margin.Before, grain)+" before")
	}
	switch {
	case input.OpenEnded:
		sides = append(sides, "all later time")
	case input.Margin.After > 0:
		sides = append(sides, count(input.Margin.After, grain)+" after")
	}
	return cmp.Or(strings.Join(sides, ", "), "its window")
}

func printUnwatched(out io.Writer, models []output.Description) error {
	var entries []string
	for _, model := range models {
		for _, input := range model.Unwatched {
			entry := fmt.Sprintf("  %s, in %s: %s\n", input.Name, model.Name, input.Why)
			if input.Add != "" {
				entry += "    add " + input.Add + "\n"
			}
			entries = append(entries, entry)
		}
	}
	return printSection(out, "Not watched, as is right for a master table. Add its line only if it is read by time:", entries)
}
