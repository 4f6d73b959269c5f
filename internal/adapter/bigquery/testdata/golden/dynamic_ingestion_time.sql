-- {"Config": {"incremental_strategy": "insert_overwrite", "partition_by": {"field": "ts", "time_ingestion_partitioning": true}}, "Columns": ["id", "kind", "note", "`_PARTITIONTIME`"]}
begin

declare dbtpart_partitions array<date>;

create or replace table `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`
options (
  expiration_timestamp = timestamp_add(current_timestamp(), interval 12 hour)
) as (
select * from fresh -- ends in a comment
);

set dbtpart_partitions = (
  select array_agg(distinct date(timestamp(ts)) ignore nulls) from `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`
);

merge into `db`.`mart`.`events` as DBT_INTERNAL_DEST
using (
select timestamp(ts) as _PARTITIONTIME, * except (ts) from `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`
) as DBT_INTERNAL_SOURCE
on false
when not matched by source and DBT_INTERNAL_DEST._PARTITIONDATE in unnest(dbtpart_partitions) then delete
when not matched then insert (id, kind, note, _PARTITIONTIME)
  values (DBT_INTERNAL_SOURCE.id, DBT_INTERNAL_SOURCE.kind, DBT_INTERNAL_SOURCE.note, DBT_INTERNAL_SOURCE._PARTITIONTIME);

drop table if exists `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`;

end;
