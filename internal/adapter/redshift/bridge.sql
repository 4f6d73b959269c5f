{# After some errors the adapter's execute() reconnects and tries again, outside the transaction. #}
{% macro redshift__dbtpart_execute(session, sql, wanted) -%}
  {%- set cursor = adapter.add_query(sql, false)[1] -%}
  {%- do return(cursor.fetchall() if wanted and cursor.description else []) -%}
{%- endmacro %}

{% macro redshift__dbtpart_find(relation) -%}
  {%- set kinds = dbtpart_namesakes(relation, 'type') -%}
  {%- if not kinds -%}
    {%- do return(none) -%}
  {%- endif -%}
  {%- set name = relation.identifier if relation.quote_policy.identifier else relation.identifier | lower -%}
  {%- set name = name if name in kinds else kinds | first -%}
  {%- do return(relation.replace_path(schema=relation.schema | lower, identifier=name).incorporate(type=kinds[name])) -%}
{%- endmacro %}

{# dbt's macros may have begun a transaction, and commit() fails unless they did. #}
{% macro redshift__dbtpart_end_lookup() -%}
  {%- do adapter.execute('select 1', auto_begin=true) -%}
  {%- do adapter.commit() -%}
{%- endmacro %}
