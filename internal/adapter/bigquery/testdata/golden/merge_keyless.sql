-- {"Config": {"incremental_strategy": "merge"}}
merge into `db`.`mart`.`events` as DBT_INTERNAL_DEST
using (
select * from fresh -- ends in a comment
) as DBT_INTERNAL_SOURCE
on (false)
when not matched then insert (id, kind, ts, note)
  values (DBT_INTERNAL_SOURCE.id, DBT_INTERNAL_SOURCE.kind, DBT_INTERNAL_SOURCE.ts, DBT_INTERNAL_SOURCE.note);
