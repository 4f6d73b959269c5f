package pymodules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbtpart/dbtpart/internal/jinja"
)

// A match is a re.Match.
type match struct {
	search *search
	spans  []int // the start and end of each group, or -1 twice
}

var matchClass = &class[*match]{
	name: "re.Match",
	fields: map[string]func(*match) jinja.Value{
		"string": func(m *match) jinja.Value { return jinja.Str(m.search.text) },
		"re":     func(m *match) jinja.Value { return m.search.pattern },
		"pos":    func(m *match) jinja.Value { return jinja.Int(m.search.pos) },
		"endpos": func(m *match) jinja.Value { return jinja.Int(len(m.search.runes)) },
	},
	methods: map[string]method[*match]{
		"group":     group,
		"groups":    withDefault("groups", func(m *match, fallback jinja.Value) jinja.Value { return m.groups(fallback) }),
		"groupdict": withDefault("groupdict", (*match).groupdict),
		"start":     ofSpan("start", func(start, _ jinja.Int) jinja.Value { return start }),
		"end":       ofSpan("end", func(_, end jinja.Int) jinja.Value { return end }),
		"span":      ofSpan("span", func(start, end jinja.Int) jinja.Value { return jinja.Tuple{start, end} }),
		"expand":    expand,
	},
	unsupported: "lastindex lastgroup regs",
}

func (*match) Type() string { return "Match" }

func (m *match) Attr(name string) (jinja.Value, error) { return matchClass.instanceAttr(m, name) }

func (m *match) Item(key jinja.Value) (jinja.Value, error) {
	if i, ok := m.search.pattern.groupNumber(key); ok {
		return m.group(i, jinja.None), nil
	}
	return nil, nil
}

func (m *match) Equal(other jinja.Value) (bool, error) { return other == jinja.Value(m), nil }

func (m *match) Repr() (string, error) {
	text, err := jinja.Repr(m.group(0, nil))
	return fmt.Sprintf("<re.Match object; span=(%d, %d), match=%.50s>", m.spans[0], m.spans[1], text), err
}

var errNoGroup = jinja.Errorf("IndexError", "no such group")

// groupNumber resolves a group's name or number. An absent one is the whole match.
func (p *pattern) groupNumber(key jinja.Value) (int, bool) {
	if name, ok := jinja.AsString(key); ok {
		i := slices.Index(p.names, name)
		return i + 1, i >= 0 && name != ""
	}
	i, err := intArg(key, 0)
	return i, err == nil && 0 <= i && i <= len(p.names)
}

func (m *match) group(i int, fallback jinja.Value) jinja.Value {
	if m.spans[2*i] < 0 {
		return fallback
	}
	return jinja.Str(m.search.slice(m.spans[2*i], m.spans[2*i+1]))
}

func (m *match) groups(fallback jinja.Value) jinja.Tuple {
	groups := make(jinja.Tuple, len(m.search.pattern.names))
	for i := range groups {
		groups[i] = m.group(i+1, fallback)
	}
	return groups
}

func (m *match) groupdict(fallback jinja.Value) jinja.Value {
	named := jinja.NewDict()
	for i, name := range m.search.pattern.names {
		if name != "" {
			named.SetStr(name, m.group(i+1, fallback))
		}
	}
	return named
}

func group(_ *jinja.Thread, m *match, args jinja.Args) (jinja.Value, error) {
	if len(args.Keywords) > 0 {
		return nil, typeErrorf("group() takes no keyword arguments")
	}
	groups := make(jinja.Tuple, len(args.Positional))
	for i, key := range args.Positional {
		groups[i], _ = m.Item(key)
		if groups[i] == nil {
			return nil, errNoGroup
		}
	}
	switch len(groups) {
	case 0:
		return m.group(0, nil), nil
	case 1:
		return groups[0], nil
	}
	return groups, nil
}

func withDefault(name string, get func(m *match, fallback jinja.Value) jinja.Value) method[*match] {
	return func(_ *jinja.Thread, m *match, args jinja.Args) (jinja.Value, error) {
		bound, err := args.Bind(name, "default?")
		if err != nil || bound[0] == nil {
			return get(m, jinja.None), err
		}
		return get(m, bound[0]), nil
	}
}

