package jinja

import (
	"strconv"
	"strings"
)

// braceFormatter is str.format as Jinja's sandbox runs it: fields are looked up
// by Jinja's rules.
type braceFormatter struct {
	th        *Thread
	args      Args
	mapping   Value // of format_map
	automatic int   // how many {} there were
	manual    bool
}

func strFormat(th *Thread, self Value, args Args) (Value, error) {
	return (&braceFormatter{th: th, args: args}).run(self)
}

func strFormatMap(th *Thread, self Value, args Args) (Value, error) {
	a, err := args.bindPositional("format_map", "mapping")
	if err != nil {
		return nil, err
	}
	return (&braceFormatter{th: th, mapping: a[0]}).run(self)
}

func (b *braceFormatter) run(self Value) (Value, error) {
	format, _ := AsString(self)
	text, err := b.expand(format, 0)
	if m, ok := self.(marker); ok {
		return marker{m.class, text}, err
	}
	return Str(text), err
}

func (b *braceFormatter) expand(format string, depth int) (string, error) {
	if depth > 2 {
		return "", valueErrorf("max string recursion exceeded")
	}
	b.th.steps += len(format) / bytesScanned
	var out []byte
	for {
		i := strings.IndexAny(format, "{}")
		if i < 0 {
			return string(append(out, format...)), b.th.ReserveText(len(out) + len(format))
		}
		brace := format[i : i+1]
		out, format = append(out, format[:i]...), format[i+1:]
		if rest, doubled := strings.CutPrefix(format, brace); doubled {
			out, format = append(out, brace...), rest
			continue
		}
		if brace == "}" {
			return "", valueErrorf("single '}' encountered in format string")
		}
		field, rest, err := parseField(format)
		if err != nil {
			return "", err
		}
		text, err := b.render(field, depth)
		if err == nil {
			err = checkTextSize(len(out) + len(text))
		}
		if err != nil {
			return "", err
		}
		out, format = append(out, text...), rest
	}
}

type braceField struct {
	name, spec string
	conversion byte
}

var errMalformedField = valueErrorf("a field in the format string is malformed or not closed")

// parseField reads what follows an opening brace.
func parseField(s string) (field braceField, rest string, err error) {
	end := 0
	for ; end < len(s) && !strings.Contains("{}:!", s[end:end+1]); end++ {
		if s[end] == '[' {
			closing := strings.IndexByte(s[end:], ']')
			if closing < 0 {
				return field, "", errMalformedField
			}
			end += closing
		}
	}
	field.name, s = s[:end], s[end:]
	if len(s) > 2 && s[0] == '!' && strings.Contains("sra", s[1:2]) {
		field.conversion, s = s[1], s[2:]
	}
	if rest, closed := strings.CutPrefix(s, "}"); closed {
		return field, rest, nil
	}
	for i, depth := 1, 1; i < len(s) && s[0] == ':'; i++ {
		switch s[i] {
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				field.spec = s[1:i]
				return field, s[i+1:], nil
			}
		}
	}
	return field, "", errMalformedField
}

func (b *braceFormatter) render(field braceField, depth int) (string, error) {
	if err := b.th.Step(4 + len(b.args.Keywords)/16); err != nil {
		return "", err
	}
	v, err := b.lookup(field.name)
	if err != nil {
		return "", err
	}
	if field.conversion != 0 {
		text, err := b.th.convert(v, field.conversion)
		if err != nil {
			return "", err
		}
		v = Str(text)
	}
	spec, err := b.expand(field.spec, depth+1)
	if err != nil {
		return "", err
	}
	return b.th.format(v, spec)
}

// fieldKey is an int if text is all digits, and otherwise the text.
func fieldKey(text string) (Value, error) {
	if n, rest := leadingCount(text); rest == "" && text != "" && len(text) < 9 {
		return Int(n), nil
	}
	if strPredicates["isnumeric"](text) {
		return nil, Unsupportedf("the index '%s'", text)
	}
	return Str(text), nil
}

func (b *braceFormatter) lookup(name string) (Value, error) {
	if name == "" {
		name = strconv.Itoa(b.automatic)
		b.automatic++
	} else if _, rest := leadingCount(name); rest == "" {
		b.manual = true
	}
	if b.manual && b.automatic > 0 {
		return nil, valueErrorf("cannot mix automatic field numbering and manual field specification")
	}
	first, path := cutFieldPath(name)
	if first == "" {
		return nil, Unsupportedf("the field '%s', whose meaning depends on Python's version", name)
	}
	v, err := b.argument(first)
	for path != "" && err == nil {
		b.th.steps++
		var part string
		separator := path[0]
		if separator == '[' {
			part, path, _ = strings.Cut(path[1:], "]")
		} else {
			part, path = cutFieldPath(path[1:])
		}
		var key Value
		if part == "" || separator != '[' && separator != '.' {
			return nil, errMalformedField
		} else if separator == '.' {
			v, err = GetAttr(v, part)
		} else if key, err = fieldKey(part); err == nil {
			v, err = b.th.getItem(v, key)
		}
	}
	return v, err
}

func cutFieldPath(s string) (first, rest string) {
	if i := strings.IndexAny(s, ".["); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

func (b *braceFormatter) argument(name string) (Value, error) {
	key, err := fieldKey(name)
	if err != nil {
		return nil, err
	}
	if i, ok := key.(Int); ok {
		if int(i) >= len(b.args.Positional) {
			return nil, Errorf("IndexError", "the format string needs more than %d argument(s)", len(b.args.Positional))
		}
		return b.args.Positional[i], nil
	}
	v := b.args.keyword(name)
	if b.mapping != nil {
		d, err := needDict(b.mapping, "the argument of format_map")
		if err != nil {
			return nil, err
		}
		v, _ = d.GetStr(name)
	}
	if v == nil {
		return nil, keyError(key)
	}
	return v, nil
}
