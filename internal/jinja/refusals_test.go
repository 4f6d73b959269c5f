package jinja

import (
	"fmt"
	"strings"
	"testing"
)

// Python gives a value for each of these, or an error that it is hard to predict.
func TestUnsupported(t *testing.T) {
	for _, source := range []string{
		`{{ s.encode() }}`,
		`{{ s.translate is defined }}`,
		`{{ n.real }}`,
		`{{ range(3).start }}`,
		`{{ d.__class__ }}`,
		`{{ l|select }}`,
		`{{ d.items }}`,
		`{{ st }}`,
		`{{ st|join }}`,
		`{% do st.add('X') %}{{ st|sort }}`,
		`{{ l|random }}`,
		`{{ s|striptags }}`,
		`{{ lipsum() }}`,
		`{{ s is sameas s }}`,
		`{{ (-2) ** n }}`,
		`{% set x = [[]] * 2 %}`,
		`{% set x = 'inf'|float %}`,
		`{{ 2.0 ** 0.3 }}`,
		`{{ [0.1, 0.2, 0.3]|sum }}`,
		`{{ '٣'|int }}`,
		`{{ ['🫠'] }}`,
		`{{ '\N{DASH}' }}`,
		`{{ '\ud800' }}`,
		`{{ '{:n}'.format(1) }}`,
		`{{ (l|tojson).replace('[', '<') }}`,
		`{{ self }}`,
		`{% include 'other' %}`,
		`{% set x | replace(a, 'b') %}{% endset %}`,
		`{% macro m() %}{{ caller() }}{{ return(1) }}{% endmacro %}{% call m() %}{% endcall %}`,
		`{% set fs = [] %}{% for x in l %}{% macro m() %}{{ x }}{% endmacro %}{% do fs.append(m) %}{% endfor %}{{ fs[0]() }}`,
		"\xff",
	} {
		if got, err := (example{Template: source}).run(); kindOf(err) != KindUnsupported {
			t.Errorf("%s: got %q, error %v", source, got, err)
		}
	}
}

// repeated runs a statement n times on ns.x.
func repeated(start, next string, n int) string {
	return fmt.Sprintf(`{%% set ns = namespace(x=%s) %%}{%% for i in range(%d) %%}{%% set ns.x = %s %%}{%% endfor %%}`, start, n, next)
}

// nearlyExhausted leaves few steps, so that a test of the limit on them is quick.
func nearlyExhausted() *Thread { return &Thread{steps: maxSteps - 1_000_000} }

