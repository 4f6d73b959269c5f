package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type strFunc = func(th *Thread, s string, a boundArgs) (Value, error)

func newStrMethods() map[string]method {
	methods := map[string]method{"format": strFormat, "format_map": strFormatMap}
	onText := func(fn strFunc) func(*Thread, Value, boundArgs) (Value, error) {
		return func(th *Thread, self Value, a boundArgs) (Value, error) {
			s, _ := AsString(self)
			if err := th.scan(len(s)); err != nil {
				return nil, err
			}
			return fn(th, s, a)
		}
	}
	positional := func(name string, fn strFunc, parameters ...string) {
		methods[name] = positionalMethod(name, onText(fn), parameters...)
	}
	for _, name := range []string{"upper", "lower", "casefold", "capitalize", "title", "swapcase"} {
		positional(name, func(th *Thread, s string, _ boundArgs) (Value, error) {
			s, err := th.changeCase(name, s)
			return Str(s), err
		})
	}
	for name, holds := range strPredicates {
		positional(name, func(_ *Thread, s string, _ boundArgs) (Value, error) {
			if err := checkPredicate(name, s); err != nil {
				return nil, err
			}
			return Bool(holds(s)), nil
		})
	}
	positional("strip", strStrip(true, true), "chars?")
	positional("lstrip", strStrip(true, false), "chars?")
	positional("rstrip", strStrip(false, true), "chars?")
	methods["startswith"] = positionalMethod("startswith", strHasAffix(strings.HasPrefix), "prefix", "start?", "end?")
	methods["endswith"] = positionalMethod("endswith", strHasAffix(strings.HasSuffix), "suffix", "start?", "end?")
	positional("removeprefix", strRemoveAffix(strings.TrimPrefix), "prefix")
	positional("removesuffix", strRemoveAffix(strings.TrimSuffix), "suffix")
	positional("find", strFind(strings.Index, false), "sub", "start?", "end?")
	positional("rfind", strFind(strings.LastIndex, false), "sub", "start?", "end?")
	positional("index", strFind(strings.Index, true), "sub", "start?", "end?")
	positional("rindex", strFind(strings.LastIndex, true), "sub", "start?", "end?")
	positional("count", strCount, "sub", "start?", "end?")
	positional("partition", strPartition(false), "sep")
	positional("rpartition", strPartition(true), "sep")
	positional("ljust", strJustify(func(int, int) int { return 0 }), "width", "fillchar?")
	positional("rjust", strJustify(func(missing, _ int) int { return missing }), "width", "fillchar?")
	positional("center", strCenter, "width", "fillchar?")
	positional("zfill", strZfill, "width")
	positional("join", strJoin, "iterable")
	positional("replace", strReplace, "old", "new", "count?")
	methods["split"] = namedMethod("split", onText(strSplit(false)), "sep?", "maxsplit?")
	methods["rsplit"] = namedMethod("rsplit", onText(strSplit(true)), "sep?", "maxsplit?")
	methods["splitlines"] = namedMethod("splitlines", onText(strSplitLines), "keepends?")
	methods["expandtabs"] = namedMethod("expandtabs", onText(strExpandTabs), "tabsize?")
	return withUnsupported(methods, "encode maketrans translate")
}

// newMarkupMethods has the methods on which the versions of MarkupSafe agree.
func newMarkupMethods() map[string]method {
	methods := withUnsupported(map[string]method{}, "escape unescape striptags")
	for name, plain := range strMethods {
		switch name {
		case "startswith", "endswith", "find", "rfind", "index", "rindex", "count":
			methods[name] = plain
		case "upper", "lower", "capitalize", "title", "swapcase", "strip", "lstrip", "rstrip", "replace", "center", "zfill":
			methods[name] = keepingMarkup(name, plain)
		default:
			methods[name] = nil
			if strPredicates[name] != nil {
				methods[name] = plain
			}
		}
	}
	return methods
}

