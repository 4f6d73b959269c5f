package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
)

// day is a host's value with most capabilities.
type day int

func (day) Type() string                         { return "day" }
func (d day) Str() (string, error)               { return fmt.Sprint("day ", int(d)), nil }
func (d day) Repr() (string, error)              { return fmt.Sprintf("day(%d)", int(d)), nil }
func (d day) Truth() (bool, error)               { return d != 0, nil }
func (d day) HashKey() string                    { return fmt.Sprint(int(d)) }
func (d day) Equal(other Value) (bool, error)    { return other == Value(d), nil }
func (d day) Compare(other Value) (int, error)   { return cmp.Compare(d, other.(day)), nil }
func (d day) Format(spec string) (string, error) { return spec + d.HashKey(), nil }
func (d day) Unary(string) (Value, error)        { return -d, nil }

func (d day) Attr(name string) (Value, error) {
	if name == "number" {
		return Int(d), nil
	}
	return nil, nil
}

func (d day) Binary(op string, other Value, _ bool) (Value, error) {
	if n, ok := other.(Int); ok && op == "+" {
		return d + day(n), nil
	}
	return nil, nil
}

type bare struct{}

func (bare) Type() string { return "bare" }

type lazyDict struct{ dict *Dict }

func (lazyDict) Type() string             { return "dict" }
func (l lazyDict) AsDict() (*Dict, error) { return l.dict, nil }

type pair struct{ bare }

func (pair) Elements() ([]Value, error) { return []Value{Int(1), Int(2)}, nil }

type relation struct{ bare }

func (relation) Is(test string) (bool, error) { return test == "mapping", nil }

func TestHostValues(t *testing.T) {
	for source, want := range map[string]string{
		`{{ day }} {{ [day] }} {{ day.number }} {{ day['number'] }} {{ day.nope is defined }}`:       "day 2 [day(2)] 2 2 False",
		`{{ day + 1 }} {{ 1 + day }} {{ -day }} {{ '{:x}'.format(day) }} {{ not day + -2 }}`:         "day 3 day 3 day -2 x2 True",
		`{{ [day + 1, day]|sort }} {{ day == day + 0 }} {{ 2 == day }} {{ {day: 1}[day + 0] }}`:      "[day(2), day(3)] True False 1",
		`{% do lazy.update(b=2) %}{{ lazy }} {{ lazy.a }} {{ lazy|length }} {{ 'b' in lazy }}`:       "{'a': 1, 'b': 2} 1 2 True",
		`{{ lazy is mapping }} {{ lazy == {'a': 1} }} {{ lazy|tojson }} {{ dict(**lazy)|dictsort }}`: `True True {"a": 1} [('a', 1)]`,
		`{{ pair|join }} {{ pair|length }} {{ 2 in pair }} {{ pair is iterable }}`:                   "12 2 True True",
		`{{ relation is mapping }} {{ relation is iterable }} {{ bare is string }}`:                  "True False False",
		`{{ bare == none }} {{ 'y' if bare }} {{ range }}`:                                           "False y shadowed",
		`{{ day - 1 }}`:     "TypeError",
		`{{ bare() }}`:      "TypeError",
		`{{ bare }}`:        KindUnsupported,
		`{{ bare.x }}`:      KindUnsupported,
		`{{ bare[0] }}`:     KindUnsupported,
		`{{ bare == 'x' }}`: KindUnsupported,
		`{{ bare + 1 }}`:    KindUnsupported,
		`{{ bare|list }}`:   KindUnsupported,
		`{{ bare|int }}`:    KindUnsupported,
		`{{ {bare: 1} }}`:   KindUnsupported,
	} {
		lazy := lazyDict{NewDict()}
		lazy.dict.SetStr("a", Int(1))
		got, err := render(source, mapGlobals{"day": day(2), "bare": bare{}, "lazy": lazy, "pair": pair{}, "relation": relation{}, "range": Str("shadowed")})
		if got+kindOf(err) != want {
			t.Errorf("%s: got %q, error %v, want %q", source, got, err, want)
		}
	}
}

var dbtOptions = Options{HiddenMacros: true, MacroTags: map[string]string{"test": "test_"}}

func TestMacro(t *testing.T) {
	const source = `{% set unset = 1 %}{% macro a() %}own{% endmacro %}{% macro b() %}{{ a() }} {{ g }}{% endmacro %}{% macro c() %}{{ unset }}{% endmacro %}`
	globals := mapGlobals{"g": Int(1), "a": NewBuiltin("a", func(*Thread, Args) (Value, error) { return Str("host"), nil })}
	for _, c := range []struct {
		source  string
		options Options
		name    string
		want    Value
	}{
		{source, Options{}, "b", Str("own 1")},
		{source, dbtOptions, "b", Str("host 1")},
		{`{% test t(x: int = 2) %}{{ return(x) }}{% endtest %}`, dbtOptions, "test_t", Int(2)},
	} {
		got, err := NewThread(nil).Call(mustParse(t, c.source, c.options).Macro(c.name, globals), Args{})
		if got != c.want {
			t.Errorf("%s: got %v, error %v, want %v", c.name, got, err, c.want)
		}
	}
	template := mustParse(t, source, Options{})
	if _, err := NewThread(nil).Call(template.Macro("c", globals), Args{}); kindOf(err) != KindUnsupported {
		t.Errorf("a variable of a template that did not run: got error %v", err)
	}
	if m := template.Macro("absent", globals); m != nil {
		t.Errorf("got %v for an absent macro", m)
	}
}

