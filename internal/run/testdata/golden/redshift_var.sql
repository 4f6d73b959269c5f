select to_char((current_timestamp at time zone 'UTC'), 'YYYY-MM-DD HH24:MI:SS.US') as wall_clock
-- next call
create table if not exists "analytics"."ads".dbtpart_ledger (format_version bigint, model varchar(65535), state varchar(65535), grain varchar(65535), window_start timestamp, window_end timestamp, row_count bigint, sql_hash varchar(65535), started_at timestamp, finished_at timestamp, tests varchar(65535), run_id varchar(65535), detail varchar(65535), strayed boolean)
-- next call
insert into "analytics"."ads".dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'leased', null, cast('NOW' as timestamp), cast('NOW' as timestamp), null, null, cast('NOW' as timestamp), cast('NOW' as timestamp), null, 'RUN', null, false)
-- next call
select format_version, model, state, grain, to_char(window_start, 'YYYY-MM-DD HH24:MI:SS.US') as window_start, to_char(window_end, 'YYYY-MM-DD HH24:MI:SS.US') as window_end, row_count, sql_hash, to_char(started_at, 'YYYY-MM-DD HH24:MI:SS.US') as started_at, to_char(finished_at, 'YYYY-MM-DD HH24:MI:SS.US') as finished_at, tests, run_id, detail, strayed from "analytics"."ads".dbtpart_ledger where model in ('fct_impressions') and state in ('leased', 'released') and window_end > cast('NOW' as timestamp)
-- next call
select format_version, model, state, grain, to_char(window_start, 'YYYY-MM-DD HH24:MI:SS.US') as window_start, to_char(window_end, 'YYYY-MM-DD HH24:MI:SS.US') as window_end, row_count, sql_hash, to_char(started_at, 'YYYY-MM-DD HH24:MI:SS.US') as started_at, to_char(finished_at, 'YYYY-MM-DD HH24:MI:SS.US') as finished_at, tests, run_id, detail, strayed from "analytics"."ads".dbtpart_ledger where state not in ('leased', 'released') and ((model in ('fct_impressions') and (state = 'created' or strayed or (window_end > cast('2022-12-16 09:00:00' as timestamp) and window_start < cast('2022-12-16 12:00:00' as timestamp)))))
-- next call
insert into "analytics"."ads".dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'planned', 'hour', cast('2022-12-16 10:00:00' as timestamp), cast('2022-12-16 12:00:00' as timestamp), null, null, cast('NOW' as timestamp), cast('NOW' as timestamp), null, 'RUN', '{"tests":true,"now":"2025-06-01T00:00:00Z"}', false)
-- next call
begin
-- next call
create table "analytics"."ads"."fct_impressions"
diststyle key distkey (impression_id)
compound sortkey (_partition_hourly) as (


select
    impression_id,
    campaign_id,
    lower(channel) as channel,
    cost_micros,
    impression_at,
    _partition_hourly,
    getdate() as _last_dbt_run_at
from "analytics"."raw"."impression_log"
where _partition_hourly = cast('2022-12-16T10:00' as timestamp)
)
-- next call
select attname, format_type(atttypid, atttypmod) as column_type from pg_catalog.pg_attribute where attrelid = '"analytics"."ads"."fct_impressions"'::regclass and attnum > 0 and not attisdropped order by attnum
-- next call
select count(*) as row_count, count(case when 1 = 1 then 1 end) as inside_count, count(case when ((_partition_hourly) is null) then 1 end) as null_key_count, min(cast(_partition_hourly as varchar(65535))) as first_key_0, max(cast(_partition_hourly as varchar(65535))) as last_key_0 from "analytics"."ads"."fct_impressions"
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
with all_values as (

    select
        channel as value_field,
        count(*) as n_records

    from (select * from "analytics"."ads"."fct_impressions" where cost_micros > 0) dbt_subquery
    group by channel

)

select *
from all_values
where value_field not in (
    'web','app'
)
) dbt_internal_test

-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select impression_id
from "analytics"."ads"."fct_impressions"
where impression_id is null
) dbt_internal_test

-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select
    impression_id as unique_field,
    count(*) as n_records

from "analytics"."ads"."fct_impressions"
where impression_id is not null
group by impression_id
having count(*) > 1
) dbt_internal_test

