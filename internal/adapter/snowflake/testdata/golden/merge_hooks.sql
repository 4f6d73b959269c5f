-- {"Config": {"incremental_strategy": "merge", "unique_key": "id", "merge_update_columns": ["note"], "sql_header": "alter session set timezone = 'UTC';"}, "PreHooks": [{"SQL": "select 'pre' -- comment", "Transaction": true}, {"SQL": "select 'before'"}], "PostHooks": [{"SQL": "select 'after';"}, {"SQL": "select 'post'", "Transaction": true}]}
select 'pre' -- comment
;

alter session set timezone = 'UTC';

create or replace temporary table db.mart.dbtpart_events_20240102_2216808efcd7d94d as (
select * from fresh -- ends in a comment
);

begin transaction;

merge into db.mart.events as DBT_INTERNAL_DEST
using db.mart.dbtpart_events_20240102_2216808efcd7d94d as DBT_INTERNAL_SOURCE
on (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id)
when matched then update set
  note = DBT_INTERNAL_SOURCE.note
when not matched then insert (id, kind, ts, note)
  values (DBT_INTERNAL_SOURCE.id, DBT_INTERNAL_SOURCE.kind, DBT_INTERNAL_SOURCE.ts, DBT_INTERNAL_SOURCE.note);

commit;

drop table if exists db.mart.dbtpart_events_20240102_2216808efcd7d94d;

select 'post';
