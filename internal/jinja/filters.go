package jinja

import (
	"fmt"
	"math"
	"math/big"
)

var filters, tests map[string]method

func newFilters() map[string]method {
	table := map[string]method{
		"as_text":    markerFilter("as_text", markerText),
		"as_native":  markerFilter("as_native", markerNative),
		"as_bool":    markerFilter("as_bool", markerBool),
		"as_number":  markerFilter("as_number", markerNumber),
		"format":     filterFormat,
		"map":        filterMap,
		"select":     selectFilter(true, false),
		"reject":     selectFilter(false, false),
		"selectattr": selectFilter(true, true),
		"rejectattr": selectFilter(false, true),
	}
	for name, fn := range map[string]func(*Thread, Value) (Value, error){
		"abs":         func(_ *Thread, v Value) (Value, error) { return unary("abs", v) },
		"capitalize":  caseFilter("capitalize"),
		"escape":      filterEscape,
		"first":       filterFirst,
		"forceescape": filterForceEscape,
		"is_list":     filterIsList,
		"items":       filterItems,
		"last":        filterLast,
		"length":      filterLength,
		"list":        filterList,
		"lower":       caseFilter("lower"),
		"pprint":      filterPprint,
		"reverse":     filterReverse,
		"safe":        filterSafe,
		"string":      (*Thread).softStr,
		"title":       filterTitle,
		"upper":       caseFilter("upper"),
		"urlencode":   filterURLEncode,
		"wordcount":   filterWordCount,
	} {
		table[name] = noArguments(name, fn)
	}
	add := func(name string, fn func(*Thread, Value, boundArgs) (Value, error), parameters ...string) {
		table[name] = namedMethod(name, fn, parameters...)
	}
	add("attr", filterAttr, "name")
	add("batch", filterBatch, "linecount", "fill_with?")
	add("center", filterCenter, "width?")
	add("default", filterDefault, "default_value?", "boolean?")
	add("dictsort", filterDictSort, "case_sensitive?", "by?", "reverse?")
	add("filesizeformat", filterFileSize, "binary?")
	add("float", filterFloat, "default?")
	add("groupby", filterGroupBy, "attribute", "default?", "case_sensitive?")
	add("indent", filterIndent, "width?", "first?", "blank?")
	add("int", filterInt, "default?", "base?")
	add("join", filterJoin, "d?", "attribute?")
	add("max", extremeFilter(">"), "case_sensitive?", "attribute?")
	add("min", extremeFilter("<"), "case_sensitive?", "attribute?")
	add("replace", filterReplace, "old", "new", "count?")
	add("round", filterRound, "precision?", "method?")
	add("slice", filterSlice, "slices", "fill_with?")
	add("sort", filterSort, "reverse?", "case_sensitive?", "attribute?")
	add("sum", filterSum, "attribute?", "start?")
	add("tojson", filterToJSON, "indent?")
	add("trim", filterTrim, "chars?")
	add("truncate", filterTruncate, "length?", "killwords?", "end?", "leeway?")
	add("unique", filterUnique, "case_sensitive?", "attribute?")
	add("wordwrap", filterWordWrap, "width?", "break_long_words?", "wrapstring?", "break_on_hyphens?")
	table["count"], table["d"], table["e"] = table["length"], table["default"], table["escape"]
	for _, name := range []string{"random", "striptags", "urlize", "xmlattr"} {
		table[name] = func(*Thread, Value, Args) (Value, error) { return nil, Unsupportedf("the %s filter", name) }
	}
	return table
}

func filterDefault(_ *Thread, v Value, a boundArgs) (Value, error) {
	fallback := orDefault(a[0], Str(""))
	if isUndefined(v) {
		return fallback, nil
	}
	if ifFalse, err := optionalBool(a[1]); !ifFalse || err != nil {
		return v, err
	}
	if holds, err := Truth(v); holds || err != nil {
		return v, err
	}
	return fallback, nil
}

