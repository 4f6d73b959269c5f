-- {"Config": {"incremental_strategy": "microbatch", "incremental_predicates": ["kind = 'a'"], "event_time": "ts", "batch_size": "day"}}
create or replace temporary table db.mart.dbtpart_events_20240102_2216808efcd7d94d as (
select * from fresh -- ends in a comment
);

execute immediate $$
begin
begin transaction;

delete from db.mart.events as DBT_INTERNAL_TARGET
where kind = 'a'
  and DBT_INTERNAL_TARGET.ts >= to_timestamp_tz('2024-01-02 00:00:00+00:00')
  and DBT_INTERNAL_TARGET.ts < to_timestamp_tz('2024-01-03 00:00:00+00:00');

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
