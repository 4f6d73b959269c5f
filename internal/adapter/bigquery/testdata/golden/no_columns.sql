-- {"Config": {"unique_key": "id"}, "Columns": null, "PreHooks": [{"SQL": "select 'pre' -- comment", "Transaction": true}]}
select error('dbtpart: the column names of this table are not known. Run `dbt docs generate`, which writes catalog.json, and compile again.');

-- select 'pre' -- comment
-- ;

-- merge into `db`.`mart`.`events` as DBT_INTERNAL_DEST
-- using (
-- select * from fresh -- ends in a comment
-- ) as DBT_INTERNAL_SOURCE
-- on (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id)
-- when matched then update set
--   <columns> = DBT_INTERNAL_SOURCE.<columns>
-- when not matched then insert (<columns>)
--   values (DBT_INTERNAL_SOURCE.<columns>);
