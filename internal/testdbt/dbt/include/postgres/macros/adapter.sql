{% macro postgres__list_schemas(database) %}
  {% do return(standin_schemas()) %}
{% endmacro %}

{% macro postgres__check_schema_exists(information_schema, schema) %}
  {% do return(standin_count_schemas(schema)) %}
{% endmacro %}

{% macro postgres__list_relations_without_caching(schema_relation) %}
  {% do return(standin_relations(schema_relation)) %}
{% endmacro %}

{% macro postgres__make_temp_relation(base_relation, suffix) %}
  {% do return(standin_temp_relation(base_relation)) %}
{% endmacro %}

{% macro postgres__get_incremental_default_sql(arguments) %}
  {% do return(standin_default_strategy(arguments)) %}
{% endmacro %}

{% macro postgres__alter_relation_comment(relation, text) %}
  {% do return(standin_comment(relation.type, relation, text)) %}
{% endmacro %}

{% macro postgres__alter_column_comment(relation, documented) %}
  {% do return(standin_column_comments(relation, documented)) %}
{% endmacro %}

{% macro postgres__current_timestamp() %}
  {%- do return('now()') -%}
{% endmacro %}

{% macro postgres__get_columns_in_relation(relation) %}
  {% do return(standin_columns(relation, "table_schema = '" ~ relation.schema ~ "'")) %}
{% endmacro %}

{# PostgreSQL takes no database in a schema's name. #}
{% macro postgres__create_schema(relation) %}
  {% do default__create_schema(relation.include(database=false)) %}
{% endmacro %}

{% macro postgres__drop_schema(relation) %}
  {% do default__drop_schema(relation.include(database=false)) %}
{% endmacro %}

{# A batch is merged by its key, so rows that have left the source stay. #}
{% macro postgres__get_incremental_microbatch_sql(arguments) %}
  {% if not arguments.unique_key %}
    {% do exceptions.raise_compiler_error('on PostgreSQL, a microbatch model needs a unique_key') %}
  {% endif %}
  {% do return(get_incremental_merge_sql(arguments)) %}
{% endmacro %}

{# A relation that was swapped in starts with no grants. #}
{% macro postgres__copy_grants() %}
  {% do return(false) %}
{% endmacro %}

{% macro postgres__get_show_grant_sql(relation) %}
  select privilege_type, grantee from information_schema.table_privileges
  where (table_schema, table_name) = ('{{ relation.schema }}', '{{ relation.identifier }}')
    and grantor = current_user and grantee <> grantor
{% endmacro %}

{% macro postgres__dateadd(unit, amount, time) %}
  {% do return('(' ~ time ~ ' + (' ~ amount ~ ") * interval '1 " ~ unit ~ "')") %}
{% endmacro %}
