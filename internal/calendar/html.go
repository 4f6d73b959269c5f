package calendar

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"time"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/state"
)

//go:embed page.html
var pageSource string

type pageModel struct {
	*state.Report
	Tally   string
	Columns []string
	Rows    []row[pageCell]
}

type pageCell struct{ Class, Mark, Title string }

// shades is the number of steps from a partition with the fewest rows to one with the most.
const shades = 4

// WriteHTML writes a heat map of each model, on a page that loads nothing and runs no script.
func WriteHTML(out io.Writer, project string, now time.Time, models []*state.Report) error {
	page, err := template.New("page").Parse(pageSource)
	if err != nil {
		return err
	}
	var shown []pageModel
	for _, model := range models {
		most := int64(1)
		for _, p := range model.Partitions {
			if p.Rows != nil {
				most = max(most, *p.Rows)
			}
		}
		m := pageModel{Report: model, Tally: tally(model), Columns: columns(model.Grain)}
		for _, p := range model.Partitions {
			m.Rows = addCell(m.Rows, model.Grain, p.Start, new(cellOf(p, most)))
		}
		shown = append(shown, m)
	}
	return page.Execute(out, map[string]any{"Project": project, "Now": now.UTC().Format("2006-01-02 15:04 UTC"), "Models": shown})
}

func cellOf(p state.PartitionReport, mostRows int64) pageCell {
	cell := pageCell{Class: string(p.State)}
	if mark := lookOf(p.Status).mark; p.State != ledger.Missing && mark != marks[ledger.Done] {
		cell.Mark = mark
	}
	facts := []string{p.Partition + ": " + string(p.State)}
	add := func(applies bool, fact string) {
		if applies {
			facts = append(facts, fact)
		}
	}
	if p.Rows != nil {
		facts = append(facts, fmt.Sprintf("rows: %d", *p.Rows))
		if p.State == ledger.Done {
			cell.Class += fmt.Sprintf(" shade%d", int(math.Ceil(shades*float64(*p.Rows)/float64(mostRows))))
		}
	}
	add(!p.Finished.IsZero(), fmt.Sprintf("took %.2f s, until %s UTC", p.Seconds, p.Finished.Format(time.DateTime)))
	add(p.Unrecorded, "not written by dbtpart")
	add(p.Tests != "", "tests: "+string(p.Tests))
	add(p.Stale, "older than its inputs")
	add(p.Changed, "built by earlier logic")
	add(p.Pending, "waiting for a retry")
	add(p.Error != "", p.Error)
	add(p.Reason != "", p.Reason)
	switch {
	case failsTests(p.Status):
		cell.Class += " failing"
	case p.State != ledger.Failed && (p.Stale || p.Changed):
		cell.Class += " dated"
	}
	cell.Title = strings.Join(facts, "\n")
	return cell
}
