{{ config(
    materialized='incremental', incremental_strategy='microbatch', unique_key='event_id',
    event_time='happened_at', begin='2022-12-01', batch_size='hour',
) }}

select event_id, happened_at, _partition_hourly, channel, amount from {{ source('raw', 'event') }}
