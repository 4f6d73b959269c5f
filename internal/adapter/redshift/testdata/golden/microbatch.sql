-- {"Config": {"incremental_strategy": "microbatch", "incremental_predicates": ["kind = 'a'"], "event_time": "ts", "batch_size": "day"}}
begin;

create temporary table dbtpart_events_20240102_e35ff962f231513f as (
select * from fresh -- ends in a comment
);

delete from "db"."mart"."events"
where kind = 'a'
  and ts >= timestamp '2024-01-02 00:00:00+00:00'
  and ts < timestamp '2024-01-03 00:00:00+00:00';

insert into "db"."mart"."events" (id, kind, ts, note)
select id, kind, ts, note
from dbtpart_events_20240102_e35ff962f231513f;

drop table if exists dbtpart_events_20240102_e35ff962f231513f;

commit;
