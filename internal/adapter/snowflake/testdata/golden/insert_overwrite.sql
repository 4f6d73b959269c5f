-- {"Config": {"incremental_strategy": "insert_overwrite"}}
create or replace temporary table db.mart.dbtpart_events_20240102_2216808efcd7d94d as (
select * from fresh -- ends in a comment
);

begin transaction;

insert overwrite into db.mart.events (id, kind, ts, note)
select id, kind, ts, note
from db.mart.dbtpart_events_20240102_2216808efcd7d94d;

commit;

drop table if exists db.mart.dbtpart_events_20240102_2216808efcd7d94d;
