package jinja

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

type tokenKind uint8

const (
	tokenEOF    tokenKind = iota
	tokenData             // text outside tags, in data
	tokenString           // in data
	tokenNumber           // in number
	tokenName             // in text
	tokenSymbol           // an operator or a tag's delimiter, in text
)

type token struct {
	kind   tokenKind
	line   int
	text   string
	data   string
	number Value
}

func (t token) describe() string {
	switch t.kind {
	case tokenEOF:
		return "the end of the template"
	case tokenData:
		return "text"
	case tokenString:
		return "a string"
	case tokenNumber:
		return "a number"
	}
	return "'" + t.text + "'"
}

// parseFailure is the panic that ends a parse. Parse recovers it.
type parseFailure struct {
	line int
	err  error
}

func failAt(line int, kind, format string, args ...any) {
	panic(parseFailure{line, Errorf(kind, format, args...)})
}

type lexer struct {
	source   string
	position int
	line     int
	tagEnd   string // "}}" or "%}" within a tag
	brackets int    // open within the tag, which cannot end before they close
}

func newLexer(source string) lexer {
	if strings.Contains(source, "\r") {
		source = strings.ReplaceAll(strings.ReplaceAll(source, "\r\n", "\n"), "\r", "\n")
	}
	return lexer{source: strings.TrimSuffix(source, "\n"), line: 1}
}

func (l *lexer) rest() string { return l.source[l.position:] }

func (l *lexer) skip(n int) {
	l.line += strings.Count(l.source[l.position:l.position+n], "\n")
	l.position += n
}

func (l *lexer) skipSpace() {
	for l.position < len(l.source) {
		r, size := utf8.DecodeRuneInString(l.rest())
		if !isSpace(r) {
			return
		}
		if r == '\n' {
			l.line++
		}
		l.position += size
	}
}

func (l *lexer) next() token {
	if l.tagEnd != "" {
		return l.nextInTag()
	}
	for l.position < len(l.source) {
		line, rest := l.line, l.rest()
		var data string
		switch start := indexTag(rest); {
		case start > 0:
			data = textBefore(rest, start)
			l.skip(start)
		case rest[1] == '#':
			l.skipComment()
		default:
			if n, strip := matchKeywordTag(rest, "raw"); n > 0 {
				l.skipTag(n, strip)
				data = l.rawText()
				break
			}
			l.position += openerLength(rest)
			l.tagEnd = "}}"
			if rest[1] == '%' {
				l.tagEnd = "%}"
			}
			return token{kind: tokenSymbol, line: line, text: rest[:2]}
		}
		if data != "" {
			return token{kind: tokenData, line: line, data: data}
		}
	}
	return token{line: l.line}
}

// indexTag returns where the next tag or comment starts, or len(s).
func indexTag(s string) int {
	for i := 0; ; {
		n := strings.IndexByte(s[i:], '{')
		i += n + 1
		if n < 0 || i == len(s) {
			return len(s)
		}
		if s[i] == '{' || s[i] == '%' || s[i] == '#' {
			return i - 1
		}
	}
}

// textBefore returns the text before the tag at s[tag], stripped if the tag asks.
func textBefore(s string, tag int) string {
	if tag+2 < len(s) && s[tag+2] == '-' {
		return strings.TrimRightFunc(s[:tag], isSpace)
	}
	return s[:tag]
}

func openerLength(tag string) int {
	if len(tag) > 2 && (tag[2] == '-' || tag[2] == '+') {
		return 3
	}
	return 2
}

// matchKeywordTag returns the length of the {% raw %} or {% endraw %} that s
// starts with, or 0, and whether it strips what follows.
func matchKeywordTag(s, keyword string) (length int, strip bool) {
	if s[1] != '%' {
		return 0, false
	}
	rest, ok := strings.CutPrefix(strings.TrimLeftFunc(s[openerLength(s):], isSpace), keyword)
	if !ok {
		return 0, false
	}
	rest, strip = strings.CutPrefix(strings.TrimLeftFunc(rest, isSpace), "-")
	if !strip && keyword == "endraw" {
		rest = strings.TrimPrefix(rest, "+")
	}
	if rest, ok = strings.CutPrefix(rest, "%}"); !ok {
		return 0, false
	}
	return len(s) - len(rest), strip
}

