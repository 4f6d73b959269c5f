-- {"Config": {"incremental_strategy": "delete+insert", "unique_key": ["id", "kind"], "incremental_predicates": ["DBT_INTERNAL_DEST.ts > '2024-01-01'"]}}
begin;

create temporary table dbtpart_events_20240102_e35ff962f231513f as (
select * from fresh -- ends in a comment
);

delete from "db"."mart"."events" as DBT_INTERNAL_DEST
where (id, kind) in (select id, kind from dbtpart_events_20240102_e35ff962f231513f)
  and DBT_INTERNAL_DEST.ts > '2024-01-01';

insert into "db"."mart"."events" (id, kind, ts, note)
select id, kind, ts, note
from dbtpart_events_20240102_e35ff962f231513f;

drop table if exists dbtpart_events_20240102_e35ff962f231513f;

commit;
