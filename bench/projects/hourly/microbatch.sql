{# Hourly batches. #}
{{ config(
    materialized='incremental',
    incremental_strategy='microbatch', event_time='impression_at', begin='2022-12-01', batch_size='hour',
    unique_key=pg_key('impression_id'), partition_by=bq_partition('impression_at', 'timestamp', 'hour'),
) }}

select impression_id, impression_at from {{ source('raw', 'impression_log') }}
