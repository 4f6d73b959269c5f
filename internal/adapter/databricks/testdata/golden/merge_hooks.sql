-- {"Config": {"incremental_strategy": "merge", "unique_key": "id", "merge_update_columns": ["note"], "sql_header": "set timezone = 'UTC';"}, "PreHooks": [{"SQL": "select 'pre' -- comment", "Transaction": true}, {"SQL": "select 'before'"}], "PostHooks": [{"SQL": "select 'after';"}, {"SQL": "select 'post'", "Transaction": true}]}
select 'pre' -- comment
;

create or replace temporary view dbtpart_events_20240102_69b9b433b87d48fc as
select * from fresh -- ends in a comment
;

merge into `db`.`mart`.`events` as DBT_INTERNAL_DEST
using dbtpart_events_20240102_69b9b433b87d48fc as DBT_INTERNAL_SOURCE
on DBT_INTERNAL_SOURCE.`id` <=> DBT_INTERNAL_DEST.`id`
when matched then update set
  `note` = DBT_INTERNAL_SOURCE.`note`
when not matched then insert *;

drop view if exists dbtpart_events_20240102_69b9b433b87d48fc;

select 'post';
