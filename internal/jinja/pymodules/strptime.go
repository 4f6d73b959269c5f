package pymodules

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

func strptime(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := bindPositional(args, "strptime", "text", "format")
	if err != nil {
		return nil, err
	}
	var texts [2]string
	for i, v := range bound {
		if texts[i], err = textArg(v, "strptime"); err != nil {
			return nil, err
		}
	}
	if err := th.Step(len(texts[0])); err != nil {
		return nil, err
	}
	return parseTime(texts[0], texts[1])
}

// A numberDirective matches from minDigits to maxDigits digits, the longest first.
type numberDirective struct{ minDigits, maxDigits, least, greatest int }

var numberDirectives = [...]numberDirective{
	'Y': {4, 4, 0, 9999}, 'G': {4, 4, 0, 9999}, 'y': {2, 2, 0, 99}, 'm': {1, 2, 1, 12}, 'd': {1, 2, 1, 31}, 'j': {1, 3, 1, 366},
	'H': {1, 2, 0, 23}, 'I': {1, 2, 1, 12}, 'M': {1, 2, 0, 59}, 'S': {1, 2, 0, 61}, 'f': {1, 6, 0, 999_999},
	'U': {1, 2, 0, 53}, 'W': {1, 2, 0, 53}, 'V': {1, 2, 0, 53}, 'w': {1, 1, 0, 6}, 'u': {1, 1, 1, 7},
}

var wordDirectives = map[byte][]string{
	'a': strings.Fields("mon tue wed thu fri sat sun"),
	'A': strings.Fields("monday tuesday wednesday thursday friday saturday sunday"),
	'b': strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec"),
	'B': strings.Fields("january february march april may june july august september october november december"),
	'p': {"am", "pm"},
	'Z': {"utc", "gmt"},
}

var localeFormats = strings.NewReplacer("%%", "%%", "%c", "%a %b %d %H:%M:%S %Y", "%x", "%m/%d/%y", "%X", "%H:%M:%S")

// A timeMatch holds what each directive matched. Python matches with a regular
// expression, so an earlier number gives up digits when a later one needs them,
// which timefmt's parser does not do.
type timeMatch struct {
	seen     uint64
	numbers  ['z' - 'A' + 1]int32
	zoneName string
	offset   string
}

func (t *timeMatch) has(directive byte) bool { return t.seen&(1<<(directive-'A')) != 0 }

func (t *timeMatch) number(directive byte) int { return int(t.numbers[directive-'A']) }

const maxTimeFormat = 1000

func parseTime(text, format string) (moment, error) {
	if len(format) > maxTimeFormat || !isPlainForTime(text) || !isPlainForTime(format) {
		return moment{}, jinja.Unsupportedf("strptime() with a format over %d bytes, or with letters, digits or spaces outside ASCII", maxTimeFormat)
	}
	if strings.ContainsAny(format, "cxX") {
		format = localeFormats.Replace(format)
	}
	var t timeMatch
	order := make([]byte, 0, 32)
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			continue
		}
		i++
		switch {
		case i < len(format) && format[i] == '%':
		case i == len(format) || strings.IndexByte("YmdHMSfzGyjIUWVwuaAbBpZ", format[i]) < 0:
			return moment{}, valueErrorf("%.2q is a bad directive in format %q", format[i-1:], format)
		case t.has(format[i]):
			return moment{}, valueErrorf("%.2q stands twice in format %q", format[i-1:], format)
		default:
			t.seen |= 1 << (format[i] - 'A')
			order = append(order, format[i])
		}
	}
	switch rest, ok := t.match(text, format); {
	case (!ok || rest != "") && t.has('Z'):
		return moment{}, jinja.Unsupportedf("parsing %.60q with %%Z, which knows only UTC and GMT here", text)
	case !ok:
		return moment{}, valueErrorf("time data %.60q does not match format %q", text, format)
	case rest != "":
		return moment{}, valueErrorf("unconverted data remains: %.60s", rest)
	}
	return t.moment(order)
}

// isPlainForTime rules out what Python's matching folds or takes for a digit or a space.
func isPlainForTime(text string) bool {
	for _, r := range text {
		if r >= utf8.RuneSelf && (unicode.In(r, unicode.Nd, unicode.White_Space) || isCased(r)) {
			return false
		}
	}
	return true
}

func isCased(r rune) bool {
	return unicode.SimpleFold(r) != r || unicode.In(r, unicode.Ll, unicode.Lu, unicode.Lt)
}

const asciiSpaces = " \t\n\v\f\r\x1c\x1d\x1e\x1f"

func isSpace(c byte) bool { return c <= ' ' && strings.IndexByte(asciiSpaces, c) >= 0 }

// match returns what is left of text after the whole format.
func (t *timeMatch) match(text, format string) (rest string, ok bool) {
	for format != "" {
		switch c := format[0]; {
		case c == '%' && format[1] != '%':
			return t.matchDirective(text, format[1], format[2:])
		case text == "":
			return "", false
		case isSpace(c) && isSpace(text[0]):
			text, format = strings.TrimLeft(text, asciiSpaces), strings.TrimLeft(format, asciiSpaces)
		case c == '%' && text[0] == '%':
			text, format = text[1:], format[2:]
		case c == text[0], c < utf8.RuneSelf && strings.EqualFold(text[:1], format[:1]):
			text, format = text[1:], format[1:]
		default:
			return "", false
		}
	}
	return text, true
}

