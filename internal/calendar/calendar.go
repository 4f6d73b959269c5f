// Package calendar draws the status of partitions, for a terminal or as a web page.
package calendar

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/state"
)

// row is a day of hours, a month of days, or a year of weeks or months.
type row[Cell any] struct {
	Label string
	Cells []*Cell // nil outside the range
}

// place returns a partition's row and its column in that row.
func place(grain partition.Grain, start time.Time) (string, int) {
	switch grain {
	case partition.Hour:
		return start.Format(time.DateOnly), start.Hour()
	case partition.Day:
		return start.Format("2006-01"), start.Day() - 1
	case partition.Week:
		return start.Format("2006"), (start.YearDay() - 1) / 7
	case partition.Month:
		return start.Format("2006"), int(start.Month()) - 1
	}
	return strconv.Itoa(start.Year()/10*10) + "s", start.Year() % 10
}

// columns returns the heading of each column.
func columns(grain partition.Grain) []string {
	count := map[partition.Grain]int{partition.Hour: 24, partition.Day: 31, partition.Week: 53, partition.Month: 12, partition.Year: 10}[grain]
	headings := make([]string, count)
	for i := range headings {
		headings[i] = strconv.Itoa(i + 1)
		if grain == partition.Hour || grain == partition.Year {
			headings[i] = strconv.Itoa(i)
		}
	}
	return headings
}

// addCell puts the partition that begins at start after those in rows.
func addCell[Cell any](rows []row[Cell], grain partition.Grain, start time.Time, cell *Cell) []row[Cell] {
	label, column := place(grain, start)
	if len(rows) == 0 || rows[len(rows)-1].Label != label {
		rows = append(rows, row[Cell]{Label: label})
	}
	// The hour that a clock change repeats takes the next column.
	last := &rows[len(rows)-1]
	last.Cells = append(append(last.Cells, make([]*Cell, max(column-len(last.Cells), 0))...), cell)
	return rows
}

var states = []ledger.State{ledger.Done, ledger.Empty, ledger.Open, ledger.Failed, ledger.Missing}

// tally sums a model up in words.
func tally(model *state.Report) string {
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, what))
		}
	}
	for _, state := range states {
		add(model.Counts[state], string(state))
	}
	add(model.Count(func(status state.Status) bool { return status.Stale }), "older than their inputs")
	add(model.Count(func(status state.Status) bool { return status.Changed }), "built by earlier logic")
	add(model.Count(failsTests), "failing tests")
	add(model.Count(func(status state.Status) bool { return status.Pending }), "waiting for a retry")
	if len(parts) == 0 {
		return "nothing built yet"
	}
	return strings.Join(parts, ", ")
}

func failsTests(p state.Status) bool {
	return p.State != ledger.Failed && p.Tests.Fails()
}
