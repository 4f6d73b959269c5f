-- {"Config": {"incremental_strategy": "delete+insert", "unique_key": ["id", "kind"], "incremental_predicates": ["DBT_INTERNAL_DEST.ts > '2024-01-01'"]}}
create or replace temporary table db.mart.dbtpart_events_20240102_2216808efcd7d94d as (
select * from fresh -- ends in a comment
);

execute immediate $$
begin
begin transaction;

delete from db.mart.events as DBT_INTERNAL_DEST
where (id, kind) in (select id, kind from db.mart.dbtpart_events_20240102_2216808efcd7d94d)
  and DBT_INTERNAL_DEST.ts > '2024-01-01';

insert into db.mart.events (id, kind, ts, note)
select id, kind, ts, note
from db.mart.dbtpart_events_20240102_2216808efcd7d94d;

commit;
exception when other then
rollback;
raise;
end;
$$;

drop table if exists db.mart.dbtpart_events_20240102_2216808efcd7d94d;