func TestLimits(t *testing.T) {
	const (
		cycle = `{% set a, b = [], [] %}{% do a.append(a), b.append(b) %}`
		steps = "steps"
		text  = "longer than 8 MiB"
		items = "2000000 items"
		deep  = "more than 200 deep"
	)
	doubled := repeated("()", "(ns.x, ns.x)", 80)
	for _, c := range []struct{ source, want string }{
		{`{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}`, "calls are nested"},
		{`{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}`, "calls are nested"},
		{`{% macro f(n) %}{% if n %}{% do f(n - 1), f(n - 1) %}{% endif %}{% endmacro %}{{ f(99) }}`, steps},
		{`{% for a in range(100000) %}{% for b in range(100000) %}{% endfor %}{% endfor %}`, steps},
		{`{% set l = [1] %}{% for x in l %}{% do l.append(1) %}{% endfor %}`, steps},
		{`{% set l = [1] %}{% do l.extend(l|select) %}`, steps},
		{`{% set l = [1] * 100000 %}{% for x in l if 2 in l %}{% endfor %}`, steps},
		{`{% set s = 'x' * 1000000 %}{% for x in s if s|length < 0 %}{% endfor %}`, steps},
		{`{{ [1]|slice(10**12)|list }}`, steps},
		{`{{ [1]|batch(10**12, 0)|list }}`, items},
		{`{{ range(100001) }}`, "100000 items"},
		{`{{ range(-2**63, 2**63 - 1) }}`, "100000 items"},
		{`{{ 'x' * 10**12 }}`, text},
		{`{{ 'x'.center(10**12) }}`, text},
		{`{{ 'x'.zfill(10**12) }}`, text},
		{`{{ '\t'.expandtabs(10**9) }}`, text},
		{`{{ '%999999999999d' % 1 }}`, text},
		{`{{ '{:0999999999999,}'.format(1) }}`, text},
		{`{{ '%.9999f' % 1 }}`, "1000 digits"},
		{`{{ ('\n' * 10000)|indent(10000, blank=true) }}`, text},
		{`{{ ('x' * 10000).replace('', 'y' * 10000) }}`, text},
		{`{{ range(10000)|join('y' * 10000) }}`, text},
		{`{{ ([[1]] * range(99)|length)|tojson(1000000) }}`, text},
		{`{% for x in range(100) %}{{ 'x' * 1000000 }}{% endfor %}`, text},
		{`{{ [1] * 10**12 }}`, items},
		{`{{ 9 ** (9 ** 9) }}`, "bits"},
		{`{{ ('9' * 100000)|int }}`, "bits"},
		{`{{ 1|round(10**9, 'ceil') }}`, "bits"},
		{`{{ ` + strings.Repeat("9", 100000) + ` }}`, "bits"},
		{repeated("3", "ns.x * ns.x", 99), "bits"},
		{repeated("'x'", "ns.x ~ ns.x", 99), text},
		{repeated("[1]", "ns.x + ns.x", 99), items},
		{repeated("[1]", "ns.x|select", 999) + `{{ ns.x|list }}`, deep},
		{repeated("[]", "[ns.x]", 999) + `{{ ns.x }}`, deep},
		{doubled + `{{ ns.x }}`, steps},
		{doubled + `{{ ns.x|tojson }}`, steps},
		{doubled + `{{ ns.x == ns.x }}`, steps},
		{doubled + `{{ {ns.x: 1} }}`, "too large"},
		{cycle + `{{ a }}`, deep},
		{cycle + `{{ a == b }}`, deep},
		{cycle + `{{ [a, b]|sort }}`, deep},
		{cycle + `{{ a|tojson }}`, deep},
		{`{% set ns = namespace() %}{% set ns.x = ns %}{{ ns }}`, deep},
		{"{{ " + strings.Repeat("(", 100000), deep},
		{"{{ " + strings.Repeat("-", 100000), deep},
		{"{{ " + strings.Repeat("not ", 100000), deep},
		{"{{ 1" + strings.Repeat("+1", 100000) + "}}", deep},
		{"{{ 1" + strings.Repeat("|d", 100000) + "}}", deep},
		{"{{ a" + strings.Repeat(".a()", 100000) + "}}", deep},
		{strings.Repeat("{% if 1 %}", 100000), deep},
		{strings.Repeat(" ", maxSourceBytes+1), "longer than 4 MiB"},
	} {
		template, err := Parse("test.sql", c.source, Options{})
		if err == nil {
			_, err = template.Render(nearlyExhausted(), nil)
		}
		if kindOf(err) != KindLimit || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.150s: got error %v, want a limit that says %q", c.source, err, c.want)
		}
	}
}

func TestMemoryThatIsHeldIsLimited(t *testing.T) {
	_, err := render(`{% set l = [] %}{% for i in range(400) %}{% do l.append('x' * 8000000) %}{% endfor %}`, nil)
	if kindOf(err) != KindLimit || !strings.Contains(err.Error(), "memory") {
		t.Errorf("got error %v", err)
	}
}

func TestGarbageIsNotLimited(t *testing.T) {
	got, err := render(repeated("''", "ns.x ~ 'model_name, '", 12000)+`{{ ns.x|length }}`, nil)
	if got != "144000" {
		t.Errorf("got %q, error %v", got, err)
	}
}

func TestLargeGraphFitsTheBudget(t *testing.T) {
	const size = 20000
	nodes := NewDict()
	for i := range size {
		node, _ := literalOf(fmt.Sprintf(`{'name': 'm%05d', 'resource_type': 'model', 'tags': ['a', 'b'], 'depends_on': {'nodes': ['m%05d']}}`, i, i/2))
		nodes.SetStr(fmt.Sprintf("m%05d", i), node)
	}
	got, err := render(`
		{%- macro depth(name) %}{{ return(0 if name == 'm00000' else 1 + depth(nodes[name].depends_on.nodes[0])) }}{% endmacro -%}
		{%- set seen, rows = [], [] -%}
		{%- for node in nodes.values()|selectattr('resource_type', 'equalto', 'model')|sort(attribute='name') if node.name not in seen -%}
			{%- set row %}select '{{ node.name|upper }}', {{ depth(node.name) }}, '{{ node.tags|tojson }}'{% endset -%}
			{%- do seen.append(node.name), rows.append(row) -%}
		{%- endfor -%}
		{{ rows|length }} {{ rows|last }}`, mapGlobals{"nodes": nodes})
	if want := `20000 select 'M19999', 15, '["a", "b"]'`; got != want {
		t.Errorf("got %q, error %v, want %q", got, err, want)
	}
}
