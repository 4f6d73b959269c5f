package pymodules

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

const (
	maxPatternSize      = 100_000
	maxPatternNesting   = 100
	maxFoldedCharacters = 100_000
	unbounded           = 1 << 30
)

// A fragment is part of a pattern in regexp2's syntax, with how many characters it can match.
type fragment struct {
	text     string
	min, max int
}

// A translator rewrites a Python pattern for regexp2. It spells out every
// class, anchor and flag, so that nothing depends on where the two differ.
// After the first error it reads no further.
type translator struct {
	source    []rune
	at        int
	err       error
	flags     flags      // in force here
	groups    []fragment // from group 1 on; without text while open
	names     []string   // of the groups
	foldsCase bool       // somewhere, by Unicode's rules

	depth, lookbehinds, negations int
	folded                        int // characters in ranges under IGNORECASE
}

func (t *translator) fail(format string, args ...any) fragment {
	return t.stop(jinja.Errorf("re.error", "%s at position %d of the pattern", fmt.Sprintf(format, args...), t.at))
}

func (t *translator) unsupported(what string) fragment {
	return t.stop(jinja.Unsupportedf("%s in a regular expression", what))
}

func (t *translator) stop(err error) fragment {
	if t.err == nil {
		t.err = err
	}
	t.at = len(t.source)
	return fragment{}
}

const endOfPattern = -1

func (t *translator) peek() rune {
	if t.at == len(t.source) {
		return endOfPattern
	}
	return t.source[t.at]
}

func (t *translator) read() rune {
	c := t.peek()
	t.at = min(t.at+1, len(t.source))
	return c
}

func (t *translator) take(prefix string) bool {
	end := t.at + len(prefix)
	if end > len(t.source) || string(t.source[t.at:end]) != prefix {
		return false
	}
	t.at = end
	return true
}

// takeRun reads at most limit characters that are in the set.
func (t *translator) takeRun(set string, limit int) string {
	start := t.at
	for t.at-start < limit && strings.ContainsRune(set, t.peek()) {
		t.at++
	}
	return string(t.source[start:t.at])
}

func (t *translator) takeUntil(closer rune) string {
	size := slices.Index(t.source[t.at:], closer)
	if size < 0 {
		return t.fail("missing %c", closer).text
	}
	t.at += size + 1
	return string(t.source[t.at-size-1 : t.at-1])
}

func (t *translator) pattern() string {
	for t.skipVerbose(); t.take("(?"); t.skipVerbose() {
		start := t.at - 2
		added := t.flagLetters()
		if added == 0 || !t.take(")") {
			t.at = start
			break
		}
		t.flags |= added
	}
	if t.flags&asciiOnly != 0 && t.flags&unicodeClasses != 0 {
		t.fail("ASCII and UNICODE flags are incompatible")
	}
	whole := t.alternatives()
	if t.at < len(t.source) {
		t.fail("unbalanced parenthesis")
	}
	return whole.text
}

func (t *translator) flagLetters() (f flags) {
	for _, letter := range t.takeRun("imsxau", unbounded) {
		f |= map[rune]flags{'i': ignoreCase, 'm': multiline, 's': dotAll, 'x': verbose, 'a': asciiOnly, 'u': unicodeClasses}[letter]
	}
	return f
}

func (t *translator) skipVerbose() {
	for t.flags&verbose != 0 {
		t.takeRun(" \t\n\r\v\f", unbounded)
		if !t.take("#") {
			return
		}
		for c := t.read(); c != '\n' && c != endOfPattern; c = t.read() {
			if c == '\\' && t.read() == endOfPattern {
				t.fail("bad escape (end of pattern)")
			}
		}
	}
}

func (t *translator) alternatives() fragment {
	whole := t.sequence()
	texts := []string{whole.text}
	for t.take("|") {
		branch := t.sequence()
		texts, whole.min, whole.max = append(texts, branch.text), min(whole.min, branch.min), max(whole.max, branch.max)
	}
	whole.text = strings.Join(texts, "|")
	return whole
}

