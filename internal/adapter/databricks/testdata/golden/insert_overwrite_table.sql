-- {"Config": {"incremental_strategy": "insert_overwrite"}}
create or replace temporary view dbtpart_events_20240102_69b9b433b87d48fc as
select * from fresh -- ends in a comment
;

insert overwrite table `db`.`mart`.`events` by name
select * from dbtpart_events_20240102_69b9b433b87d48fc;

drop view if exists dbtpart_events_20240102_69b9b433b87d48fc;
