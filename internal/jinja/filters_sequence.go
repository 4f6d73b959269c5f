package jinja

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

type transform = func(Value) (Value, error)

func identity(v Value) (Value, error) { return v, nil }

func mapItems(items []Value, fn transform) (mapped []Value, err error) {
	mapped = make([]Value, len(items))
	for i := 0; err == nil && i < len(items); i++ {
		mapped[i], err = fn(items[i])
	}
	return mapped, err
}

// getter returns the function that reads a dotted path of attributes.
// fallback replaces what is undefined.
func (th *Thread) getter(path, fallback Value) (transform, error) {
	if isAbsent(path) {
		return identity, nil
	}
	keys := []Value{path}
	if s, ok := AsString(path); ok {
		if len(s) > maxPathBytes {
			return nil, errPathSize
		}
		keys = keys[:0]
		for part := range strings.SplitSeq(s, ".") {
			key, err := fieldKey(part)
			if err != nil {
				return nil, err
			}
			keys = append(keys, key)
		}
	}
	return func(v Value) (_ Value, err error) {
		for _, key := range keys {
			if v, err = th.getItem(v, key); err != nil {
				return nil, err
			}
			if isUndefined(v) && !isAbsent(fallback) {
				v = fallback
			}
		}
		return v, th.Step(len(keys))
	}, th.Step(len(keys))
}

const maxPathBytes = 1000

var errPathSize = limitf("an attribute path is longer than %d bytes", maxPathBytes)

// keyGetter is getter for a key that ignores case, unless caseSensitive is true.
func (th *Thread) keyGetter(path, fallback, caseSensitive Value) (transform, error) {
	get, err := th.getter(path, fallback)
	exact, flagErr := optionalBool(caseSensitive)
	if err := cmp.Or(err, flagErr); exact || err != nil {
		return get, err
	}
	return func(v Value) (Value, error) {
		v, err := get(v)
		if s, ok := AsString(v); ok && err == nil {
			lower, err := th.changeCase("lower", s)
			if lower == s {
				return v, err
			}
			return Str(lower), err
		}
		return v, err
	}, nil
}

func filterLength(th *Thread, v Value) (Value, error) {
	if s, ok := AsString(v); ok {
		th.steps += len(s) / bytesScanned / 4
	}
	n, err := Len(v)
	return Int(n), err
}

func filterList(th *Thread, v Value) (Value, error) {
	items, err := th.Collect(v)
	return NewList(items...), err
}

func filterFirst(th *Thread, v Value) (Value, error) {
	var c cursor
	if err := c.start(v); err != nil {
		return nil, err
	}
	item, _, err := c.next(th)
	return orUndefined(item, "the first item"), err
}

func filterLast(th *Thread, v Value) (Value, error) {
	if _, isText := AsString(v); isText {
		item, err := th.element(v, -1)
		return orUndefined(item, "the last item"), err
	}
	backwards, err := th.reversed(v)
	if backwards == nil {
		return nil, cmp.Or(err, typeErrorf("'%s' object is not reversible", v.Type()))
	}
	item, _, err := backwards()
	return orUndefined(item, "the last item"), err
}

// reversed is Python's reversed(). It returns nil for what is not reversible.
func (th *Thread) reversed(v Value) (nextFunc, error) {
	switch v.(type) {
	case *iterator, *set, NoneType, Bool, Int, BigInt, Float:
		return nil, nil
	case *List, Tuple, *Dict, *dictView, rangeValue, Undefined, Mapping, group:
	default:
		return nil, Unsupportedf("reversing a %s", v.Type())
	}
	var origin cursor
	if err := origin.start(v); err != nil {
		return nil, err
	}
	source := origin.source
	view, isView := source.(*dictView)
	if isView {
		source = Tuple(view.dict.snapshot(viewKeys))
		th.steps += view.dict.Len()
	}
	remaining, _ := Len(orDefault(source, v))
	return func() (Value, bool, error) {
		if isView && view.dict.version != origin.version {
			return nil, false, Unsupportedf("changing the keys of a dict while iterating over it in reverse")
		}
		if remaining == 0 {
			return nil, false, nil
		}
		remaining--
		item, err := th.element(source, int64(remaining))
		if isView {
			id, _ := keyID(item)
			item = view.kind.of(&view.dict.entries[view.dict.find(id)])
		}
		return item, item != nil, err
	}, nil
}

func filterReverse(th *Thread, v Value) (Value, error) {
	if _, isText := AsString(v); isText {
		return th.slice(v, [3]Value{2: Int(-1)})
	}
	if backwards, err := th.reversed(v); backwards != nil || err != nil {
		return NewIterator("reversed", backwards), err
	}
	items, err := th.Collect(v)
	slices.Reverse(items)
	return NewList(items...), err
}

// attributeItems collects one attribute of each item.
func (th *Thread) attributeItems(v, path Value) ([]Value, error) {
	items, err := th.elements(v)
	if isAbsent(path) || err != nil {
		return items, err
	}
	get, err := th.getter(path, nil)
	if err != nil {
		return nil, err
	}
	return mapItems(items, get)
}

func filterJoin(th *Thread, v Value, a boundArgs) (Value, error) {
	separator, err := th.str(orDefault(a[0], Str("")))
	if err != nil {
		return nil, err
	}
	items, err := th.attributeItems(v, a[1])
	if err != nil {
		return nil, err
	}
	return th.join(separator, items)
}

