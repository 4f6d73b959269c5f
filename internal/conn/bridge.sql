{# The macros of the project that dbt runs for the bridge. Each seed serves one session: it reads
   requests from its own file, and logs the answers. An error ends it, and dbt starts the next. #}

{% macro dbtpart_serve() -%}
  {%- set session = namespace(id=dbtpart_read().id, cursor=none) -%}
  {%- do dbtpart_answer({'ready': model.name}) -%}
  {#- The sandbox has no endless loop, and bounds a range. -#}
  {%- for _ in range(100000) -%}{%- for _ in range(100000) -%}
    {%- set request = dbtpart_read() -%}
    {%- if request and request.id != session.id -%}
      {%- set session.id = request.id -%}
      {%- if request.quit -%}
        {%- do exceptions.raise_compiler_error('the session was closed') -%}
      {%- elif request.describe -%}
        {%- do dbtpart_answer({'rows': dbtpart_describe(request.describe)}) -%}
      {%- else -%}
        {%- do dbtpart_answer({'rows': dbtpart_run(session, request.sql, request.fetch)}) -%}
      {%- endif -%}
    {%- endif -%}
  {%- endfor -%}{%- endfor -%}
{%- endmacro %}

{# Returns none for a file that was read while it was being written. #}
{% macro dbtpart_read() -%}
  {%- set lines = load_agate_table().rows | map('first') | select | list -%}
  {%- set head = (lines | first | default('')).split(':') -%}
  {%- if head | length == 2 -%}
    {%- set text = lines[1:1 + head[0] | int] | join | replace('\x03', '') -%}
    {%- if local_md5(text) == head[1] -%}
      {%- do return(fromjson(text | replace('\x01', '"') | replace('\x02', ','))) -%}
    {%- endif -%}
  {%- endif -%}
  {%- do return(none) -%}
{%- endmacro %}

{# dbt masks its secrets wherever they occur in a log line. Spaced out, a value that happens to
   hold one arrives whole. #}
{% macro dbtpart_answer(answer) -%}
  {%- do log(('dbtpart' ~ tojson(answer)) | join('~'), info=true) -%}
{%- endmacro %}

{% macro dbtpart_run(session, statements, fetch) -%}
  {%- set rows = [] -%}
  {%- for sql in statements -%}
    {%- set wanted = loop.index == fetch -%}
    {%- if target.type in ['postgres', 'redshift'] -%}
      {%- if session.cursor is not none and target.type == 'postgres' -%}
        {#- dbt takes longer to log a small statement than PostgreSQL to run it. -#}
        {%- do session.cursor.execute(sql) -%}
      {%- else -%}
        {#- After some errors Redshift's execute() reconnects and tries again, outside the transaction. -#}
        {%- set session.cursor = adapter.add_query(sql, false)[1] -%}
      {%- endif -%}
      {%- do rows.extend(session.cursor.fetchall() if wanted and session.cursor.description else []) -%}
    {%- else -%}
      {%- do rows.extend(adapter.execute(sql, auto_begin=false, fetch=wanted)[1].rows) -%}
    {%- endif -%}
  {%- endfor -%}
  {%- set answer = [] -%}
  {%- for row in rows -%}
    {%- set cells = [] -%}
    {%- for value in row -%}
      {%- do cells.append('' if value is none else value | lower if value is boolean
        else [value | string] if value is number else value | string) -%}
    {%- endfor -%}
    {%- do answer.append(cells) -%}
  {%- endfor -%}
  {%- do return(answer) -%}
{%- endmacro %}

{# Returns a row for each column: whether the relation is a view, a name and a type. #}
{% macro dbtpart_describe(name) -%}
  {%- set relation = api.Relation.create(database=name.Database or none, schema=name.Schema, identifier=name.Identifier,
    quote_policy={'database': name.QuoteDatabase, 'schema': name.QuoteSchema, 'identifier': name.QuoteIdentifier}) -%}
  {%- if adapter.type() in ['snowflake', 'redshift'] -%}
    {%- set found = dbtpart_find(relation) -%}
    {%- set columns = adapter.get_columns_in_relation(found) if found else [] -%}
  {%- else -%}
    {#- dbt may have cached this, so only the columns tell whether it exists now. -#}
    {%- set found = adapter.get_relation(relation.database, relation.schema, relation.identifier) or relation -%}
    {%- set columns = adapter.get_columns_in_relation(found) -%}
  {%- endif -%}
  {%- if adapter.type() not in ['snowflake', 'bigquery', 'databricks', 'spark'] -%}
    {#- dbt's macros may have begun a transaction, and commit() fails unless they did. -#}
    {%- do adapter.execute('select 1', auto_begin=true) -%}
    {%- do adapter.commit() -%}
  {%- endif -%}
  {%- set rows = [] -%}
  {%- for column in columns -%}
    {%- set size = '(' ~ column.char_size ~ ')' if column.char_size else '' -%}
    {%- set type = column.data_type if adapter.type() == 'bigquery' or column.is_numeric() else column.dtype ~ size -%}
    {%- do rows.append([('view' in found.type | string | lower) | lower, column.name, type]) -%}
  {%- endfor -%}
  {%- do return(rows) -%}
{%- endmacro %}

{# Looks a relation up past dbt's cache. Listing a schema that is missing would be an error. #}
{% macro dbtpart_find(relation) -%}
  {%- set snowflake = adapter.type() == 'snowflake' -%}
  {%- set schemas = [] -%}
  {%- for row in adapter.dispatch('list_schemas', 'dbt')(relation.include(schema=false, identifier=false) | string) -%}
    {%- do schemas.append((dbtpart_cell(row, 'name') if snowflake else row[0]) | lower) -%}
  {%- endfor -%}
  {%- if relation.schema | lower not in schemas -%}
    {%- do return(none) -%}
  {%- endif -%}
  {%- set name = relation.identifier -%}
  {%- if not relation.quote_policy.identifier -%}
    {%- set name = name | upper if snowflake else name | lower -%}
  {%- endif -%}
  {%- set kinds = {} -%}
  {%- for row in list_relations_without_caching(relation.without_identifier()) -%}
    {%- if dbtpart_cell(row, 'name') | lower == name | lower -%}
      {%- do kinds.update({dbtpart_cell(row, 'name'): dbtpart_cell(row, 'kind' if snowflake else 'type')}) -%}
    {%- endif -%}
  {%- endfor -%}
  {%- if not kinds -%}
    {%- do return(none) -%}
  {%- elif name not in kinds and snowflake -%}
    {#- Like dbt, which will not guess: an account may be set to ignore the case of quoted names. -#}
    {%- do exceptions.raise_compiler_error(relation ~ ' differs only in case from ' ~ kinds | first ~ '; rename or drop that one') -%}
  {%- endif -%}
  {%- set name = name if name in kinds else kinds | first -%}
  {%- set relation = relation if snowflake else relation.replace_path(schema=relation.schema | lower, identifier=name) -%}
  {%- do return(relation.incorporate(type='view' if 'view' in kinds[name] | lower else 'table')) -%}
{%- endmacro %}

{% macro dbtpart_cell(row, column) -%}
  {%- do return(row.get(column, row.get(column | upper))) -%}
{%- endmacro %}

{# dbt would create the seeds' schema. Told that it exists, most adapters do not even log in. #}
{% macro list_schemas(database) -%}
  {%- do return([{0: target.schema, 'name': target.schema}]) -%}
{%- endmacro %}

{% macro create_schema(relation) -%}{%- endmacro %}

{% materialization seed, default -%}
  {%- do dbtpart_serve() -%}
{%- endmaterialization %}
