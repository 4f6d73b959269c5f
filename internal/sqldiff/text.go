package sqldiff

import (
	"fmt"
	"strings"

	"github.com/dbtpart/dbtpart/internal/markdown"
)

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

var formNames = map[Form]string{Select: "SELECT", Statements: "statements", FirstRun: "first run", Test: "test", Upstream: "upstream", Source: "source"}

// title says where a change is.
func (c Change) title() string {
	title := formNames[c.Form]
	switch {
	case c.Test != "":
		title += " " + c.Test
	case c.Node != "":
		title += " " + strings.Replace(c.Node, ".", " ", 1)
	case c.Tried == 1:
		title += ", in " + c.spans
	case c.Tried > 0 && len(c.Partitions) == c.Tried:
		title += fmt.Sprintf(", in all %d partitions tried", c.Tried)
	case c.Tried > 0:
		title += fmt.Sprintf(", in %d of the %d partitions tried (%s)", len(c.Partitions), c.Tried, c.spans)
	}
	var also []string
	for _, form := range c.AlsoIn {
		also = append(also, formNames[form])
	}
	if len(also) > 0 {
		title += "; the same in the " + strings.Join(also, " and the ")
	}
	if c.Why != "" {
		title += ", because " + c.Why
	}
	return title
}

func (f FactChange) describe(status Status, quote func(string) string) string {
	if status == Added {
		return quote(f.After)
	}
	sides := [2]string{"(none)", "(none)"}
	for i, value := range []string{f.Before, f.After} {
		if value != "" {
			sides[i] = quote(value)
		}
	}
	return sides[0] + " -> " + sides[1]
}

// Summary counts the models by status.
func (r *Report) Summary() string {
	if !r.Differs() {
		return "No difference in " + count(r.Compared, "partitioned model") + "."
	}
	counts := map[Status]int{}
	for _, m := range r.Models {
		counts[m.Status]++
	}
	return fmt.Sprintf("%d changed, %d added and %d removed, of %s.", counts[Changed], counts[Added], counts[Removed], count(r.Compared, "partitioned model"))
}

const bold, red, green, yellow, cyan = "1", "31", "32", "33", "36"

// Text returns the report as unified diffs, between comments that `patch` skips.
func (r *Report) Text(colour bool) string {
	var text strings.Builder
	line := func(style, content string) {
		if colour && style != "" {
			content = "\x1b[" + style + "m" + content + "\x1b[0m"
		}
		text.WriteString(content + "\n")
	}
	comment := func(style, content string) { line(style, "# "+markdown.OneLine(content)) }
	for _, m := range r.Models {
		comment(bold, m.Name+": "+string(m.Status))
		for _, fact := range m.Facts {
			comment(yellow, "  "+fact.Name+": "+fact.describe(m.Status, markdown.OneLine))
		}
		for _, change := range m.Changes {
			comment(yellow, "  "+change.title())
			for i, content := range strings.Split(strings.TrimSuffix(change.Diff, "\n"), "\n") {
				style := map[byte]string{'-': red, '+': green, '@': cyan}[content[0]]
				if i < 2 {
					style = bold
				}
				if colour {
					content = strings.ReplaceAll(content, "\x1b", "^[")
				}
				line(style, content)
			}
		}
		line("", "")
	}
	if len(r.Downstream) > 0 {
		comment("", "Downstream, and may need a backfill: "+strings.Join(r.Downstream, ", "))
	}
	for _, note := range r.Notes {
		comment("", "Note: "+note)
	}
	comment(bold, r.Summary())
	return text.String()
}

// Patch returns the diff of every file that differs, ungrouped, if Options.Patch asked for it.
// What has no file, such as a setting, stands in the comments at its top.
func (r *Report) Patch() string {
	if !r.Differs() {
		return r.patch
	}
	var comments strings.Builder
	for line := range strings.Lines(r.Text(false)) {
		if strings.HasPrefix(line, "#") {
			comments.WriteString(line)
		}
	}
	return comments.String() + r.patch
}
