-- {"Config": {"incremental_strategy": "insert_overwrite", "partition_by": {"field": "ts"}, "partitions": ["date('2024-01-02')", "'2024-01-01'"]}}
merge into `db`.`mart`.`events` as DBT_INTERNAL_DEST
using (
select * from fresh -- ends in a comment
) as DBT_INTERNAL_SOURCE
on false
when not matched by source and date(DBT_INTERNAL_DEST.ts) in (
  date('2024-01-02'), '2024-01-01'
) then delete
when not matched then insert (id, kind, ts, note)
  values (DBT_INTERNAL_SOURCE.id, DBT_INTERNAL_SOURCE.kind, DBT_INTERNAL_SOURCE.ts, DBT_INTERNAL_SOURCE.note);
