package audit

import (
	"fmt"
	"strings"

	"github.com/dbtpart/dbtpart/internal/markdown"
	"github.com/dbtpart/dbtpart/render"
)

// MarkdownMarker starts the Markdown, so that a workflow can find its own comment again.
const MarkdownMarker = "<!-- dbtpart audit -->"

const (
	// maxMarkdown is below the 65,536 characters that GitHub takes in a comment.
	maxMarkdown = 60_000
	// maxListed keeps one model's partitions from crowding out the other models.
	maxListed = 30
)

// Markdown returns the report for a pull request.
func (r *Report) Markdown() string {
	const room = maxMarkdown - 200
	var text strings.Builder
	text.WriteString(MarkdownMarker + "\n### dbtpart audit\n\n" + r.Summary() + "\n\n")
	omitted := 0
	for _, m := range r.Models {
		if section := m.markdown(); text.Len()+len(section) <= room {
			text.WriteString(section)
		} else {
			omitted++
		}
	}
	if omitted > 0 {
		text.WriteString("_" + plural(omitted, "more model") + " did not fit here. Run `dbtpart audit` to see all._\n")
	}
	return strings.ToValidUTF8(strings.TrimRight(text.String(), "\n"), "?") + "\n"
}

func prose(text string) string { return markdown.Prose(markdown.Clip(markdown.OneLine(text), 600)) }

// markdown is a list and not a table, since a table's cell cannot show every text as it is.
func (m *Model) markdown() string {
	var text strings.Builder
	for _, remark := range m.remarks(markdown.Code, prose) {
		text.WriteString("- " + remark + "\n")
	}
	listed := m.noteworthy()
	for i, p := range listed {
		if i == maxListed || text.Len() > maxMarkdown/4 {
			fmt.Fprintf(&text, "- _And %d more._\n", len(listed)-i)
			break
		}
		text.WriteString("- **" + p.title() + "**: " + prose(p.finding()) + "\n")
		if len(p.Columns) > 0 {
			text.WriteString("  - columns: " + render.Commas(render.Each(p.Columns, markdown.Code)) + "\n")
		}
		for _, change := range changes {
			if keys := p.keysOf(change); len(keys) > 0 {
				text.WriteString("  - " + string(change) + ": " + render.Commas(render.Each(keys, markdown.Code)) + "\n")
			}
		}
	}
	heading := "#### " + markdown.Code(m.Name) + ": " + m.headline() + "\n\n"
	if text.Len() == 0 {
		return heading
	}
	return heading + text.String() + "\n"
}
