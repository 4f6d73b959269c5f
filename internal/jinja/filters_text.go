package jinja

import (
	"cmp"
	"net/url"
	"strings"
	"unicode/utf8"
)

// softStr is str(), except that it keeps a subclass of str.
func (th *Thread) softStr(v Value) (Value, error) {
	if _, ok := AsString(v); ok {
		return v, nil
	}
	s, err := th.str(v)
	return Str(s), err
}

// callOnText calls a str method on the text of v.
func (th *Thread) callOnText(v Value, name string, args ...Value) (Value, error) {
	v, err := th.softStr(v)
	if err != nil {
		return nil, err
	}
	return methodsOf(v)[name](th, v, Args{Positional: args})
}

func caseFilter(how string) func(*Thread, Value) (Value, error) {
	return func(th *Thread, v Value) (Value, error) {
		s, err := th.str(v)
		if err == nil {
			s, err = th.changeCase(how, s)
		}
		return sameKind(v, s), err
	}
}

func filterTrim(th *Thread, v Value, a boundArgs) (Value, error) {
	if a[0] == nil {
		return th.callOnText(v, "strip")
	}
	return th.callOnText(v, "strip", a[0])
}

func filterCenter(th *Thread, v Value, a boundArgs) (Value, error) {
	return th.callOnText(v, "center", orDefault(a[0], Int(80)))
}

func filterTitle(th *Thread, v Value) (Value, error) {
	s, err := th.str(v)
	if err != nil {
		return nil, err
	}
	isBreak := func(r rune) bool { return isSpace(r) || strings.ContainsRune("-({[<", r) }
	var out strings.Builder
	for s != "" {
		first, size := utf8.DecodeRuneInString(s)
		end := strings.IndexFunc(s, func(r rune) bool { return isBreak(r) != isBreak(first) })
		if end < 0 {
			end = len(s)
		}
		head, headErr := th.changeCase("upper", s[:size])
		tail, tailErr := th.changeCase("lower", s[size:end])
		if err := cmp.Or(headErr, tailErr, th.Step(2)); err != nil {
			return nil, err
		}
		out.WriteString(head + tail)
		s = s[end:]
	}
	return Str(out.String()), th.ReserveText(out.Len())
}

func filterReplace(th *Thread, v Value, a boundArgs) (_ Value, err error) {
	var texts [3]string
	for i, part := range [...]Value{v, a[0], a[1]} {
		if texts[i], err = th.str(part); err != nil {
			return nil, err
		}
	}
	if isAbsent(a[2]) {
		a[2] = nil
	}
	return th.replace(texts[0], texts[1], texts[2], a[2])
}

func filterFormat(th *Thread, v Value, args Args) (Value, error) {
	v, err := th.softStr(v)
	switch {
	case err != nil:
		return nil, err
	case len(args.Keywords) == 0:
		return th.Binary("%", v, Tuple(args.Positional))
	case len(args.Positional) > 0:
		return nil, Errorf("FilterArgumentError", "format takes positional or keyword arguments, not both")
	case args.keyword("value") != nil:
		return nil, typeErrorf("format() got multiple values for argument 'value'")
	}
	values, err := callDict(th, args)
	if err != nil {
		return nil, err
	}
	return th.Binary("%", v, values)
}

// needText is for the filters that Jinja gives their input unconverted.
func needText(v Value, filter string) (string, error) {
	if s, ok := AsString(v); ok {
		return s, nil
	}
	if u, ok := v.(Undefined); ok {
		return "", u.Err()
	}
	if !isData(v) {
		return "", Unsupportedf("%s of a %s", filter, v.Type())
	}
	return "", typeErrorf("%s needs a string, not %s", filter, v.Type())
}

func (th *Thread) lines(s string) ([]string, error) {
	lines := splitLines(s, false)
	th.steps += len(s)/bytesScanned + len(lines)
	return lines, th.reserveItems(len(lines))
}

// indentation is a string as it is, or a number of spaces.
func (th *Thread) indentation(width Value) (string, error) {
	if _, ok := width.(Markup); ok {
		return "", Unsupportedf("indenting with the result of tojson or escape")
	}
	if s, ok := AsString(width); ok {
		return s, nil
	}
	spaces, err := th.Binary("*", Str(" "), width)
	s, _ := AsString(spaces)
	return s, err
}

func filterIndent(th *Thread, v Value, a boundArgs) (Value, error) {
	indent, indentErr := th.indentation(orDefault(a[0], Int(4)))
	s, textErr := needText(v, "indent")
	first, firstErr := optionalBool(a[1])
	blank, blankErr := optionalBool(a[2])
	lines, linesErr := th.lines(s + "\n")
	if err := cmp.Or(indentErr, textErr, firstErr, blankErr, linesErr); err != nil {
		return nil, err
	}
	if err := th.ReserveText(len(s) + saturatedProduct(len(lines), len(indent))); err != nil {
		return nil, err
	}
	var out strings.Builder
	out.Grow(len(s) + len(lines)*len(indent))
	for i, line := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		if i == 0 && first || i > 0 && (blank || line != "") {
			out.WriteString(indent)
		}
		out.WriteString(line)
	}
	return sameKind(v, out.String()), nil
}

