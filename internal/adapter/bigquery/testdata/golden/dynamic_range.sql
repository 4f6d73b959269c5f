-- {"Config": {"incremental_strategy": "insert_overwrite", "partition_by": {"field": "id", "data_type": "INT64", "range": {"start": 0, "end": 10000000, "interval": 10}}}}
begin

declare dbtpart_partitions array<int64>;

create or replace table `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`
options (
  expiration_timestamp = timestamp_add(current_timestamp(), interval 12 hour)
) as (
select * from fresh -- ends in a comment
);

set dbtpart_partitions = (
  select array_agg(distinct (id - mod(id - 0, 10)) ignore nulls) from `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`
);

merge into `db`.`mart`.`events` as DBT_INTERNAL_DEST
using `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc` as DBT_INTERNAL_SOURCE
on false
when not matched by source and (DBT_INTERNAL_DEST.id - mod(DBT_INTERNAL_DEST.id - 0, 10)) in unnest(dbtpart_partitions) then delete
when not matched then insert (id, kind, ts, note)
  values (DBT_INTERNAL_SOURCE.id, DBT_INTERNAL_SOURCE.kind, DBT_INTERNAL_SOURCE.ts, DBT_INTERNAL_SOURCE.note);

drop table if exists `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`;

end;
