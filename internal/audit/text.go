package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/markdown"
	"github.com/dbtpart/dbtpart/render"
)

var (
	outcomes     = []Outcome{Equal, Differs, NotCompared, Failed}
	outcomeWords = map[Outcome]string{Equal: "equal", Differs: "different", NotCompared: "not compared", Failed: "failed"}
)

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func countsText(count func(Outcome) int) string {
	var parts []string
	for _, outcome := range outcomes {
		if n := count(outcome); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", outcomeWords[outcome]))
		}
	}
	return strings.Join(parts, ", ")
}

// Summary sums up the report in a sentence.
func (r *Report) Summary() string {
	total := 0
	for _, outcome := range outcomes {
		total += r.Count(outcome)
	}
	summary := "Audited " + plural(total, "partition") + " of " + plural(len(r.Models), "model")
	if total > 0 {
		summary += ": " + countsText(r.Count)
	}
	if r.ColumnsDiffer() {
		summary += "; columns were gained or lost"
	}
	return summary + "."
}

func (m *Model) headline() string {
	switch {
	case len(m.Partitions) > 0:
		return countsText(func(outcome Outcome) int { return m.Counts[outcome] })
	case m.failed:
		return outcomeWords[Failed]
	}
	return "nothing built yet"
}

// remarks are what holds for the whole model. Name and prose each make a user's text safe to show.
func (m *Model) remarks(name, prose func(string) string) (remarks []string) {
	for _, text := range []string{m.Reason, m.Note} {
		if text != "" {
			remarks = append(remarks, prose(text))
		}
	}
	if len(m.ColumnsGained) > 0 {
		remarks = append(remarks, "the SELECT has gained "+render.Commas(render.Each(m.ColumnsGained, name))+", which the table lacks")
	}
	if len(m.ColumnsLost) > 0 {
		remarks = append(remarks, "the SELECT has lost "+render.Commas(render.Each(m.ColumnsLost, name))+", which the table has")
	}
	return remarks
}

// noteworthy returns the partitions to list. Neighbours that have the same to say become one.
func (m *Model) noteworthy() (listed []Partition) {
	if m.Reason != "" {
		return nil
	}
	var first string
	for _, p := range m.Partitions {
		if p.Outcome == Equal && !p.Open {
			continue
		}
		if len(listed) > 0 && p.Outcome != Differs {
			last := &listed[len(listed)-1]
			if last.Outcome == p.Outcome && last.Reason == p.Reason && last.Open == p.Open && last.End.Equal(p.Start) {
				last.Name, last.End = first+".."+p.Name, p.End
				continue
			}
		}
		first = p.Name
		listed = append(listed, p)
	}
	return listed
}

func (p Partition) title() string {
	if p.Open {
		return p.Name + " (open)"
	}
	return p.Name
}

func (p Partition) keysOf(change Change) (keys []string) {
	for _, example := range p.Examples {
		if example.Change == change {
			keys = append(keys, example.Key)
		}
	}
	return slices.Compact(keys)
}

// Text returns the report for a terminal.
func (r *Report) Text() string {
	var text strings.Builder
	line := func(indent int, content string) {
		text.WriteString(strings.Repeat("  ", indent) + markdown.OneLine(content) + "\n")
	}
	for _, m := range r.Models {
		line(0, m.Name+": "+m.headline())
		for _, remark := range m.remarks(markdown.OneLine, markdown.OneLine) {
			line(1, remark)
		}
		for _, p := range m.noteworthy() {
			line(1, p.title()+": "+p.finding())
			if len(p.Columns) > 0 {
				line(2, "columns: "+render.Commas(p.Columns))
			}
			for _, change := range changes {
				if keys := p.keysOf(change); len(keys) > 0 {
					line(2, string(change)+": "+strings.Join(keys, "; "))
				}
			}
		}
	}
	return text.String() + "\n" + r.Summary() + "\n"
}

func (p Partition) finding() string {
	finding := outcomeWords[p.Outcome]
	if p.Outcome == Differs {
		finding = fmt.Sprintf("%d added, %d removed, %d changed", p.Added, p.Removed, p.Changed)
	}
	if p.Reason != "" {
		finding += "; " + p.Reason
	}
	return finding
}
