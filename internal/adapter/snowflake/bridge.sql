{% macro snowflake__dbtpart_find(relation) -%}
  {%- set kinds = dbtpart_namesakes(relation, 'kind', 'name') -%}
  {%- set name = relation.identifier if relation.quote_policy.identifier else relation.identifier | upper -%}
  {%- if kinds and name not in kinds -%}
    {#- Like dbt, which will not guess: an account may be set to ignore the case of quoted names. -#}
    {%- do exceptions.raise_compiler_error(relation ~ ' differs only in case from ' ~ kinds | first ~ '; rename or drop that one') -%}
  {%- endif -%}
  {%- do return(relation.incorporate(type=kinds[name]) if kinds else none) -%}
{%- endmacro %}
