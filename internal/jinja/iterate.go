package jinja

import (
	"slices"
	"unicode/utf8"
)

type nextFunc = func() (Value, bool, error)

// iterator is a lazy, one-shot iterable.
type iterator struct {
	typeName string
	next     nextFunc
	running  bool
	finished bool
}

// NewIterator returns a lazy, one-shot iterable, like a Python generator.
func NewIterator(typeName string, next func() (v Value, ok bool, err error)) Value {
	return &iterator{typeName: typeName, next: next}
}

func (it *iterator) Type() string { return it.typeName }

func (it *iterator) advance(th *Thread) (Value, bool, error) {
	if it.finished {
		return nil, false, nil
	}
	if it.running {
		return nil, false, valueErrorf("generator already executing")
	}
	if err := th.descend(0); err != nil {
		return nil, false, err
	}
	it.running = true
	v, ok, err := it.next()
	it.running, it.finished = false, !ok
	th.ascend()
	if !ok {
		return nil, false, err
	}
	return v, true, err
}

// rangeValue is Python's range.
type rangeValue struct {
	start, stop, step int64
	length            int
}

func (rangeValue) Type() string { return "range" }

func (r rangeValue) at(i int) Value { return Int(r.start + int64(i)*r.step) }

// cursor is a position in an iterable. Like Python's iterators, it sees what
// happens to a list while it runs.
type cursor struct {
	source   Value
	position int
	// The state of a dict at the start.
	size, version int
}

func (c *cursor) start(v Value) error {
	*c = cursor{source: v}
	switch v := v.(type) {
	case *List, Tuple, Str, rangeValue, *iterator:
	case Undefined:
		c.source = nil
	case Markup, marker:
		s, _ := AsString(v)
		c.source = Str(s)
	case *Dict:
		return c.start(&dictView{v, viewKeys})
	case *dictView:
		c.size, c.version = v.dict.Len(), v.dict.version
	case *set:
		if v.members.Len() > 1 {
			return errSetOrder
		}
		return c.start(&v.members)
	case Mapping:
		d, err := v.AsDict()
		if err != nil {
			return err
		}
		return c.start(d)
	case Sequence:
		items, err := v.Elements()
		c.source = Tuple(items)
		return err
	case NoneType, Bool, Int, BigInt, Float:
		return typeErrorf("'%s' object is not iterable", v.Type())
	default:
		return Unsupportedf("iterating over a %s", v.Type())
	}
	return nil
}

func (c *cursor) next(th *Thread) (Value, bool, error) {
	if err := th.Step(1); err != nil {
		return nil, false, err
	}
	i := c.position
	c.position++
	switch source := c.source.(type) {
	case *List:
		if i < len(source.Items) {
			return source.Items[i], true, nil
		}
	case Tuple:
		if i < len(source) {
			return source[i], true, nil
		}
	case rangeValue:
		if i < source.length {
			return source.at(i), true, nil
		}
	case Str:
		if i < len(source) {
			_, size := utf8.DecodeRuneInString(string(source[i:]))
			c.position = i + size
			return source[i : i+size], true, nil
		}
	case *iterator:
		return source.advance(th)
	case *dictView:
		d := source.dict
		if d.Len() != c.size {
			return nil, false, Errorf("RuntimeError", "dictionary changed size during iteration")
		}
		if d.version != c.version {
			return nil, false, Unsupportedf("replacing the keys of a dict while iterating over it")
		}
		for ; i < len(d.entries); i++ {
			if e := &d.entries[i]; e.key != nil {
				th.steps += (i - c.position) / bytesScanned
				c.position = i + 1
				return source.kind.of(e), true, nil
			}
		}
	}
	c.source = nil
	return nil, false, nil
}

// Iterate is Python's iter().
func (th *Thread) Iterate(v Value) (next func() (Value, bool, error), err error) {
	var c cursor
	if err := c.start(v); err != nil {
		return nil, err
	}
	return func() (Value, bool, error) { return c.next(th) }, nil
}

// Collect is Python's list(). The caller owns the result.
func (th *Thread) Collect(v Value) ([]Value, error) {
	var c cursor
	if err := c.start(v); err != nil {
		return nil, err
	}
	if items, ok := sequenceItems(c.source); ok {
		if err := th.reserveItems(len(items)); err != nil {
			return nil, err
		}
		return slices.Clone(items), th.Step(len(items) / 4)
	}
	return c.rest(th)
}

func (c *cursor) rest(th *Thread) ([]Value, error) {
	var items []Value
	for {
		item, ok, err := c.next(th)
		if !ok || err != nil {
			return items, err
		}
		if err := th.growItems(len(items), 1); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
}

// elements is Collect for a caller that only reads, and runs no template code
// while it does.
func (th *Thread) elements(v Value) ([]Value, error) {
	if items, ok := sequenceItems(v); ok {
		return items, th.Step(len(items))
	}
	return th.Collect(v)
}

// CollectUnordered is Collect for a caller to which order cannot matter. It
// accepts a set of any size.
func (th *Thread) CollectUnordered(v Value) ([]Value, error) {
	if s, ok := v.(*set); ok {
		v = &s.members
	}
	return th.Collect(v)
}

func sequenceItems(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// Len is Python's len().
func Len(v Value) (int, error) {
	if s, ok := AsString(v); ok {
		return utf8.RuneCountInString(s), nil
	}
	switch v := v.(type) {
	case *List:
		return len(v.Items), nil
	case Tuple:
		return len(v), nil
	case *Dict:
		return v.Len(), nil
	case *dictView:
		return v.dict.Len(), nil
	case *set:
		return v.members.Len(), nil
	case rangeValue:
		return v.length, nil
	case Undefined:
		return 0, nil
	case Mapping:
		d, err := v.AsDict()
		if err != nil {
			return 0, err
		}
		return d.Len(), nil
	case Sequence:
		items, err := v.Elements()
		return len(items), err
	case NoneType, Bool, Int, BigInt, Float, *iterator:
		return 0, typeErrorf("object of type '%s' has no len()", v.Type())
	}
	return 0, Unsupportedf("the length of a %s", v.Type())
}

// each visits the items of v as they come.
func (th *Thread) each(v Value, visit func(Value) error) error {
	var c cursor
	err := c.start(v)
	for err == nil {
		item, ok, nextErr := c.next(th)
		if !ok || nextErr != nil {
			return nextErr
		}
		err = visit(item)
	}
	return err
}
