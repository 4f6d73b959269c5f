package sqldiff

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	contextLines = 3
	noFile       = "/dev/null"
	// Past this many lines between the common start and end, an exact diff could take minutes.
	maxDiffedLines = 20_000
)

// edit is one line of a diff, with its line ending if it has one.
type edit struct {
	sign byte // ' ', '-' or '+'
	line string
}

type edits []edit

// diffLines returns the edits that turn one text into another.
func diffLines(before, after string) edits {
	a, b := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for tail < min(len(a), len(b))-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	script := make(edits, 0, max(len(a), len(b))+1)
	take := func(sign byte, count int) {
		lines := a
		if sign == '+' {
			lines = b
		}
		for _, line := range lines[:count] {
			script = append(script, edit{sign, line})
		}
		if sign != '+' {
			a = a[count:]
		}
		if sign != '-' {
			b = b[count:]
		}
	}
	take(' ', head)
	if removed, added := a[:len(a)-tail], b[:len(b)-tail]; len(removed)+len(added) > maxDiffedLines {
		take('-', len(removed))
		take('+', len(added))
	} else {
		for _, run := range diffAsRunes(removed, added) {
			take("- +"[run.Type-diffmatchpatch.DiffDelete], utf8.RuneCountInString(run.Text))
		}
	}
	take(' ', tail)
	return script
}

// diffAsRunes gives go-diff one rune for each distinct line.
func diffAsRunes(a, b []string) []diffmatchpatch.Diff {
	codes := map[string]rune{}
	encode := func(lines []string) []rune {
		runes := make([]rune, len(lines))
		for i, line := range lines {
			if codes[line] == 0 {
				codes[line] = rune(len(codes) + 1) // maxDiffedLines keeps it below the surrogates
			}
			runes[i] = codes[line]
		}
		return runes
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0 // with a deadline, the result would depend on the machine
	return differ.DiffMainRunes(encode(a), encode(b), false)
}

// changed returns the removed and added lines alone.
func (script edits) changed() string {
	var text strings.Builder
	for _, e := range script {
		if e.sign != ' ' {
			text.WriteByte(e.sign)
			text.WriteString(strings.TrimSuffix(e.line, "\n"))
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// unified returns the script as `patch -p1` takes it. The path of a file that does not exist is "".
func (script edits) unified(beforePath, afterPath string) string {
	var text strings.Builder
	oldLine, newLine := 1, 1 // of script[at]
	for at := 0; at < len(script); {
		first := slices.IndexFunc(script[at:], func(e edit) bool { return e.sign != ' ' })
		if first < 0 {
			break
		}
		skipped := max(0, first-contextLines)
		oldLine, newLine, at = oldLine+skipped, newLine+skipped, at+skipped
		last := at + first - skipped
		for i := last; i < len(script) && i-last <= 2*contextLines+1; i++ {
			if script[i].sign != ' ' {
				last = i
			}
		}
		hunk := script[at:min(len(script), last+1+contextLines)]
		oldCount, newCount := hunk.without('+'), hunk.without('-')
		fmt.Fprintf(&text, "@@ -%s +%s @@\n", lineRange(oldLine, oldCount), lineRange(newLine, newCount))
		for _, e := range hunk {
			text.WriteByte(e.sign)
			text.WriteString(e.line)
			if !strings.HasSuffix(e.line, "\n") {
				text.WriteString("\n\\ No newline at end of file\n")
			}
		}
		oldLine, newLine, at = oldLine+oldCount, newLine+newCount, at+len(hunk)
	}
	if text.Len() == 0 {
		return ""
	}
	return "--- " + header("a/", beforePath) + "\n+++ " + header("b/", afterPath) + "\n" + text.String()
}

func (script edits) without(sign byte) (count int) {
	for _, e := range script {
		if e.sign != sign {
			count++
		}
	}
	return count
}

func lineRange(first, count int) string {
	if count == 0 {
		first-- // an empty range is named by the line before it
	}
	return fmt.Sprintf("%d,%d", first, count)
}

func header(prefix, path string) string {
	if path == "" {
		return noFile
	}
	return prefix + path
}
