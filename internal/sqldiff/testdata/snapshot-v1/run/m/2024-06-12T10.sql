begin;

create temporary table dbtpart_m_20240612t10_5dfd084779f413cd as (
select id
from t
where h = '2024-06-12T10:00'

limit 1


);

delete from "DATABASE"."SCHEMA"."m" as DBT_INTERNAL_DEST
where (_partition_hourly) in (select _partition_hourly from dbtpart_m_20240612t10_5dfd084779f413cd);

insert into "DATABASE"."SCHEMA"."m" (id)
select id
from dbtpart_m_20240612t10_5dfd084779f413cd;

drop table if exists dbtpart_m_20240612t10_5dfd084779f413cd;

commit;
