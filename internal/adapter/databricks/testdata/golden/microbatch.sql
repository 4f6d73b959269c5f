-- {"Config": {"incremental_strategy": "microbatch", "incremental_predicates": ["kind = 'a'"], "event_time": "ts", "batch_size": "day"}}
create or replace temporary view dbtpart_events_20240102_69b9b433b87d48fc as
select * from fresh -- ends in a comment
;

insert into `db`.`mart`.`events` by name
replace where kind = 'a'
  and cast(ts as timestamp) >= '2024-01-02 00:00:00+00:00'
  and cast(ts as timestamp) < '2024-01-03 00:00:00+00:00'
select id, kind, ts, note from dbtpart_events_20240102_69b9b433b87d48fc;

drop view if exists dbtpart_events_20240102_69b9b433b87d48fc;
