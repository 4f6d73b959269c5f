-- {"Config": {"incremental_strategy": "merge"}}
create or replace temporary view dbtpart_events_20240102_69b9b433b87d48fc as
select * from fresh -- ends in a comment
;

merge into `db`.`mart`.`events` as DBT_INTERNAL_DEST
using dbtpart_events_20240102_69b9b433b87d48fc as DBT_INTERNAL_SOURCE
on false
when matched then update set *
when not matched then insert *;

drop view if exists dbtpart_events_20240102_69b9b433b87d48fc;
