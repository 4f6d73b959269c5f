-- {"Config": {"incremental_strategy": "merge", "unique_key": ["id", "kind"], "incremental_predicates": ["DBT_INTERNAL_DEST.ts > '2024-01-01'"], "merge_exclude_columns": ["KIND"]}}
begin;

create temporary table dbtpart_events_20240102_e35ff962f231513f as (
select * from fresh -- ends in a comment
);

merge into "db"."mart"."events" as DBT_INTERNAL_DEST
using dbtpart_events_20240102_e35ff962f231513f as DBT_INTERNAL_SOURCE
on (DBT_INTERNAL_DEST.ts > '2024-01-01')
  and (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id)
  and (DBT_INTERNAL_SOURCE.kind = DBT_INTERNAL_DEST.kind)
when matched then update set
  id = DBT_INTERNAL_SOURCE.id,
  ts = DBT_INTERNAL_SOURCE.ts,
  note = DBT_INTERNAL_SOURCE.note
when not matched then insert (id, kind, ts, note)
  values (DBT_INTERNAL_SOURCE.id, DBT_INTERNAL_SOURCE.kind, DBT_INTERNAL_SOURCE.ts, DBT_INTERNAL_SOURCE.note);

drop table if exists dbtpart_events_20240102_e35ff962f231513f;

commit;
