-- {"Config": {"incremental_strategy": "microbatch", "incremental_predicates": ["kind = 'a'"], "event_time": "ts", "batch_size": "day"}}
begin;

create temporary table dbtpart_events_20240102_e35ff962f231513f as (
select * from fresh -- ends in a comment
);

prepare dbtpart_events_20240102_e35ff962f231513f_delete as
delete from "db"."mart"."events"
where ts >= '2024-01-02 00:00:00+00:00'
  and ts < '2024-01-03 00:00:00+00:00'
  and (kind = 'a');

prepare dbtpart_events_20240102_e35ff962f231513f_insert as
insert into "db"."mart"."events" (id, kind, ts, note)
select id, kind, ts, note
from dbtpart_events_20240102_e35ff962f231513f
where ts >= '2024-01-02 00:00:00+00:00'
  and ts < '2024-01-03 00:00:00+00:00';

select error('dbtpart: a statement above failed, so the table is left unchanged')
from duckdb_prepared_statements()
where name in ('dbtpart_events_20240102_e35ff962f231513f_delete', 'dbtpart_events_20240102_e35ff962f231513f_insert')
having count(*) < 2;

execute dbtpart_events_20240102_e35ff962f231513f_delete;

execute dbtpart_events_20240102_e35ff962f231513f_insert;

drop table if exists dbtpart_events_20240102_e35ff962f231513f;

commit;

deallocate dbtpart_events_20240102_e35ff962f231513f_delete;

deallocate dbtpart_events_20240102_e35ff962f231513f_insert;
