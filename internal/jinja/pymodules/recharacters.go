package pymodules

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	anyCharacter = `[\s\S]`
	octalDigits  = "01234567"
)

// classMembers returns the inside of the set for \d, \s or \w, in either case.
func (t *translator) classMembers(letter rune) (members string, found bool) {
	i := strings.IndexRune("dswDSW", letter)
	if i < 0 {
		return "", false
	}
	if t.flags&asciiOnly != 0 {
		return [...]string{`0-9`, `\t-\r `, `0-9A-Za-z_`}[i%3], true
	}
	return [...]string{`\p{Nd}`, `\t-\r\x1c-\x20\x85\p{Z}`, `\p{L}\p{N}_`}[i%3], true
}

func (t *translator) escape() fragment {
	c := t.read()
	if members, found := t.classMembers(c); found {
		if unicode.IsUpper(c) {
			members = "^" + members
		}
		return fragment{"[" + members + "]", 1, 1}
	}
	word, _ := t.classMembers('w')
	switch {
	case c == 'A':
		return fragment{text: `\A`}
	case c == 'Z':
		return fragment{text: `\z`}
	case c == 'b':
		return fragment{text: fmt.Sprintf(`(?:(?<=[%s])(?![%[1]s])|(?<![%[1]s])(?=[%[1]s]))`, word)}
	case c == 'B': // which does not match the empty text
		return fragment{text: fmt.Sprintf(`(?:(?<=[%s])(?=[%[1]s])|(?<![%[1]s])(?![%[1]s])(?!\A\z))`, word)}
	case '1' <= c && c <= '9' && !t.atThreeOctalDigits():
		return t.backreference(decimal(string(c) + t.takeRun(decimalDigits, 1)))
	}
	return t.literal(t.escapedCharacter(c))
}

// atThreeOctalDigits reports whether the character just read is the first of three.
func (t *translator) atThreeOctalDigits() bool {
	return t.at+2 <= len(t.source) && strings.Trim(string(t.source[t.at-1:t.at+2]), octalDigits) == ""
}

// escapedCharacter reads the rest of an escape for one character, whose first is c.
func (t *translator) escapedCharacter(c rune) rune {
	if i := strings.IndexRune("abfnrtv", c); i >= 0 {
		return rune("\a\b\f\n\r\t\v"[i])
	}
	switch {
	case c == 'x', c == 'u', c == 'U':
		size := map[rune]int{'x': 2, 'u': 4, 'U': 8}[c]
		digits := t.takeRun("0123456789abcdefABCDEF", size)
		code, _ := strconv.ParseUint(digits, 16, 32)
		if len(digits) < size || code > unicode.MaxRune {
			t.fail(`bad escape \%c%s`, c, digits)
			return 0
		}
		return rune(code)
	case '0' <= c && c <= '7':
		code, _ := strconv.ParseUint(string(c)+t.takeRun(octalDigits, 2), 8, 16)
		if code > 0o377 {
			t.fail("octal escape value outside of range 0-0o377")
		}
		return rune(code)
	case c == 'N':
		t.unsupported(`\N{name}`)
	case c == endOfPattern:
		t.fail("bad escape (end of pattern)")
		return 0
	case isASCIIAlphanumeric(c):
		t.fail(`bad escape \%c`, c)
	}
	return c
}

func isASCIIAlphanumeric(c rune) bool {
	return c <= unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c))
}

func spell(c rune) string {
	if isASCIIAlphanumeric(c) {
		return string(c)
	}
	return fmt.Sprintf(`\x{%x}`, c)
}

func (t *translator) literal(c rune) fragment {
	text := spell(c)
	if other := t.otherCases(c, c); other != "" {
		text = "[" + text + other + "]"
	}
	return fragment{text, 1, 1}
}

// otherCases spells what else a range matches under IGNORECASE.
func (t *translator) otherCases(low, high rune) string {
	if t.flags&ignoreCase == 0 {
		return ""
	}
	if t.flags&asciiOnly != 0 {
		high = min(high, unicode.MaxASCII)
	} else {
		t.foldsCase = true
	}
	t.folded += max(0, int(high-low))
	if t.folded > maxFoldedCharacters {
		return t.unsupported("ranges this wide under IGNORECASE").text
	}
	var text strings.Builder
	for c := low; c <= high; c++ {
		if foldsIrregularly(c) {
			return t.unsupported(fmt.Sprintf("%q under IGNORECASE", c)).text
		}
		if other := unicode.ToLower(c) + unicode.ToUpper(c) - c; other != c {
			text.WriteString(spell(other))
		}
	}
	return text.String()
}

// foldsIrregularly tells the cased characters that are not simply one of a pair, such as the long s.
func foldsIrregularly(c rune) bool {
	if c <= unicode.MaxASCII || c == 'ß' || c == 'å' || c == 'Å' || !isCased(c) {
		return false // the third forms of ß and å are themselves irregular
	}
	other := unicode.SimpleFold(c)
	return other == c || unicode.SimpleFold(other) != c || unicode.ToLower(c)+unicode.ToUpper(c)-c != other || other == 'ß'
}

func (t *translator) set() fragment {
	negated := t.take("^")
	var members strings.Builder
	var sets []string // whose union is wanted
	for first := true; first || !t.take("]"); first = false {
		if t.peek() == endOfPattern {
			return t.fail("unterminated character set")
		}
		low, class := t.setMember()
		high := low
		if t.peek() == '-' && t.at+1 < len(t.source) && t.source[t.at+1] != ']' {
			t.at++
			var highClass string
			high, highClass = t.setMember()
			if class != "" || highClass != "" || high < low {
				return t.fail("bad character range")
			}
		}
		switch {
		case class == "":
			members.WriteString(spell(low) + "-" + spell(high) + t.otherCases(low, high))
		case unicode.IsUpper(low):
			sets = append(sets, "[^"+class+"]")
		default:
			members.WriteString(class)
		}
	}
	if sets == nil && negated {
		return fragment{"[^" + members.String() + "]", 1, 1}
	}
	if members.Len() > 0 {
		sets = append(sets, "["+members.String()+"]")
	}
	switch {
	case negated:
		return fragment{"(?!" + strings.Join(sets, "|") + ")" + anyCharacter, 1, 1}
	case len(sets) > 1:
		return fragment{"(?=" + strings.Join(sets, "|") + ")" + anyCharacter, 1, 1}
	}
	return fragment{sets[0], 1, 1}
}

// setMember reads a character, or the letter of a class with its members.
func (t *translator) setMember() (c rune, class string) {
	c = t.read()
	if c != '\\' {
		return c, ""
	}
	c = t.read()
	if class, found := t.classMembers(c); found {
		return c, class
	}
	return t.escapedCharacter(c), ""
}
