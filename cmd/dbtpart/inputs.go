package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/dbtpart/dbtpart/internal/output"
)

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
	var text strings.Builder
	for _, model := range models {
		for _, input := range model.Unwatched {
			fmt.Fprintf(&text, "  %s, in %s: %s\n", input.Name, model.Name, input.Why)
			if input.Add != "" {
				fmt.Fprintf(&text, "    add %s\n", input.Add)
			}
		}
	}
	if text.Len() == 0 {
		return nil
	}
	_, err := fmt.Fprintf(out, "\nNot watched, as is right for a master table. Add its line only if it is read by time:\n%s", text.String())
	return err
}
