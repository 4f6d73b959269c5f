package jinja

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// formatSpec is a parsed format specification, of format() or of %.
type formatSpec struct {
	fill      string
	align     byte
	sign      string // what a number that is not negative starts with
	alternate bool
	width     int
	grouping  string
	precision int // -1 if absent
	verb      byte
}

// leadingCount splits off the digits that s starts with.
func leadingCount(s string) (n int, rest string) {
	for s != "" && isDigit(s[0]) {
		n, s = saturatedProduct(n, 10)+int(s[0]-'0'), s[1:]
	}
	return n, s
}

func parseFormatSpec(s string, forText bool) (formatSpec, error) {
	spec, whole := formatSpec{precision: -1}, s
	take := func(options string) (taken string) {
		if s != "" && strings.Contains(options, s[:1]) {
			taken, s = s[:1], s[1:]
		}
		return taken
	}
	if _, size := utf8.DecodeRuneInString(s); len(s) > size && strings.Contains("<>=^", s[size:size+1]) {
		spec.fill, s = s[:size], s[size:]
	}
	align, sign := take("<>=^"), take("+- ")
	spec.sign, spec.alternate = strings.TrimPrefix(sign, "-"), take("#") != ""
	if spec.fill == "" && take("0") != "" {
		spec.fill = "0"
		if !forText {
			align = cmp.Or(align, "=")
		}
	}
	if forText {
		align = cmp.Or(align, "<")
	}
	spec.fill, spec.align = cmp.Or(spec.fill, " "), cmp.Or(align, ">")[0]
	spec.width, s = leadingCount(s)
	spec.grouping = take(",_")
	if len(s) > 1 && s[0] == '.' && isDigit(s[1]) {
		spec.precision, s = leadingCount(s[1:])
	}
	if len(s) == 1 && s[0] != 0 {
		spec.verb, s = s[0], ""
	}
	switch {
	case s != "" || strings.ContainsRune("zn,_", rune(spec.verb)):
		// Newer Pythons accept more, and "n" depends on the locale.
		return spec, Unsupportedf("the format specification '%s'", whole)
	case forText && (sign != "" || spec.alternate || spec.align == '=' || spec.grouping != ""),
		spec.verb == 'c' && (sign != "" || spec.alternate || spec.grouping != ""),
		spec.grouping == "," && strings.ContainsRune("boxX", rune(spec.verb)):
		return spec, valueErrorf("invalid format specification '%s'", whole)
	}
	return spec, checkTextSize(max(spec.width, spec.precision))
}

// format is Python's format().
func (th *Thread) format(v Value, specText string) (string, error) {
	if host, ok := v.(Formatter); ok {
		return host.Format(specText)
	}
	if specText == "" {
		return th.str(v)
	}
	text, isText := AsString(v)
	if !isText && !isNumber(v) {
		if !isData(v) {
			return "", Unsupportedf("a format specification for a %s", v.Type())
		}
		return "", typeErrorf("unsupported format string passed to %s.__format__", v.Type())
	}
	spec, err := parseFormatSpec(specText, isText)
	_, isFloat := v.(Float)
	verbIn := func(verbs string) bool { return strings.IndexByte(verbs, spec.verb) >= 0 }
	switch {
	case err != nil:
		return "", err
	case isText && verbIn("\x00s"):
		return th.formatText(text, spec)
	case isText:
	case verbIn("eEfFgG%") || isFloat && spec.verb == 0:
		return th.formatReal(v, spec)
	case isFloat || spec.precision >= 0:
	case verbIn("\x00dboxX"):
		return th.formatInteger(v, spec)
	case spec.verb == 'c':
		if text, err = character(v); err != nil {
			return "", err
		}
		return th.align("", text, spec)
	}
	return "", valueErrorf("invalid format specification '%s' for a %s", specText, v.Type())
}

// convert applies str(), repr() or ascii(), as 's', 'r' or 'a'.
func (th *Thread) convert(v Value, conversion byte) (string, error) {
	if conversion == 's' {
		return th.str(v)
	}
	text, err := th.repr(v)
	if conversion == 'r' || err != nil {
		return text, err
	}
	var out []byte
	for _, r := range text {
		if r < utf8.RuneSelf {
			out = append(out, byte(r))
		} else {
			out = appendEscapedRune(out, r)
		}
	}
	return string(out), nil
}

func character(v Value) (string, error) {
	n, err := needInt64(v)
	switch {
	case err != nil:
		return "", err
	case n < 0 || n > unicode.MaxRune:
		return "", Errorf("OverflowError", "%%c arg not in range(0x110000)")
	case !utf8.ValidRune(rune(n)):
		return "", Unsupportedf("a surrogate in a string")
	}
	return string(rune(n)), nil
}

