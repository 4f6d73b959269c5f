package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/dbtpart/dbtpart/internal/output"
	"github.com/dbtpart/dbtpart/rewrite"
)

// printTable aligns rows by their width on a terminal, where a Japanese letter takes two cells.
func printTable(out io.Writer, rows [][]string) error {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		var line string
		for i, cell := range row {
			line += runewidth.FillRight(cell, widths[i]+2)
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// routeText gives a model's route, with whatever a user should know about it.
func routeText(model output.Description) string {
	text := string(model.Route)
	switch {
	case model.Error != "":
		return "error"
	case model.Reason != "":
		text += ": " + model.Reason
	case model.Route == rewrite.Evaluated && model.SelfCheck != rewrite.Equal:
		text += ", unchecked"
	}
	if model.NeedsColumns {
		text += "; its run files need column names (run `dbt docs generate`)"
	}
	if len(model.DbtOnly) > 0 && model.Route != rewrite.Dbt {
		text += "; only dbt applies its " + strings.Join(model.DbtOnly, ", ")
	}
	return text
}