func filterTruncate(th *Thread, v Value, a boundArgs) (Value, error) {
	if isAbsent(a[3]) {
		a[3] = nil
	}
	length, lengthErr := optionalInt(a[0], 255)
	killWords, flagErr := optionalBool(a[1])
	end, isText := orDefault(a[2], Str("...")).(Str)
	leeway, leewayErr := optionalInt(a[3], 5)
	if cmp.Or(lengthErr, flagErr, leewayErr) != nil || !isText {
		return nil, Unsupportedf("truncate with arguments of unusual types")
	}
	kept := length - utf8.RuneCountInString(string(end))
	if kept < 0 || leeway < 0 {
		return nil, Errorf("AssertionError", "truncate needs a length of at least that of its end, and a leeway of at least 0")
	}
	if size, err := filterLength(th, v); err != nil || int(size.(Int)) <= length+leeway {
		return v, err
	}
	s, ok := AsString(v)
	if !ok {
		return nil, Unsupportedf("truncate of a %s", v.Type())
	}
	s = newRuneText(s).between(0, kept)
	if !killWords {
		s, _, _ = strings.CutLast(s, " ")
	}
	return th.concatenate(sameKind(v, s), end)
}

func isWordRune(r rune) bool { return r == '_' || isAlphanumeric(r) }

func filterWordCount(th *Thread, v Value) (Value, error) {
	s, err := th.str(v)
	count := 0
	for range strings.FieldsFuncSeq(s, func(r rune) bool { return !isWordRune(r) }) {
		count++
	}
	return Int(count), cmp.Or(err, checkStable(s), th.Step(len(s)/4))
}

func filterSafe(th *Thread, v Value) (Value, error) {
	s, err := th.str(v)
	return Markup(s), err
}

func filterEscape(th *Thread, v Value) (Value, error) {
	s, err := th.str(v)
	s = escapeUnlessMarkup(v, s)
	return Markup(s), cmp.Or(err, th.reserveScanned(len(s)))
}

func filterForceEscape(th *Thread, v Value) (Value, error) {
	s, err := th.str(v)
	if err != nil {
		return nil, err
	}
	return filterEscape(th, Str(s))
}

var jsonHTMLEscaper = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`)

func filterToJSON(th *Thread, v Value, a boundArgs) (_ Value, err error) {
	e := jsonEncoder{th: th, sortKeys: true, indented: !isAbsent(a[0])}
	if _, isText := AsString(v); e.indented && !isText { // Python ignores the indent of a string
		if e.indent, err = th.indentation(a[0]); err != nil {
			return nil, err
		}
	}
	if err := e.value(v); err != nil {
		return nil, err
	}
	text := jsonHTMLEscaper.Replace(string(e.out))
	th.steps += len(text) / 4
	return Markup(text), th.ReserveText(len(text))
}

// filterPprint handles what fits on one line.
func filterPprint(th *Thread, v Value) (Value, error) {
	const lineWidth = 80
	text, err := th.repr(v)
	if err != nil {
		return nil, err
	}
	if utf8.RuneCountInString(text) > lineWidth {
		return nil, Unsupportedf("pprint of a value that is longer than one line")
	}
	if v, err = th.withSortedKeys(v); err == nil {
		text, err = th.repr(v)
	}
	return Str(text), err
}

func (th *Thread) withSortedKeys(v Value) (Value, error) {
	if is[group](v) { // pprint leaves it to its own repr()
		return v, nil
	}
	v, err := concrete(v)
	if err != nil {
		return nil, err
	}
	if d, ok := v.(*Dict); ok {
		keys, sorted := d.snapshot(viewKeys), NewDict()
		if th.sortBy(keys, keys, false) != nil {
			return nil, Unsupportedf("pprint of a dict with keys of mixed types")
		}
		for i := 0; err == nil && i < len(keys); i++ {
			value, _, _ := d.Get(keys[i])
			if value, err = th.withSortedKeys(value); err == nil {
				err = sorted.Set(keys[i], value)
			}
		}
		return sorted, err
	}
	if items, ok := sequenceItems(v); ok {
		items, err = mapItems(items, th.withSortedKeys)
		return sameSequence(v, items), err
	}
	return v, nil
}

func filterURLEncode(th *Thread, v Value) (Value, error) {
	quote := func(v Value) (string, error) {
		s, err := th.str(v)
		s = url.QueryEscape(s)
		return s, cmp.Or(err, th.reserveScanned(len(s)))
	}
	v, err := concrete(v)
	if err != nil {
		return nil, err
	}
	if _, isText := AsString(v); isText || isNumber(v) || isAbsent(v) {
		s, err := quote(v)
		return Str(strings.ReplaceAll(strings.ReplaceAll(s, "+", "%20"), "%2F", "/")), err
	}
	if d, ok := v.(*Dict); ok {
		v = &dictView{d, viewItems}
	}
	var fields []Value
	err = th.each(v, func(item Value) error {
		pair, err := th.unpack(item, 2)
		if err != nil {
			return err
		}
		key, keyErr := quote(pair[0])
		value, valueErr := quote(pair[1])
		fields = append(fields, Str(key+"="+value))
		return cmp.Or(keyErr, valueErr)
	})
	if err != nil {
		return nil, err
	}
	return th.join("&", fields)
}
