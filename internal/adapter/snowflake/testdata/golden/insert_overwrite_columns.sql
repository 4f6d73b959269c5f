-- {"Config": {"incremental_strategy": "insert_overwrite", "overwrite_columns": ["id", "note"]}, "Columns": null}
create or replace temporary table db.mart.dbtpart_events_20240102_2216808efcd7d94d as (
select * from fresh -- ends in a comment
);

begin transaction;

insert overwrite into db.mart.events (id, note)
select id, note
from db.mart.dbtpart_events_20240102_2216808efcd7d94d;

commit;

drop table if exists db.mart.dbtpart_events_20240102_2216808efcd7d94d;
