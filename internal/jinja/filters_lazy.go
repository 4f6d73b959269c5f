package jinja

import (
	"cmp"
	"slices"
)

// The filters of this file return generators: they do nothing, and cannot fail,
// until their first item is asked for, and they can be read only once.

func (th *Thread) generator(start func() (nextFunc, error)) (Value, error) {
	var next nextFunc
	return NewIterator("generator", func() (_ Value, _ bool, err error) {
		if next == nil {
			if next, err = start(); next == nil || err != nil {
				return nil, false, err
			}
		}
		return next()
	}), th.allocate(16 * bytesPerItem)
}

// filtered yields what step makes of each item, unless that is nil.
func (th *Thread) filtered(v Value, step transform) (nextFunc, error) {
	var c cursor
	return func() (Value, bool, error) {
		for {
			item, ok, err := c.next(th)
			if !ok || err != nil {
				return nil, false, err
			}
			if item, err = step(item); item != nil || err != nil {
				return item, err == nil, err
			}
		}
	}, c.start(v)
}

// pipeline is the generator of map and select, which take any false input as empty.
func (th *Thread) pipeline(v Value, args Args, prepare func() (transform, error)) (Value, error) {
	if args.keyword("value") != nil || args.keyword("context") != nil {
		return nil, typeErrorf("the filter got multiple values for an argument")
	}
	return th.generator(func() (nextFunc, error) {
		if hasItems, err := Truth(v); !hasItems || err != nil {
			return nil, err
		}
		step, err := prepare()
		if err != nil {
			return nil, err
		}
		return th.filtered(v, step)
	})
}

// byName returns the filter or test that the first argument names, applied to
// the other arguments.
func (th *Thread) byName(args Args, isTest bool) transform {
	table := filters
	if isTest {
		table = tests
	}
	name, _ := AsString(args.Positional[0])
	apply, native := table[name], th.native
	args.Positional = args.Positional[1:]
	return func(v Value) (Value, error) {
		if apply == nil {
			return nil, unknownFilter("TemplateRuntimeError", name, isTest)
		}
		if native != th.native {
			return nil, Unsupportedf("a generator that is read both within and outside a native render")
		}
		th.steps += 2 + len(args.Positional) + len(args.Keywords)
		return apply(th, v, args)
	}
}

func filterMap(th *Thread, v Value, args Args) (Value, error) {
	if len(args.Positional) > 0 {
		step := th.byName(args, false)
		return th.pipeline(v, args, func() (transform, error) { return step, nil })
	}
	return th.pipeline(v, args, func() (transform, error) {
		a, err := args.bind("map", "attribute", "default?")
		if err != nil {
			return nil, Errorf("FilterArgumentError", "map takes the name of a filter, or attribute= and default=")
		}
		return th.getter(a[0], a[1])
	})
}

func selectFilter(keep, byAttribute bool) method {
	return func(th *Thread, v Value, args Args) (Value, error) {
		return th.pipeline(v, args, func() (_ transform, err error) {
			get, test, args := identity, identity, args
			if byAttribute {
				if len(args.Positional) == 0 {
					return nil, Errorf("FilterArgumentError", "the name of an attribute is missing")
				}
				get, err = th.getter(args.Positional[0], nil)
				args.Positional = args.Positional[1:]
			}
			if len(args.Positional) > 0 {
				test = th.byName(args, true)
			}
			return func(item Value) (Value, error) {
				result, err := get(item)
				if err == nil {
					result, err = test(result)
				}
				if err != nil {
					return nil, err
				}
				if holds, err := Truth(result); holds != keep || err != nil {
					return nil, err
				}
				return item, nil
			}, err
		})
	}
}

func filterUnique(th *Thread, v Value, a boundArgs) (Value, error) {
	return th.generator(func() (nextFunc, error) {
		key, err := th.keyGetter(a[1], nil, a[0])
		if err != nil {
			return nil, err
		}
		var seen Dict
		return th.filtered(v, func(item Value) (Value, error) {
			k, err := key(item)
			if err != nil {
				return nil, err
			}
			before := seen.Len()
			if err := th.store(&seen, k, None); seen.Len() == before || err != nil {
				return nil, err
			}
			return item, nil
		})
	})
}

func filterItems(th *Thread, v Value) (Value, error) {
	return th.generator(func() (nextFunc, error) {
		if isUndefined(v) {
			return nil, nil
		}
		d, err := needDict(v, "the input of items")
		if err != nil {
			return nil, err
		}
		return th.Iterate(&dictView{d, viewItems})
	})
}

// partitionArguments checks the count and the filler of batch and slice.
func partitionArguments(a boundArgs) (count int, fill Value, err error) {
	count, err = optionalInt(a[0], 0)
	if err != nil || isContainer(a[1]) {
		return 0, nil, Unsupportedf("batch or slice with a count that is no integer, or a container to fill with")
	}
	if !isAbsent(a[1]) {
		fill = a[1]
	}
	return count, fill, nil
}

func filterBatch(th *Thread, v Value, a boundArgs) (Value, error) {
	return th.generator(func() (nextFunc, error) {
		size, fill, err := partitionArguments(a)
		next, iterErr := th.Iterate(v)
		batch := NewList()
		// A full batch is yielded only once the item after it has been read.
		return func() (Value, bool, error) {
			for batch != nil {
				item, ok, err := next()
				if err != nil {
					return nil, false, err
				}
				current := batch
				switch have := len(current.Items); {
				case !ok:
					batch = nil
					for have > 0 && fill != nil && len(current.Items) < size && err == nil {
						err = th.extend(current, fill)
					}
					return current, have > 0, err
				case have == size:
					batch = NewList(item)
					return current, true, nil
				}
				if err := th.extend(batch, item); err != nil {
					return nil, false, err
				}
			}
			return nil, false, nil
		}, cmp.Or(err, iterErr)
	})
}

func filterSlice(th *Thread, v Value, a boundArgs) (Value, error) {
	return th.generator(func() (nextFunc, error) {
		items, err := th.Collect(v)
		count, fill, argsErr := partitionArguments(a)
		if err := cmp.Or(err, argsErr); err != nil {
			return nil, err
		}
		if count == 0 {
			return nil, errZeroDivision
		}
		size, longer, made := len(items)/count, len(items)%count, 0
		return func() (Value, bool, error) {
			made++
			if made > count {
				return nil, false, nil
			}
			n := size
			if made <= longer {
				n++
			}
			part := slices.Clone(items[:n])
			items = items[n:]
			if made > longer && fill != nil {
				part = append(part, fill)
			}
			return NewList(part...), true, th.reserveItems(n)
		}, nil
	})
}
