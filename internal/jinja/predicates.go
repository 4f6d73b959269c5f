package jinja

import "strings"

// newTests returns Jinja's tests, as in "x is defined".
func newTests() map[string]method {
	table := map[string]method{}
	add := func(name string, holds func(th *Thread, v, argument Value) (bool, error), parameters ...string) {
		table[name] = namedMethod(name, func(th *Thread, v Value, a boundArgs) (Value, error) {
			result, err := holds(th, v, a[0])
			return Bool(result), err
		}, parameters...)
	}
	for name, holds := range map[string]func(Value) bool{
		"defined":   func(v Value) bool { return !isUndefined(v) },
		"undefined": isUndefined,
		"none":      is[NoneType],
		"boolean":   is[Bool],
		"true":      func(v Value) bool { return v == Bool(true) },
		"false":     func(v Value) bool { return v == Bool(false) },
		"integer":   func(v Value) bool { return is[Int](v) || is[BigInt](v) || is[IntSubclass](v) },
		"float":     is[Float],
		"number":    func(v Value) bool { return isNumber(v) || is[IntSubclass](v) },
		"string":    func(v Value) bool { return is[Str](v) || is[Markup](v) || is[marker](v) },
		"escaped":   is[Markup],
		"callable":  func(v Value) bool { return is[Callable](v) || isUndefined(v) },
	} {
		table[name] = noArguments(name, func(_ *Thread, v Value) (Value, error) { return Bool(holds(v)), nil })
	}
	for name, holds := range map[string]func(Value) (bool, error){"mapping": isMapping, "iterable": isIterable, "sequence": isSequence} {
		add(name, func(_ *Thread, v, _ Value) (bool, error) { return holds(v) })
	}
	for _, name := range []string{"lower", "upper"} {
		add(name, func(th *Thread, v, _ Value) (bool, error) {
			result, err := th.callOnText(v, "is"+name)
			return result == Bool(true), err
		})
	}
	add("odd", func(th *Thread, v, _ Value) (bool, error) { return th.leaves(v, Int(2), 1) })
	add("even", func(th *Thread, v, _ Value) (bool, error) { return th.leaves(v, Int(2), 0) })
	add("divisibleby", func(th *Thread, v, divisor Value) (bool, error) { return th.leaves(v, divisor, 0) }, "num")
	add("filter", func(th *Thread, v, _ Value) (bool, error) { return th.names(filters, v) })
	add("test", func(th *Thread, v, _ Value) (bool, error) { return th.names(tests, v) })
	add("sameas", func(th *Thread, v, other Value) (bool, error) { return th.identical(v, other) }, "other")
	add("in", func(th *Thread, v, container Value) (bool, error) { return th.contains(container, v) }, "seq")
	for _, names := range []string{"== eq equalto", "!= ne", "> gt greaterthan", ">= ge", "< lt lessthan", "<= le"} {
		aliases := strings.Fields(names)
		for _, name := range aliases {
			table[name] = positionalMethod(name, func(th *Thread, v Value, a boundArgs) (Value, error) {
				holds, err := th.compare(aliases[0], v, a[0])
				return Bool(holds), err
			}, "other")
		}
	}
	return table
}

func is[T any](v Value) bool {
	_, ok := v.(T)
	return ok
}

// leaves reports whether v % divisor equals remainder.
func (th *Thread) leaves(v, divisor Value, remainder Int) (bool, error) {
	result, err := th.Binary("%", v, divisor)
	if err != nil {
		return false, err
	}
	return th.equal(result, remainder)
}

func (th *Thread) names(table map[string]method, v Value) (bool, error) {
	id, err := th.keyID(v)
	return table[id] != nil, err
}

// identical is Python's "is".
func (th *Thread) identical(a, b Value) (bool, error) {
	hasIdentity := func(v Value) bool {
		return is[NoneType](v) || is[Bool](v) || is[*List](v) || is[*set](v) || is[*namespace](v) || is[*Dict](v) && !is[Mapping](a) && !is[Mapping](b)
	}
	if hasIdentity(a) || hasIdentity(b) {
		return a == b, nil
	}
	if equal, err := th.equal(a, b); err == nil && (a.Type() != b.Type() || !equal && !is[Float](a)) {
		return false, nil
	}
	return false, Unsupportedf("sameas between equal values of type %s, which depends on how Python stores them", a.Type())
}

// classify answers a test for a host's value. ordinary is the answer that
// follows from its capabilities.
func classify(v Value, test string, ordinary bool) (bool, error) {
	if host, ok := v.(Classifier); ok {
		return host.Is(test)
	}
	if is[Mapping](v) {
		return true, nil
	}
	// Python's answer depends on methods that the capabilities do not show.
	if is[HasItems](v) && !is[Sequence](v) || test == "sequence" && is[Sequence](v) && !is[HasItems](v) {
		return false, Unsupportedf("the test '%s' on a %s", test, v.Type())
	}
	return ordinary, nil
}

func isMapping(v Value) (bool, error) { return classify(v, "mapping", is[*Dict](v)) }

func isIterable(v Value) (bool, error) {
	return classify(v, "iterable", isData(v) && !isNumber(v) && !is[NoneType](v) || is[Sequence](v) || is[*loop](v))
}

// isSequence reports whether v has a length and can be subscripted.
func isSequence(v Value) (bool, error) {
	switch v.(type) {
	case Str, Markup, marker, *List, Tuple, *Dict, rangeValue, Undefined, group:
		return true, nil
	}
	return classify(v, "sequence", is[Sequence](v))
}
