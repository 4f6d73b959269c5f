package jinja

import (
	"math"
	"strings"
)

// method is a builtin method, filter or test. It must not change args.
type method func(th *Thread, self Value, args Args) (Value, error)

// The public attributes of Python's types. A nil method is one that Python has
// and this package lacks.
var strMethods, markupMethods, listMethods, tupleMethods, dictMethods, setMethods, otherAttributes map[string]method

// The tables refer to functions that refer to the tables, so they cannot be
// initialised where they are declared.
func init() {
	strMethods, listMethods, tupleMethods = newStrMethods(), newListMethods(), newTupleMethods()
	dictMethods, setMethods, markupMethods = newDictMethods(), newSetMethods(), newMarkupMethods()
	otherAttributes = withUnsupported(map[string]method{},
		"as_integer_ratio bit_count bit_length conjugate denominator from_bytes from_number fromhex hex imag is_integer numerator real to_bytes "+
			"count index start step stop isdisjoint mapping close send throw gi_code gi_frame gi_running gi_suspended gi_yieldfrom")
	filters, tests = newFilters(), newTests()
}

func withUnsupported(methods map[string]method, names string) map[string]method {
	for name := range strings.FieldsSeq(names) {
		methods[name] = nil
	}
	return methods
}

// methodsOf returns nil for a value that is not one of Python's own.
func methodsOf(v Value) map[string]method {
	switch v.(type) {
	case Str, marker:
		return strMethods
	case *List:
		return listMethods
	case *Dict:
		return dictMethods
	case Tuple:
		return tupleMethods
	case *set:
		return setMethods
	case Markup:
		return markupMethods
	case Bool, Int, BigInt, Float, rangeValue, *dictView, *iterator:
		return otherAttributes
	}
	return nil
}

type boundMethod struct {
	self Value
	call method
}

func (*boundMethod) Type() string { return "builtin_function_or_method" }

func (m *boundMethod) Call(th *Thread, args Args) (Value, error) { return m.call(th, m.self, args) }

func isDunder(name string) bool {
	return strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__")
}

// attribute is Python's getattr(). It returns nil if there is no such attribute.
func attribute(v Value, name string) (Value, error) {
	unsupported := func() (Value, error) { return nil, Unsupportedf("the attribute '%s' of a %s", name, v.Type()) }
	if u, ok := v.(Undefined); ok && !isDunder(name) {
		return nil, u.Err()
	}
	if isDunder(name) {
		return unsupported()
	}
	host, hasAttrs := v.(HasAttrs)
	if hasAttrs {
		if found, err := host.Attr(name); found != nil || err != nil {
			return found, err
		}
	}
	if lazy, ok := v.(Mapping); ok {
		if _, isMethod := dictMethods[name]; !isMethod {
			return nil, nil
		}
		d, err := lazy.AsDict()
		if err != nil {
			return nil, err
		}
		return attribute(d, name)
	}
	m, exists := methodsOf(v)[name]
	switch {
	case m != nil:
		return &boundMethod{v, m}, nil
	case exists || !hasAttrs && !isData(v):
		return unsupported()
	}
	return nil, nil
}

// GetAttr is Jinja's v.name: the attribute, else the item, else an Undefined.
func GetAttr(v Value, name string) (Value, error) {
	found, err := attribute(v, name)
	if found == nil && err == nil {
		found, err = strItem(v, name)
	}
	if found == nil && err == nil {
		found = Undefined{name, v.Type()}
	}
	return found, err
}

// strItem is v[name]. It returns nil if there is no such item.
func strItem(v Value, name string) (Value, error) {
	if host, ok := v.(HasItems); ok {
		if found, err := host.Item(Str(name)); found != nil || err != nil {
			return found, err
		}
	}
	v, err := concrete(v)
	if d, ok := v.(*Dict); ok && err == nil {
		found, _ := d.GetStr(name)
		return found, nil
	}
	return nil, err
}

// GetItem is Jinja's v[key]: the item, else the attribute, else an Undefined.
func GetItem(v, key Value) (Value, error) { return new(Thread).getItem(v, key) }

func (th *Thread) getItem(v, key Value) (found Value, err error) {
	name, isName := AsString(key)
	if u, ok := v.(Undefined); ok {
		return nil, u.Err()
	} else if !isName {
		found, err = th.item(v, key)
	} else if found, err = strItem(v, name); found == nil && err == nil {
		found, err = attribute(v, name)
	}
	th.steps += len(name) / bytesPerStep
	if found != nil || err != nil {
		return found, err
	}
	if !isName {
		name = "[" + key.Type() + "]"
		if isNumber(key) {
			name, _ = ToStr(key)
		}
	}
	return Undefined{name, v.Type()}, nil
}

