begin;

create temporary table dbtpart_m_20240718t00_7ad168e171716ec4 as (
select id
from t
where h = '2024-07-18T00:00'

and at_midnight limit 1


);

delete from "DATABASE"."SCHEMA"."m" as DBT_INTERNAL_DEST
where (_partition_hourly) in (select _partition_hourly from dbtpart_m_20240718t00_7ad168e171716ec4);

insert into "DATABASE"."SCHEMA"."m" (id)
select id
from dbtpart_m_20240718t00_7ad168e171716ec4;

drop table if exists dbtpart_m_20240718t00_7ad168e171716ec4;

commit;
