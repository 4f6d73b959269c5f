-- {"Config": {"unique_key": "id"}, "Columns": null, "PreHooks": [{"SQL": "select 'pre' -- comment", "Transaction": true}]}
begin;

select 'pre' -- comment
;

create temporary table dbtpart_events_20240102_e35ff962f231513f as (
select * from fresh -- ends in a comment
);

set variable dbtpart_events_20240102_e35ff962f231513f_columns = (select list(column_name) from (describe "db"."mart"."events"));

prepare dbtpart_events_20240102_e35ff962f231513f_delete as
delete from "db"."mart"."events"
where (id) in (select (id) from dbtpart_events_20240102_e35ff962f231513f);

prepare dbtpart_events_20240102_e35ff962f231513f_insert as
insert into "db"."mart"."events" by name
select columns(getvariable('dbtpart_events_20240102_e35ff962f231513f_columns'))
from dbtpart_events_20240102_e35ff962f231513f;

select error('dbtpart: a statement above failed, so the table is left unchanged')
from duckdb_prepared_statements()
where name in ('dbtpart_events_20240102_e35ff962f231513f_delete', 'dbtpart_events_20240102_e35ff962f231513f_insert')
having count(*) < 2;

execute dbtpart_events_20240102_e35ff962f231513f_delete;

execute dbtpart_events_20240102_e35ff962f231513f_insert;

drop table if exists dbtpart_events_20240102_e35ff962f231513f;

commit;

reset variable dbtpart_events_20240102_e35ff962f231513f_columns;

deallocate dbtpart_events_20240102_e35ff962f231513f_delete;

deallocate dbtpart_events_20240102_e35ff962f231513f_insert;
