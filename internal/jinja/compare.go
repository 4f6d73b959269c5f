package jinja

import (
	"cmp"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
)

// Equal is Python's ==.
func Equal(a, b Value) (bool, error) { return new(Thread).equal(a, b) }

func (th *Thread) equal(a, b Value) (bool, error) {
	if x, ok := AsString(a); ok {
		if y, ok := AsString(b); ok {
			th.steps += min(len(x), len(y)) / bytesPerStep
			return x == y, nil
		}
	} else if isNumber(a) && isNumber(b) {
		return compareNumbers(a, b) == 0, nil
	}
	if e, ok := a.(Equaler); ok {
		return e.Equal(b)
	}
	if e, ok := b.(Equaler); ok {
		return e.Equal(a)
	}
	if isSingleton(a) || isSingleton(b) {
		return reflect.TypeOf(a) == reflect.TypeOf(b), nil
	}
	a, err := concrete(a)
	if err != nil {
		return false, err
	}
	if b, err = concrete(b); err != nil {
		return false, err
	}
	if equal, handled, err := th.equalContainers(a, b); handled {
		return equal, err
	}
	switch {
	case samePointer(a, b):
		return true, nil
	case isData(a) && (isData(b) || isOpaque(b)), isOpaque(a) && isData(b):
		return false, nil
	}
	return false, Unsupportedf("comparing a %s with a %s", a.Type(), b.Type())
}

func (th *Thread) equalContainers(a, b Value) (equal, handled bool, err error) {
	switch x := a.(type) {
	case *List:
		if y, ok := b.(*List); ok {
			equal, err = th.equalItems(x.Items, y.Items)
			return equal, true, err
		}
	case Tuple:
		if y, ok := b.(Tuple); ok {
			equal, err = th.equalItems(x, y)
			return equal, true, err
		}
	case *Dict:
		if y, ok := b.(*Dict); ok {
			equal, err = th.equalDicts(x, y)
			return equal, true, err
		}
	case rangeValue:
		y, ok := b.(rangeValue)
		return ok && x.length == y.length && (x.length == 0 || x.start == y.start && (x.length == 1 || x.step == y.step)), ok, nil
	case *set, *dictView:
		if isSetLike(a) && isSetLike(b) {
			order, err := th.compareSets(a, b)
			return order == 0, true, err
		}
	}
	return false, false, nil
}

func isSingleton(v Value) bool {
	switch v.(type) {
	case NoneType, Undefined:
		return true
	}
	return false
}

// isData reports whether v has one of Python's own types, all of whose
// behaviour this package knows.
func isData(v Value) bool {
	switch v.(type) {
	case NoneType, Undefined, Bool, Int, BigInt, Float, Str, Markup, marker, Tuple, *List, *Dict, *dictView, *set, rangeValue, *iterator:
		return true
	}
	return false
}

// isOpaque reports whether v is one of Jinja's objects that equal no data.
func isOpaque(v Value) bool {
	switch v.(type) {
	case *namespace, *cycler, *loop, *macro, *builtin, *boundMethod:
		return true
	}
	return false
}

func samePointer(a, b Value) bool {
	return reflect.TypeOf(a).Kind() == reflect.Pointer && a == b
}

// equalElement is == within a container, where Python tries identity first.
func (th *Thread) equalElement(a, b Value) (bool, error) {
	switch x := a.(type) {
	case *List, *Dict:
		if a == b {
			return true, nil
		}
	case Float:
		if y, ok := b.(Float); ok && math.IsNaN(float64(x)) && math.IsNaN(float64(y)) {
			return false, Unsupportedf("comparing nan with nan within a container")
		}
	}
	return th.equal(a, b)
}

func (th *Thread) equalItems(a, b []Value) (bool, error) {
	if len(a) != len(b) {
		return false, nil
	}
	i, err := th.firstDifference(a, b)
	return i == len(a), err
}

func (th *Thread) firstDifference(a, b []Value) (int, error) {
	n := min(len(a), len(b))
	if err := th.descend(n); err != nil {
		return 0, err
	}
	defer th.ascend()
	for i := range n {
		if equal, err := th.equalElement(a[i], b[i]); !equal || err != nil {
			return i, err
		}
	}
	return n, nil
}