func (l *lexer) skipTag(length int, strip bool) {
	l.skip(length)
	if strip {
		l.skipSpace()
	}
}

func (l *lexer) skipComment() {
	l.position += openerLength(l.rest())
	rest := l.rest()
	if end := strings.Index(rest, "#}"); end >= 0 {
		l.skipTag(end+2, strings.HasSuffix(rest[:end], "-"))
	} else if rest != "" { // Jinja lets a template end right after the opener
		failAt(l.line, kindSyntax, "this comment has no closing '#}'")
	}
}

func (l *lexer) rawText() string {
	rest := l.rest()
	for i := indexTag(rest); i < len(rest); i += 1 + indexTag(rest[i+1:]) {
		if n, strip := matchKeywordTag(rest[i:], "endraw"); n > 0 {
			l.skipTag(i+n, strip)
			return textBefore(rest, i)
		}
	}
	if rest != "" {
		failAt(l.line, kindSyntax, "this raw block has no {%% endraw %%}")
	}
	return ""
}

func (l *lexer) nextInTag() token {
	l.skipSpace()
	t, rest := token{line: l.line}, l.rest()
	if rest == "" {
		return t
	}
	switch c := rest[0]; {
	case isDigit(c):
		t.kind, t.number = tokenNumber, l.number()
	case isNameByte(c):
		t.kind, t.text = tokenName, l.name()
	case c == '\'' || c == '"':
		t.kind, t.data = tokenString, l.quoted()
	default:
		t.kind, t.text = tokenSymbol, l.symbol()
	}
	return t
}

func (l *lexer) symbol() string {
	rest := l.rest()
	end := l.tagEnd
	if l.brackets == 0 {
		modifier := 0
		if rest[0] == '-' || rest[0] == '+' && end == "%}" {
			modifier = 1
		}
		if strings.HasPrefix(rest[modifier:], end) {
			l.skipTag(modifier+2, rest[0] == '-')
			l.tagEnd = ""
			return end
		}
	}
	length := 1
	switch rest[0] {
	case '(', '[', '{':
		l.brackets++
	case ')', ']', '}':
		l.brackets--
	case '+', '-', '%', '~', '.', ':', '|', ',', ';':
	case '*', '/':
		if len(rest) > 1 && rest[1] == rest[0] {
			length = 2
		}
	case '=', '!', '<', '>':
		if len(rest) > 1 && rest[1] == '=' {
			length = 2
		}
	default:
		failAt(l.line, kindSyntax, "unexpected character %q", rest[0])
	}
	l.position += length
	return rest[:length]
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isNameByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || isDigit(c) || c >= utf8.RuneSelf
}

func (l *lexer) name() string {
	rest, n := l.rest(), 0
	for n < len(rest) && isNameByte(rest[n]) {
		r, size := utf8.DecodeRuneInString(rest[n:])
		if r >= utf8.RuneSelf {
			if isSpace(r) {
				break
			}
			// Python would normalise the name.
			if !unicode.IsLetter(r) || !norm.NFKC.IsNormalString(rest[n:n+size]) {
				failAt(l.line, KindUnsupported, "the character %q in a name", r)
			}
		}
		n += size
	}
	l.position += n
	return rest[:n]
}

func (l *lexer) number() Value {
	afterDot := l.position > 0 && l.source[l.position-1] == '.'
	v, n, err := scanNumber(l.rest(), !afterDot)
	if err != nil {
		panic(parseFailure{l.line, err})
	}
	l.position += n
	return v
}

// scanNumber reads the longest number literal at the start of s, which starts
// with a digit.
func scanNumber(s string, allowFloat bool) (v Value, length int, err error) {
	whole := scanDigits(s, 0, 10)
	if end := scanFloatTail(s, whole); allowFloat && end > whole {
		f, _ := strconv.ParseFloat(strings.ReplaceAll(s[:end], "_", ""), 64)
		if math.IsInf(f, 0) {
			return nil, 0, errConstantNotFinite
		}
		return Float(f), end, nil
	}
	start, end, base := 0, whole, 10
	if s[0] == '0' {
		end = scanDigits(s, 0, 1)
		if prefixed := prefixBase(s); prefixed != 0 {
			first := len(s) - len(strings.TrimPrefix(s[2:], "_"))
			if last := scanDigits(s, first, prefixed); last > first {
				start, end, base = first, last, prefixed
			}
		}
	}
	v, err = digitsToInt(s[start:end], base)
	return v, end, err
}

