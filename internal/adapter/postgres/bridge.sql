{# dbt takes longer to log a small statement than PostgreSQL to run it, so only the first goes through dbt. #}
{% macro postgres__dbtpart_execute(session, sql, wanted) -%}
  {%- if session.cursor is none -%}
    {%- set session.cursor = adapter.add_query(sql, false)[1] -%}
  {%- else -%}
    {%- do session.cursor.execute(sql) -%}
  {%- endif -%}
  {%- do return(session.cursor.fetchall() if wanted and session.cursor.description else []) -%}
{%- endmacro %}
