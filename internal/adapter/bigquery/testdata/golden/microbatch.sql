-- {"Config": {"incremental_strategy": "microbatch", "partition_by": {"field": "ts", "data_type": "timestamp", "granularity": "day"}, "labels": {"team": "ads"}, "kms_key_name": "k", "require_partition_filter": true, "event_time": "ts", "batch_size": "day"}}
begin

declare dbtpart_partitions array<timestamp>;

create or replace table `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`
options (
  expiration_timestamp = timestamp_add(current_timestamp(), interval 12 hour),
  kms_key_name = 'k',
  labels = [('team', 'ads')]
) as (
select * from fresh -- ends in a comment
);

set dbtpart_partitions = (
  select array_agg(distinct timestamp_trunc(ts, day) ignore nulls) from `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`
);

merge into `db`.`mart`.`events` as DBT_INTERNAL_DEST
using `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc` as DBT_INTERNAL_SOURCE
on false
when not matched by source and timestamp_trunc(DBT_INTERNAL_DEST.ts, day) in unnest(dbtpart_partitions) then delete
when not matched then insert (id, kind, ts, note)
  values (DBT_INTERNAL_SOURCE.id, DBT_INTERNAL_SOURCE.kind, DBT_INTERNAL_SOURCE.ts, DBT_INTERNAL_SOURCE.note);

drop table if exists `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`;

end;
