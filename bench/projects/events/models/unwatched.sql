{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='_partition_hourly', meta={'dbtpart': {'watch': false}}) }}

select event_id, happened_at, _partition_hourly, channel, amount
from {{ source('raw', 'event') }}
where _partition_hourly = cast('{{ var("target_partition") }}' as timestamp)
