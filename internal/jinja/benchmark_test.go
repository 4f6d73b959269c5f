package jinja

import "testing"

const benchmarkMacros = `
{% macro surrogate_key(columns) -%}
    {%- set parts = [] -%}
    {%- for column in columns -%}
        {%- do parts.append("coalesce(cast(" ~ column ~ " as text), '')") -%}
    {%- endfor -%}
    md5({{ parts | join(" || '-' || ") }})
{%- endmacro %}

{% macro hour(offset=0) -%}
    {%- set day, time = vars.get('target_partition').split('T') -%}
    {{ return("timestamp '%s %02d:00'" | format(day, time[:2] | int + offset)) }}
{%- endmacro %}

{% macro partition_filter(column) -%}
    {{ column }} >= {{ hour() }} and {{ column }} < {{ hour(offset=1) }}
{%- endmacro %}`

const benchmarkModel = `
select
    {{ surrogate_key(['user_id', 'page', 'occurred_at']) }} as id,
    {%- for kind in ['click', 'view', 'purchase'] %}
    count(*) filter (where kind = '{{ kind }}') as {{ kind | lower }}s{{ ',' if not loop.last }}
    {%- endfor %}
from {{ vars.schema }}.events
{% if vars.target_partition is defined -%}
where {{ partition_filter('occurred_at') }}
{%- endif %}
group by 1`

func benchmarkProject(t testing.TB) (*Template, Globals) {
	t.Helper()
	vars, _ := literalOf(`{'target_partition': '2024-12-01T03:00', 'schema': 'raw'}`)
	globals, macros := mapGlobals{"vars": vars}, mustParse(t, benchmarkMacros, dbtOptions)
	for _, name := range []string{"surrogate_key", "hour", "partition_filter"} {
		globals[name] = macros.Macro(name, globals)
	}
	return mustParse(t, benchmarkModel, dbtOptions), globals
}

// BenchmarkRender renders a model that makes four macro calls.
func BenchmarkRender(b *testing.B) {
	template, globals := benchmarkProject(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := template.Render(NewThread(nil), globals); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	const source = benchmarkMacros + benchmarkModel
	b.SetBytes(int64(len(source)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse("model.sql", source, dbtOptions); err != nil {
			b.Fatal(err)
		}
	}
}
