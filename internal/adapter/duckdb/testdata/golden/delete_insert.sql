-- {"Config": {"incremental_strategy": "delete+insert", "unique_key": ["id", "kind"], "incremental_predicates": ["DBT_INCREMENTAL_TARGET.ts > '2024-01-01'"]}}
begin;

create temporary table dbtpart_events_20240102_e35ff962f231513f as (
select * from fresh -- ends in a comment
);

prepare dbtpart_events_20240102_e35ff962f231513f_delete as
delete from "db"."mart"."events" as DBT_INCREMENTAL_TARGET using dbtpart_events_20240102_e35ff962f231513f
where dbtpart_events_20240102_e35ff962f231513f.id = DBT_INCREMENTAL_TARGET.id
  and dbtpart_events_20240102_e35ff962f231513f.kind = DBT_INCREMENTAL_TARGET.kind
  and DBT_INCREMENTAL_TARGET.ts > '2024-01-01';

prepare dbtpart_events_20240102_e35ff962f231513f_insert as
insert into "db"."mart"."events" (id, kind, ts, note)
select id, kind, ts, note
from dbtpart_events_20240102_e35ff962f231513f;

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
