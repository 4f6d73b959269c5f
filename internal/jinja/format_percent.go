package jinja

import (
	"strings"
	"unicode/utf8"
)

// percentFormatter is Python's format % values.
type percentFormatter struct {
	th      *Thread
	rest    string
	values  Value
	pending []Value
}

func (th *Thread) percentFormat(format string, values Value) (Value, error) {
	p := percentFormatter{th: th, rest: format, values: values, pending: []Value{values}}
	_, isTuple := values.(Tuple)
	_, isText := AsString(values)
	if isTuple {
		p.pending = values.(Tuple)
	} else if _, ok := values.(group); ok {
		return nil, Unsupportedf("%% with an item of groupby")
	}
	var out []byte
	for {
		before, after, found := strings.Cut(p.rest, "%")
		out, p.rest = append(out, before...), after
		if !found {
			break
		}
		text, err := p.conversion()
		if err == nil {
			err = checkTextSize(len(out) + len(text))
		}
		if err != nil {
			return nil, err
		}
		out = append(out, text...)
		th.steps += 2
	}
	if len(p.pending) > 0 {
		// Python overlooks an unused argument if it can be subscripted.
		subscriptable, err := isSequence(values)
		if err != nil {
			return nil, err
		}
		if isTuple || isText || !subscriptable {
			return nil, typeErrorf("not all arguments converted during string formatting")
		}
	}
	return Str(out), th.reserveScanned(max(len(out), len(format)))
}

func (p *percentFormatter) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *percentFormatter) next() (Value, error) {
	if len(p.pending) == 0 {
		return nil, typeErrorf("not enough arguments for format string")
	}
	v := p.pending[0]
	p.pending = p.pending[1:]
	return v, nil
}

// selectKey reads the rest of "(key)", and makes its value the next argument.
func (p *percentFormatter) selectKey() error {
	d, err := needDict(p.values, "the argument of a format with keys")
	if err != nil {
		return err
	}
	depth := 1
	for i := range len(p.rest) {
		switch p.rest[i] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			v, ok := d.GetStr(p.rest[:i])
			if !ok {
				return keyError(Str(p.rest[:i]))
			}
			p.pending, p.rest = []Value{v}, p.rest[i+1:]
			return nil
		}
	}
	return valueErrorf("incomplete format key")
}

func (p *percentFormatter) count() (n int, err error) {
	if !p.accept("*") {
		n, p.rest = leadingCount(p.rest)
		return n, nil
	}
	v, err := p.next()
	if err != nil {
		return 0, err
	}
	return optionalInt(v, 0)
}

func (p *percentFormatter) spec() (spec formatSpec, err error) {
	flags := p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, "-+ #0"))]
	p.rest = p.rest[len(flags):]
	spec = formatSpec{fill: " ", align: '>', precision: -1, alternate: strings.Contains(flags, "#")}
	if strings.Contains(flags, "+") {
		spec.sign = "+"
	} else if strings.Contains(flags, " ") {
		spec.sign = " "
	}
	if spec.width, err = p.count(); err != nil {
		return spec, err
	}
	if p.accept(".") {
		if spec.precision, err = p.count(); err != nil {
			return spec, err
		}
		spec.precision = max(spec.precision, 0)
	}
	_ = p.accept("l") || p.accept("h") || p.accept("L")
	if p.rest == "" {
		return spec, valueErrorf("incomplete format")
	}
	spec.verb, p.rest = p.rest[0], p.rest[1:]
	if spec.width < 0 || strings.Contains(flags, "-") {
		spec.align, spec.width = '<', max(spec.width, -spec.width)
	} else if strings.Contains(flags, "0") && !strings.ContainsRune("srac", rune(spec.verb)) {
		spec.align, spec.fill = '=', "0"
	}
	return spec, checkTextSize(max(spec.width, spec.precision))
}

// conversion formats what follows a percent sign.
func (p *percentFormatter) conversion() (string, error) {
	if p.accept("%") {
		return "%", nil
	}
	if p.accept("(") {
		if err := p.selectKey(); err != nil {
			return "", err
		}
	}
	spec, err := p.spec()
	if err != nil {
		return "", err
	}
	v, err := p.next()
	if err != nil {
		return "", err
	}
	switch spec.verb {
	case 's', 'r', 'a':
		text, err := p.th.convert(v, spec.verb)
		if err != nil {
			return "", err
		}
		return p.th.formatText(text, spec)
	case 'c':
		text, ok := AsString(v)
		if !ok || utf8.RuneCountInString(text) != 1 {
			if text, err = character(v); err != nil {
				return "", err
			}
		}
		return p.th.align("", text, spec)
	case 'd', 'i', 'u', 'x', 'X', 'o':
		return p.integer(v, spec)
	case 'e', 'E', 'f', 'F', 'g', 'G':
		if !isNumber(v) {
			return "", notANumber(v)
		}
		return p.th.formatReal(v, spec)
	}
	return "", valueErrorf("unsupported format character %q", spec.verb)
}

func (p *percentFormatter) integer(v Value, spec formatSpec) (string, error) {
	if !isNumber(v) {
		return "", notANumber(v)
	}
	if _, isFloat := v.(Float); isFloat && strings.ContainsRune("xXo", rune(spec.verb)) {
		return "", typeErrorf("%%%c format: an integer is required, not float", spec.verb)
	}
	v, err := truncate(v)
	if err != nil {
		return "", err
	}
	return p.th.formatInteger(v, spec)
}
