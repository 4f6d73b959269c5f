// Package markdown keeps what users wrote from acting as markup, in Markdown or on a terminal.
package markdown

import (
	"cmp"
	"strings"
	"unicode"
)

// OneLine keeps a user's text from starting a line of its own, or from steering a terminal.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// LongestRun returns the length of the longest run of backticks.
func LongestRun(text string) (longest int) {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return longest
}

// Clip shortens a text to about limit bytes.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

// Code shows any text as it is, within a line of Markdown.
func Code(text string) string {
	text = Clip(OneLine(cmp.Or(text, " ")), 300)
	ticks := strings.Repeat("`", LongestRun(text)+1)
	if strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// Prose escapes what Markdown would act on. A zero-width space keeps @name from notifying anyone.
func Prose(text string) string { return prose.Replace(text) }

var prose = func() *strings.Replacer {
	pairs := []string{"@", "@\u200b", "&", "&amp;", "<", "&lt;"}
	for _, mark := range strings.Split("\\ ` * _ [ ] # | ~ $", " ") {
		pairs = append(pairs, mark, `\`+mark)
	}
	return strings.NewReplacer(pairs...)
}()
