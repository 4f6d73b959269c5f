-- {"Config": {"unique_key": "id"}, "Columns": null, "PreHooks": [{"SQL": "select 'pre' -- comment", "Transaction": true}]}
select cast('dbtpart: the column names of this table are not known. Run `dbt docs generate`, which writes catalog.json, and compile again.' as integer);

-- select 'pre' -- comment
-- ;

-- create or replace temporary table db.mart.dbtpart_events_20240102_2216808efcd7d94d as (
-- select * from fresh -- ends in a comment
-- );

-- begin transaction;

-- merge into db.mart.events as DBT_INTERNAL_DEST
-- using db.mart.dbtpart_events_20240102_2216808efcd7d94d as DBT_INTERNAL_SOURCE
-- on (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id)
-- when matched then update set
--   <columns> = DBT_INTERNAL_SOURCE.<columns>
-- when not matched then insert (<columns>)
--   values (DBT_INTERNAL_SOURCE.<columns>);

-- commit;

-- drop table if exists db.mart.dbtpart_events_20240102_2216808efcd7d94d;
