package jinja

import (
	"math"
	"strings"
)

var builtinGlobals = map[string]Value{
	"range":     NewBuiltin("range", callRange),
	"dict":      NewBuiltin("dict", callDict),
	"namespace": NewBuiltin("namespace", callNamespace),
	"cycler":    NewBuiltin("cycler", callCycler),
	"joiner":    NewBuiltin("joiner", callJoiner),
	"lipsum": NewBuiltin("lipsum", func(*Thread, Args) (Value, error) {
		return nil, Unsupportedf("lipsum(), which is random")
	}),
}

func callRange(_ *Thread, args Args) (Value, error) {
	a, err := args.bindPositional("range", "start", "stop?", "step?")
	if err != nil {
		return nil, err
	}
	if a[1] == nil {
		a[0], a[1] = nil, a[0]
	}
	bounds := [3]int64{2: 1}
	for i := range bounds {
		if a[i] == nil {
			continue
		}
		if bounds[i], err = needInt64(a[i]); err != nil {
			return nil, err
		}
	}
	return newRange(bounds[0], bounds[1], bounds[2])
}

func newRange(start, stop, step int64) (Value, error) {
	if step == 0 {
		return nil, valueErrorf("range() arg 3 must not be zero")
	}
	length := rangeLength(start, stop, step)
	if length > maxRange {
		return nil, limitf("a range has more than %d items, which Jinja's sandbox refuses too", maxRange)
	}
	return rangeValue{start, stop, step, int(length)}, nil
}

func rangeLength(start, stop, step int64) uint64 {
	switch {
	case step > 0 && start < stop:
		return (uint64(stop-start)-1)/uint64(step) + 1
	case step < 0 && start > stop:
		return (uint64(start-stop)-1)/uint64(-step) + 1
	}
	return 0
}

func (r rangeValue) slice(bounds [3]Value) (Value, error) {
	s, err := newSpan(bounds, r.length)
	if err != nil {
		return nil, err
	}
	if max(r.step, -(r.step+1), r.start>>30, -(r.start>>30), int64(s.step), int64(-s.step)) >= math.MaxInt32 {
		return nil, Unsupportedf("a slice of a range with very large numbers")
	}
	return newRange(r.start+int64(s.start)*r.step, r.start+int64(s.stop)*r.step, r.step*int64(s.step))
}

func callDict(th *Thread, args Args) (Value, error) {
	d := NewDict()
	return d, th.updateDict(d, args)
}

type namespace struct{ attributes Dict }

func callNamespace(th *Thread, args Args) (Value, error) {
	ns := &namespace{}
	return ns, th.updateDict(&ns.attributes, args)
}

func (*namespace) Type() string { return "Namespace" }

func (ns *namespace) Attr(name string) (Value, error) {
	if strings.HasPrefix(name, "_") {
		return nil, nil // the sandbox hides it
	}
	v, _ := ns.attributes.GetStr(name)
	return v, nil
}

type cycler struct {
	items    Tuple
	position int
}

func callCycler(_ *Thread, args Args) (Value, error) {
	if len(args.Keywords) > 0 {
		return nil, typeErrorf("cycler() takes no keyword arguments")
	}
	if len(args.Positional) == 0 {
		return nil, Errorf("RuntimeError", "cycler() needs at least one item")
	}
	return &cycler{items: args.Positional}, nil
}

func (*cycler) Type() string { return "Cycler" }

func (c *cycler) Attr(name string) (Value, error) {
	switch name {
	case "items":
		return c.items, nil
	case "pos":
		return Int(c.position), nil
	case "current":
		return c.items[c.position], nil
	case "next":
		return &boundMethod{c, noArguments(name, func(*Thread, Value) (Value, error) {
			current := c.items[c.position]
			c.position = (c.position + 1) % len(c.items)
			return current, nil
		})}, nil
	case "reset":
		return &boundMethod{c, noArguments(name, func(*Thread, Value) (Value, error) {
			c.position = 0
			return None, nil
		})}, nil
	}
	return nil, nil
}

func callJoiner(_ *Thread, args Args) (Value, error) {
	a, err := args.bind("joiner", "sep?")
	used := false
	return NewBuiltin("joiner", func(_ *Thread, args Args) (Value, error) {
		if _, err := args.bind("joiner"); err != nil {
			return nil, err
		}
		if !used {
			used = true
			return Str(""), nil
		}
		return orDefault(a[0], Str(", ")), nil
	}), err
}