func prefixBase(s string) int {
	if len(s) > 2 && s[0] == '0' {
		switch s[1] | 0x20 {
		case 'b':
			return 2
		case 'o':
			return 8
		case 'x':
			return 16
		}
	}
	return 0
}

func digitsToInt(digits string, base int) (Value, error) {
	digits = strings.ReplaceAll(digits, "_", "")
	if n, err := strconv.ParseInt(digits, base, 64); err == nil {
		return Int(n), nil
	}
	if len(digits) > maxIntBits/2 {
		return nil, errIntSize
	}
	n, _ := new(big.Int).SetString(digits, base)
	return checkedInt(n)
}

// scanDigits returns the end of the digits at s[i], which single underscores
// may separate.
func scanDigits(s string, i, base int) int {
	for i < len(s) && digitValue(s[i]) < base {
		i++
		if i+1 < len(s) && s[i] == '_' && digitValue(s[i+1]) < base {
			i++
		}
	}
	return i
}

func digitValue(c byte) int {
	switch {
	case isDigit(c):
		return int(c - '0')
	case c|0x20 >= 'a' && c|0x20 <= 'z':
		return int(c|0x20-'a') + 10
	}
	return math.MaxInt
}

// scanFloatTail returns the end of the fraction and exponent at s[i].
func scanFloatTail(s string, i int) int {
	if i+1 < len(s) && s[i] == '.' && isDigit(s[i+1]) {
		i = scanDigits(s, i+1, 10)
	}
	return scanExponent(s, i)
}

func scanExponent(s string, i int) int {
	if i+1 < len(s) && s[i]|0x20 == 'e' {
		first := i + 1
		if s[first] == '+' || s[first] == '-' {
			first++
		}
		if end := scanDigits(s, first, 10); end > first {
			return end
		}
	}
	return i
}

func (l *lexer) quoted() string {
	rest := l.rest()
	end := closingQuote(rest)
	if end < 0 {
		failAt(l.line, kindSyntax, "this string has no closing quote")
	}
	text, err := unescape(rest[1:end])
	if err != nil {
		panic(parseFailure{l.line, err})
	}
	l.skip(end + 1)
	return text
}

// closingQuote returns where the string that s starts with ends, or -1.
func closingQuote(s string) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case s[0]:
			return i
		case '\\':
			i++
		}
	}
	return -1
}

// unescape decodes the inside of a string literal.
func unescape(s string) (string, error) {
	if !strings.Contains(s, `\`) {
		return s, nil
	}
	var out []byte
	for {
		before, after, found := strings.Cut(s, `\`)
		out = append(out, before...)
		if !found {
			return string(out), nil
		}
		c, length := after[0], 1
		switch short := strings.IndexByte(`\'"abfnrtv`, c); {
		case short >= 0:
			out = append(out, "\\'\"\a\b\f\n\r\t\v"[short])
		case c == '\n':
		case digitValue(c) < 8:
			for length < min(3, len(after)) && digitValue(after[length]) < 8 {
				length++
			}
			n, _ := strconv.ParseUint(after[:length], 8, 16)
			out = utf8.AppendRune(out, rune(n))
		case c == 'x' || c == 'u' || c == 'U':
			length += 2 << strings.IndexByte("xuU", c)
			n, err := strconv.ParseUint(after[1:min(length, len(after))], 16, 31)
			if err != nil || length > len(after) || n > unicode.MaxRune {
				return "", Errorf(kindSyntax, `a string has a malformed \%c escape`, c)
			}
			if !utf8.ValidRune(rune(n)) {
				return "", Unsupportedf("a surrogate in a string")
			}
			out = utf8.AppendRune(out, rune(n))
		case c == 'N' || c >= utf8.RuneSelf:
			return "", Unsupportedf(`a backslash before N or before a character that is not ASCII; write two backslashes`)
		default:
			out = append(out, '\\', c)
		}
		s = after[length:]
	}
}