func ofSpan(name string, get func(start, end jinja.Int) jinja.Value) method[*match] {
	return func(_ *jinja.Thread, m *match, args jinja.Args) (jinja.Value, error) {
		bound, err := bindPositional(args, name, "group?")
		if err != nil {
			return nil, err
		}
		i, ok := m.search.pattern.groupNumber(bound[0])
		if !ok {
			return nil, errNoGroup
		}
		return get(jinja.Int(m.spans[2*i]), jinja.Int(m.spans[2*i+1])), nil
	}
}

func expand(th *jinja.Thread, m *match, args jinja.Args) (jinja.Value, error) {
	bound, err := args.Bind("expand", "template")
	if err != nil {
		return nil, err
	}
	replacement, err := m.search.pattern.templateReplacer(th, bound[0])
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	err = replacement(&out, m)
	return jinja.Str(out.String()), err
}

// A replacer writes what replaces a match.
type replacer func(out *strings.Builder, m *match) error

// write appends a string, or nothing for None.
func write(th *jinja.Thread, out *strings.Builder, v jinja.Value) error {
	if isNone(v) {
		return nil
	}
	text, err := plainText(v)
	if err == nil && out.Len()+len(text) > out.Cap() {
		err = th.ReserveText(out.Len() + len(text))
	}
	if err == nil {
		out.WriteString(text)
	}
	return err
}

func (p *pattern) replacer(th *jinja.Thread, repl jinja.Value) (replacer, error) {
	switch repl.(type) {
	case jinja.Undefined:
		return nil, jinja.Unsupportedf("an undefined replacement for a regular expression")
	case jinja.Callable:
		return func(out *strings.Builder, m *match) error {
			v, err := th.Call(repl, jinja.Args{Positional: []jinja.Value{m}})
			if err != nil {
				return err
			}
			return write(th, out, v)
		}, nil
	}
	return p.templateReplacer(th, repl)
}

func (p *pattern) templateReplacer(th *jinja.Thread, template jinja.Value) (replacer, error) {
	text, err := plainText(template)
	if err != nil {
		return nil, err
	}
	var parts []jinja.Value // texts and group numbers
	t := translator{source: []rune(text)}
	for t.peek() != endOfPattern {
		start := t.at
		for t.peek() != '\\' && t.peek() != endOfPattern {
			t.at++
		}
		parts = append(parts, jinja.Str(t.source[start:t.at]))
		if t.take(`\`) {
			parts = append(parts, t.templateEscape(p))
		}
	}
	return func(out *strings.Builder, m *match) error {
		for _, part := range parts {
			if number, ok := part.(jinja.Int); ok {
				part = m.group(int(number), jinja.None)
			}
			if err := write(th, out, part); err != nil {
				return err
			}
		}
		return th.Step(len(parts))
	}, t.err
}

// templateEscape reads what follows a backslash in a replacement: a text, or the number of a group.
func (t *translator) templateEscape(p *pattern) jinja.Value {
	var key jinja.Value
	switch c := t.read(); {
	case c == 'g' && t.take("<"):
		name := t.takeUntil('>')
		key = jinja.Str(name)
		if name != "" && len(name) < 9 && leadingDigits(name) == len(name) {
			key = jinja.Int(decimal(name))
		} else if !identifier.MatchString(name) {
			t.unsupported(fmt.Sprintf("the group name %q", name))
		}
	case '1' <= c && c <= '9' && !t.atThreeOctalDigits():
		key = jinja.Int(decimal(string(c) + t.takeRun(decimalDigits, 1)))
	case strings.ContainsRune("xuUN", c):
		return jinja.Str(t.fail(`bad escape \%c`, c).text)
	case c == '\\', c == endOfPattern, isASCIIAlphanumeric(c):
		return jinja.Str(t.escapedCharacter(c))
	default:
		return jinja.Str(`\` + string(c))
	}
	number, ok := p.groupNumber(key)
	if !ok {
		t.fail("invalid group reference %v", key)
	}
	return jinja.Int(number)
}