func keepingMarkup(name string, plain method) method {
	return func(th *Thread, self Value, args Args) (Value, error) {
		for i, arg := range args.Positional {
			s, isText := AsString(arg)
			if escaped := name == "replace" && i == 1 || name == "center" && i == 1; escaped && !isText || escapeUnlessMarkup(arg, s) != s {
				return nil, Unsupportedf("%s() on the result of tojson or escape, with an argument that it may escape; append ~ '' to it first", name)
			}
		}
		v, err := plain(th, self, args)
		s, _ := AsString(v)
		return Markup(s), err
	}
}

func every(holds func(rune) bool) func(string) bool {
	return func(s string) bool {
		return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return !holds(r) })
	}
}

func onlyCase(wanted func(rune) bool) func(string) bool {
	return func(s string) bool {
		return strings.ContainsFunc(s, wanted) && !strings.ContainsFunc(s, func(r rune) bool { return isCased(r) && !wanted(r) })
	}
}

var strPredicates = map[string]func(string) bool{
	"isalnum":     every(isAlphanumeric),
	"isalpha":     every(unicode.IsLetter),
	"isascii":     isASCII,
	"isdecimal":   every(unicode.IsDigit),
	"isdigit":     every(unicode.IsDigit),
	"isnumeric":   every(unicode.IsNumber),
	"isspace":     every(isSpace),
	"islower":     onlyCase(isLower),
	"isupper":     onlyCase(isUpper),
	"isprintable": func(s string) bool { return s == "" || every(unicode.IsPrint)(s) },
	"isidentifier": func(s string) bool {
		return every(func(r rune) bool { return r == '_' || isAlphanumeric(r) })(s) && !isDigit(s[0])
	},
	"istitle": func(s string) bool {
		afterCased := false
		for _, r := range s {
			if isCased(r) && isLower(r) != afterCased {
				return false
			}
			afterCased = isCased(r)
		}
		return strings.ContainsFunc(s, isCased)
	},
}

// checkPredicate refuses characters for which Go lacks the property that Python uses.
func checkPredicate(name, s string) error {
	for _, r := range s {
		if r >= utf8.RuneSelf && (name == "isidentifier" || name == "isdigit" && unicode.Is(unicode.No, r) || name == "isnumeric" && unicode.Is(unicode.Han, r)) {
			return Unsupportedf("%s() of the character %q", name, r)
		}
	}
	return checkStable(s)
}

func strStrip(left, right bool) strFunc {
	return func(th *Thread, s string, a boundArgs) (Value, error) {
		strips := isSpace
		if !isAbsent(a[0]) {
			chars, err := needString(a[0], "the characters to strip")
			if err == nil {
				err = th.scan(saturatedProduct(len(s), 1+len(chars)/bytesScanned) * 2)
			}
			if err != nil {
				return nil, err
			}
			strips = func(r rune) bool { return strings.ContainsRune(chars, r) }
		}
		if left {
			s = strings.TrimLeftFunc(s, strips)
		}
		if right {
			s = strings.TrimRightFunc(s, strips)
		}
		return Str(s), nil
	}
}

// window applies the start and end arguments of a search. offset is the
// window's position, or -1 if not even an empty string fits there.
func window(s string, startArg, endArg Value) (part string, offset int, err error) {
	if startArg == nil {
		return s, 0, nil
	}
	text := newRuneText(s)
	start, end, err := searchBounds(startArg, endArg, text.length)
	if start > end || err != nil {
		return "", -1, err
	}
	return text.between(start, end), start, nil
}

func searchBounds(startArg, endArg Value, length int) (start, end int, err error) {
	if start, err = sliceIndex(startArg, 0); err == nil {
		end, err = sliceIndex(endArg, length)
	}
	if start < 0 {
		start = max(0, start+length)
	}
	if end < 0 {
		end = max(0, end+length)
	}
	return start, min(end, length), err
}

