package jinja

import (
	"math"
	"strings"
	"unicode/utf16"
)

// DumpJSON is Python's json.dumps with its default separators and ensure_ascii.
func DumpJSON(v Value, sortKeys bool) (string, error) {
	e := jsonEncoder{th: new(Thread), sortKeys: sortKeys}
	err := e.value(v)
	return string(e.out), err
}

type jsonEncoder struct {
	th       *Thread
	out      []byte
	sortKeys bool
	indented bool
	indent   string
	level    int
}

func (e *jsonEncoder) value(v Value) error {
	if err := checkTextSize(len(e.out)); err != nil {
		return err
	}
	if s, ok := AsString(v); ok {
		e.quote(s)
		return nil
	}
	if s, ok := jsonScalar(v); ok {
		e.out = append(e.out, s...)
		return e.th.Step(len(s) / 4)
	}
	v, err := concrete(v)
	if err != nil {
		return err
	}
	if items, ok := sequenceItems(v); ok {
		return e.container("[]", len(items), func(i int) error { return e.value(items[i]) })
	}
	if d, ok := v.(*Dict); ok {
		return e.dict(d)
	}
	if !isData(v) {
		return Unsupportedf("writing a %s as JSON", v.Type())
	}
	return typeErrorf("Object of type %s is not JSON serializable", v.Type())
}

func jsonScalar(v Value) (string, bool) {
	switch v := v.(type) {
	case NoneType:
		return "null", true
	case Bool:
		if v {
			return "true", true
		}
		return "false", true
	case Int, BigInt:
		s, _ := ToStr(v)
		return s, true
	case Float:
		if math.IsNaN(float64(v)) {
			return "NaN", true
		}
		return strings.Replace(formatFloat(float64(v)), "inf", "Infinity", 1), true
	}
	return "", false
}

func (e *jsonEncoder) dict(d *Dict) error {
	pairs := d.snapshot(viewItems)
	if e.sortKeys {
		if err := e.th.sortBy(pairs, d.snapshot(viewKeys), false); err != nil {
			return err
		}
	}
	return e.container("{}", len(pairs), func(i int) error {
		pair := pairs[i].(Tuple)
		key, ok := AsString(pair[0])
		if !ok {
			if key, ok = jsonScalar(pair[0]); !ok {
				return typeErrorf("keys must be str, int, float, bool or None, not %s", pair[0].Type())
			}
		}
		e.quote(key)
		e.out = append(e.out, ": "...)
		return e.value(pair[1])
	})
}

func (e *jsonEncoder) container(brackets string, n int, write func(i int) error) error {
	if err := e.th.descend(n); err != nil {
		return err
	}
	defer e.th.ascend()
	e.out = append(e.out, brackets[0])
	e.level++
	for i := range n {
		switch {
		case i > 0 && e.indented:
			e.out = append(e.out, ',')
		case i > 0:
			e.out = append(e.out, ", "...)
		}
		e.newline()
		if err := write(i); err != nil {
			return err
		}
	}
	e.level--
	if n > 0 {
		e.newline()
	}
	e.out = append(e.out, brackets[1])
	return checkTextSize(len(e.out))
}

func (e *jsonEncoder) newline() {
	if !e.indented {
		return
	}
	e.out = append(e.out, '\n')
	for i := 0; i < e.level && len(e.out) <= maxTextBytes; i++ {
		e.out = append(e.out, e.indent...)
	}
}

func (e *jsonEncoder) quote(s string) {
	e.out = append(e.out, '"')
	for _, r := range s {
		switch short := strings.IndexRune("\"\\\n\r\t\b\f", r); {
		case short >= 0:
			e.out = append(e.out, '\\', `"\nrtbf`[short])
		case r >= ' ' && r <= '~':
			e.out = append(e.out, byte(r))
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			e.out = appendEscapedRune(appendEscapedRune(e.out, high), low)
		default:
			e.out = appendHex(append(e.out, `\u`...), r, 4)
		}
	}
	e.out = append(e.out, '"')
}
