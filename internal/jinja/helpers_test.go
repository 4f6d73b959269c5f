package jinja

import (
	"encoding/json"
	"errors"
	"os"
	"testing"
)

// mapGlobals is a host with fixed names, and dbt's return().
type mapGlobals map[string]Value

var returnBuiltin = NewBuiltin("return", func(_ *Thread, args Args) (Value, error) {
	a, err := args.Bind("return", "data")
	if err != nil {
		return nil, err
	}
	return nil, Return(a[0])
})

func (g mapGlobals) Lookup(_ *Thread, name string) (Value, error) {
	if name == "return" {
		return returnBuiltin, nil
	}
	return g[name], nil
}

func mustParse(t testing.TB, source string, options Options) *Template {
	t.Helper()
	template, err := Parse("test.sql", source, options)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func render(source string, globals mapGlobals) (string, error) {
	template, err := Parse("test.sql", source, Options{})
	if err != nil {
		return "", err
	}
	return template.Render(NewThread(nil), globals)
}

func kindOf(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

// example is a template with what Jinja2 made of it: a text, or an error's class.
type example struct {
	Name     string `json:"name,omitempty"`
	Template string `json:"template"`
	Native   bool   `json:"native,omitempty"` // then Expected is the repr() of the result
	Expected string `json:"expected,omitempty"`
	Error    string `json:"error,omitempty"`
}

func readExamples(t testing.TB, path string) (examples []example) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &examples)
	}
	if err != nil || len(examples) == 0 {
		t.Fatalf("%s has no examples: %v", path, err)
	}
	return examples
}

// exampleGlobals are the names that testdata/oracle.py also defines.
const exampleGlobals = `{'n': 3, 's': 'Hello, wide World', 'l': [3, 1, 2], 'd': {'a': 1, 'b': [2], 'items': 'x'}, 'g': 'global',
	'rows': [{'k': 'b', 'v': 2}, {'k': 'A', 'v': 1}, {'k': 'a', 'v': 3}, {'v': 1}], 'one': {1}, 'st': {'x', 'y', 'z'}}`

func newExampleGlobals() mapGlobals {
	literal, _ := literalOf(exampleGlobals)
	globals := mapGlobals{}
	for name, v := range literal.(*Dict).All() {
		globals[string(name.(Str))] = v
	}
	return globals
}

func (e example) run() (string, error) {
	globals := newExampleGlobals()
	if !e.Native {
		return render(e.Template, globals)
	}
	template, err := Parse("test.sql", e.Template, Options{})
	if err != nil {
		return "", err
	}
	v, err := template.RenderNative(NewThread(nil), globals)
	if err != nil {
		return "", err
	}
	return Repr(v)
}

// literalOf reports false for text that is not a Python literal.
func literalOf(text string) (Value, bool) {
	v, err := parseLiteral(text)
	return v, err == nil
}
