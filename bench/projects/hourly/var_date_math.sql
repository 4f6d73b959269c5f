{# Dates are worked out in Jinja, so the var's own text never reaches the SQL. #}
{{ config(
    materialized='incremental',
    incremental_strategy=replace_strategy(), unique_key='_partition_hourly', tags=['partitioned'],
    partition_by=bq_partition('_partition_hourly', 'timestamp', 'hour'),
) }}

{%- set hour = modules.datetime.datetime.strptime(var('target_partition'), '%Y-%m-%dT%H:%M') %}
{%- set earlier = hour - modules.datetime.timedelta(hours=12) %}
select count(*) as impressions, cast('{{ hour }}' as timestamp) as _partition_hourly, '{{ hour.strftime("%a %j") }}' as label
from {{ ref('impressions') }}
where _partition_hourly > cast('{{ earlier.isoformat(" ") }}' as timestamp)
  and _partition_hourly <= cast('{{ hour }}' as timestamp)