func TestErrorsCarryTheStackAndTheCause(t *testing.T) {
	cause := errors.New("needs the warehouse")
	globals := mapGlobals{"query": NewBuiltin("query", func(*Thread, Args) (Value, error) { return nil, cause })}
	library, err := Parse("macros.sql", "\n{% macro m() -%}\n{{ [1,\n query()] }}{% endmacro %}", dbtOptions)
	if err != nil {
		t.Fatal(err)
	}
	globals["m"] = library.Macro("m", globals)
	_, err = render("{# a\nb #}{% for x in [1] %}\r\n{% if false %}\n{% elif true %}\n{{ m() }}{% endif %}{% endfor %}", globals)
	want := &Error{Message: cause.Error(), Cause: cause, Stack: []Frame{{"test.sql", "", 5}, {"macros.sql", "m", 4}}}
	if !reflect.DeepEqual(err, want) || !errors.Is(err, cause) {
		t.Errorf("got %#v, want %#v", err, want)
	}
}

func TestErrorMessages(t *testing.T) {
	for source, want := range map[string]string{
		"\n{{ a.b }}":              "test.sql:2: UndefinedError: 'a' is undefined",
		"{{ {}.b.c }}":             "test.sql:1: UndefinedError: 'dict object' has no attribute 'b'",
		"{% if a %}\n{% endfor %}": "test.sql:2: TemplateSyntaxError: unknown tag 'endfor'; the open block ends with {% elif %} or {% else %} or {% endif %}",
		"{% set a %}":              "test.sql:1: TemplateSyntaxError: expected {% endset %}, got the end of the template",
		"{{ return(1) }}":          "test.sql:1: return() was called outside a macro",
		"\n{% for a in 1 recursive %}{% endfor %}": "test.sql:2: TypeError: 'int' object is not iterable",
	} {
		if _, err := render(source, nil); err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %s", source, err, want)
		}
	}
}

func TestUses(t *testing.T) {
	for source, want := range map[string]string{
		`{{ adapter.dispatch('x', 'p')(a) }}`:                                   "adapter.dispatch[x p] a",
		`{{ model['batch'].id }} {{ model[key].id }}`:                           "model.batch.id model key",
		`{{ var(name, default=1).x }} {{ f(*a) }}`:                              "var[<nil>][{default 1}] name f[<nil>] a",
		`{% set a = b %}{{ a }}{% for x in y if x %}{{ x, loop }}{% endfor %}`:  "b y",
		`{{ a }}{% set a = 1 %}{{ a }}`:                                         "a",
		`{% if c %}{% set a = 1 %}{{ a }}{% endif %}{{ a.later }}`:              "c a.later",
		`{% if c %}{% set a = 1 %}{% else %}{% set a = 2 %}{% endif %}{{ a }}`:  "c",
		`{% for x in [] %}{% set a = 1 %}{% endfor %}{{ a }}`:                   "a",
		`{% macro m(p=q) %}{{ m(p, kwargs, caller()) }}{% endmacro %}`:          "q m[<nil> <nil> <nil>]",
		`{% call s() %}{% filter trim(c) %}{{ b }}{% endfilter %}{% endcall %}`: "s[] b c",
	} {
		var got []string
		for _, use := range mustParse(t, source, dbtOptions).Uses() {
			text := strings.Join(use.Path, ".")
			if use.Called {
				text += fmt.Sprint(use.Args)
			}
			if use.Keywords != nil {
				text += fmt.Sprint(use.Keywords)
			}
			got = append(got, text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestAttributeNames(t *testing.T) {
	got := mustParse(t, `{% macro m(r) %}{{ f(r).render() }}{{ r['b'][c].b|attr('a') }}{% endmacro %}`, dbtOptions).AttributeNames()
	if want := []string{"a", "b", "render"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDeepCopy(t *testing.T) {
	original, _ := literalOf(`{'a': ([1],), 's': {1}}`)
	original.(*Dict).SetStr("me", original)
	got, err := render(`{% do copy.a[0].append(2), copy.s.add(2) %}{{ original.a }} {{ original.s }} {{ copy.me.a }}`,
		mapGlobals{"original": original, "copy": DeepCopy(original)})
	if want := "([1],) {1} ([1, 2],)"; got != want {
		t.Errorf("got %q, error %v, want %q", got, err, want)
	}
}

func TestDumpJSON(t *testing.T) {
	v, _ := literalOf(`{'b': ['<é', None], 'a': {1: 1e999}}`)
	for sorted, want := range map[bool]string{
		false: `{"b": ["<\u00e9", null], "a": {"1": Infinity}}`,
		true:  `{"a": {"1": Infinity}, "b": ["<\u00e9", null]}`,
	} {
		if got, err := DumpJSON(v, sorted); got != want {
			t.Errorf("got %s, error %v, want %s", got, err, want)
		}
	}
}

func TestConcurrentRenders(t *testing.T) {
	template, globals := benchmarkProject(t)
	want, err := template.Render(NewThread(nil), globals)
	if err != nil || !strings.Contains(want, "md5(coalesce(cast(user_id as text), '') || '-' || ") {
		t.Fatalf("got %q, error %v", want, err)
	}
	var renders sync.WaitGroup
	for range 4 {
		renders.Go(func() {
			for range 200 {
				if got, err := template.Render(NewThread(nil), globals); got != want {
					t.Errorf("got %q, error %v", got, err)
					return
				}
			}
		})
	}
	renders.Wait()
}