func (th *Thread) equalDicts(a, b *Dict) (bool, error) {
	if a.Len() != b.Len() {
		return false, nil
	}
	if err := th.descend(a.Len()); err != nil {
		return false, err
	}
	defer th.ascend()
	for _, e := range a.entries {
		if e.key == nil {
			continue
		}
		th.steps += len(e.id) / bytesPerStep
		other, ok := b.GetStr(e.id)
		if !ok {
			return false, nil
		}
		if equal, err := th.equalElement(e.value, other); !equal || err != nil {
			return false, err
		}
	}
	return true, nil
}

// unordered is the order of two values of which neither is less, equal or greater.
const unordered = 2

// order returns -1, 0, 1 or unordered. op only names the operator in errors.
func (th *Thread) order(op string, a, b Value) (int, error) {
	if isNumber(a) && isNumber(b) {
		return compareNumbers(a, b), nil
	}
	if x, ok := AsString(a); ok {
		if y, ok := AsString(b); ok {
			th.steps += min(len(x), len(y)) / bytesPerStep
			return strings.Compare(x, y), nil
		}
	}
	if x, ok := sequenceItems(a); ok {
		if y, ok := sequenceItems(b); ok && a.Type() == b.Type() {
			return th.orderItems(op, x, y)
		}
	}
	if isSetLike(a) && isSetLike(b) {
		return th.compareSets(a, b)
	}
	if err := undefinedOperand(a, b); err != nil {
		return 0, err
	}
	if o, ok := a.(Orderer); ok {
		order, err := o.Compare(b)
		return cmp.Compare(order, 0), err
	}
	if o, ok := b.(Orderer); ok {
		order, err := o.Compare(a)
		return cmp.Compare(0, order), err
	}
	if !isData(a) || !isData(b) {
		return 0, Unsupportedf("ordering a %s and a %s", a.Type(), b.Type())
	}
	return 0, typeErrorf("'%s' not supported between instances of '%s' and '%s'", op, a.Type(), b.Type())
}

func undefinedOperand(a, b Value) error {
	if u, ok := a.(Undefined); ok {
		return u.Err()
	}
	if u, ok := b.(Undefined); ok {
		return u.Err()
	}
	return nil
}

func (th *Thread) orderItems(op string, a, b []Value) (int, error) {
	i, err := th.firstDifference(a, b)
	if err != nil || i == len(a) || i == len(b) {
		return cmp.Compare(len(a), len(b)), err
	}
	if err := th.descend(0); err != nil {
		return 0, err
	}
	defer th.ascend()
	return th.order(op, a[i], b[i])
}

// compare applies a comparison operator.
func (th *Thread) compare(op string, a, b Value) (bool, error) {
	if err := th.Step(0); err != nil {
		return false, err
	}
	switch op {
	case "==", "!=":
		equal, err := th.equal(a, b)
		return equal == (op == "=="), err
	case "in", "not in":
		found, err := th.contains(b, a)
		return found == (op == "in"), err
	}
	order, err := th.order(op, a, b)
	switch op {
	case "<":
		return order == -1, err
	case "<=":
		return order <= 0, err
	case ">":
		return order == 1, err
	}
	return order == 0 || order == 1, err
}

func isSetLike(v Value) bool {
	if view, ok := v.(*dictView); ok {
		return view.kind != viewValues
	}
	_, ok := v.(*set)
	return ok
}

// compareSets orders sets and dict views by inclusion.
func (th *Thread) compareSets(a, b Value) (int, error) {
	sizeA, _ := Len(a)
	sizeB, _ := Len(b)
	order := cmp.Compare(sizeA, sizeB)
	if order > 0 {
		a, b = b, a
	}
	items, err := th.CollectUnordered(a)
	if err != nil {
		return 0, err
	}
	if err := th.descend(len(items)); err != nil {
		return 0, err
	}
	defer th.ascend()
	for _, item := range items {
		found, err := th.contains(b, item)
		if hasKind(err, "TypeError") {
			return 0, Unsupportedf("comparing dict items that are not hashable with a set")
		}
		if !found || err != nil {
			return unordered, err
		}
	}
	return order, nil
}

