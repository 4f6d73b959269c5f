{# What PostgreSQL and DuckDB do alike. Names go into SQL unescaped, as under the real adapters. #}

{% macro standin_query(sql, auto_begin=true) %}
  {% do return(adapter.execute(sql, auto_begin=auto_begin, fetch=true)[1]) %}
{% endmacro %}

{% macro standin_schemas() %}
  {% do return(standin_query('select distinct schema_name from information_schema.schemata', auto_begin=false)) %}
{% endmacro %}

{% macro standin_count_schemas(schema) %}
  {% do return(standin_query("select count(*) from information_schema.schemata where schema_name = '" ~ schema ~ "'", auto_begin=false)) %}
{% endmacro %}

{% macro standin_relations(schema) %}
  {% set sql %}
    select table_catalog, table_name, table_schema, case table_type when 'VIEW' then 'view' else 'table' end as type
    from information_schema.tables
    where lower(table_catalog) = '{{ schema.database | lower }}' and lower(table_schema) = '{{ schema.schema | lower }}'
  {% endset %}
  {% do return(standin_query(sql)) %}
{% endmacro %}

{# A temporary table has no schema, so the caller says how to match one. #}
{% macro standin_columns(relation, in_schema) %}
  {% set sql %}
    select column_name, data_type, character_maximum_length, numeric_precision, numeric_scale
    from information_schema.columns
    where table_name = '{{ relation.identifier }}' and {{ in_schema if relation.schema else 'true' }}
    order by ordinal_position
  {% endset %}
  {% do return(sql_convert_columns_in_relation(standin_query(sql))) %}
{% endmacro %}

{# The name is short enough for PostgreSQL, and differs between sessions. #}
{% macro standin_temp_relation(relation) %}
  {% set name = relation.identifier[:40] ~ '__dbt_tmp' ~ local_md5(thread_id ~ modules.datetime.datetime.now())[:12] %}
  {% do return(relation.replace_path(database=none, schema=none, identifier=name)) %}
{% endmacro %}

{% macro standin_default_strategy(arguments) %}
  {% set strategy = get_incremental_delete_insert_sql if arguments.unique_key else get_incremental_append_sql %}
  {% do return(strategy(arguments)) %}
{% endmacro %}

{% macro standin_comment(kind, name, text) -%}
  comment on {{ kind }} {{ name }} is '{{ text | replace("'", "''") }}';
{%- endmacro %}

{# A documented column that the table lacks is no error. #}
{% macro standin_column_comments(relation, documented) %}
  {% for column in adapter.get_columns_in_relation(relation) if column.name in documented %}
    {{ standin_comment('column', relation ~ '.' ~ column.quoted, documented[column.name].description) }}
  {% else %}
    select 1
  {% endfor %}
{% endmacro %}
