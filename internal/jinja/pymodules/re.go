package pymodules

import (
	"math/bits"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// flags are a member of re.RegexFlag, or the sum of some.
type flags int

const (
	ignoreCase flags = 2 << iota
	locale
	multiline
	dotAll
	unicodeClasses
	verbose
	_
	asciiOnly
)

var flagNames = map[flags][2]string{
	ignoreCase: {"IGNORECASE", "I"}, locale: {"LOCALE", "L"}, multiline: {"MULTILINE", "M"}, dotAll: {"DOTALL", "S"},
	unicodeClasses: {"UNICODE", "U"}, verbose: {"VERBOSE", "X"}, asciiOnly: {"ASCII", "A"},
}

func (flags) Type() string { return "RegexFlag" }

func (f flags) Repr() (string, error) {
	var names []string
	for rest := uint(f); rest != 0; rest &= rest - 1 {
		names = append(names, "re."+flagNames[1<<bits.TrailingZeros(rest)][0])
	}
	return strings.Join(names, "|"), nil
}

func (f flags) Attr(name string) (jinja.Value, error) {
	if name == "value" {
		return jinja.Int(f), nil
	}
	return nil, jinja.Unsupportedf("the attribute %s of a flag of re", name)
}

// Is refuses, since flags are iterable from Python 3.11 on.
func (flags) Is(test string) (bool, error) {
	return false, jinja.Unsupportedf("the test '%s' on a flag of re", test)
}

func (flags) SubclassesInt() {}

func (f flags) Equal(other jinja.Value) (bool, error) { return jinja.Equal(jinja.Int(f), other) }

// Binary adds, which is how a template joins flags: Jinja has no bitwise or.
func (f flags) Binary(op string, other jinja.Value, _ bool) (jinja.Value, error) {
	if n, err := intArg(other, 0); op == "+" && err == nil && n < unbounded {
		return jinja.Int(int(f) + n), nil
	}
	return nil, jinja.Unsupportedf("%s between a flag of re and a %s", op, other.Type())
}

var reModule = func() *module {
	m := &module{
		name: "re",
		members: builtins(map[string]function{"escape": escape, "compile": compileFunction,
			"purge": func(_ *jinja.Thread, args jinja.Args) (jinja.Value, error) {
				_, err := args.Bind("purge")
				return jinja.None, err
			},
		}, members{}),
		unsupported: "template error PatternError Pattern Match RegexFlag NOFLAG",
	}
	for f, names := range flagNames {
		m.members[names[0]], m.members[names[1]] = f, f
	}
	for name, op := range operations {
		m.members[name] = jinja.NewBuiltin(name, op.asFunction(name))
	}
	return m
}()

// An operation is both a function of the module and a method of patterns.
type operation struct {
	parameters []string // of the method
	run        func(th *jinja.Thread, p *pattern, bound []jinja.Value) (jinja.Value, error)
}

var (
	searchParameters  = []string{"string", "pos?", "endpos?"}
	replaceParameters = []string{"repl", "string", "count?"}

	operations = map[string]operation{
		"search":    {searchParameters, firstMatch(anywhere)},
		"match":     {searchParameters, firstMatch(atStart)},
		"fullmatch": {searchParameters, firstMatch(wholeText)},
		"findall":   {searchParameters, findall},
		"finditer":  {searchParameters, finditer},
		"split":     {[]string{"string", "maxsplit?"}, split},
		"sub":       {replaceParameters, sub},
		"subn":      {replaceParameters, subn},
	}
)

func (op operation) asFunction(name string) function {
	own := op.parameters
	if own[1] == "pos?" { // only the methods take a range
		own = own[:1]
	}
	parameters := append(append([]string{"pattern"}, own...), "flags?")
	return func(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
		bound, err := args.Bind(name, parameters...)
		if err != nil {
			return nil, err
		}
		p, err := patternArg(th, bound[0], bound[len(bound)-1])
		if err != nil {
			return nil, err
		}
		rest := make([]jinja.Value, len(op.parameters))
		copy(rest, bound[1:len(bound)-1])
		return op.run(th, p, rest)
	}
}

func (op operation) asMethod(name string) method[*pattern] {
	return func(th *jinja.Thread, p *pattern, args jinja.Args) (jinja.Value, error) {
		bound, err := args.Bind(name, op.parameters...)
		if err != nil {
			return nil, err
		}
		return op.run(th, p, bound)
	}
}

func compileFunction(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("compile", "pattern", "flags?")
	if err != nil {
		return nil, err
	}
	return patternArg(th, bound[0], bound[1])
}

// plainText refuses the subclasses of str, which re hands back in some cases only.
func plainText(v jinja.Value) (string, error) {
	if text, ok := v.(jinja.Str); ok {
		return string(text), nil
	}
	if _, ok := jinja.AsString(v); ok {
		return "", jinja.Unsupportedf("a regular expression with a %s", v.Type())
	}
	return "", typeErrorf("re needs a string, not a %s", v.Type())
}

func escape(th *jinja.Thread, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("escape", "pattern")
	if err != nil {
		return nil, err
	}
	text, ok := bound[0].(jinja.Str)
	if !ok {
		return nil, jinja.Unsupportedf("re.escape() of a %s", bound[0].Type())
	}
	var out strings.Builder
	for i := range len(text) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", text[i]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(text[i])
	}
	return jinja.Str(out.String()), th.ReserveText(out.Len())
}

