package calendar

import (
	"fmt"
	"io"
	"strings"

	"github.com/dbtpart/dbtpart/runner"
)

// Each mark differs in shape as well as colour, for logs and for those who cannot tell the colours.
var marks = map[runner.State]string{runner.Done: "#", runner.Empty: "o", runner.Open: "~", runner.Failed: "X", runner.Missing: "."}

const legend = "# done  o empty  ~ open  X failed  . missing  T failing tests  s older than its inputs  c built by earlier logic"

// maxErrors is how many failed partitions of a model are explained.
const maxErrors = 3

// WriteText draws each model as a calendar, folding rows that repeat.
func WriteText(out io.Writer, models []runner.ModelStatus, paint func(state runner.State, text string) string) error {
	var text strings.Builder
	for _, model := range models {
		fmt.Fprintf(&text, "%s (%s, %s): %s\n", model.Model, model.Grain, model.Timezone, tally(model))
		writeRows(&text, model, paint)
		if model.Note != "" {
			text.WriteString("  " + model.Note + "\n")
		}
		explained := 0
		for _, p := range model.Partitions {
			if cause, _, _ := strings.Cut(p.Error, "\n"); cause != "" && explained < maxErrors {
				fmt.Fprintf(&text, "  %s failed: %s\n", p.Partition, cause)
				explained++
			}
		}
		text.WriteString("\n")
	}
	_, err := io.WriteString(out, text.String()+legend+"\n")
	return err
}

func writeRows(text *strings.Builder, model runner.ModelStatus, paint func(runner.State, string) string) {
	rows := rowsOf(model)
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
	for i := 0; i < len(rows); {
		fmt.Fprintf(text, "  %s  %s\n", rows[i].Label, draw(rows[i], paint))
		// A run of rows that show one and the same mark is told by its first and last.
		end := i + 1
		for mark := onlyMark(rows[i]); mark != "" && end < len(rows) && onlyMark(rows[end]) == mark; {
			end++
		}
		if between := end - i - 2; between > 1 {
			fmt.Fprintf(text, "  %*s  (%d more like it)\n", len(rows[0].Label), "", between)
			i = end - 2
		}
		i++
	}
}

func markOf(p *runner.PartitionStatus) (runner.State, string) {
	switch {
	case p.State == runner.Failed || p.State == runner.Missing:
	case failsTests(p):
		return runner.TestFail, "T"
	case p.Stale:
		return runner.TestWarn, "s"
	case p.Changed:
		return runner.TestWarn, "c"
	}
	return p.State, marks[p.State]
}

func draw(r row, paint func(runner.State, string) string) string {
	cells := make([]string, len(r.Cells))
	for i, p := range r.Cells {
		if cells[i] = " "; p != nil {
			cells[i] = paint(markOf(p))
		}
	}
	return strings.Join(cells, " ")
}

// onlyMark returns the mark that all of a row's partitions have, or "".
func onlyMark(r row) (only string) {
	for _, p := range r.Cells {
		if p == nil {
			continue
		}
		if _, mark := markOf(p); only == "" {
			only = mark
		} else if mark != only {
			return ""
		}
	}
	return only
}
