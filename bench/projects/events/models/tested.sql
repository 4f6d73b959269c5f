{{ config(
    materialized='incremental', incremental_strategy='delete+insert', unique_key='_partition_hourly',
    meta={'dbtpart': {'writes': {'before': 0, 'after': 0}}},
) }}

select event_id, event_id / 2 as parent_id, _partition_hourly, channel, amount
from {{ source('raw', 'event') }}
where _partition_hourly = cast('{{ var("target_partition") }}' as timestamp)