func firstMatch(where anchoring) func(*jinja.Thread, *pattern, []jinja.Value) (jinja.Value, error) {
	return func(th *jinja.Thread, p *pattern, bound []jinja.Value) (jinja.Value, error) {
		s, err := newSearch(th, p, bound[0], bound[1], bound[2])
		if err != nil {
			return nil, err
		}
		m, err := s.find(where)
		if m == nil {
			return jinja.None, err
		}
		return m, nil
	}
}

func finditer(th *jinja.Thread, p *pattern, bound []jinja.Value) (jinja.Value, error) {
	s, err := newSearch(th, p, bound[0], bound[1], bound[2])
	if err != nil {
		return nil, err
	}
	return jinja.NewIterator("callable_iterator", func() (jinja.Value, bool, error) {
		m, err := s.next()
		return m, m != nil, err
	}), nil
}

func findall(th *jinja.Thread, p *pattern, bound []jinja.Value) (jinja.Value, error) {
	s, err := newSearch(th, p, bound[0], bound[1], bound[2])
	if err != nil {
		return nil, err
	}
	found := jinja.NewList()
	return found, s.each(nil, func(m *match) error {
		if len(p.names) > 1 {
			found.Items = append(found.Items, m.groups(jinja.Str("")))
		} else {
			found.Items = append(found.Items, m.group(len(p.names), jinja.Str("")))
		}
		return nil
	})
}

func split(th *jinja.Thread, p *pattern, bound []jinja.Value) (jinja.Value, error) {
	s, err := newSearch(th, p, bound[0], nil, nil)
	if err != nil {
		return nil, err
	}
	var pieces []jinja.Value
	start := 0
	err = s.each(bound[1], func(m *match) error {
		pieces = append(append(pieces, jinja.Str(s.slice(start, m.spans[0]))), m.groups(jinja.None)...)
		start = m.spans[1]
		return nil
	})
	return jinja.NewList(append(pieces, jinja.Str(s.slice(start, len(s.runes))))...), err
}

func sub(th *jinja.Thread, p *pattern, bound []jinja.Value) (jinja.Value, error) {
	result, err := subn(th, p, bound)
	if err != nil {
		return nil, err
	}
	return result.(jinja.Tuple)[0], nil
}

func subn(th *jinja.Thread, p *pattern, bound []jinja.Value) (jinja.Value, error) {
	replacement, err := p.replacer(th, bound[0])
	if err != nil {
		return nil, err
	}
	s, err := newSearch(th, p, bound[1], nil, nil)
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	start, made := 0, 0
	err = s.each(bound[2], func(m *match) error {
		out.WriteString(s.slice(start, m.spans[0]))
		start, made = m.spans[1], made+1
		return replacement(&out, m)
	})
	out.WriteString(s.slice(start, len(s.runes)))
	return jinja.Tuple{jinja.Str(out.String()), jinja.Int(made)}, err
}