func strHasAffix(has func(s, affix string) bool) func(*Thread, Value, boundArgs) (Value, error) {
	return func(th *Thread, self Value, a boundArgs) (Value, error) {
		s, _ := AsString(self)
		if a[1] != nil { // only then is the whole string read
			th.steps += len(s) / bytesScanned
		}
		s, offset, err := window(s, a[1], a[2])
		if err != nil {
			return nil, err
		}
		affixes, ok := a[0].(Tuple)
		if !ok {
			affixes = a[:1]
		}
		for _, v := range affixes {
			affix, err := needString(v, "a prefix or suffix")
			if err == nil {
				err = th.Step(1 + len(affix)/bytesPerStep)
			}
			if err != nil || offset >= 0 && has(s, affix) {
				return Bool(true), err
			}
		}
		return Bool(false), nil
	}
}

func strRemoveAffix(remove func(s, affix string) string) strFunc {
	return func(_ *Thread, s string, a boundArgs) (Value, error) {
		affix, err := needString(a[0], "a prefix or suffix")
		return Str(remove(s, affix)), err
	}
}

func searchArguments(s string, a boundArgs) (part, sub string, offset int, err error) {
	if sub, err = needString(a[0], "the text to look for"); err == nil {
		part, offset, err = window(s, a[1], a[2])
	}
	return part, sub, offset, err
}

func strFind(index func(s, sub string) int, mustFind bool) strFunc {
	return func(_ *Thread, s string, a boundArgs) (Value, error) {
		s, sub, offset, err := searchArguments(s, a)
		if err != nil {
			return nil, err
		}
		if i := index(s, sub); i >= 0 && offset >= 0 {
			return Int(offset + utf8.RuneCountInString(s[:i])), nil
		}
		if mustFind {
			return nil, valueErrorf("substring not found")
		}
		return Int(-1), nil
	}
}

func strCount(_ *Thread, s string, a boundArgs) (Value, error) {
	s, sub, offset, err := searchArguments(s, a)
	if offset < 0 {
		return Int(0), err
	}
	return Int(strings.Count(s, sub)), err
}

func needSeparator(v Value) (string, error) {
	separator, err := needString(v, "the separator")
	if separator == "" && err == nil {
		return "", valueErrorf("empty separator")
	}
	return separator, err
}

func strPartition(fromRight bool) strFunc {
	return func(_ *Thread, s string, a boundArgs) (Value, error) {
		separator, err := needSeparator(a[0])
		i := strings.Index(s, separator)
		switch {
		case i < 0 && fromRight:
			return Tuple{Str(""), Str(""), Str(s)}, err
		case i < 0:
			return Tuple{Str(s), Str(""), Str("")}, err
		case fromRight:
			i = strings.LastIndex(s, separator)
		}
		return Tuple{Str(s[:i]), Str(separator), Str(s[i+len(separator):])}, err
	}
}

func strJustify(leftShare func(missing, width int) int) strFunc {
	return func(th *Thread, s string, a boundArgs) (Value, error) {
		width, err := optionalInt(a[0], 0)
		if err != nil {
			return nil, err
		}
		fill, ok := AsString(orDefault(a[1], Str(" ")))
		if !ok || utf8.RuneCountInString(fill) != 1 {
			return nil, typeErrorf("the fill character must be exactly one character long")
		}
		missing := max(0, width-utf8.RuneCountInString(s))
		left := leftShare(missing, width)
		s, err = th.pad(s, fill, left, missing-left)
		return Str(s), err
	}
}

var strCenter = strJustify(func(missing, width int) int { return missing/2 + missing&width&1 })

func strZfill(th *Thread, s string, a boundArgs) (Value, error) {
	width, err := optionalInt(a[0], 0)
	if err != nil {
		return nil, err
	}
	sign := 0
	if strings.HasPrefix(s, "-") || strings.HasPrefix(s, "+") {
		sign = 1
	}
	digits, err := th.pad(s[sign:], "0", max(0, width-utf8.RuneCountInString(s)), 0)
	return Str(s[:sign] + digits), err
}

