-- {"Config": {"incremental_strategy": "merge"}}
begin;

create temporary table dbtpart_events_20240102_e35ff962f231513f as (
select * from fresh -- ends in a comment
);

merge into "db"."mart"."events" as DBT_INTERNAL_DEST
using dbtpart_events_20240102_e35ff962f231513f as DBT_INTERNAL_SOURCE
on false
when matched then update by name
when not matched then insert by name;

drop table if exists dbtpart_events_20240102_e35ff962f231513f;

commit;
