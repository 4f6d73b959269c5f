{#
  Written by `dbtpart init`. While DBTPART_SCOPES holds what `dbtpart scopes` prints,
  tests read the rows that the run wrote. Without it, nothing changes.
#}

{% macro get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) -%}
  {{ dbt.get_test_sql(dbtpart_scoped(main_sql), fail_calc, warn_if, error_if, limit) }}
{%- endmacro %}

{% macro get_limit_subquery_sql(sql, limit) -%}
  {{ dbt.get_limit_subquery_sql(dbtpart_scoped(sql), limit) }}
{%- endmacro %}

{% macro dbtpart_scoped(sql) %}
  {% if not execute or model.resource_type != 'test' or not model.compiled_code or model.compiled_code not in sql %}
    {% do return(sql) %}
  {% endif %}
  {% set scopes = fromjson(env_var('DBTPART_SCOPES', '') or '{}', {}) %}
  {% if scopes is not mapping or scopes.get('version') != 1 %}{% do return(sql) %}{% endif %}

  {% for id in ([model.attached_node] if model.attached_node else model.depends_on.nodes) %}
    {% for group in scopes.groups if ' ' ~ local_md5(id)[:8] in group.models %}
      {% set node = graph.nodes[id] %}
      {% set relation = ref(node.package_name, node.name, v=node.version) if node.version else ref(node.package_name, node.name) %}
      {% set arguments = model.test_metadata.kwargs if model.test_metadata else {} %}
      {% set source = render(arguments.model) | trim if arguments.model else relation | string %}
      {% set column = arguments.column_name if arguments.column_name is string and arguments.column_name.isidentifier() else '' %}
      {# A test is known by its SQL, so one that has changed since stays whole. #}
      {% set words = (source ~ ' ' ~ model.compiled_code).replace(relation | string, '@').split() | reject('in', [column, '*', '1']) | join(' ') %}
      {% set choice = ((model.config.meta or {}).get('dbtpart') or {}).get('scope') %}
      {% for rule in group.rules if ' ' ~ local_md5(words ~ ' ' ~ choice)[:6] in rule.tests %}
        {% set rows = namespace(sql=source) %}
        {% for condition in rule.drop %}{% set rows.sql = rows.sql.replace(condition, '1 = 1', 1) %}{% endfor %}
        {% set known = graph.setdefault('dbtpart ' ~ invocation_id, {}) %}
        {% if id not in known %}{% do known.update({id: dbtpart_condition(scopes, group, node, relation)}) %}{% endif %}
        {% if known[id] %}
          {% set texts = [rows.sql, known[id], group.window, column] %}
          {% set rows.sql %}{% for piece in scopes.templates[rule.template] %}{{ piece if piece is string else texts[piece] }}{% endfor %}{% endset %}
        {% endif %}
        {% do return(sql.replace(model.compiled_code, model.compiled_code.replace(source, rows.sql, -1 if rule.everywhere else 1))) %}
      {% endfor %}
    {% endfor %}
  {% endfor %}
  {% do return(sql) %}
{% endmacro %}

{# The condition for the rows that the run wrote to a model, or none if it is in doubt. #}
{% macro dbtpart_condition(scopes, group, node, relation) %}
  {% set given, datetime, utc, doubts = invocation_args_dict, modules.datetime.datetime, modules.pytz.utc, [] %}
  {% set vars, builds = given.get('vars') or {}, flags.WHICH == 'build' %}
  {% if group.doubt %}{% do doubts.append(group.doubt) %}{% endif %}
  {% if ' ' ~ local_md5(node.unique_id)[:8] ~ local_md5(target.name ~ relation ~ node.checksum.checksum)[:6] not in group.models %}
    {% do doubts.append('the scope is for another target, or an earlier version of the model') %}
  {% endif %}
  {% for name, values in group.vars.items() if (name in vars or builds) and (local_md5(vars[name] | string)[:8] if name in vars else '') not in values %}
    {% do doubts.append('the scope is for another ' ~ name) %}
  {% endfor %}
  {% if builds and given.get('full_refresh') %}{% do doubts.append('this is a full refresh') %}{% endif %}
  {% if not group.stamp %}
    {% set start, end = given.get('event_time_start') | string, given.get('event_time_end') | string %}
    {% set named = group.spans | selectattr(0, 'le', start[:19]) | selectattr(1, 'ge', end[:19]) | list if 'None' not in [start, end] %}
    {% if not ((group.named or named) if builds else run_started_at.timestamp() < group.until) %}
      {% do doubts.append('nothing shows that dbt ran the partitions of the scope') %}
    {% endif %}
  {% endif %}

  {% if not doubts %}
    {% set types = {} %}
    {% for column in adapter.get_columns_in_relation(relation) %}{% do types.update({column.name | lower: column.dtype | lower}) %}{% endfor %}
    {% for name, pattern in group.columns.items() if name ~ '_1' in types or not modules.re.search(pattern, types.get(name, '')) %}
      {% do doubts.append('the table does not hold ' ~ name ~ ' as a time') %}
    {% endfor %}
  {% endif %}
  {% if not doubts %}
    {% set conditions, sure, strays = [], [], ['not ' ~ group.window] if group.window else [] %}
    {% if group.stamp %}
      {# The clock that stamps the rows may differ from this one. Reading it first errs towards more rows. #}
      {% set theirs = run_query(scopes.clock).rows[0][0] | float %}
      {% set skew = 0 if group.from_dbt else theirs - datetime.now(utc).timestamp() %}
      {% for moment, list in [(group.since - group.rounding, conditions), (group.since, sure), (datetime.now(utc).timestamp() + 600, strays)] %}
        {% do list.append(datetime.fromtimestamp(moment + skew, utc).strftime('%Y-%m-%d %H:%M:%S.%f')[:23].join(group.stamp)) %}
      {% endfor %}
    {% endif %}
    {% set counts = run_query('select count(case when ' ~ (sure[0] if sure else '1 = 1') ~ ' then 1 end) as written, count(case when '
        ~ strays | join(' or ') ~ ' then 1 end) as strays from ' ~ relation ~ ' where ' ~ (conditions[0] if conditions else group.window)).rows[0] %}
    {% if not counts[0] %}{% do doubts.append('the scope holds no rows') %}{% endif %}
    {% if counts[1] %}{% do doubts.append('rows were written outside the scope, or stamped in the future') %}{% endif %}
  {% endif %}

  {% do log('dbtpart: tests on ' ~ node.name ~ (' are whole: ' ~ doubts[0] if doubts else ' are scoped to ' ~ counts[0] ~ ' rows'), info=true) %}
  {% do return(none if doubts else (conditions + [group.window]) | select | join(' and ')) %}
{% endmacro %}
