-- {"Config": {"incremental_strategy": "merge", "unique_key": "id", "partition_by": {"field": "ts", "data_type": "timestamp", "granularity": "day"}, "require_partition_filter": true}}
merge into `db`.`mart`.`events` as DBT_INTERNAL_DEST
using (
select * from fresh -- ends in a comment
) as DBT_INTERNAL_SOURCE
on (DBT_INTERNAL_DEST.ts is null or DBT_INTERNAL_DEST.ts is not null)
  and (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id)
when matched then update set
  id = DBT_INTERNAL_SOURCE.id,
  kind = DBT_INTERNAL_SOURCE.kind,
  ts = DBT_INTERNAL_SOURCE.ts,
  note = DBT_INTERNAL_SOURCE.note
when not matched then insert (id, kind, ts, note)
  values (DBT_INTERNAL_SOURCE.id, DBT_INTERNAL_SOURCE.kind, DBT_INTERNAL_SOURCE.ts, DBT_INTERNAL_SOURCE.note);