func strJoin(th *Thread, s string, a boundArgs) (Value, error) {
	items, err := th.elements(a[0])
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		if _, err := needString(item, "each item to join"); err != nil {
			return nil, err
		}
	}
	return th.join(s, items)
}

func strReplace(th *Thread, s string, a boundArgs) (Value, error) {
	old, err := needString(a[0], "the text to replace")
	if err != nil {
		return nil, err
	}
	replacement, err := needString(a[1], "the replacement")
	if err != nil {
		return nil, err
	}
	return th.replace(s, old, replacement, a[2])
}

func (th *Thread) replace(s, old, replacement string, limit Value) (Value, error) {
	n, err := optionalInt(limit, -1)
	if err != nil {
		return nil, err
	}
	if found := strings.Count(s, old); n < 0 || n > found {
		n = found
	}
	th.steps += n/2 + len(s)/bytesScanned
	if err := th.ReserveText(len(s) - n*len(old) + saturatedProduct(n, len(replacement))); err != nil {
		return nil, err
	}
	return Str(strings.Replace(s, old, replacement, n)), nil
}

func strSplit(fromRight bool) strFunc {
	return func(th *Thread, s string, a boundArgs) (Value, error) {
		splits, err := optionalInt(a[1], -1)
		if err != nil {
			return nil, err
		}
		if splits < 0 || splits > maxItems {
			splits = maxItems
		}
		if isAbsent(a[0]) {
			return th.stringList(splitSpace(s, splits, fromRight))
		}
		separator, err := needSeparator(a[0])
		if err != nil {
			return nil, err
		}
		if !fromRight {
			return th.stringList(strings.SplitN(s, separator, min(splits, strings.Count(s, separator))+1))
		}
		var parts []string
		for i := strings.LastIndex(s, separator); i >= 0 && len(parts) < splits; i = strings.LastIndex(s, separator) {
			parts, s = append(parts, s[i+len(separator):]), s[:i]
		}
		parts = append(parts, s)
		slices.Reverse(parts)
		return th.stringList(parts)
	}
}

func splitSpace(s string, splits int, fromRight bool) (parts []string) {
	trim, index := strings.TrimLeftFunc, strings.IndexFunc
	if fromRight {
		trim, index = strings.TrimRightFunc, strings.LastIndexFunc
	}
	for s = trim(s, isSpace); s != ""; s = trim(s, isSpace) {
		switch i := index(s, isSpace); {
		case i < 0 || len(parts) == splits:
			parts, s = append(parts, s), ""
		case fromRight:
			parts, s = append(parts, strings.TrimLeftFunc(s[i:], isSpace)), s[:i]
		default:
			parts, s = append(parts, s[:i]), s[i:]
		}
	}
	if fromRight {
		slices.Reverse(parts)
	}
	return parts
}

func (th *Thread) stringList(parts []string) (Value, error) {
	th.steps += len(parts)
	if err := th.reserveItems(len(parts)); err != nil {
		return nil, err
	}
	items := make([]Value, len(parts))
	for i, part := range parts {
		items[i] = Str(part)
	}
	return NewList(items...), nil
}

func strSplitLines(th *Thread, s string, a boundArgs) (Value, error) {
	keepEnds, err := intFlag(a[0])
	if err != nil {
		return nil, err
	}
	return th.stringList(splitLines(s, keepEnds))
}

func strExpandTabs(th *Thread, s string, a boundArgs) (Value, error) {
	size, err := optionalInt(a[0], 8)
	if err == nil {
		err = th.ReserveText(len(s) + saturatedProduct(1+strings.Count(s, "\t"), max(size, -size)))
	}
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	column := 0
	for _, r := range s {
		switch {
		case r != '\t':
			out.WriteRune(r)
			column++
			if r == '\n' || r == '\r' {
				column = 0
			}
		case size > 0:
			out.WriteString(strings.Repeat(" ", size-column%size))
			column = 0
		}
	}
	return Str(out.String()), nil
}
