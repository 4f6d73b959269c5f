-- {"Config": {"incremental_strategy": "insert_overwrite", "partition_by": {"field": "ts", "data_type": "datetime", "granularity": "hour"}, "sql_header": "create temp function f() as (1);"}, "Select": "select * from fresh where ts >= _dbt_max_partition", "PreHooks": [{"SQL": "select 'pre' -- comment", "Transaction": true}, {"SQL": "select 'before'"}]}
select 'pre' -- comment
;

begin

declare dbtpart_partitions array<datetime>;

declare _dbt_max_partition datetime default (
  select max(ts) from `db`.`mart`.`events` where ts is not null
);

create temp function f() as (1);

create or replace table `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`
options (
  expiration_timestamp = timestamp_add(current_timestamp(), interval 12 hour)
) as (
select * from fresh where ts >= _dbt_max_partition
);

set dbtpart_partitions = (
  select array_agg(distinct datetime_trunc(ts, hour) ignore nulls) from `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`
);

merge into `db`.`mart`.`events` as DBT_INTERNAL_DEST
using `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc` as DBT_INTERNAL_SOURCE
on false
when not matched by source and datetime_trunc(DBT_INTERNAL_DEST.ts, hour) in unnest(dbtpart_partitions) then delete
when not matched then insert (id, kind, ts, note)
  values (DBT_INTERNAL_SOURCE.id, DBT_INTERNAL_SOURCE.kind, DBT_INTERNAL_SOURCE.ts, DBT_INTERNAL_SOURCE.note);

drop table if exists `db`.`mart`.`dbtpart_events_20240102_69b9b433b87d48fc`;

end;
