-- {"Config": {"incremental_strategy": "append"}}
create or replace temporary view dbtpart_events_20240102_69b9b433b87d48fc as
select * from fresh -- ends in a comment
;

insert into `db`.`mart`.`events` by name
select id, kind, ts, note from dbtpart_events_20240102_69b9b433b87d48fc;

drop view if exists dbtpart_events_20240102_69b9b433b87d48fc;
