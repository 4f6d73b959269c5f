// Package pymodules is what dbt exposes to templates as `modules`: parts of
// Python's datetime, re and itertools, and pytz.
//
// Like package jinja it is strict: it gives Python's result or an error. It
// reads neither the clock nor the machine's zone; both come from a Clock.
package pymodules

import (
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// Modules returns the `modules` value. It is immutable, so all threads may share it.
func Modules() jinja.Value { return modules }

var modules = &module{"modules", members{
	"datetime":  datetimeModule,
	"pytz":      pytzModule,
	"re":        reModule,
	"itertools": itertoolsModule,
}, ""}

type members map[string]jinja.Value

// A module is the dict in which dbt holds a Python module's exports.
type module struct {
	name        string
	members     members
	unsupported string
}

const dictMethods = "clear copy fromkeys items keys pop popitem setdefault update values get"

func (*module) Type() string { return "dict" }

func (*module) Is(string) (bool, error) { return true, nil }

func (m *module) Attr(name string) (jinja.Value, error) {
	if v, ok := m.members[name]; ok {
		return v, nil
	}
	return missingAttr(m.name, name, m.unsupported+" "+dictMethods)
}

func (m *module) Item(key jinja.Value) (jinja.Value, error) {
	if name, ok := jinja.AsString(key); ok {
		return m.Attr(name)
	}
	return nil, nil
}

// missingAttr is the answer for an attribute that is not implemented: an error
// if it is private or one of the unsupported words, since Python has those.
func missingAttr(owner, name, unsupported string) (jinja.Value, error) {
	if strings.HasPrefix(name, "_") || slices.Contains(strings.Fields(unsupported), name) {
		return nil, jinja.Unsupportedf("%s.%s", owner, name)
	}
	return nil, nil
}

type (
	function      = func(th *jinja.Thread, args jinja.Args) (jinja.Value, error)
	method[T any] func(th *jinja.Thread, self T, args jinja.Args) (jinja.Value, error)
)

func builtins(functions map[string]function, others members) members {
	for name, fn := range functions {
		others[name] = jinja.NewBuiltin(name, fn)
	}
	return others
}

// A class is a Python class whose instances are Ts.
type class[T jinja.Value] struct {
	name        string // with its module
	construct   function
	statics     members // constants and class methods
	fields      map[string]func(self T) jinja.Value
	methods     map[string]method[T]
	unsupported string
}

func (*class[T]) Type() string { return "type" }

func (c *class[T]) Repr() (string, error) { return "<class '" + c.name + "'>", nil }

func (c *class[T]) Call(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	return c.construct(th, args)
}

// Attr also finds methods, for calls such as datetime.strftime(value, format).
func (c *class[T]) Attr(name string) (jinja.Value, error) {
	if v, ok := c.statics[name]; ok {
		return v, nil
	}
	fn, ok := c.methods[name]
	if !ok {
		if c.fields[name] != nil {
			return nil, jinja.Unsupportedf("%s.%s without an instance", c.name, name)
		}
		return missingAttr(c.name, name, c.unsupported+" mro")
	}
	return jinja.NewBuiltin(name, func(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
		if len(args.Positional) > 0 {
			if self, ok := args.Positional[0].(T); ok && strings.HasSuffix(c.name, "."+self.Type()) {
				args.Positional = args.Positional[1:]
				return fn(th, self, args)
			}
		}
		return nil, jinja.Unsupportedf("calling %s.%s on anything but a %s", c.name, name, c.name)
	}), nil
}

func (c *class[T]) instanceAttr(self T, name string) (jinja.Value, error) {
	if fn, ok := c.methods[name]; ok {
		return &boundMethod[T]{self, fn}, nil
	}
	if field, ok := c.fields[name]; ok {
		return field(self), nil
	}
	if v, ok := c.statics[name]; ok {
		return v, nil
	}
	return missingAttr(c.name, name, c.unsupported)
}

type boundMethod[T any] struct {
	self T
	fn   method[T]
}

func (*boundMethod[T]) Type() string { return "method" }

func (m *boundMethod[T]) Call(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	return m.fn(th, m.self, args)
}

// getter makes a method that takes no arguments.
func getter[T any](get func(self T) jinja.Value) method[T] {
	return func(_ *jinja.Thread, self T, args jinja.Args) (jinja.Value, error) {
		if len(args.Positional)+len(args.Keywords) > 0 {
			return nil, typeErrorf("this method takes no arguments")
		}
		return get(self), nil
	}
}

// bindPositional is Bind for a function that takes no keywords.
func bindPositional(args jinja.Args, function string, names ...string) ([]jinja.Value, error) {
	if len(args.Keywords) > 0 {
		return nil, typeErrorf("%s() takes no keyword arguments", function)
	}
	return args.Bind(function, names...)
}

func isNone(v jinja.Value) bool {
	_, none := v.(jinja.NoneType)
	return none
}

func isAbsent(v jinja.Value) bool { return v == nil || isNone(v) }

// intArg reads an integer argument. An absent one is the fallback.
func intArg(v jinja.Value, fallback int) (int, error) {
	switch v := v.(type) {
	case nil:
		return fallback, nil
	case jinja.Int:
		return int(v), nil
	case flags:
		return int(v), nil
	case jinja.Bool:
		if v {
			return 1, nil
		}
		return 0, nil
	case jinja.BigInt:
		return 0, jinja.Unsupportedf("an argument of more than 64 bits")
	}
	return 0, typeErrorf("'%s' object cannot be interpreted as an integer", v.Type())
}

func textArg(v jinja.Value, function string) (string, error) {
	text, ok := jinja.AsString(v)
	if !ok {
		return "", typeErrorf("%s() needs a str, not %s", function, v.Type())
	}
	return text, nil
}

func typeErrorf(format string, args ...any) error {
	return jinja.Errorf("TypeError", format, args...)
}

func valueErrorf(format string, args ...any) error {
	return jinja.Errorf("ValueError", format, args...)
}
