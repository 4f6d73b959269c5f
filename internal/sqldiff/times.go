package sqldiff

import (
	"slices"
	"strings"
	"time"
)

// A figure is a piece of SQL that starts with a digit, and so may spell a
// partition: a number, a time, or the end of a staging table's name.

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// timeShapes are the spellings of a time that make one figure, longest first; 0 stands for a digit.
var timeShapes = []string{
	"0000-00-00T00:00:00", "0000-00-00 00:00:00", "0000-00-00T00:00", "0000-00-00 00:00", "0000-00-00T00", "0000-00-00 00",
	"0000-00-00", "0000/00/00", "0000-00", "00000000T00", "00000000t00",
}

// timeLayouts maps each shape, and each run of digits that can be a time, to its layout.
var timeLayouts = func() map[string]string {
	layouts := map[string]string{}
	for _, shape := range append([]string{"00000000000000", "000000000000", "0000000000", "00000000", "000000"}, timeShapes...) {
		layout, digits := []byte(shape), "20060102150405"
		for i, c := range layout {
			if c == '0' {
				layout[i], digits = digits[0], digits[1:]
			}
		}
		layouts[shape] = string(layout)
	}
	return layouts
}()

func hasShape(text, shape string) bool {
	if len(text) < len(shape) || (len(text) > len(shape) && isDigit(text[len(shape)])) {
		return false
	}
	for i := range len(shape) {
		if shape[i] == '0' && !isDigit(text[i]) || shape[i] != '0' && shape[i] != text[i] {
			return false
		}
	}
	return true
}

// stagingHash is the length of the hash that ends a staging table's name.
const stagingHash = 16

// isHash reports whether the staging table's hash stands at an offset. It follows the partition and an underscore.
func isHash(text string, at int) bool {
	if at < 2 || text[at-1] != '_' || !isDigit(text[at-2]) || len(text)-at < stagingHash {
		return false
	}
	return strings.Trim(text[at:at+stagingHash], "0123456789abcdef") == ""
}

// maxPieces bounds the memory for a text that is mostly numbers. The rest of it stays in one piece.
const maxPieces = 200_000

// cut splits a text so that the figures stand at the odd indexes.
func cut(text string) []string {
	var pieces []string
	from := 0
	for at := 0; at < len(text) && len(pieces) < maxPieces; {
		end := at
		switch {
		case isHash(text, at):
			end += stagingHash
		case !isDigit(text[at]):
			at++
			continue
		default:
			for end < len(text) && isDigit(text[end]) {
				end++
			}
			if run := end - at; run == 4 || run == 8 {
				if i := slices.IndexFunc(timeShapes, func(shape string) bool { return hasShape(text[at:], shape) }); i >= 0 {
					end = at + len(timeShapes[i])
				}
			}
		}
		pieces = append(pieces, text[from:at], text[at:end])
		from, at = end, end
	}
	return append(pieces, text[from:])
}

// readTime returns the reading of a clock that a figure spells.
func readTime(figure string) (time.Time, bool) {
	shape := []byte(figure)
	for i, c := range shape {
		if isDigit(c) {
			shape[i] = '0'
		}
	}
	layout := timeLayouts[string(shape)]
	if layout == "" {
		return time.Time{}, false
	}
	at, err := time.Parse(layout, figure)
	return at, err == nil && at.Year() >= 1900
}

// withoutTimes replaces each time in a text.
func withoutTimes(text string) string {
	pieces := cut(text)
	for i := 1; i < len(pieces); i += 2 {
		if _, isTime := readTime(pieces[i]); isTime {
			pieces[i] = "TIME"
		}
	}
	return strings.Join(pieces, "")
}

// substitution returns the figures to replace in one cut text so that it becomes another, if that can be done.
func substitution(base, text []string) (map[string]string, bool) {
	if len(base) != len(text) {
		return nil, false
	}
	figures := map[string]string{}
	for i := range base {
		if i%2 == 0 {
			if base[i] != text[i] {
				return nil, false
			}
		} else if other, seen := figures[base[i]]; seen && other != text[i] {
			return nil, false
		} else {
			figures[base[i]] = text[i]
		}
	}
	for figure, other := range figures {
		if figure == other {
			delete(figures, figure)
		}
	}
	return figures, true
}

func substitute(base []string, figures map[string]string) string {
	var text strings.Builder
	for i, piece := range base {
		if other, ok := figures[piece]; ok && i%2 == 1 {
			piece = other
		}
		text.WriteString(piece)
	}
	return text.String()
}