func (t *translator) sequence() (whole fragment) {
	var text strings.Builder
	for t.skipVerbose(); t.peek() != endOfPattern && t.peek() != '|' && t.peek() != ')'; t.skipVerbose() {
		if _, _, found := t.quantifier(); found {
			return t.fail("nothing to repeat")
		}
		groupsBefore := len(t.groups)
		part := t.atom()
		t.skipVerbose()
		if least, most, found := t.quantifier(); found {
			part = t.repeated(part, least, most, len(t.groups) > groupsBefore)
		}
		text.WriteString(part.text)
		whole.min, whole.max = min(whole.min+part.min, unbounded), min(whole.max+part.max, unbounded)
	}
	whole.text = text.String()
	return whole
}

const decimalDigits = "0123456789"

func (t *translator) quantifier() (least, most int, found bool) {
	start := t.at
	switch t.read() {
	case '*':
		return 0, unbounded, true
	case '+':
		return 1, unbounded, true
	case '?':
		return 0, 1, true
	case '{':
		low := t.takeRun(decimalDigits, unbounded)
		high := low
		if t.take(",") {
			high = t.takeRun(decimalDigits, unbounded)
		}
		if t.at == start+1 || !t.take("}") {
			break
		}
		least, most = decimal(low), decimal(high)
		if high == "" {
			most = unbounded
		}
		if max(len(low), len(high)) > 6 {
			t.unsupported("a count of a million or more")
		} else if least > most {
			t.fail("min repeat greater than max repeat")
		}
		return least, most, true
	}
	t.at = start
	return 0, 0, false
}

func (t *translator) repeated(part fragment, least, most int, hasGroups bool) fragment {
	if part.max == 0 || part.min == 0 && most > 1 {
		// Engines differ on when an empty round ends the loop.
		return t.unsupported("repeating what can be empty")
	}
	counts := fmt.Sprintf("{%d,%d}", least, most)
	if most == unbounded {
		counts = fmt.Sprintf("{%d,}", least)
	}
	text := "(?:" + part.text + ")" + counts
	if t.take("?") {
		text += "?"
		if hasGroups && most > 1 {
			// Before 3.11, Python keeps the captures of rounds that it gave up.
			return t.unsupported("a lazy repeat of a capturing group")
		}
	} else if t.take("+") {
		text = "(?>" + text + ")"
		if hasGroups || part.min != part.max {
			return t.unsupported("a possessive repeat of a group")
		}
	}
	return fragment{text, min(part.min*least, unbounded), min(part.max*most, unbounded)}
}

func (t *translator) atom() fragment {
	switch c := t.read(); {
	case c == '(':
		return t.group()
	case c == '[':
		return t.set()
	case c == '\\':
		return t.escape()
	case c == '.' && t.flags&dotAll != 0:
		return fragment{anyCharacter, 1, 1}
	case c == '.':
		return fragment{`[^\n]`, 1, 1}
	case c == '^' && t.flags&multiline != 0:
		return fragment{text: `(?m:^)`}
	case c == '$' && t.flags&multiline != 0:
		return fragment{text: `(?m:$)`}
	case c == '^':
		return fragment{text: `\A`}
	case c == '$':
		return fragment{text: `\Z`}
	default:
		return t.literal(c)
	}
}

// enclosed reads up to the closing parenthesis.
func (t *translator) enclosed(opener string, content func() fragment) fragment {
	t.depth++
	if t.depth > maxPatternNesting {
		return t.unsupported(fmt.Sprintf("nesting more than %d deep", maxPatternNesting))
	}
	inner := content()
	t.depth--
	if !t.take(")") {
		return t.fail("missing ), unterminated subpattern")
	}
	return fragment{opener + inner.text + ")", inner.min, inner.max}
}