// item is v[key] for a key that is no string. It returns nil if there is none.
func (th *Thread) item(v, key Value) (Value, error) {
	host, hasItems := v.(HasItems)
	if hasItems {
		if found, err := host.Item(key); found != nil || err != nil {
			return found, err
		}
	}
	v, err := concrete(v)
	if err != nil {
		return nil, err
	}
	if d, ok := v.(*Dict); ok {
		found, err := th.lookup(d, key)
		if err != nil && hasKind(err, "TypeError") {
			return nil, nil
		}
		return found, err
	}
	if !hasItems && !isData(v) {
		return nil, Unsupportedf("a subscript of a %s", v.Type())
	}
	index, ok := asInt(key)
	if !ok {
		return nil, nil
	}
	return th.element(v, index)
}

func (th *Thread) element(v Value, index int64) (Value, error) {
	position := func(length int) (int, bool) {
		if index < 0 {
			index += int64(length)
		}
		return int(index), index >= 0 && index < int64(length)
	}
	if items, ok := sequenceItems(v); ok {
		if i, ok := position(len(items)); ok {
			return items[i], nil
		}
	} else if r, ok := v.(rangeValue); ok {
		if i, ok := position(r.length); ok {
			return r.at(i), nil
		}
	} else if s, ok := AsString(v); ok {
		text := newRuneText(s)
		if i, ok := position(text.length); ok {
			return sameKind(v, text.between(i, i+1)), th.scan(len(s) / 4)
		}
		return nil, th.scan(len(s) / 4)
	}
	return nil, nil
}

// sliceIndex converts a bound of a slice. One that is too large is clipped.
func sliceIndex(v Value, otherwise int) (int, error) {
	const far = math.MaxInt32
	if isAbsent(v) {
		return otherwise, nil
	}
	if b, ok := v.(BigInt); ok {
		return b.n.Sign() * far, nil
	}
	n, ok := asInt(v)
	if !ok {
		return 0, typeErrorf("slice indices must be integers or None, not %s", v.Type())
	}
	return int(max(-far, min(far, n))), nil
}

// span is the positions that a slice selects.
type span struct{ start, stop, step, count int }

func newSpan(bounds [3]Value, length int) (s span, err error) {
	if s.step, err = sliceIndex(bounds[2], 1); err != nil {
		return s, err
	}
	if s.step == 0 {
		return s, valueErrorf("slice step cannot be zero")
	}
	low, high := 0, length
	ends := [2]int{low, high}
	if s.step < 0 {
		low, high = -1, length-1
		ends = [2]int{high, low}
	}
	for i := range ends {
		if isAbsent(bounds[i]) {
			continue
		}
		if ends[i], err = sliceIndex(bounds[i], 0); err != nil {
			return s, err
		}
		if ends[i] < 0 {
			ends[i] += length
		}
		ends[i] = max(low, min(high, ends[i]))
	}
	s.start, s.stop = ends[0], ends[1]
	s.count = int(rangeLength(int64(s.start), int64(s.stop), int64(s.step)))
	return s, nil
}

func pick[T any](items []T, s span) []T {
	picked := make([]T, s.count)
	for i := range picked {
		picked[i] = items[s.start+i*s.step]
	}
	return picked
}

func (th *Thread) slice(v Value, bounds [3]Value) (Value, error) {
	if s, ok := AsString(v); ok {
		text := newRuneText(s)
		sp, err := newSpan(bounds, text.length)
		switch {
		case err != nil:
			return nil, err
		case sp.step == 1:
			return sameKind(v, text.between(sp.start, sp.start+sp.count)), th.scan(len(s) / 4)
		}
		th.steps += len(s) / 4
		return sameKind(v, string(pick([]rune(s), sp))), th.ReserveText(len(s))
	}
	switch v := v.(type) {
	case *List, Tuple:
		items, _ := sequenceItems(v)
		sp, err := newSpan(bounds, len(items))
		if err != nil {
			return nil, err
		}
		return sameSequence(v, pick(items, sp)), th.reserveItems(sp.count)
	case rangeValue:
		return v.slice(bounds)
	case Undefined:
		return nil, v.Err()
	}
	if !isData(v) {
		return nil, Unsupportedf("a slice of a %s", v.Type())
	}
	return nil, typeErrorf("a '%s' object cannot be sliced", v.Type())
}

// sameSequence returns items as a tuple if like is one, and else as a list.
func sameSequence(like Value, items []Value) Value {
	if _, ok := like.(Tuple); ok {
		return Tuple(items)
	}
	return NewList(items...)
}

// sameKind returns s as Markup if like is, and else as a plain string.
func sameKind(like Value, s string) Value {
	if _, ok := like.(Markup); ok {
		return Markup(s)
	}
	return Str(s)
}
