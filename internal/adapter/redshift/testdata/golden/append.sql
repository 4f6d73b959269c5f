-- {"Config": {"incremental_strategy": "append"}}
begin;

create temporary table dbtpart_events_20240102_e35ff962f231513f as (
select * from fresh -- ends in a comment
);

insert into "db"."mart"."events" (id, kind, ts, note)
select id, kind, ts, note
from dbtpart_events_20240102_e35ff962f231513f;

drop table if exists dbtpart_events_20240102_e35ff962f231513f;

commit;
