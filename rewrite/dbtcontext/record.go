package dbtcontext

import (
	"github.com/dbtpart/dbtpart/internal/jinja"
)

// record is a Python dict whose values are made when they are first read.
type record struct {
	get  func(key string) (jinja.Value, error) // nil, nil for a missing key
	keys func() ([]string, error)              // nil if they cannot be listed

	read  *jinja.Dict
	whole bool // read holds every key, and any change that a template made
}

func (r *record) Type() string { return "dict" }

func (r *record) Is(string) (bool, error) { return true, nil }

func (r *record) Truth() (bool, error) {
	if r.keys == nil {
		return true, nil
	}
	keys, err := r.keys()
	return len(keys) > 0, err
}

func (r *record) lookup(key string) (jinja.Value, error) {
	if r.read == nil {
		r.read = jinja.NewDict()
	}
	if value, ok := r.read.GetStr(key); ok || r.whole {
		return value, nil
	}
	value, err := r.get(key)
	if value != nil {
		r.read.SetStr(key, value)
	}
	return value, err
}

func (r *record) Item(key jinja.Value) (jinja.Value, error) {
	name, _ := jinja.AsString(key)
	value, err := r.lookup(name)
	if value == nil && err == nil && !r.whole {
		return jinja.Undefined{Name: name}, nil
	}
	return value, err
}

func (r *record) Attr(name string) (jinja.Value, error) {
	switch name {
	case "get":
		return jinja.NewBuiltin(name, r.getOrDefault), nil
	case "items", "keys", "values", "copy", "update", "pop", "popitem", "setdefault", "clear", "fromkeys":
		return nil, nil // the evaluator takes these from AsDict
	}
	return r.Item(jinja.Str(name))
}

func (r *record) getOrDefault(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("get", "key", "default?")
	if err != nil {
		return nil, err
	}
	name, _ := jinja.AsString(bound[0])
	value, err := r.lookup(name)
	return firstValue(value, bound[1], jinja.None), err
}

func (r *record) AsDict() (*jinja.Dict, error) {
	if r.whole {
		return r.read, nil
	}
	if r.keys == nil {
		return nil, jinja.Unsupportedf("it uses target, context or builtins as a whole")
	}
	keys, err := r.keys()
	if err != nil {
		return nil, err
	}
	dict := jinja.NewDict()
	for _, key := range keys {
		value, err := r.lookup(key)
		if err != nil {
			return nil, err
		}
		if value != nil {
			dict.SetStr(key, value)
		}
	}
	r.read, r.whole = dict, true
	return dict, nil
}

// object is a Python object that is known only by some of its attributes.
type object struct {
	class string
	attr  func(name string) (jinja.Value, error)
}

func (o object) Type() string { return o.class }

func (o object) Attr(name string) (jinja.Value, error) { return o.attr(name) }

// callableObject is an object that can also be called.
type callableObject struct {
	object
	call func(*jinja.Thread, jinja.Args) (jinja.Value, error)
}

func (o callableObject) Call(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	return o.call(th, args)
}

// function makes a builtin from a body that takes its arguments already bound.
func function(name string, body func(th *jinja.Thread, args []jinja.Value) (jinja.Value, error), parameters ...string) jinja.Value {
	return jinja.NewBuiltin(name, func(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
		bound, err := args.Bind(name, parameters...)
		if err != nil {
			return nil, err
		}
		return body(th, bound)
	})
}

// textFunction is function for a body whose first argument must be a string.
func textFunction(name string, body func(text string, args []jinja.Value) (jinja.Value, error), parameters ...string) jinja.Value {
	return function(name, func(_ *jinja.Thread, args []jinja.Value) (jinja.Value, error) {
		text, ok := jinja.AsString(args[0])
		if !ok {
			return nil, jinja.Unsupportedf("%s() of a %s", name, args[0].Type())
		}
		return body(text, args)
	}, parameters...)
}

// constant is a function that gives the same value whatever its arguments.
func constant(name string, value jinja.Value) jinja.Value {
	return jinja.NewBuiltin(name, func(*jinja.Thread, jinja.Args) (jinja.Value, error) { return value, nil })
}

// failing is a function that may be named, but not called.
func failing(name string, err error) jinja.Value {
	return jinja.NewBuiltin(name, func(*jinja.Thread, jinja.Args) (jinja.Value, error) { return nil, err })
}

func firstValue(values ...jinja.Value) jinja.Value {
	for _, value := range values {
		if value != nil {
			return value
		}
	}
	return nil
}

// given reports whether an optional argument was passed as something other than None.
func given(value jinja.Value) bool {
	_, none := value.(jinja.NoneType)
	return value != nil && !none
}

func textOrNone(text string) jinja.Value {
	if text == "" {
		return jinja.None
	}
	return jinja.Str(text)
}

func dictOf(pairs ...any) *jinja.Dict {
	dict := jinja.NewDict()
	for i := 0; i < len(pairs); i += 2 {
		dict.SetStr(pairs[i].(string), pairs[i+1].(jinja.Value))
	}
	return dict
}
