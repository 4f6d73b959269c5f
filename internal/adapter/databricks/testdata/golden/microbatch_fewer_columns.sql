-- {"Config": {"incremental_strategy": "microbatch", "event_time": "ts", "batch_size": "day"}, "InTableOrder": true, "Select": "select ts, ID, kind, extra from fresh -- comment"}
create or replace temporary view dbtpart_events_20240102_69b9b433b87d48fc as
select ts, ID, kind, extra from fresh -- comment
;

insert into `db`.`mart`.`events` by name
replace where cast(ts as timestamp) >= '2024-01-02 00:00:00+00:00'
  and cast(ts as timestamp) < '2024-01-03 00:00:00+00:00'
select id, kind, ts from dbtpart_events_20240102_69b9b433b87d48fc;

drop view if exists dbtpart_events_20240102_69b9b433b87d48fc;