func (t *timeMatch) matchDirective(text string, directive byte, format string) (string, bool) {
	if directive == 'z' {
		return t.matchOffset(text, format)
	}
	rule := numberDirectives[directive]
	if rule.maxDigits == 0 {
		for i, word := range wordDirectives[directive] {
			if len(text) >= len(word) && strings.EqualFold(text[:len(word)], word) {
				t.numbers[directive-'A'] = int32(i)
				if directive == 'Z' {
					t.zoneName = text[:len(word)]
				}
				return t.match(text[len(word):], format)
			}
		}
		return "", false
	}
	if directive == 'd' && strings.HasPrefix(text, " ") {
		text, rule.maxDigits = text[1:], 1
	}
	for size := leadingDigits(text[:min(len(text), rule.maxDigits)]); size >= rule.minDigits; size-- {
		n := decimal(text[:size])
		if n < rule.least || n > rule.greatest || directive == 'V' && text[:size] == "00" {
			continue
		}
		if directive == 'f' {
			n = microseconds(text[:size])
		}
		t.numbers[directive-'A'] = int32(n)
		if rest, ok := t.match(text[size:], format); ok {
			return rest, true
		}
	}
	return "", false
}

func (t *timeMatch) matchOffset(text, format string) (string, bool) {
	if strings.HasPrefix(text, "Z") {
		t.offset = "Z"
		return t.match(text[1:], format)
	}
	if text == "" || text[0] != '+' && text[0] != '-' || leadingDigits(text[1:]) < 2 {
		return "", false
	}
	// The ends of the minutes, the seconds and each digit of a fraction.
	ends, end := make([]int, 0, 8), 3
	for range 2 {
		start := len(text) - len(strings.TrimPrefix(text[end:], ":"))
		if leadingDigits(text[start:]) < 2 || text[start] > '5' {
			break
		}
		end = start + 2
		ends = append(ends, end)
	}
	if len(ends) == 2 && strings.HasPrefix(text[end:], ".") {
		for size := range min(6, leadingDigits(text[end+1:])) {
			ends = append(ends, end+2+size)
		}
	}
	for i := len(ends) - 1; i >= 0; i-- {
		t.offset = text[:ends[i]]
		if rest, ok := t.match(text[ends[i]:], format); ok {
			return rest, true
		}
	}
	return "", false
}

// moment applies the directives in the order of the format, so that the later of two for one field wins.
func (t *timeMatch) moment(order []byte) (m moment, err error) {
	m.kind = datetimeKind
	f, weekday, weekDirective := fields{1900, 1, 1}, -1, byte(0)
	for _, directive := range order {
		switch n := t.number(directive); directive {
		case 'Y', 'm', 'd', 'H', 'M', 'S', 'f':
			f[strings.IndexByte("YmdHMSf", directive)] = n
		case 'y':
			f[0] = 1969 + (n+31)%100
		case 'b', 'B':
			f[1] = n + 1
		case 'I':
			f[3] = n%12 + 12*t.number('p')
		case 'a', 'A':
			weekday = n
		case 'w', 'u':
			weekday = (n + 6) % 7
		case 'U', 'W':
			weekDirective = directive
		case 'z':
			r := isoReader{rest: t.offset}
			m.zone = r.offset()
			if r.failed || r.rest != "" {
				return m, jinja.Unsupportedf("the offset %q", t.offset)
			}
			m.zone.abbreviation = t.zoneName
		}
	}
	if t.has('j') || t.has('G') || t.has('V') || weekDirective != 0 && weekday >= 0 {
		date, err := t.countedDate(f, weekday, weekDirective)
		if err != nil {
			return m, err
		}
		counted := moment{wall: date}.fields()
		copy(f[:3], counted[:])
	}
	m.wall, err = f.wall()
	return m, err
}

// countedDate returns the date that a day of the year or a week gives.
func (t *timeMatch) countedDate(f fields, weekday int, weekDirective byte) (timedelta, error) {
	hasYear := t.has('Y') || t.has('y')
	if t.has('G') || t.has('V') {
		if !t.has('G') || !t.has('V') || weekday < 0 || hasYear || t.has('j') || weekDirective != 0 {
			return 0, jinja.Unsupportedf("%%G or %%V other than together with just a weekday")
		}
		date, err := isoWeekDate(t.number('G'), t.number('V'), weekday+1)
		if err != nil {
			return 0, jinja.Unsupportedf("an ISO week that its year does not have")
		}
		return date, nil
	}
	if !hasYear && f[1] == 2 && f[2] == 29 {
		return 0, jinja.Unsupportedf("February 29 with a week or a day of the year, and no year")
	}
	newYear, err := fields{f[0], 1, 1}.wall()
	if t.has('j') {
		return newYear + timedelta(t.number('j')-1)*day, err
	}
	first := moment{wall: newYear}.weekday()
	if weekDirective == 'U' { // weeks start on Sunday
		first, weekday = (first+1)%7, (weekday+1)%7
	}
	days := weekday - first
	if week := t.number(weekDirective); week > 0 {
		days = (7-first)%7 + 7*(week-1) + weekday
	}
	return newYear + timedelta(days)*day, err
}
