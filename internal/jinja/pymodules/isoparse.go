package pymodules

import (
	"strings"
	"unicode/utf8"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// fromisoformat takes the ISO 8601 forms that Python 3.11 and later take.
func (k kind) fromisoformat(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := bindPositional(args, "fromisoformat", "text")
	if err != nil {
		return nil, err
	}
	text, err := textArg(bound[0], "fromisoformat")
	if err != nil {
		return nil, err
	}
	r := isoReader{rest: text}
	m, f := moment{kind: k}, fields{1970, 1, 1}
	if k&dateKind != 0 {
		f = r.date()
	}
	if k == timeKind || k == datetimeKind && r.rest != "" {
		if separator, size := utf8.DecodeRuneInString(r.rest); k == datetimeKind || separator == 'T' {
			r.rest, r.failed = r.rest[size:], r.failed || '0' <= separator && separator <= '9'
		}
		r.clock(f[3:])
		m.zone = r.offset()
	}
	if r.failed || r.rest != "" {
		// Python takes a few malformed texts, and which depends on its version.
		return nil, jinja.Unsupportedf("fromisoformat() of %.60q, which is not an ISO 8601 %s", text, m.Type())
	}
	m.wall, err = f.wall()
	return m, err
}

type isoReader struct {
	rest   string
	failed bool
}

func (r *isoReader) take(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

func (r *isoReader) number(digits int) int {
	if leadingDigits(r.rest) < digits {
		r.failed = true
		return 1
	}
	n := decimal(r.rest[:digits])
	r.rest = r.rest[digits:]
	return n
}

func leadingDigits(text string) (n int) {
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return n
}

func decimal(digits string) (n int) {
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}

// microseconds reads the digits after a decimal point, and drops those past the sixth.
func microseconds(digits string) int { return decimal((digits + "000000")[:6]) }

func (r *isoReader) date() fields {
	year, dashes := r.number(4), r.take("-")
	if !r.take("W") {
		month := r.number(2)
		r.failed = r.failed || dashes != r.take("-")
		return fields{year, month, r.number(2)}
	}
	week, weekday := r.number(2), 1
	if r.rest != "" {
		r.failed = r.failed || dashes != r.take("-")
		weekday = r.number(1)
	}
	wall, err := isoWeekDate(year, week, weekday)
	r.failed = r.failed || err != nil
	return moment{wall: wall}.fields()
}

// clock reads the hour, and any minute, second and fraction.
func (r *isoReader) clock(into []int) {
	into[0] = r.number(2)
	colons := strings.HasPrefix(r.rest, ":")
	for i := 1; i <= 2; i++ {
		if colons && !r.take(":") || !colons && leadingDigits(r.rest) == 0 {
			return
		}
		into[i] = r.number(2)
	}
	if r.take(".") || r.take(",") {
		size := leadingDigits(r.rest)
		into[3], r.rest, r.failed = microseconds(r.rest[:size]), r.rest[size:], r.failed || size == 0
	}
}

func (r *isoReader) offset() *zone {
	if r.take("Z") {
		return &zone{}
	}
	negative := r.take("-")
	if !negative && !r.take("+") {
		return nil
	}
	f := fields{1970, 1, 1}
	r.clock(f[3:])
	offset, err := f.wall()
	r.failed = r.failed || err != nil || offset%second != 0
	if negative {
		offset = -offset
	}
	return &zone{offset: offset}
}
