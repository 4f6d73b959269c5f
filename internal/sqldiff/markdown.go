package sqldiff

import (
	"strings"

	"github.com/dbtpart/dbtpart/internal/markdown"
)

// GitHub takes a comment of up to 65,536 characters.
const (
	MaxMarkdown    = 60_000
	maxDiffInBlock = 12_000
)

// MarkdownMarker starts the Markdown, so that a workflow can find its own comment again.
const MarkdownMarker = "<!-- dbtpart diff -->"

// Markdown returns the report for a pull request, in at most MaxMarkdown bytes.
func (r *Report) Markdown() string {
	const room = MaxMarkdown - 200
	var text strings.Builder
	text.WriteString(MarkdownMarker + "\n### dbtpart diff\n\n" + r.Summary() + "\n\n")
	for _, status := range []Status{Changed, Added, Removed} {
		var names []string
		for _, m := range r.Models {
			if m.Status == status {
				names = append(names, m.Name)
			}
		}
		text.WriteString(nameList(strings.ToUpper(string(status[:1]))+string(status[1:]), names))
	}
	text.WriteString(nameList("Downstream, and may need a backfill", r.Downstream))
	for _, note := range r.Notes[:min(len(r.Notes), 10)] {
		text.WriteString("> " + markdown.Prose(markdown.Clip(markdown.OneLine(note), 600)) + "\n\n")
	}
	omitted := 0
	for _, m := range r.Models {
		if m.Status == Removed {
			continue
		}
		heading := "#### " + markdown.Code(m.Name) + "\n\n"
		for _, block := range m.markdownBlocks() {
			if text.Len()+len(heading)+len(block) > room {
				omitted++
				continue
			}
			text.WriteString(heading + block)
			heading = ""
		}
	}
	if omitted > 0 {
		text.WriteString("_" + count(omitted, "more change") + " did not fit here. Run `dbtpart diff` to see all._\n")
	}
	return strings.ToValidUTF8(strings.TrimRight(text.String(), "\n"), "?") + "\n"
}

func nameList(label string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	line := "**" + label + ":** " + markdown.Code(names[0])
	for i, name := range names[1:] {
		if len(line) > 3000 {
			line += " and " + count(len(names)-1-i, "other")
			break
		}
		line += ", " + markdown.Code(name)
	}
	return line + "\n\n"
}

func (m ModelChange) markdownBlocks() (blocks []string) {
	var facts strings.Builder
	for _, fact := range m.Facts {
		facts.WriteString("- " + markdown.Code(fact.Name) + ": " + fact.describe(m.Status, markdown.Code) + "\n")
	}
	if facts.Len() > 0 {
		blocks = append(blocks, facts.String()+"\n")
	}
	for _, change := range m.Changes {
		var shown strings.Builder
		left := 0
		// To Markdown a lone carriage return ends a line, and what follows it would have no sign.
		for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", " ").Replace(change.Diff)) {
			if left > 0 || shown.Len() > maxDiffInBlock {
				left++
			} else {
				shown.WriteString(markdown.Clip(strings.TrimSuffix(line, "\n"), 1000) + "\n")
			}
		}
		fence := strings.Repeat("`", max(3, markdown.LongestRun(shown.String())+1))
		block := markdown.Prose(markdown.Clip(markdown.OneLine(change.title()), 600)) + "\n\n" + fence + "diff\n" + shown.String() + fence + "\n\n"
		if left > 0 {
			block += "_And " + count(left, "more line") + "._\n\n"
		}
		blocks = append(blocks, block)
	}
	return blocks
}
