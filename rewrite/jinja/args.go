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
