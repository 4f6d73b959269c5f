package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// isSpace is Python's, which adds four separators to Unicode's.
func isSpace(r rune) bool {
	if r < utf8.RuneSelf {
		return r == ' ' || r >= '\t' && r <= '\r' || r >= 0x1c && r <= 0x1f
	}
	return unicode.IsSpace(r)
}

func isForeignDigit(r rune) bool { return r >= utf8.RuneSelf && unicode.IsDigit(r) }

func isLower(r rune) bool { return unicode.IsLower(r) || unicode.Is(unicode.Other_Lowercase, r) }
func isUpper(r rune) bool { return unicode.IsUpper(r) || unicode.Is(unicode.Other_Uppercase, r) }
func isCased(r rune) bool { return isLower(r) || isUpper(r) || unicode.IsTitle(r) }

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// runeText indexes a string by character, as Python does.
type runeText struct {
	text   string
	length int
}

func newRuneText(s string) runeText { return runeText{s, utf8.RuneCountInString(s)} }

// offset returns the byte at which character i starts.
func (t runeText) offset(i int) int {
	if t.length == len(t.text) {
		return i
	}
	for offset := range t.text {
		if i == 0 {
			return offset
		}
		i--
	}
	return len(t.text)
}

func (t runeText) between(start, stop int) string {
	if start == stop {
		return ""
	}
	return t.text[t.offset(start):t.offset(stop)]
}

// reserveScanned charges for a new string that is made character by character.
func (th *Thread) reserveScanned(n int) error {
	th.steps += n / bytesScanned
	return th.ReserveText(n)
}

// join concatenates the str() of each item.
func (th *Thread) join(separator string, items []Value) (Value, error) {
	parts := make([]string, 0, 16)
	size := 0
	for i, item := range items {
		s, err := th.str(item)
		if err != nil {
			return nil, err
		}
		size += len(s)
		if i > 0 {
			size += len(separator)
		}
		if err := checkTextSize(size); err != nil {
			return nil, err
		}
		parts = append(parts, s)
	}
	if err := th.allocate(size); err != nil {
		return nil, err
	}
	return Str(strings.Join(parts, separator)), nil
}

// changeCase applies one of the str methods that change case.
func (th *Thread) changeCase(how, s string) (string, error) {
	if err := th.reserveScanned(len(s)); err != nil {
		return "", err
	}
	if isASCII(s) {
		switch how {
		case "upper":
			return strings.ToUpper(s), nil
		case "lower", "casefold":
			return strings.ToLower(s), nil
		}
	} else if err := checkStable(s); err != nil {
		return "", err
	}
	if err := th.Step(len(s)); err != nil {
		return "", err
	}
	changed := changeEachCase(how, []rune(s))
	return changed, checkTextSize(len(changed))
}

func changeEachCase(how string, runes []rune) string {
	var out []byte
	for i, r := range runes {
		to := how
		switch {
		case how == "capitalize" && i == 0, how == "title" && (i == 0 || !isCased(runes[i-1])):
			to = "title"
		case how == "swapcase" && isLower(r):
			to = "upper"
		case how == "capitalize", how == "title", how == "swapcase" && isUpper(r):
			to = "lower"
		}
		if r == 'Σ' && to == "lower" && endsWord(runes, i) {
			r = 'ς'
		}
		out = appendInCase(out, r, to)
	}
	return string(out)
}

func appendInCase(out []byte, r rune, to string) []byte {
	var caser cases.Caser
	switch ascii := r < utf8.RuneSelf; {
	case to == "swapcase": // a character that is neither upper nor lower
		return utf8.AppendRune(out, r)
	case ascii && (to == "upper" || to == "title"):
		return append(out, byte(unicode.ToUpper(r)))
	case ascii:
		return append(out, byte(unicode.ToLower(r)))
	case to == "upper":
		caser = cases.Upper(language.Und)
	case to == "lower":
		caser = cases.Lower(language.Und, cases.HandleFinalSigma(false))
	case to == "title":
		caser = cases.Title(language.Und, cases.NoLower)
	case unicode.Is(unicode.Cherokee, r): // the one script that folds to upper case
		return utf8.AppendRune(out, unicode.ToUpper(r))
	default:
		caser = cases.Fold()
	}
	return append(out, caser.String(string(r))...)
}

// endsWord is Unicode's Final_Sigma condition.
func endsWord(runes []rune, i int) bool {
	casedNeighbour := func(step int) bool {
		for j := i + step; j >= 0 && j < len(runes); j += step {
			r := runes[j]
			if !unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf, unicode.Lm, unicode.Sk) && !strings.ContainsRune("'.:\u00b7\u0387\u055f\u05f4\u2018\u2019\u2024\u2027\ufe13\ufe52\ufe55\uff07\uff0e\uff1a", r) {
				return isCased(r)
			}
		}
		return false
	}
	return casedNeighbour(-1) && !casedNeighbour(1)
}

// splitLines is Python's str.splitlines.
func splitLines(s string, keepEnds bool) []string {
	var lines []string
	for s != "" {
		end := strings.IndexFunc(s, func(r rune) bool {
			return r >= '\n' && r <= '\r' || r >= 0x1c && r <= 0x1e || r == 0x85 || r == 0x2028 || r == 0x2029
		})
		if end < 0 {
			return append(lines, s)
		}
		_, size := utf8.DecodeRuneInString(s[end:])
		if strings.HasPrefix(s[end:], "\r\n") {
			size = 2
		}
		next := end + size
		if keepEnds {
			end = next
		}
		lines, s = append(lines, s[:end]), s[next:]
		if len(lines) > maxItems {
			break // the caller refuses so many
		}
	}
	return lines
}

// pad adds copies of fill to both sides of s.
func (th *Thread) pad(s, fill string, left, right int) (string, error) {
	if err := th.ReserveText(len(s) + saturatedProduct(len(fill), left+right)); err != nil {
		return "", err
	}
	return strings.Repeat(fill, left) + s + strings.Repeat(fill, right), nil
}

var htmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "'", "&#39;", `"`, "&#34;")

// escapeUnlessMarkup escapes s, which is the text of v.
func escapeUnlessMarkup(v Value, s string) string {
	if _, ok := v.(Markup); ok {
		return s
	}
	return htmlEscaper.Replace(s)
}
