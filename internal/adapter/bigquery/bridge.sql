{# Only data_type tells an array or a record. #}
{% macro bigquery__dbtpart_type(column) -%}
  {%- do return(column.data_type) -%}
{%- endmacro %}
