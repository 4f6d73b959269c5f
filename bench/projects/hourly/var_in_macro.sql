{# The var is read two macros down, behind a dispatch. #}
{{ config(
    materialized='incremental',
    incremental_strategy=replace_strategy(), unique_key='_partition_hourly', tags=['partitioned'],
    partition_by=bq_partition('_partition_hourly', 'timestamp', 'hour'),
) }}

select impression_id, _partition_hourly from {{ ref('impressions') }} where {{ in_target_hour() }}
