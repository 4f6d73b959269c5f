-- {"Config": {"incremental_strategy": "insert_overwrite", "partition_by": {"field": "ts", "data_type": "timestamp", "granularity": "day", "time_ingestion_partitioning": true}, "partitions": ["timestamp('2024-01-02')"]}, "Columns": ["id", "kind", "note"]}
merge into `db`.`mart`.`events` as DBT_INTERNAL_DEST
using (
select timestamp(ts) as _PARTITIONTIME, * except (ts) from (
select * from fresh -- ends in a comment
)
) as DBT_INTERNAL_SOURCE
on false
when not matched by source and timestamp_trunc(DBT_INTERNAL_DEST._PARTITIONTIME, day) in (
  timestamp('2024-01-02')
) then delete
when not matched then insert (id, kind, note, _PARTITIONTIME)
  values (DBT_INTERNAL_SOURCE.id, DBT_INTERNAL_SOURCE.kind, DBT_INTERNAL_SOURCE.note, DBT_INTERNAL_SOURCE._PARTITIONTIME);
