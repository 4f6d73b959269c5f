package jinja

import (
	"cmp"
	"slices"
)

func newSetMethods() map[string]method {
	methods := map[string]method{}
	add := func(name string, fn func(*Thread, *set, boundArgs) (Value, error), parameters ...string) {
		methods[name] = positionalMethod(name, fn, parameters...)
	}
	add("add", func(th *Thread, s *set, a boundArgs) (Value, error) { return None, th.store(&s.members, a[0], None) }, "element")
	add("discard", func(th *Thread, s *set, a boundArgs) (Value, error) {
		_, err := th.discard(s, a[0])
		return None, err
	}, "element")
	add("remove", func(th *Thread, s *set, a boundArgs) (Value, error) {
		if found, err := th.discard(s, a[0]); found || err != nil {
			return None, err
		}
		return nil, keyError(a[0])
	}, "element")
	add("pop", func(th *Thread, s *set, _ boundArgs) (Value, error) {
		items, err := th.Collect(s)
		if len(items) == 0 {
			return nil, cmp.Or(err, Errorf("KeyError", "pop from an empty set"))
		}
		s.members.clear()
		return items[0], nil
	})
	add("clear", func(_ *Thread, s *set, _ boundArgs) (Value, error) {
		s.members.clear()
		return None, nil
	})
	add("copy", func(th *Thread, s *set, _ boundArgs) (Value, error) {
		return &set{*s.members.clone()}, th.reserveClone(&s.members)
	})
	for name, holds := range map[string]func(common, own, other int) bool{
		"issubset":   func(common, own, _ int) bool { return common == own },
		"issuperset": func(common, _, other int) bool { return common == other },
		"isdisjoint": func(common, _, _ int) bool { return common == 0 },
	} {
		add(name, func(th *Thread, s *set, a boundArgs) (Value, error) {
			other, err := th.toSet(a[0])
			if err != nil {
				return nil, err
			}
			common, err := th.combine(s, other, setIntersection)
			return Bool(holds(common.members.Len(), s.members.Len(), other.members.Len())), err
		}, "other")
	}
	for name, op := range map[string]setOperation{
		"union": setUnion, "intersection": setIntersection, "difference": setDifference, "symmetric_difference": setSymmetricDifference,
	} {
		inPlace := name + "_update"
		if op == setUnion {
			inPlace = "update"
		}
		methods[name], methods[inPlace] = setCombiner(name, op, false), setCombiner(inPlace, op, true)
	}
	return methods
}

func (th *Thread) discard(s *set, item Value) (bool, error) {
	if _, ok := item.(*set); ok {
		return false, nil // Python looks for an equal frozenset
	}
	v, err := th.remove(&s.members, item)
	return v != nil, err
}

// setOperation says which members a combination of two sets keeps.
type setOperation struct{ onlyLeft, both, onlyRight bool }

var (
	setUnion               = setOperation{true, true, true}
	setIntersection        = setOperation{both: true}
	setDifference          = setOperation{onlyLeft: true}
	setSymmetricDifference = setOperation{onlyLeft: true, onlyRight: true}
)

func (th *Thread) toSet(v Value) (*set, error) {
	if s, ok := v.(*set); ok {
		return s, nil
	}
	items, err := th.elements(v)
	if err != nil {
		return nil, err
	}
	s, err := th.newSet(items)
	if hasKind(err, "TypeError") { // Python may stop before it gets there
		return nil, Unsupportedf("a set operation on items that are not hashable")
	}
	return s, err
}

func (th *Thread) combine(left, right *set, op setOperation) (*set, error) {
	result := &set{}
	for _, e := range slices.Concat(left.members.entries, right.members.entries) {
		if e.key == nil {
			continue
		}
		i, j := left.members.find(e.id), right.members.find(e.id)
		if op == setIntersection && i >= 0 && j >= 0 && !sameRepresentation(left.members.entries[i].key, e.key) {
			return result, Unsupportedf("intersecting sets with members that are equal but differ in type")
		}
		if i >= 0 && j >= 0 && op.both || j < 0 && op.onlyLeft || i < 0 && op.onlyRight {
			result.members.put(e.id, e.key, None)
		}
		th.steps += 4 + len(e.id)/bytesPerStep
	}
	return result, cmp.Or(th.growItems(result.members.Len(), 0), th.reserveClone(&result.members))
}

// sameRepresentation tells 1 from 1.0 and True, given that a equals b.
func sameRepresentation(a, b Value) bool {
	if x, ok := a.(Tuple); ok {
		y, _ := b.(Tuple)
		return slices.EqualFunc(x, y, sameRepresentation)
	}
	return a.Type() == b.Type()
}

func setCombiner(name string, op setOperation, inPlace bool) method {
	return func(th *Thread, self Value, args Args) (Value, error) {
		if len(args.Keywords) > 0 || op == setSymmetricDifference && len(args.Positional) != 1 {
			return nil, typeErrorf("wrong arguments for %s()", name)
		}
		s := self.(*set)
		result, err := th.combine(s, &set{}, setUnion)
		for i := 0; err == nil && i < len(args.Positional); i++ {
			var other *set
			if other, err = th.toSet(args.Positional[i]); err == nil {
				result, err = th.combine(result, other, op)
			}
		}
		if !inPlace || err != nil {
			return result, err
		}
		result.members.version = s.members.version + 1
		s.members = result.members
		return None, nil
	}
}

func (th *Thread) subtractSets(a, b Value) (Value, error) {
	left, err := th.toSet(a)
	if err != nil {
		return nil, err
	}
	right, err := th.toSet(b)
	if err != nil {
		return nil, err
	}
	return th.combine(left, right, setDifference)
}
