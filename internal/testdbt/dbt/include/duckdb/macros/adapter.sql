{% macro duckdb__list_schemas(database) %}
  {% do return(standin_schemas()) %}
{% endmacro %}

{% macro duckdb__check_schema_exists(information_schema, schema) %}
  {% do return(standin_count_schemas(schema)) %}
{% endmacro %}

{% macro duckdb__list_relations_without_caching(schema_relation) %}
  {% do return(standin_relations(schema_relation)) %}
{% endmacro %}

{% macro duckdb__make_temp_relation(base_relation, suffix) %}
  {% do return(standin_temp_relation(base_relation)) %}
{% endmacro %}

{% macro duckdb__get_incremental_default_sql(arguments) %}
  {% do return(standin_default_strategy(arguments)) %}
{% endmacro %}

{% macro duckdb__alter_relation_comment(relation, text) %}
  {% do return(standin_comment(relation.type, relation, text)) %}
{% endmacro %}

{% macro duckdb__alter_column_comment(relation, documented) %}
  {% do return(standin_column_comments(relation, documented)) %}
{% endmacro %}

{% macro duckdb__current_timestamp() %}
  {%- do return('now()') -%}
{% endmacro %}

{% macro duckdb__get_columns_in_relation(relation) %}
  {% do return(standin_columns(relation, "lower(table_schema) = '" ~ relation.schema | lower ~ "'")) %}
{% endmacro %}

{# DuckDB will not rename a view as a table. #}
{% macro duckdb__rename_relation(old, new) %}
  {% set name = adapter.quote_as_configured(new.identifier, 'identifier') %}
  {% do adapter.execute('alter ' ~ new.type ~ ' ' ~ old ~ ' rename to ' ~ name, auto_begin=true) %}
{% endmacro %}

{# dbt's own merge ends in an insert whose column names DuckDB finds ambiguous. #}
{% macro duckdb__get_merge_sql(target, source, unique_key, columns, predicates) %}
  {% set merge = default__get_merge_sql(target, source, unique_key, columns, predicates) %}
  {{ merge.rpartition('when not matched')[0] }} when not matched then insert by name
{% endmacro %}

{# A batch replaces the rows of its window, and staged rows outside that are dropped. #}
{% macro duckdb__get_incremental_microbatch_sql(arguments) %}
  {% if arguments.unique_key %}
    {% do exceptions.raise_compiler_error('on DuckDB, a microbatch model takes no unique_key') %}
  {% endif %}
  {% set time = config.require('event_time') %}
  {% set window = time ~ " >= '" ~ model.batch.event_time_start ~ "' and " ~ time ~ " < '" ~ model.batch.event_time_end ~ "'" %}
  {% set staged = '(select * from ' ~ arguments.temp_relation ~ ' where ' ~ window ~ ')' %}
  delete from {{ arguments.target_relation }} where ({{ ([window] + (arguments.incremental_predicates or [])) | join(') and (') }});
  {{ get_insert_into_sql(arguments.target_relation, staged, arguments.dest_columns) }}
{% endmacro %}

{# DuckDB has no grants. #}
{% macro duckdb__apply_grants(relation, grant_config, should_revoke) %}{% endmacro %}

{# dbt's own placeholder for a seed's values is psycopg2's. #}
{% macro duckdb__get_binding_char() %}
  {% do return('?') %}
{% endmacro %}

{# A test compares this with the recordings of the context fixture, so the spacing and the weeks follow those. #}
{% macro duckdb__dateadd(unit, amount, time) %}
  {% set count = 'cast(' ~ amount ~ ' as bigint)' %}
  {% set step = '(' ~ count ~ ' * 7) * interval 1 day' if unit == 'week' else count ~ ' * interval 1 ' ~ unit %}
  {% do return('\n\n    (' ~ time ~ ' + ' ~ step ~ ')') %}
{% endmacro %}