-- next call
insert into "analytics"."ads".dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'created', 'hour', cast('2022-12-16 10:00:00' as timestamp), cast('2022-12-16 11:00:00' as timestamp), null, null, cast('NOW' as timestamp), cast('NOW' as timestamp), null, 'RUN', null, false),
(1, 'fct_impressions', 'done', 'hour', cast('2022-12-16 10:00:00' as timestamp), cast('2022-12-16 11:00:00' as timestamp), 5, '53dabda5c0ddbfb9', cast('NOW' as timestamp), cast('NOW' as timestamp), 'pass', 'RUN', '{}', false)
-- next call
commit
-- next call
begin
-- next call
create temporary table dbtpart_fct_impressions_20221216t11_8d0967107872a0b4
diststyle key distkey (impression_id)
compound sortkey (_partition_hourly) as (


select
    impression_id,
    campaign_id,
    lower(channel) as channel,
    cost_micros,
    impression_at,
    _partition_hourly,
    getdate() as _last_dbt_run_at
from "analytics"."raw"."impression_log"
where _partition_hourly = cast('2022-12-16T11:00' as timestamp)
)
-- next call
select attname, format_type(atttypid, atttypmod) as column_type from pg_catalog.pg_attribute where attrelid = 'dbtpart_fct_impressions_20221216t11_8d0967107872a0b4'::regclass and attnum > 0 and not attisdropped order by attnum
-- next call
select count(*) as row_count, count(case when "_partition_hourly" >= cast('2022-12-16 11:00:00' as timestamp) and "_partition_hourly" < cast('2022-12-16 12:00:00' as timestamp) then 1 end) as inside_count, count(case when ((_partition_hourly) is null) then 1 end) as null_key_count, to_char(cast(min("_partition_hourly") as timestamp), 'YYYY-MM-DD HH24:MI:SS.US') as first_time, to_char(cast(max("_partition_hourly") as timestamp), 'YYYY-MM-DD HH24:MI:SS.US') as last_time from dbtpart_fct_impressions_20221216t11_8d0967107872a0b4
-- next call
select to_char(cast(bucket_day as timestamp), 'YYYY-MM-DD HH24:MI:SS.US') as bucket_start, hour_bits from (select cast(bucket as date) as bucket_day, cast(sum(power(2, cast(extract(hour from bucket) as bigint))) as bigint) as hour_bits from (select date_trunc('hour', cast("_partition_hourly" as timestamp)) as bucket, count(*) as n from "analytics"."ads"."fct_impressions" where (("_partition_hourly" >= cast('2022-12-16 10:00:00' as timestamp) and "_partition_hourly" < cast('2026-06-01 00:00:00' as timestamp))) group by 1) counted group by 1) by_day
-- next call
delete from "analytics"."ads"."fct_impressions"
where (_partition_hourly) in (select _partition_hourly from dbtpart_fct_impressions_20221216t11_8d0967107872a0b4)
-- next call
insert into "analytics"."ads"."fct_impressions" ("impression_id", "channel", "_partition_hourly", "_last_dbt_run_at")
select "impression_id", "channel", "_partition_hourly", "_last_dbt_run_at"
from dbtpart_fct_impressions_20221216t11_8d0967107872a0b4
-- next call
drop table if exists dbtpart_fct_impressions_20221216t11_8d0967107872a0b4
-- next call
select 1 from "analytics"."ads"."fct_impressions" where _last_dbt_run_at >= timestamptz 'NOW+00:00' limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
with all_values as (

    select
        channel as value_field,
        count(*) as n_records

    from (select * from (select * from "analytics"."ads"."fct_impressions" where cost_micros > 0) dbt_subquery where _last_dbt_run_at >= timestamptz 'NOW+00:00') dbt_subquery
    group by channel

)

select *
from all_values
where value_field not in (
    'web','app'
)
) dbt_internal_test

-- next call
select 1 from "analytics"."ads"."fct_impressions" where _last_dbt_run_at >= timestamptz 'NOW+00:00' limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select impression_id
from (select * from "analytics"."ads"."fct_impressions" where _last_dbt_run_at >= timestamptz 'NOW+00:00') dbt_subquery
where impression_id is null
) dbt_internal_test

-- next call
select 1 from "analytics"."ads"."fct_impressions" where _last_dbt_run_at >= timestamptz 'NOW+00:00' limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select
    impression_id as unique_field,
    count(*) as n_records

from (select * from "analytics"."ads"."fct_impressions" where impression_id in (select impression_id from "analytics"."ads"."fct_impressions" where _last_dbt_run_at >= timestamptz 'NOW+00:00')) dbt_subquery
where impression_id is not null
group by impression_id
having count(*) > 1
) dbt_internal_test

-- next call
insert into "analytics"."ads".dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'done', 'hour', cast('2022-12-16 11:00:00' as timestamp), cast('2022-12-16 12:00:00' as timestamp), 5, '982d1a7a06eab8d0', cast('NOW' as timestamp), cast('NOW' as timestamp), 'pass', 'RUN', '{"away":true}', false)
-- next call
commit
-- next call
select model, count(*) as entry_count from "analytics"."ads".dbtpart_ledger where state not in ('leased', 'released') and ((model in ('fct_impressions') and (finished_at > cast('0002-01-01 00:00:00' as timestamp) and finished_at <= cast('NOW' as timestamp)))) group by model
-- next call
insert into "analytics"."ads".dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'released', null, cast('NOW' as timestamp), cast('NOW' as timestamp), null, null, cast('NOW' as timestamp), cast('NOW' as timestamp), null, 'RUN', null, false)
