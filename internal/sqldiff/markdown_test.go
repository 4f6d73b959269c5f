package sqldiff

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

var fenceLine = regexp.MustCompile("^ {0,3}(`{3,})(.*)$")

// outsideFences returns the lines that CommonMark would not take for code.
func outsideFences(t *testing.T, markdown string) string {
	t.Helper()
	var outside strings.Builder
	open := ""
	for _, line := range strings.FieldsFunc(markdown, func(r rune) bool { return r == '\n' || r == '\r' }) {
		switch match := fenceLine.FindStringSubmatch(line); {
		case open == "" && match != nil && !strings.Contains(match[2], "`"):
			open = match[1]
		case open != "" && match != nil && len(match[1]) >= len(open) && strings.TrimSpace(match[2]) == "":
			open = ""
		case open == "":
			outside.WriteString(line + "\n")
		}
	}
	if open != "" {
		t.Error("a fence is left open")
	}
	return outside.String()
}

func TestMarkdownKeepsSQLInsideItsFence(t *testing.T) {
	const hostile = "```\n````\nSQL </details>\r```\r# SQL @team\n~~~\n\xff\n"
	report := &Report{Compared: 1, Notes: []string{"<b> @team"}, Models: []ModelChange{{
		Name: "a`b", Status: Changed, Facts: []FactChange{{"unique_key", "", "`id`\n# heading"}},
		Changes: []Change{{Form: Source, Why: "of <script> *and* @team", Diff: diffLines(hostile+"1\n", hostile+"2\n"+hostile).unified("m", "m")}},
	}}}
	markdown := report.Markdown()
	outside := outsideFences(t, markdown)
	for _, leak := range []string{"SQL", "<script>", "<b>", "@team", "\n# heading", " *and*"} {
		if strings.Contains(outside, leak) {
			t.Errorf("%q stands outside a fence:\n%s", leak, markdown)
		}
	}
	if !utf8.ValidString(markdown) || !strings.Contains(outside, "#### `` a`b ``") || !strings.Contains(markdown, "\n+2\n") {
		t.Errorf("got\n%s", markdown)
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	report := &Report{Compared: 3000}
	long := diffLines("", strings.Repeat("`", 5000)+"\n"+strings.Repeat("日本語の列,\n", 5000)).unified("", "m")
	for i := range 3000 {
		name := fmt.Sprint(strings.Repeat("m", 100), i)
		report.Models = append(report.Models, ModelChange{Name: name, Status: []Status{Changed, Added, Removed}[i%3], Changes: []Change{{Form: Select, Diff: long[:len(long)>>min(i/9, 9)]}}})
		report.Downstream, report.Notes = append(report.Downstream, name), append(report.Notes, strings.Repeat("<", 1000))
	}
	markdown := report.Markdown()
	if outside := outsideFences(t, markdown); len(markdown) > MaxMarkdown || !strings.Contains(outside, "did not fit") || !strings.Contains(markdown, "+日本語") {
		t.Errorf("%d bytes, ending in %q", len(markdown), markdown[len(markdown)-300:])
	}
}

func TestColourIsOnlyAroundLines(t *testing.T) {
	report := &Report{Compared: 1, Models: []ModelChange{{Name: "m", Status: Changed, Changes: []Change{{Form: Select, Diff: diffLines("a\n", "b\n").unified("m", "m")}}}}}
	coloured := report.Text(true)
	if !strings.Contains(coloured, "\x1b[31m-a\x1b[0m\n\x1b[32m+b\x1b[0m\n") || regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "") != report.Text(false) {
		t.Errorf("got %q", coloured)
	}
}
