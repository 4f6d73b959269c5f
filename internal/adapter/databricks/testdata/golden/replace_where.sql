-- {"Config": {"incremental_strategy": "replace_where", "incremental_predicates": "kind = 'a'"}}
create or replace temporary view dbtpart_events_20240102_69b9b433b87d48fc as
select * from fresh -- ends in a comment
;

insert into `db`.`mart`.`events` by name
replace where kind = 'a'
select id, kind, ts, note from dbtpart_events_20240102_69b9b433b87d48fc;

drop view if exists dbtpart_events_20240102_69b9b433b87d48fc;
