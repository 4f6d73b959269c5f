package calendar

import (
	"fmt"
	"io"
	"strings"

	"github.com/dbtpart/dbtpart/internal/ledger"
	"github.com/dbtpart/dbtpart/internal/partition"
	"github.com/dbtpart/dbtpart/internal/state"
)

// Each mark differs in shape as well as colour, for logs and for those who cannot tell the colours.
var marks = map[ledger.State]string{ledger.Done: "#", ledger.Empty: "o", ledger.Open: "~", ledger.Failed: "X", ledger.Missing: "."}

const legend = "# done  o empty  ~ open  X failed  . missing  T failing tests  s older than its inputs  c built by earlier logic"

// maxExplained is how many spans of a model have their error told, and how many their reason.
const maxExplained = 3

func explain(text *strings.Builder, model *state.Report, verb string, cause func(state.Status) string) {
	explained, rest := 0, 0
	for _, span := range model.Spans {
		switch {
		case cause(span.Status) == "":
		case explained < maxExplained:
			fmt.Fprintf(text, "  %s%s: %s\n", model.Calendar.NameSpan(span.Window), verb, cause(span.Status))
			explained++
		default:
			rest += model.Calendar.Count(span.Window)
		}
	}
	if rest > 0 {
		fmt.Fprintf(text, "  and %d more, which --output json lists\n", rest)
	}
}

// WriteText draws each model as a calendar, folding rows that repeat.
func WriteText(out io.Writer, models []*state.Report, paint func(state ledger.State, text string) string) error {
	var text strings.Builder
	for _, model := range models {
		fmt.Fprintf(&text, "%s (%s, %s): %s\n", model.Model, model.Grain, model.Timezone, tally(model))
		writeRows(&text, model, paint)
		explain(&text, model, " failed", func(s state.Status) string { return s.Error })
		explain(&text, model, "", func(s state.Status) string { return s.Reason })
		for line := range strings.Lines(model.Note) {
			text.WriteString("  " + strings.TrimSpace(line) + "\n")
		}
		text.WriteString("\n")
	}
	_, err := io.WriteString(out, text.String()+legend+"\n")
	return err
}

// look is how a partition is drawn.
type look struct {
	state ledger.State
	mark  string
}

// rowsOf leaves out the rows in the middle of a run of one look, and counts them by the row that they follow.
func rowsOf(model *state.Report) (rows []row[look], omitted map[int]int) {
	omitted, calendar := map[int]int{}, model.Calendar
	// Only a day of hours or a month of days repeats often enough.
	rowCalendar := partition.Calendar{Grain: map[partition.Grain]partition.Grain{partition.Hour: partition.Day, partition.Day: partition.Month}[model.Grain], Zone: calendar.Zone}
	for rest := model.Spans; len(rest) > 0; {
		span, same := rest[0].Window, lookOf(rest[0].Status)
		for rest = rest[1:]; len(rest) > 0 && lookOf(rest[0].Status) == same; rest = rest[1:] {
			span.End = rest[0].End
		}
		var middle partition.Window
		if rowCalendar.Grain != "" {
			middle = partition.Window{Start: rowCalendar.Shift(rowCalendar.Ceil(span.Start), 1), End: rowCalendar.Shift(span.End, -1)}
		}
		for start := span.Start; start.Before(span.End); start = calendar.Shift(start, 1) {
			if start.Equal(middle.Start) && rowCalendar.Count(middle) > 1 {
				omitted[len(rows)-1], start = rowCalendar.Count(middle), middle.End
			}
			rows = addCell(rows, model.Grain, start.In(calendar.Location()), &same)
		}
	}
	return rows, omitted
}

func writeRows(text *strings.Builder, model *state.Report, paint func(ledger.State, string) string) {
	rows, omitted := rowsOf(model)
	if len(rows) == 0 {
		return
	}
	var ruler strings.Builder
	for i, heading := range columns(model.Grain) {
		if i%3 == 0 {
			fmt.Fprintf(&ruler, "%-6s", heading)
		}
	}
	fmt.Fprintf(text, "  %*s  %s\n", len(rows[0].Label), "", strings.TrimSpace(ruler.String()))
	for i, r := range rows {
		text.WriteString("  " + r.Label + " ")
		for _, cell := range r.Cells {
			if cell == nil {
				text.WriteString("  ")
			} else {
				text.WriteString(" " + paint(cell.state, cell.mark))
			}
		}
		text.WriteString("\n")
		if omitted[i] > 0 {
			fmt.Fprintf(text, "  %*s  (%d more like it)\n", len(r.Label), "", omitted[i])
		}
	}
}

func lookOf(p state.Status) look {
	switch {
	case p.State == ledger.Failed || p.State == ledger.Missing:
	case failsTests(p):
		return look{ledger.TestFail, "T"}
	case p.Stale:
		return look{ledger.TestWarn, "s"}
	case p.Changed:
		return look{ledger.TestWarn, "c"}
	}
	return look{p.State, marks[p.State]}
}
