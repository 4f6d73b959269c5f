// Package jinja evaluates Jinja templates as Jinja2 3.1 does in a sandboxed
// environment with the do and loopcontrols extensions.
//
// It is strict: a render gives exactly the text that Jinja2 gives, or an error.
// Whatever Python would accept but this package does not reproduce exactly is
// an error of kind KindUnsupported, never a guess.
package jinja

import "math/big"

// Value is a Python object. A host adds its own by implementing Value and any
// of the capability interfaces in this file.
type Value interface {
	// Type returns Python's name for the type.
	Type() string
}

type (
	// NoneType is the type of None.
	NoneType struct{}
	// Bool is Python's bool.
	Bool bool
	// Int is a Python int that fits in 64 bits.
	Int int64
	// BigInt is a Python int that does not fit in an Int. See NewInt.
	BigInt struct{ n *big.Int }
	// Float is Python's float.
	Float float64
	// Str is Python's str, in UTF-8.
	Str string
	// Markup is the str subclass that tojson returns. It escapes strings that
	// are added to it.
	Markup string
	// Tuple is Python's tuple.
	Tuple []Value
	// List is Python's list.
	List struct{ Items []Value }
	// Undefined is the value of a missing name, attribute or item.
	Undefined struct {
		Name  string
		owner string // the type that lacks Name, if Name is not a variable
	}
)

// None is Python's None.
var None Value = NoneType{}

func (NoneType) Type() string  { return "NoneType" }
func (Bool) Type() string      { return "bool" }
func (Int) Type() string       { return "int" }
func (BigInt) Type() string    { return "int" }
func (Float) Type() string     { return "float" }
func (Str) Type() string       { return "str" }
func (Markup) Type() string    { return "Markup" }
func (Tuple) Type() string     { return "tuple" }
func (*List) Type() string     { return "list" }
func (Undefined) Type() string { return "Undefined" }

// NewList returns a list that owns items.
func NewList(items ...Value) *List { return &List{Items: items} }

// NewInt returns n as an Int if it fits, and otherwise as a BigInt that owns n.
func NewInt(n *big.Int) Value {
	if n.IsInt64() {
		return Int(n.Int64())
	}
	return BigInt{n}
}

// Big returns the number, which the caller must not change.
func (b BigInt) Big() *big.Int { return b.n }

// Err returns the error that Jinja raises when u is used.
func (u Undefined) Err() error {
	switch {
	case u.owner != "":
		return Errorf("UndefinedError", "'%s object' has no attribute '%s'", u.owner, u.Name)
	case u.Name == "":
		return Errorf("UndefinedError", "the value is undefined")
	}
	return Errorf("UndefinedError", "'%s' is undefined", u.Name)
}

func isUndefined(v Value) bool {
	_, ok := v.(Undefined)
	return ok
}

// isAbsent reports whether an optional argument was left out or given as None.
func isAbsent(v Value) bool {
	_, none := v.(NoneType)
	return none || v == nil
}

// marker is the str subclass that as_text, as_bool, as_number and as_native
// return in a native render.
type marker struct{ class, text string }

func (m marker) Type() string { return m.class }

// AsString returns the text of a str or of one of its subclasses.
func AsString(v Value) (string, bool) {
	switch v := v.(type) {
	case Str:
		return string(v), true
	case Markup:
		return string(v), true
	case marker:
		return v.text, true
	}
	return "", false
}

