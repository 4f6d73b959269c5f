package jinja

import (
	"strings"
	"unicode/utf8"
)

// kindNotLiteral marks text that Python certainly refuses too.
const kindNotLiteral = "SyntaxError"

var (
	errNotLiteral  = Errorf(kindNotLiteral, "not a Python literal")
	errRareLiteral = Unsupportedf("text that may be a rare kind of Python literal")
)

type literalParser struct {
	rest  string
	depth int
	th    Thread
}

// parseLiteral is Python's ast.literal_eval for None, booleans, ints, floats, plain
// strings, lists, tuples, dicts and sets.
func parseLiteral(text string) (Value, error) {
	if !utf8.ValidString(text) {
		return nil, errRareLiteral
	}
	p := literalParser{rest: strings.TrimRight(text, "\n")}
	items, isTuple, err := p.items("")
	switch {
	case hasKind(err, "TypeError"):
		return nil, errRareLiteral // Python may meet a syntax error first
	case err != nil:
		return nil, err
	case len(items) == 0:
		return nil, errNotLiteral
	case isTuple:
		return Tuple(items), nil
	}
	return items[0], nil
}

func (p *literalParser) skipSpace() {
	if p.depth > 0 {
		p.rest = strings.TrimLeft(p.rest, " \t\n")
	}
	p.rest = strings.TrimLeft(p.rest, " \t")
}

// accept skips a token. The empty token is the end of the text.
func (p *literalParser) accept(token string) (found bool) {
	p.skipSpace()
	if token == "" {
		return p.rest == ""
	}
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

// unexpected returns the error for what stands at the start of p.rest.
func (p *literalParser) unexpected() error {
	rare := p.rest != "" && (strings.Contains("#\\\n\r\f\x00", p.rest[:1]) || p.rest[0] >= utf8.RuneSelf)
	complexNumber := strings.ContainsAny(p.rest, "jJ") && strings.ContainsAny(p.rest[:1], "jJ+-0123456789.eE_")
	if rare || complexNumber || strings.HasPrefix(p.rest, "...") {
		return errRareLiteral
	}
	if prefix := strings.IndexAny(p.rest, `'"`); prefix >= 1 && prefix <= 2 {
		return errRareLiteral
	}
	return errNotLiteral
}

// items parses values up to closing. In braces, the keys and values of a dict
// alternate, and the flag tells a dict from a set; elsewhere it reports a comma.
func (p *literalParser) items(closing string) (items []Value, flag bool, err error) {
	for !p.accept(closing) {
		v, err := p.value()
		if err != nil {
			return nil, false, err
		}
		items = append(items, v)
		if closing == "}" && (flag || len(items) == 1) {
			if p.accept(":") {
				if v, err = p.value(); err != nil {
					return nil, false, err
				}
				items, flag = append(items, v), true
			} else if flag {
				return nil, false, p.unexpected()
			}
		}
		if p.accept(closing) {
			break
		}
		if !p.accept(",") {
			return nil, false, p.unexpected()
		}
		flag = flag || closing != "}"
	}
	return items, flag, nil
}

func (p *literalParser) value() (Value, error) {
	p.skipSpace()
	if p.rest == "" {
		return nil, errNotLiteral
	}
	switch c := p.rest[0]; {
	case c == '(' || c == '[' || c == '{':
		return p.container()
	case c == '\'' || c == '"':
		return p.text()
	case c == '-' || c == '+':
		p.rest = p.rest[1:]
		if p.accept("(") {
			return nil, errRareLiteral
		}
		v, err := p.number()
		if err != nil {
			return nil, err
		}
		return unary(string(c), v)
	case isDigit(c) || c == '.':
		return p.number()
	}
	for _, name := range [...]string{"True", "False", "None"} {
		if p.accept(name) {
			return keywordValue(name), nil
		}
	}
	if strings.HasPrefix(p.rest, "set") && strings.Contains(p.rest, "(") {
		return nil, errRareLiteral
	}
	return nil, p.unexpected()
}

func (p *literalParser) container() (Value, error) {
	p.depth++
	if p.depth > maxValueDepth/2 {
		return nil, limitf("a literal is nested more than %d deep", maxValueDepth/2)
	}
	kind := strings.IndexByte("([{", p.rest[0])
	closing := ")]}"[kind : kind+1]
	p.rest = p.rest[1:]
	items, flag, err := p.items(closing)
	p.depth--
	switch {
	case err != nil:
		return nil, err
	case closing == "]":
		return NewList(items...), nil
	case closing == ")" && len(items) == 1 && !flag:
		return items[0], nil
	case closing == ")":
		return Tuple(items), nil
	case len(items) > 0 && !flag:
		return p.th.newSet(items)
	}
	d := NewDict()
	for i := 0; err == nil && i < len(items); i += 2 {
		err = p.th.store(d, items[i], items[i+1])
	}
	return d, err
}

func (p *literalParser) text() (Value, error) {
	var joined strings.Builder
	for p.rest != "" && (p.rest[0] == '\'' || p.rest[0] == '"') {
		end := closingQuote(p.rest)
		if end < 0 {
			return nil, errNotLiteral
		}
		text, err := unescape(p.rest[1:end])
		tripleQuoted := end == 1 && strings.HasPrefix(p.rest[2:], p.rest[:1])
		if err != nil || tripleQuoted || strings.ContainsAny(p.rest[:end], "\n\r\x00") {
			return nil, errRareLiteral
		}
		joined.WriteString(text)
		p.rest = p.rest[end+1:]
		p.skipSpace()
	}
	return Str(joined.String()), nil
}

func (p *literalParser) number() (v Value, err error) {
	s := p.rest
	length := scanDecimal(s)
	switch {
	case length == 0:
		return nil, p.unexpected()
	case strings.ContainsAny(s[:length], ".eE"):
		v, err = parseFloat(s[:length])
	default:
		v, length, err = scanNumber(s, false)
	}
	p.rest = s[length:]
	return v, err
}
