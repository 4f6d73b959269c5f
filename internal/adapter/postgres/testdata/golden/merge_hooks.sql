-- {"Config": {"incremental_strategy": "merge", "unique_key": "id", "merge_update_columns": ["note"], "sql_header": "set timezone = 'UTC';"}, "PreHooks": [{"SQL": "select 'pre' -- comment", "Transaction": true}, {"SQL": "select 'before'"}], "PostHooks": [{"SQL": "select 'after';"}, {"SQL": "select 'post'", "Transaction": true}]}
select 'before';

begin;

select 'pre' -- comment
;

set timezone = 'UTC';

create temporary table dbtpart_events_20240102_e35ff962f231513f as (
select * from fresh -- ends in a comment
);

merge into "db"."mart"."events" as DBT_INTERNAL_DEST
using dbtpart_events_20240102_e35ff962f231513f as DBT_INTERNAL_SOURCE
on (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id)
when matched then update set
  note = DBT_INTERNAL_SOURCE.note
when not matched then insert (id, kind, ts, note)
  values (DBT_INTERNAL_SOURCE.id, DBT_INTERNAL_SOURCE.kind, DBT_INTERNAL_SOURCE.ts, DBT_INTERNAL_SOURCE.note);

drop table if exists dbtpart_events_20240102_e35ff962f231513f;

select 'post';

commit;

select 'after';
