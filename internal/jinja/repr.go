package jinja

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"
)

// ToStr is Python's str().
func ToStr(v Value) (string, error) {
	if s, ok := v.(Str); ok {
		return string(s), nil
	}
	return new(Thread).str(v)
}

// Repr is Python's repr().
func Repr(v Value) (string, error) { return new(Thread).repr(v) }

func (th *Thread) str(v Value) (string, error) {
	if s, ok := AsString(v); ok {
		return s, nil
	}
	switch v := v.(type) {
	case Int:
		return strconv.FormatInt(int64(v), 10), nil
	case Undefined:
		return "", nil
	case Stringer:
		return v.Str()
	}
	return th.repr(v)
}

func (th *Thread) repr(v Value) (string, error) {
	text, err := th.appendRepr(nil, v)
	if err != nil {
		return "", err
	}
	th.steps += len(text) / bytesScanned
	return string(text), th.ReserveText(len(text))
}

func (th *Thread) appendRepr(out []byte, v Value) ([]byte, error) {
	if err := checkTextSize(len(out)); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case NoneType:
		return append(out, "None"...), nil
	case Undefined:
		return append(out, "Undefined"...), nil
	case Bool:
		if v {
			return append(out, "True"...), nil
		}
		return append(out, "False"...), nil
	case Int:
		return strconv.AppendInt(out, int64(v), 10), nil
	case BigInt:
		return v.n.Append(out, 10), th.Step(v.n.BitLen() / 16)
	case Float:
		return append(out, formatFloat(float64(v))...), nil
	case Str:
		return appendQuoted(out, string(v))
	case marker:
		return appendQuoted(out, v.text)
	case Markup:
		out, err := appendQuoted(append(out, "Markup("...), string(v))
		return append(out, ')'), err
	case *List:
		return th.appendItems(out, "[", v.Items, "]")
	case Tuple:
		if len(v) == 1 {
			return th.appendItems(out, "(", v, ",)")
		}
		return th.appendItems(out, "(", v, ")")
	case group:
		return th.appendRepr(out, v.tuple())
	case *Dict:
		return th.appendDict(out, v)
	case *namespace:
		out, err := th.appendDict(append(out, "<Namespace "...), &v.attributes)
		return append(out, '>'), err
	case *dictView:
		return th.appendItems(out, v.Type()+"([", v.dict.snapshot(v.kind), "])")
	case *set:
		switch v.members.Len() {
		case 0:
			return append(out, "set()"...), nil
		case 1:
			return th.appendItems(out, "{", v.members.snapshot(viewKeys), "}")
		}
		return nil, errSetOrder
	case rangeValue:
		if v.step == 1 {
			return fmt.Appendf(out, "range(%d, %d)", v.start, v.stop), nil
		}
		return fmt.Appendf(out, "range(%d, %d, %d)", v.start, v.stop, v.step), nil
	case Reprer:
		s, err := v.Repr()
		return append(out, s...), err
	case Mapping:
		d, err := v.AsDict()
		if err != nil {
			return nil, err
		}
		return th.appendDict(out, d)
	case *iterator:
		return nil, Unsupportedf("printing a %s, which shows a memory address in Python; add | list", v.Type())
	}
	return nil, Unsupportedf("printing a %s", v.Type())
}

func (th *Thread) appendItems(out []byte, open string, items []Value, closing string) ([]byte, error) {
	err := th.descend(len(items))
	if err != nil {
		return nil, err
	}
	defer th.ascend()
	out = append(out, open...)
	for i, item := range items {
		if i > 0 {
			out = append(out, ", "...)
		}
		if out, err = th.appendRepr(out, item); err != nil {
			return nil, err
		}
	}
	return append(out, closing...), nil
}

func (th *Thread) appendDict(out []byte, d *Dict) ([]byte, error) {
	err := th.descend(d.Len())
	if err != nil {
		return nil, err
	}
	defer th.ascend()
	out = append(out, '{')
	separator := ""
	for key, value := range d.All() {
		if out, err = th.appendRepr(append(out, separator...), key); err != nil {
			return nil, err
		}
		if out, err = th.appendRepr(append(out, ": "...), value); err != nil {
			return nil, err
		}
		separator = ", "
	}
	return append(out, '}'), nil
}

// stableRunes are the characters of Unicode 13, which Python 3.10 uses. How
// Python treats a later one depends on its version.
var stableRunes = rangetable.Assigned("13.0.0")

// reclassifiedRunes changed their case or category after Unicode 13.
const reclassifiedRunes = "\u10fc\u1734\uab69"

func checkStable(s string) error {
	for _, r := range s {
		if r >= utf8.RuneSelf && (!unicode.Is(stableRunes, r) || strings.ContainsRune(reclassifiedRunes, r)) {
			return Unsupportedf("the character %U, whose properties depend on Python's version", r)
		}
	}
	return nil
}

func appendQuoted(out []byte, s string) ([]byte, error) {
	if err := checkStable(s); err != nil {
		return nil, err
	}
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	out = append(out, byte(quote))
	for _, r := range s {
		switch {
		case r == quote || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r == '\t':
			out = append(out, `\t`...)
		case unicode.IsPrint(r):
			out = utf8.AppendRune(out, r)
		default:
			out = appendEscapedRune(out, r)
		}
	}
	return append(out, byte(quote)), nil
}

func appendEscapedRune(out []byte, r rune) []byte {
	switch {
	case r <= 0xff:
		return appendHex(append(out, `\x`...), r, 2)
	case r <= 0xffff:
		return appendHex(append(out, `\u`...), r, 4)
	}
	return appendHex(append(out, `\U`...), r, 8)
}

func appendHex(out []byte, r rune, digits int) []byte {
	for shift := 4 * (digits - 1); shift >= 0; shift -= 4 {
		out = append(out, "0123456789abcdef"[r>>shift&15])
	}
	return out
}

// formatFloat is Python's repr() of a float.
func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, 64) + ".0"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
