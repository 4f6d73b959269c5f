package jinja

import "slices"

func newTupleMethods() map[string]method {
	return map[string]method{
		"count": positionalMethod("count", sequenceCount, "value"),
		"index": positionalMethod("index", sequenceIndex, "value", "start?", "stop?"),
	}
}

func newListMethods() map[string]method {
	methods := newTupleMethods()
	add := func(name string, fn func(*Thread, *List, boundArgs) (Value, error), parameters ...string) {
		methods[name] = positionalMethod(name, fn, parameters...)
	}
	add("append", func(th *Thread, l *List, a boundArgs) (Value, error) { return None, th.extend(l, a[0]) }, "object")
	add("extend", listExtend, "iterable")
	add("insert", listInsert, "index", "object")
	add("pop", listPop, "index?")
	add("remove", listRemove, "value")
	add("copy", func(th *Thread, l *List, _ boundArgs) (Value, error) { return filterList(th, l) })
	add("clear", func(_ *Thread, l *List, _ boundArgs) (Value, error) {
		l.Items = nil
		return None, nil
	})
	add("reverse", func(th *Thread, l *List, _ boundArgs) (Value, error) {
		slices.Reverse(l.Items)
		return None, th.scan(len(l.Items))
	})
	methods["sort"] = listSort
	return methods
}

func sequenceCount(th *Thread, self Value, a boundArgs) (Value, error) {
	items, _ := sequenceItems(self)
	for count := 0; ; count++ {
		i, err := th.indexOf(items, a[0])
		if i < 0 || err != nil {
			return Int(count), err
		}
		items = items[i+1:]
		th.steps++
	}
}

func sequenceIndex(th *Thread, self Value, a boundArgs) (Value, error) {
	items, _ := sequenceItems(self)
	if a[1] == None || a[2] == None {
		return nil, typeErrorf("slice indices must be integers")
	}
	start, end, err := searchBounds(a[1], a[2], len(items))
	if err != nil {
		return nil, err
	}
	i, err := th.indexOf(items[min(start, end):end], a[0])
	if i < 0 && err == nil {
		return nil, valueErrorf("the value is not in the %s", self.Type())
	}
	return Int(start + i), err
}

func (th *Thread) extend(l *List, items ...Value) error {
	if err := th.growItems(len(l.Items), len(items)); err != nil {
		return err
	}
	l.Items = append(l.Items, items...)
	return nil
}

func listExtend(th *Thread, l *List, a boundArgs) (Value, error) {
	if it, ok := a[0].(*iterator); ok {
		// A generator may read the list as it grows.
		for {
			item, ok, err := it.advance(th)
			if ok && err == nil {
				err = th.extend(l, item)
			}
			if !ok || err != nil {
				return None, err
			}
		}
	}
	items, err := th.elements(a[0])
	if err != nil {
		return nil, err
	}
	return None, th.extend(l, items...)
}

func listInsert(th *Thread, l *List, a boundArgs) (Value, error) {
	i, err := optionalInt(a[0], 0)
	if err == nil {
		err = th.growItems(len(l.Items), 1)
	}
	if err != nil {
		return nil, err
	}
	if i < 0 {
		i += len(l.Items)
	}
	i = max(0, min(i, len(l.Items)))
	l.Items = slices.Insert(l.Items, i, a[1])
	return None, th.shifted(len(l.Items) - i)
}

// shifted charges for moving items within a list.
func (th *Thread) shifted(items int) error { return th.Step(items * bytesPerItem / bytesPerStep) }

func listPop(th *Thread, l *List, a boundArgs) (Value, error) {
	i, err := optionalInt(a[0], -1)
	if err != nil {
		return nil, err
	}
	if i < 0 {
		i += len(l.Items)
	}
	if i < 0 || i >= len(l.Items) {
		return nil, Errorf("IndexError", "pop index out of range")
	}
	item := l.Items[i]
	l.Items = slices.Delete(l.Items, i, i+1)
	return item, th.shifted(len(l.Items) - i)
}

func listRemove(th *Thread, l *List, a boundArgs) (Value, error) {
	i, err := sequenceIndex(th, l, a)
	if err == nil {
		_, err = listPop(th, l, boundArgs{i})
	}
	return None, err
}

func listSort(th *Thread, self Value, args Args) (Value, error) {
	if len(args.Positional) > 0 {
		return nil, typeErrorf("sort() takes no positional arguments")
	}
	a, err := args.bind("sort", "key?", "reverse?")
	if err != nil {
		return nil, err
	}
	if !isAbsent(a[0]) {
		return nil, Unsupportedf("list.sort() with a key; use the sort filter")
	}
	reverse, err := intFlag(a[1])
	if err != nil {
		return nil, err
	}
	l := self.(*List)
	return None, th.sortBy(l.Items, l.Items, reverse)
}