// contains is Python's "item in container".
func (th *Thread) contains(container, item Value) (bool, error) {
	if s, ok := AsString(container); ok {
		part, ok := AsString(item)
		if !ok {
			return false, typeErrorf("'in <string>' requires string as left operand, not %s", item.Type())
		}
		return strings.Contains(s, part), th.scan(len(s) / 4)
	}
	container, err := concrete(container)
	if err != nil {
		return false, err
	}
	switch c := container.(type) {
	case *List:
		i, err := th.indexOf(c.Items, item)
		return i >= 0, err
	case *Dict:
		v, err := th.lookup(c, item)
		return v != nil, err
	case *set:
		if _, ok := item.(*set); ok {
			return false, nil // Python looks for an equal frozenset
		}
		return th.contains(&c.members, item)
	case *dictView:
		if c.kind != viewValues {
			return th.viewContains(c, item)
		}
	}
	var c cursor
	if err := c.start(container); err != nil {
		return false, err
	}
	for {
		element, ok, err := c.next(th)
		if !ok || err != nil {
			return false, err
		}
		if equal, err := th.equalElement(element, item); equal || err != nil {
			return equal, err
		}
	}
}

func (th *Thread) viewContains(view *dictView, item Value) (bool, error) {
	if view.kind == viewKeys {
		return th.contains(view.dict, item)
	}
	pair, ok := item.(Tuple)
	if !ok || len(pair) != 2 {
		return false, nil
	}
	v, err := th.lookup(view.dict, pair[0])
	if v == nil {
		return false, err
	}
	return th.equalElement(v, pair[1])
}

// indexOf returns the position of item, or -1.
func (th *Thread) indexOf(items []Value, item Value) (int, error) {
	const comparisonsPerStep = 16
	text, isText := item.(Str)
	for i, element := range items {
		// Lists of names are searched in loops over whole projects.
		if s, ok := element.(Str); ok && isText && len(s) < bytesPerStep {
			if s == text {
				return i, th.Step(i / comparisonsPerStep)
			}
			continue
		}
		if err := th.Step(1); err != nil {
			return -1, err
		}
		if equal, err := th.equalElement(element, item); equal || err != nil {
			return i, err
		}
	}
	return -1, th.Step(len(items) / comparisonsPerStep)
}

// sortBy sorts items and their keys, as Python's sorted() does.
func (th *Thread) sortBy(items, keys []Value, reverse bool) (err error) {
	type keyed struct{ key, item Value }
	pairs := make([]keyed, len(items))
	for i := range items {
		pairs[i] = keyed{keys[i], items[i]}
	}
	slices.SortStableFunc(pairs, func(a, b keyed) (order int) {
		if err == nil {
			err = th.Step(2)
		}
		if err == nil {
			order, err = th.order("<", a.key, b.key)
		}
		if err == nil && order == unordered {
			err = Unsupportedf("sorting values that have no total order")
		}
		if reverse {
			return -order
		}
		return order
	})
	for i := range pairs {
		items[i], keys[i] = pairs[i].item, pairs[i].key
	}
	return err
}

func asInt(v Value) (int64, bool) {
	switch v := v.(type) {
	case Int:
		return int64(v), true
	case Bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

func isNumber(v Value) bool {
	switch v.(type) {
	case Int, Float, Bool, BigInt:
		return true
	}
	return false
}

// compareNumbers is exact, even between an int and a float.
func compareNumbers(a, b Value) int {
	if x, ok := asInt(a); ok {
		if y, ok := asInt(b); ok {
			return cmp.Compare(x, y)
		}
	}
	x, floatA := a.(Float)
	y, floatB := b.(Float)
	switch {
	case math.IsNaN(float64(x)) || math.IsNaN(float64(y)):
		return unordered
	case floatA && floatB:
		return cmp.Compare(x, y)
	}
	return exactNumber(a).Cmp(exactNumber(b))
}

func exactNumber(v Value) *big.Float {
	switch v := v.(type) {
	case Float:
		return big.NewFloat(float64(v))
	case BigInt:
		return new(big.Float).SetInt(v.n)
	}
	n, _ := asInt(v)
	return new(big.Float).SetInt64(n)
}