// The optional capabilities of a host's values. What a value does not support
// is an error.
type (
	// HasAttrs has attributes. Attr returns nil, nil where Python has none.
	HasAttrs interface {
		Attr(name string) (Value, error)
	}
	// HasItems can be subscripted. Item returns nil, nil for a missing key.
	HasItems interface {
		Item(key Value) (Value, error)
	}
	// Callable can be called. It may keep args.
	Callable interface {
		Call(th *Thread, args Args) (Value, error)
	}
	// Stringer implements str(). Without it, str() is repr().
	Stringer interface{ Str() (string, error) }
	// Reprer implements repr().
	Reprer interface{ Repr() (string, error) }
	// Truther implements bool(). Without it, only an empty Sequence or Mapping
	// is false.
	Truther interface{ Truth() (bool, error) }
	// Sequence implements iteration, len() and in.
	Sequence interface{ Elements() ([]Value, error) }
	// Mapping is a lazy dict. It behaves as the dict that it returns, except
	// that its own Attr and Item are tried first.
	Mapping interface{ AsDict() (*Dict, error) }
	// Equaler implements ==.
	Equaler interface {
		Equal(other Value) (bool, error)
	}
	// Orderer implements <, <=, > and >=.
	Orderer interface {
		Compare(other Value) (int, error)
	}
	// Hasher can be a dict key. Values are equal exactly when their keys are.
	Hasher interface{ HashKey() string }
	// Arithmetic implements +, -, *, /, // and %. Binary returns nil, nil for
	// Python's NotImplemented.
	Arithmetic interface {
		Binary(op string, other Value, reversed bool) (Value, error)
	}
	// Unary implements "-", "+" and "abs".
	Unary interface {
		Unary(op string) (Value, error)
	}
	// Formatter implements format().
	Formatter interface {
		Format(spec string) (string, error)
	}
	// IntSubclass passes the tests "number" and "integer".
	IntSubclass interface{ SubclassesInt() }
	// Classifier answers the tests "mapping", "iterable" and "sequence", where
	// Python's answer does not follow from Mapping and Sequence.
	Classifier interface {
		Is(test string) (bool, error)
	}
)

// concrete replaces a lazy dict by its dict, and a named tuple by its tuple.
func concrete(v Value) (Value, error) {
	switch v := v.(type) {
	case Mapping:
		return v.AsDict()
	case group:
		return v.tuple(), nil
	}
	return v, nil
}

// Truth is Python's bool().
func Truth(v Value) (bool, error) {
	switch v := v.(type) {
	case Bool:
		return bool(v), nil
	case Str:
		return v != "", nil
	case NoneType, Undefined:
		return false, nil
	case Int:
		return v != 0, nil
	case Float:
		return v != 0, nil
	case *List:
		return len(v.Items) > 0, nil
	case Truther:
		return v.Truth()
	case Markup, marker:
		s, _ := AsString(v)
		return s != "", nil
	case Tuple, *Dict, *set, *dictView, rangeValue, Mapping, Sequence:
		n, err := Len(v)
		return n > 0, err
	}
	return true, nil
}

// DeepCopy copies lists, dicts, sets and tuples, and shares every other value.
// As in Python, what is shared within v is shared within the copy.
func DeepCopy(v Value) Value {
	var c copier
	result := c.shallow(v)
	// A work list, since nesting has no bound here.
	for len(c.pending) > 0 {
		last := len(c.pending) - 1
		next := c.pending[last]
		c.pending = c.pending[:last]
		switch next := next.(type) {
		case *List:
			c.replaceAll(next.Items)
		case Tuple:
			c.replaceAll(next)
		case *Dict:
			for i := range next.entries {
				next.entries[i].value = c.shallow(next.entries[i].value)
			}
		}
	}
	return result
}

type copier struct {
	copies  map[any]Value
	pending []Value // copies that still hold the originals' elements
}

func (c *copier) replaceAll(items []Value) {
	for i, item := range items {
		items[i] = c.shallow(item)
	}
}

func (c *copier) shallow(v Value) Value {
	var id any
	switch v := v.(type) {
	case *List, *Dict, *set:
		id = v
	case Tuple:
		if len(v) == 0 {
			return v
		}
		id = tupleID{&v[0], len(v)}
	default:
		return v
	}
	if known, ok := c.copies[id]; ok {
		return known
	}
	switch original := v.(type) {
	case *List:
		v = NewList(append([]Value(nil), original.Items...)...)
	case Tuple:
		v = append(Tuple(nil), original...)
	case *Dict:
		v = original.clone()
	case *set:
		v = &set{members: *original.members.clone()}
	}
	if c.copies == nil {
		c.copies = map[any]Value{}
	}
	c.copies[id] = v
	c.pending = append(c.pending, v)
	return v
}

type tupleID struct {
	first  *Value
	length int
}