func (t *translator) group() fragment {
	switch {
	case !t.take("?"):
		return t.capture("")
	case t.take("P<"):
		return t.capture(t.groupName('>'))
	case t.take("P="):
		return t.backreference(slices.Index(t.names, t.groupName(')')) + 1)
	case t.take(">"):
		return t.enclosed("(?>", t.alternatives)
	case t.take("("):
		return t.conditional()
	case t.take("#"):
		if strings.Contains(t.takeUntil(')'), `\`) || strings.ContainsRune("*+?{", t.peek()) {
			return t.unsupported("a comment with a backslash, or before a repeat")
		}
		return fragment{}
	}
	for _, opener := range []string{"=", "!", "<=", "<!"} {
		if t.take(opener) {
			return t.lookaround(opener)
		}
	}
	added, removed := t.flagLetters(), flags(0)
	if t.take("-") {
		removed = t.flagLetters()
		if removed == 0 || removed&added != 0 {
			return t.fail("bad inline flags")
		}
	}
	switch {
	case added != 0 && t.peek() == ')':
		return t.unsupported("global flags that are not at the start")
	case (added|removed)&(asciiOnly|unicodeClasses) != 0:
		return t.unsupported("a group with the flag a or u")
	case !t.take(":"):
		return t.fail("unknown extension or flag")
	}
	outer := t.flags
	defer func() { t.flags = outer }()
	t.flags = (outer | added) &^ removed
	return t.enclosed("(?:", t.alternatives)
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (t *translator) groupName(closer rune) string {
	name := t.takeUntil(closer)
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		t.unsupported("a group name outside ASCII")
	} else if !identifier.MatchString(name) {
		t.fail("bad group name %q", name)
	}
	return name
}

func (t *translator) capture(name string) fragment {
	if name != "" && slices.Contains(t.names, name) {
		return t.fail("redefinition of group name %q", name)
	}
	if t.lookbehinds+t.negations > 0 {
		return t.unsupported("a group within a lookbehind or a negative lookahead")
	}
	i := len(t.groups)
	t.groups, t.names = append(t.groups, fragment{}), append(t.names, name)
	group := t.enclosed("(", t.alternatives)
	t.groups[i] = group
	return group
}

func (t *translator) lookaround(opener string) fragment {
	behind, negative := int(boolInt(opener[0] == '<')), int(boolInt(strings.HasSuffix(opener, "!")))
	t.lookbehinds, t.negations = t.lookbehinds+behind, t.negations+negative
	inner := t.enclosed("(?"+opener, t.alternatives)
	t.lookbehinds, t.negations = t.lookbehinds-behind, t.negations-negative
	if behind == 1 && (inner.min != inner.max || inner.max == unbounded) {
		return t.fail("look-behind requires fixed-width pattern")
	}
	return fragment{text: inner.text}
}

func (t *translator) isClosedGroup(number int) bool {
	return 1 <= number && number <= len(t.groups) && t.groups[number-1].text != ""
}

func (t *translator) backreference(number int) fragment {
	switch {
	case !t.isClosedGroup(number):
		return t.fail("reference to an open or unknown group")
	case t.lookbehinds > 0, t.flags&ignoreCase != 0 && t.flags&asciiOnly != 0:
		return t.unsupported("a backreference within a lookbehind, or under both IGNORECASE and ASCII")
	}
	group := t.groups[number-1]
	group.text = fmt.Sprintf(`\k<%d>`, number)
	if t.flags&ignoreCase != 0 {
		group.text, t.foldsCase = "(?i:"+group.text+")", true
	}
	return group
}

func (t *translator) conditional() fragment {
	name := t.takeUntil(')')
	number, err := strconv.Atoi(name)
	if err != nil && name != "" {
		number = slices.Index(t.names, name) + 1
	}
	if !t.isClosedGroup(number) || t.lookbehinds > 0 || strings.HasPrefix(name, "+") {
		return t.unsupported("a condition on anything but an earlier group, or within a lookbehind")
	}
	return t.enclosed(fmt.Sprintf("(?(%d)", number), func() fragment {
		yes, no := t.sequence(), fragment{}
		if t.take("|") {
			no = t.sequence()
		}
		return fragment{"(?:" + yes.text + ")|(?:" + no.text + ")", min(yes.min, no.min), max(yes.max, no.max)}
	})
}
