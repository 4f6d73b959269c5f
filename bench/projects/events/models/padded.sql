{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='_partition_hourly') }}

select '{{ "x" * var("width", 1) }}' as padding, cast('{{ var("target_partition") }}' as timestamp) as _partition_hourly