func filterSum(th *Thread, v Value, a boundArgs) (Value, error) {
	total := orDefault(a[1], Int(0))
	if _, isText := AsString(total); isText {
		return nil, typeErrorf("sum cannot add strings; use join")
	}
	isInexact := func(v Value) bool { return v.Type() != "int" }
	if s, ok := v.(*set); ok && isAbsent(a[0]) && !isInexact(total) && !slices.ContainsFunc(s.members.snapshot(viewKeys), isInexact) {
		v = &s.members
	}
	items, err := th.attributeItems(v, a[0])
	if err != nil {
		return nil, err
	}
	lost := 0.0 // to rounding. From 3.12 on, Python adds it back.
	for _, item := range items {
		before := total
		if total, err = th.Binary("+", total, item); err != nil {
			return nil, err
		}
		if sum, ok := total.(Float); ok && isNumber(before) && isNumber(item) {
			x, _ := toFloat(before)
			y, _ := toFloat(item)
			if math.Abs(x) < math.Abs(y) {
				x, y = y, x
			}
			lost += x - float64(sum) + y
		}
	}
	if sum, ok := total.(Float); ok && isFinite(lost) && sum+Float(lost) != sum {
		return nil, Unsupportedf("a sum of floats whose last digit depends on Python's version")
	}
	return total, nil
}

// sortedItems returns the items of v and their keys, both in order.
func (th *Thread) sortedItems(v Value, key transform, reverse bool) (items, keys []Value, err error) {
	if items, err = th.CollectUnordered(v); err != nil {
		return nil, nil, err
	}
	if keys, err = mapItems(items, key); err != nil {
		return nil, nil, err
	}
	if err := th.sortBy(items, keys, reverse); err != nil {
		return nil, nil, err
	}
	// Ties would show the order of a set.
	if _, isSet := v.(*set); isSet {
		for i := 1; i < len(keys); i++ {
			if tied, err := th.equal(keys[i-1], keys[i]); tied || err != nil {
				return nil, nil, cmp.Or(err, errSetOrder)
			}
		}
	}
	return items, keys, nil
}

func filterSort(th *Thread, v Value, a boundArgs) (Value, error) {
	reverse, err := intFlag(a[0])
	if err != nil {
		return nil, err
	}
	paths := []Value{a[2]}
	if s, ok := AsString(a[2]); ok {
		if len(s) > maxPathBytes {
			return nil, errPathSize
		}
		paths = paths[:0]
		for path := range strings.SplitSeq(s, ",") {
			paths = append(paths, Str(path))
		}
	}
	getters := make([]transform, len(paths))
	for i, path := range paths {
		if getters[i], err = th.keyGetter(path, nil, a[1]); err != nil {
			return nil, err
		}
	}
	// Even one key goes in a tuple, where equal values need no order.
	items, _, err := th.sortedItems(v, func(item Value) (_ Value, err error) {
		key := make(Tuple, len(getters))
		for i := 0; err == nil && i < len(key); i++ {
			key[i], err = getters[i](item)
		}
		return key, cmp.Or(err, th.reserveItems(len(key)))
	}, reverse)
	return NewList(items...), err
}

func filterDictSort(th *Thread, v Value, a boundArgs) (Value, error) {
	by, _ := AsString(orDefault(a[1], Str("key")))
	position := slices.Index([]string{"key", "value"}, by)
	if position < 0 {
		return nil, Errorf("FilterArgumentError", `dictsort sorts by either "key" or "value"`)
	}
	d, dictErr := needDict(v, "the input of dictsort")
	key, keyErr := th.keyGetter(Int(position), nil, a[0])
	reverse, flagErr := intFlag(a[2])
	if err := cmp.Or(dictErr, keyErr, flagErr); err != nil {
		return nil, err
	}
	items, _, err := th.sortedItems(&dictView{d, viewItems}, key, reverse)
	return NewList(items...), err
}

func extremeFilter(op string) func(*Thread, Value, boundArgs) (Value, error) {
	return func(th *Thread, v Value, a boundArgs) (Value, error) {
		key, err := th.keyGetter(a[1], nil, a[0])
		if err != nil {
			return nil, err
		}
		if _, isSet := v.(*set); isSet {
			items, _, err := th.sortedItems(v, key, false)
			if err != nil {
				return nil, err
			}
			v = Tuple(items)
		}
		var best, bestKey Value
		err = th.each(v, func(item Value) error {
			k, err := key(item)
			better := best == nil
			if !better && err == nil {
				better, err = th.compare(op, k, bestKey)
			}
			if better {
				best, bestKey = item, k
			}
			return err
		})
		return orUndefined(best, "the extreme of no items"), err
	}
}

// group is an item of groupby: a named tuple.
type group struct {
	grouper Value
	list    *List
}

func (group) Type() string                 { return "_GroupTuple" }
func (g group) tuple() Tuple               { return Tuple{g.grouper, g.list} }
func (g group) Elements() ([]Value, error) { return g.tuple(), nil }

func (g group) Attr(name string) (Value, error) {
	switch name {
	case "grouper":
		return g.grouper, nil
	case "list":
		return g.list, nil
	}
	return attribute(g.tuple(), name)
}

func filterGroupBy(th *Thread, v Value, a boundArgs) (Value, error) {
	key, err := th.keyGetter(a[0], a[1], a[2])
	if err != nil {
		return nil, err
	}
	grouper, _ := th.getter(a[0], a[1])
	items, keys, err := th.sortedItems(v, key, false)
	if err != nil {
		return nil, err
	}
	groups := NewList()
	for start, end := 0, 1; start < len(items); start, end = end, end+1 {
		for ; end < len(items); end++ {
			if same, err := th.equalElement(keys[start], keys[end]); err != nil {
				return nil, err
			} else if !same {
				break
			}
		}
		name, err := grouper(items[start])
		if err != nil {
			return nil, err
		}
		groups.Items = append(groups.Items, group{name, NewList(items[start:end:end]...)})
	}
	return groups, th.allocate(len(groups.Items) * 4 * bytesPerItem)
}
