{# The macros of the project that dbt runs for the bridge. Each seed serves one session: it reads
   requests from its own file, and logs the answers. An error ends it, and dbt starts the next. #}

{% macro dbtpart_serve() -%}
  {%- set session = namespace(id=dbtpart_read().id, cursor=none, execute=adapter.dispatch('dbtpart_execute')) -%}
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
  {%- set answer = [] -%}
  {%- for sql in statements -%}
    {%- for row in session.execute(session, sql, loop.index == fetch) -%}
      {%- set cells = [] -%}
      {%- for value in row -%}
        {%- do cells.append(none if value is none else value | lower if value is boolean
          else [value | string] if value is number else value | string) -%}
      {%- endfor -%}
      {%- do answer.append(cells) -%}
    {%- endfor -%}
  {%- endfor -%}
  {%- do return(answer) -%}
{%- endmacro %}

{# Returns a row for each column: whether the relation is a view, a name and a type. #}
{% macro dbtpart_describe(name) -%}
  {%- set relation = api.Relation.create(database=name.Path[0] or none, schema=name.Path[1], identifier=name.Path[2],
    quote_policy={'database': name.Quoted[0], 'schema': name.Quoted[1], 'identifier': name.Quoted[2]}) -%}
  {%- set found = adapter.dispatch('dbtpart_find')(relation) -%}
  {%- set columns = adapter.get_columns_in_relation(found) if found else [] -%}
  {%- do adapter.dispatch('dbtpart_end_lookup')() -%}
  {%- set rows = [] -%}
  {%- for column in columns -%}
    {%- do rows.append([('view' in found.type | string | lower) | lower, column.name, adapter.dispatch('dbtpart_type')(column)]) -%}
  {%- endfor -%}
  {%- do return(rows) -%}
{%- endmacro %}

{# A warehouse may bring its own version of each of the next four. This one returns the rows, if they are wanted. #}
{% macro default__dbtpart_execute(session, sql, wanted) -%}
  {%- do return(adapter.execute(sql, auto_begin=false, fetch=wanted)[1].rows) -%}
{%- endmacro %}

{# dbt may have cached the relation, so only its columns tell whether it exists now. #}
{% macro default__dbtpart_find(relation) -%}
  {%- do return(adapter.get_relation(relation.database, relation.schema, relation.identifier) or relation) -%}
{%- endmacro %}

{# Where dbt's macros begin a transaction to look a relation up, this must end it. #}
{% macro default__dbtpart_end_lookup() -%}{%- endmacro %}

{% macro default__dbtpart_type(column) -%}
  {%- set size = '(' ~ column.char_size ~ ')' if column.char_size else '' -%}
  {%- do return(column.data_type if column.is_numeric() else column.dtype ~ size) -%}
{%- endmacro %}

{# For a dbtpart_find that looks past dbt's cache: the kind of each relation whose name differs at most in case.
   Schemas and kinds are in the named columns of the listings, or schemas in the first. #}
{% macro dbtpart_namesakes(relation, kind_column, schema_column=none) -%}
  {%- set schemas, kinds = [], {} -%}
  {%- for row in adapter.dispatch('list_schemas', 'dbt')(relation.include(schema=false, identifier=false) | string) -%}
    {%- do schemas.append((dbtpart_cell(row, schema_column) if schema_column else row[0]) | lower) -%}
  {%- endfor -%}
  {#- Listing a schema that is missing would be an error. -#}
  {%- for row in (list_relations_without_caching(relation.without_identifier()) if relation.schema | lower in schemas else []) -%}
    {%- if dbtpart_cell(row, 'name') | lower == relation.identifier | lower -%}
      {%- do kinds.update({dbtpart_cell(row, 'name'): 'view' if 'view' in dbtpart_cell(row, kind_column) | lower else 'table'}) -%}
    {%- endif -%}
  {%- endfor -%}
  {%- do return(kinds) -%}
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
