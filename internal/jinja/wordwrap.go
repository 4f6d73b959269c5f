package jinja

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// wrapper is Python's textwrap, as the wordwrap filter sets it up.
type wrapper struct {
	width                     int
	breakWords, breakAtHyphen bool
}

func filterWordWrap(th *Thread, v Value, a boundArgs) (Value, error) {
	s, err := needText(v, "wordwrap")
	if err != nil {
		return nil, err
	}
	if isAbsent(a[2]) {
		a[2] = Str("\n")
	}
	width, widthErr := optionalInt(a[0], 79)
	breakWords, flagErr := Truth(orDefault(a[1], Bool(true)))
	separator, isText := a[2].(Str)
	breakAtHyphen, isBool := orDefault(a[3], Bool(true)).(Bool)
	if widthErr != nil || flagErr != nil || width <= 0 || !isText || !isBool {
		return nil, Unsupportedf("wordwrap with unusual arguments")
	}
	lines, err := th.lines(s)
	if err := cmp.Or(err, checkStable(s), th.Step(4*len(s))); err != nil {
		return nil, err
	}
	w := wrapper{width, breakWords, bool(breakAtHyphen)}
	var wrapped []Value
	for _, line := range lines {
		before := len(wrapped)
		wrapped = w.wrap(wrapped, w.chunks([]rune(line)))
		if len(wrapped) == before {
			wrapped = append(wrapped, Str(""))
		}
	}
	return th.join(string(separator), wrapped)
}

// chunks splits text into runs of spaces and the pieces of words.
func (w wrapper) chunks(text []rune) (chunks [][]rune) {
	is := func(i int, class func(rune) bool) bool { return i >= 0 && i < len(text) && class(text[i]) }
	space := func(r rune) bool { return r == ' ' || r >= '\t' && r <= '\r' }
	hyphen := func(r rune) bool { return r == '-' }
	letter := func(r rune) bool { return isWordRune(r) && !unicode.IsDigit(r) }
	// dashEnd is the end of a dash of two or more hyphens between words, or 0.
	dashEnd := func(i int) int {
		if !w.breakAtHyphen || !is(i-1, func(r rune) bool { return isWordRune(r) || strings.ContainsRune(`!"'&.,?`, r) }) {
			return 0
		}
		end := i
		for is(end, hyphen) {
			end++
		}
		if end-i < 2 || !is(end, isWordRune) {
			return 0
		}
		return end
	}
	splitsWord := func(i int) bool {
		return w.breakAtHyphen && is(i, hyphen) && is(i-1, letter) && (is(i-2, letter) || is(i-2, hyphen) && is(i-3, letter)) &&
			is(i+1, letter) && (is(i+2, letter) || is(i+2, hyphen) && is(i+3, letter))
	}
	for start := 0; start < len(text); {
		end := dashEnd(start)
		if end == 0 {
			end = start + 1
			for end < len(text) && space(text[end]) == space(text[start]) && dashEnd(end) == 0 {
				end++
				if splitsWord(end - 1) {
					break
				}
			}
		}
		chunks, start = append(chunks, text[start:end]), end
	}
	return chunks
}

func (w wrapper) wrap(lines []Value, chunks [][]rune) []Value {
	blank := func(chunk []rune) bool { return !slices.ContainsFunc(chunk, func(r rune) bool { return !isSpace(r) }) }
	for first := len(lines); len(chunks) > 0; {
		if len(lines) > first && blank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		room := w.width
		for len(chunks) > 0 && len(chunks[0]) <= room {
			line, room, chunks = append(line, chunks[0]), room-len(chunks[0]), chunks[1:]
		}
		if len(chunks) > 0 && len(chunks[0]) > w.width {
			long := chunks[0]
			if w.breakWords {
				end := w.breakPoint(long[:room])
				line, chunks[0] = append(line, long[:end]), long[end:]
			} else if len(line) == 0 {
				line, chunks = append(line, long), chunks[1:]
			}
		}
		if len(line) > 0 && blank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = append(lines, Str(slices.Concat(line...)))
		}
	}
	return lines
}

// breakPoint returns how much to take of the part of a long word that fits.
func (w wrapper) breakPoint(fits []rune) int {
	for i := len(fits) - 1; w.breakAtHyphen && i > 0; i-- {
		if fits[i] == '-' {
			if slices.ContainsFunc(fits[:i], func(r rune) bool { return r != '-' }) {
				return i + 1
			}
			break
		}
	}
	return len(fits)
}
