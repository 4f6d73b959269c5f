package jinja

import "strings"

// Keyword is a keyword argument.
type Keyword struct {
	Name  string
	Value Value
}

// Args are the arguments of a call.
type Args struct {
	Positional []Value
	Keywords   []Keyword
}

// Bind matches the arguments to parameter names as Python does. A name that
// ends in "?" is optional, and nil when absent. The result may share memory
// with a.Positional.
func (a Args) Bind(function string, names ...string) ([]Value, error) {
	if len(a.Keywords) == 0 && len(a.Positional) == len(names) {
		return a.Positional, nil
	}
	bound := make([]Value, len(names))
	if err := a.bindInto(bound, function, names); err != nil {
		return nil, err
	}
	return bound, nil
}

// keyword returns the value of a keyword argument, or nil.
func (a Args) keyword(name string) Value {
	for _, k := range a.Keywords {
		if k.Name == name {
			return k.Value
		}
	}
	return nil
}

// boundArgs is what builtins bind into, so that binding allocates nothing.
type boundArgs [4]Value

func (a Args) bind(function string, names ...string) (bound boundArgs, err error) {
	err = a.bindInto(bound[:], function, names)
	return bound, err
}

// bindPositional is bind for a function that takes no keywords.
func (a Args) bindPositional(function string, names ...string) (boundArgs, error) {
	if len(a.Keywords) > 0 {
		return boundArgs{}, typeErrorf("%s() takes no keyword arguments", function)
	}
	return a.bind(function, names...)
}

func (a Args) bindInto(bound []Value, function string, names []string) error {
	if len(a.Positional) > len(names) {
		return typeErrorf("%s() takes at most %d arguments (%d given)", function, len(names), len(a.Positional))
	}
	copy(bound, a.Positional)
	for _, keyword := range a.Keywords {
		i := 0
		for i < len(names) && strings.TrimSuffix(names[i], "?") != keyword.Name {
			i++
		}
		if i == len(names) {
			return typeErrorf("%s() got an unexpected keyword argument '%s'", function, keyword.Name)
		}
		if bound[i] != nil {
			return typeErrorf("%s() got multiple values for argument '%s'", function, keyword.Name)
		}
		bound[i] = keyword.Value
	}
	for i, name := range names {
		if bound[i] == nil && !strings.HasSuffix(name, "?") {
			// The copy keeps names from escaping to the heap.
			return typeErrorf("%s() missing required argument '%s'", function, strings.Clone(name))
		}
	}
	return nil
}

type builtin struct {
	name string
	fn   func(th *Thread, args Args) (Value, error)
}

// NewBuiltin returns a function that is written in Go.
func NewBuiltin(name string, fn func(th *Thread, args Args) (Value, error)) Value {
	return &builtin{name, fn}
}

func (*builtin) Type() string { return "function" }

func (b *builtin) Call(th *Thread, args Args) (Value, error) { return b.fn(th, args) }

func noArguments(name string, fn func(th *Thread, self Value) (Value, error)) method {
	return func(th *Thread, self Value, args Args) (Value, error) {
		if len(args.Positional)+len(args.Keywords) > 0 {
			return nil, typeErrorf("%s() takes no arguments", name)
		}
		return fn(th, self)
	}
}

// positionalMethod makes a method of T that takes no keywords, as those
// written in C mostly do.
func positionalMethod[T Value](name string, fn func(th *Thread, self T, a boundArgs) (Value, error), parameters ...string) method {
	return func(th *Thread, self Value, args Args) (Value, error) {
		a, err := args.bindPositional(name, parameters...)
		if err != nil {
			return nil, err
		}
		return fn(th, self.(T), a)
	}
}

// namedMethod makes a method or filter whose arguments may be keywords.
func namedMethod(name string, fn func(th *Thread, self Value, a boundArgs) (Value, error), parameters ...string) method {
	return func(th *Thread, self Value, args Args) (Value, error) {
		a, err := args.bind(name, parameters...)
		if err != nil {
			return nil, err
		}
		return fn(th, self, a)
	}
}

func orDefault(v, otherwise Value) Value {
	if v == nil {
		return otherwise
	}
	return v
}

// optionalBool returns the truth of an optional argument that is false by default.
func optionalBool(v Value) (bool, error) {
	if v == nil {
		return false, nil
	}
	return Truth(v)
}

// intFlag is optionalBool for an argument that must be an int in older Pythons.
func intFlag(v Value) (bool, error) {
	n, ok := asInt(v)
	if v != nil && (!ok || n != int64(int32(n))) {
		return false, Unsupportedf("a %s in place of true or false", v.Type())
	}
	return n != 0, nil
}

func needInt64(v Value) (int64, error) {
	if n, ok := asInt(v); ok {
		return n, nil
	}
	if _, ok := v.(BigInt); ok {
		return 0, Unsupportedf("an argument of more than 64 bits")
	}
	return 0, typeErrorf("'%s' object cannot be interpreted as an integer", v.Type())
}

// optionalInt converts a count, a width or a position. One that is beyond all
// limits is clipped, so that sums of them cannot overflow.
func optionalInt(v Value, otherwise int) (int, error) {
	const far = 1 << 29
	if v == nil {
		return otherwise, nil
	}
	n, err := needInt64(v)
	return int(max(-far, min(far, n))), err
}

func needString(v Value, what string) (string, error) {
	s, ok := AsString(v)
	if !ok {
		return "", typeErrorf("%s must be a str, not %s", what, v.Type())
	}
	return s, nil
}

func needDict(v Value, what string) (*Dict, error) {
	switch v := v.(type) {
	case *Dict:
		return v, nil
	case Mapping:
		return v.AsDict()
	case Undefined:
		return nil, v.Err()
	}
	if !isData(v) {
		return nil, Unsupportedf("a %s as %s", v.Type(), what)
	}
	return nil, typeErrorf("%s must be a mapping, not %s", what, v.Type())
}
