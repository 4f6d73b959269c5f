-- {"Config": {"unique_key": "id"}, "Columns": null, "PreHooks": [{"SQL": "select 'pre' -- comment", "Transaction": true}]}
select cast('dbtpart: the column names of this table are not known. Run `dbt docs generate`, which writes catalog.json, and compile again.' as integer);

-- begin;

-- select 'pre' -- comment
-- ;

-- create temporary table dbtpart_events_20240102_e35ff962f231513f as (
-- select * from fresh -- ends in a comment
-- );

-- delete from "db"."mart"."events"
-- where (id) in (select id from dbtpart_events_20240102_e35ff962f231513f);

-- insert into "db"."mart"."events" (<columns>)
-- select <columns>
-- from dbtpart_events_20240102_e35ff962f231513f;

-- drop table if exists dbtpart_events_20240102_e35ff962f231513f;

-- commit;
