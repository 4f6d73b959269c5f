-- {"Config": {"incremental_strategy": "delete+insert", "unique_key": "id", "query_tag": "it's hourly", "snowflake_warehouse": "big", "incremental_predicates": ["note <> '$$'"]}}
set dbtpart_previous_warehouse = (select coalesce('"' || current_warehouse() || '"', 'big'));

use warehouse big;

alter session set query_tag = 'it''s hourly';

create or replace temporary table db.mart.dbtpart_events_20240102_2216808efcd7d94d as (
select * from fresh -- ends in a comment
);

execute immediate '
begin
begin transaction;

delete from db.mart.events as DBT_INTERNAL_DEST
where (id) in (select id from db.mart.dbtpart_events_20240102_2216808efcd7d94d)
  and note <> ''$$'';

insert into db.mart.events (id, kind, ts, note)
select id, kind, ts, note
from db.mart.dbtpart_events_20240102_2216808efcd7d94d;

commit;
exception when other then
rollback;
raise;
end;
';

drop table if exists db.mart.dbtpart_events_20240102_2216808efcd7d94d;

alter session unset query_tag;

use warehouse identifier($dbtpart_previous_warehouse);

unset dbtpart_previous_warehouse;