func (th *Thread) formatText(s string, spec formatSpec) (string, error) {
	th.steps += len(s) / bytesScanned
	if spec.precision >= 0 {
		text := newRuneText(s)
		s = text.between(0, min(spec.precision, text.length))
	}
	return th.align("", s, spec)
}

// align pads a sign and what follows it to the width of spec.
func (th *Thread) align(sign, body string, spec formatSpec) (string, error) {
	missing := max(0, spec.width-len(sign)-utf8.RuneCountInString(body))
	switch spec.align {
	case '<':
		return th.pad(sign+body, spec.fill, 0, missing)
	case '^':
		return th.pad(sign+body, spec.fill, missing/2, missing-missing/2)
	case '=':
		body, err := th.pad(body, spec.fill, missing, 0)
		return sign + body, err
	}
	return th.pad(sign+body, spec.fill, missing, 0)
}

// alignNumber groups the digits, and pads. tail is the fraction and exponent.
func (th *Thread) alignNumber(sign, digits, tail string, groupSize int, spec formatSpec) (string, error) {
	if spec.grouping == "" || digits == "" {
		return th.align(sign, digits+tail, spec)
	}
	if spec.fill == "0" && spec.align == '=' { // these zeros are grouped too
		width := spec.width - len(sign) - len(tail)
		needed := width - (width-1)/(groupSize+1)
		digits = strings.Repeat("0", max(0, needed-len(digits))) + digits
	}
	var grouped []byte
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%groupSize == 0 {
			grouped = append(grouped, spec.grouping...)
		}
		grouped = append(grouped, digits[i])
	}
	th.steps += len(grouped) / 4
	return th.align(sign, string(grouped)+tail, spec)
}

func (th *Thread) formatInteger(v Value, spec formatSpec) (string, error) {
	n, sign := toBig(v), spec.sign
	if n.Sign() < 0 {
		n, sign = new(big.Int).Neg(n), "-"
	}
	base, groupSize := 10, 3
	if prefixed := prefixBase("0" + string(rune(spec.verb)) + "0"); prefixed != 0 {
		base, groupSize = prefixed, 4
		if spec.alternate {
			sign += "0" + string(rune(spec.verb))
		}
	}
	digits := n.Text(base)
	th.steps += len(digits) / 4
	if spec.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	digits = strings.Repeat("0", max(0, spec.precision-len(digits))) + digits
	return th.alignNumber(sign, digits, "", groupSize, spec)
}

func (th *Thread) formatReal(v Value, spec formatSpec) (string, error) {
	const maxPrecision = 1000
	f, err := toFloat(v)
	if err != nil {
		return "", err
	}
	if spec.precision > maxPrecision {
		return "", limitf("a float is formatted with more than %d digits", maxPrecision)
	}
	sign := spec.sign
	if math.Signbit(f) && !math.IsNaN(f) {
		sign = "-"
	}
	text := unsignedReal(math.Abs(f), spec)
	if unicode.IsUpper(rune(spec.verb)) {
		text = strings.ToUpper(text)
	}
	th.steps += len(text)
	tail := strings.TrimLeft(text, "0123456789")
	return th.alignNumber(sign, text[:len(text)-len(tail)], tail, 3, spec)
}

func unsignedReal(f float64, spec formatSpec) string {
	verb, precision, suffix := spec.verb|0x20, spec.precision, ""
	if precision < 0 {
		precision = 6
	}
	if spec.verb == '%' {
		f, verb, suffix = f*100, 'f', "%"
	}
	var text string
	switch {
	case !isFinite(f):
		return formatFloat(f) + suffix
	case verb == 'e' || verb == 'f':
		text = strconv.FormatFloat(f, verb, precision, 64)
	case spec.verb == 0 && spec.precision < 0:
		text = formatFloat(f)
	default:
		text = generalReal(f, max(precision, 1), spec)
	}
	if spec.alternate && !strings.Contains(text, ".") {
		mantissa, exponent := cutExponent(text)
		text = mantissa + "." + exponent
	}
	return text + suffix
}

// generalReal is the format 'g', or a precision with no type.
func generalReal(f float64, precision int, spec formatSpec) string {
	mantissa, exponent := cutExponent(strconv.FormatFloat(f, 'e', precision-1, 64))
	power, _ := strconv.Atoi(exponent[1:])
	limit := precision
	if spec.verb == 0 {
		limit-- // leaves room for ".0"
	}
	if power >= -4 && power < limit {
		mantissa, exponent = strconv.FormatFloat(f, 'f', precision-1-power, 64), ""
	}
	if !spec.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if spec.verb == 0 && exponent == "" && !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + exponent
}

func cutExponent(s string) (mantissa, exponent string) {
	if i := strings.IndexByte(s, 'e'); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}