func filterAttr(_ *Thread, v Value, a boundArgs) (Value, error) {
	name, err := needString(a[0], "the attribute's name")
	if err != nil {
		return nil, err
	}
	found, err := attribute(v, name)
	return orDefault(found, Undefined{name, v.Type()}), err
}

func filterIsList(_ *Thread, v Value) (Value, error) {
	_, ok := v.(*List)
	return Bool(ok), nil
}

func filterInt(th *Thread, v Value, a boundArgs) (Value, error) {
	if text, ok := AsString(v); ok {
		th.steps += len(text)
		if base, err := optionalInt(a[1], 10); err == nil {
			if n, err := parseInt(text, base); !hasKind(err, "ValueError") {
				return n, err
			}
		}
	} else if isNumber(v) {
		if n, err := truncate(v); !hasKind(err, "ValueError") {
			return n, err
		}
	}
	f, err := th.float(v)
	if err == nil {
		f, err = truncate(f)
	}
	if hasKind(err, "TypeError", "ValueError", "OverflowError") {
		return orDefault(a[0], Int(0)), nil
	}
	return f, err
}

// float is Python's float().
func (th *Thread) float(v Value) (Value, error) {
	if text, ok := AsString(v); ok {
		th.steps += len(text) / 4
		return parseFloat(text)
	}
	if u, ok := v.(Undefined); ok {
		return nil, u.Err()
	}
	if !isNumber(v) {
		return nil, notANumber(v)
	}
	f, err := toFloat(v)
	return Float(f), err
}

func filterFloat(th *Thread, v Value, a boundArgs) (Value, error) {
	f, err := th.float(v)
	if hasKind(err, "TypeError", "ValueError") {
		return orDefault(a[0], Float(0)), nil
	}
	return f, err
}

func filterRound(th *Thread, v Value, a boundArgs) (Value, error) {
	precision := orDefault(a[0], Int(0))
	how, _ := AsString(orDefault(a[1], Str("common")))
	th.steps += 50
	if how == "common" {
		return round(v, precision)
	}
	if how != "ceil" && how != "floor" {
		return nil, Errorf("FilterArgumentError", "method must be common, ceil or floor")
	}
	if !isNumber(v) {
		return nil, notANumber(v)
	}
	scale, err := th.Binary("**", Int(10), precision)
	if err == nil {
		v, err = th.Binary("*", v, scale)
	}
	if err != nil {
		return nil, err
	}
	if f, ok := v.(Float); ok && how == "ceil" {
		v = Float(math.Ceil(float64(f)))
	} else if ok {
		v = Float(math.Floor(float64(f)))
	}
	if v, err = truncate(v); err != nil {
		return nil, err
	}
	return th.Binary("/", v, scale)
}

func filterFileSize(th *Thread, v Value, a boundArgs) (Value, error) {
	v, err := th.float(v)
	if err != nil {
		return nil, err
	}
	binary, err := optionalBool(a[0])
	if err != nil {
		return nil, err
	}
	size, base, prefixes, unitName := float64(v.(Float)), int64(1000), "kMGTPEZY", "B"
	if binary {
		base, prefixes, unitName = 1024, "KMGTPEZY", "iB"
	}
	switch {
	case !isFinite(size):
		return nil, Unsupportedf("filesizeformat of inf or nan")
	case size == 1:
		return Str("1 Byte"), nil
	case size < float64(base):
		whole, _ := truncate(v)
		return th.join(" ", []Value{whole, Str("Bytes")})
	}
	th.steps += 50
	unit, i := big.NewInt(base*base), 0
	for ; i < len(prefixes)-1 && compareNumbers(v, NewInt(unit)) >= 0; i++ {
		unit.Mul(unit, big.NewInt(base))
	}
	divisor, _ := unit.Float64()
	amount := unsignedReal(float64(base)*size/divisor, formatSpec{verb: 'f', precision: 1})
	return Str(fmt.Sprintf("%s %c%s", amount, prefixes[i], unitName)), nil
}
