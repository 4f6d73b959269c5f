select to_char((sysdate()), 'YYYY-MM-DD HH24:MI:SS.FF6') as wall_clock
-- next call
create table if not exists analytics.ads.dbtpart_ledger (format_version bigint, model text, state text, grain text, window_start timestamp_ntz, window_end timestamp_ntz, row_count bigint, sql_hash text, started_at timestamp_ntz, finished_at timestamp_ntz, tests text, run_id text, detail text, strayed boolean)
-- next call
insert into analytics.ads.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'leased', null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, 'RUN', null, false)
-- next call
select format_version, model, state, grain, to_char(window_start, 'YYYY-MM-DD HH24:MI:SS.FF6') as window_start, to_char(window_end, 'YYYY-MM-DD HH24:MI:SS.FF6') as window_end, row_count, sql_hash, to_char(started_at, 'YYYY-MM-DD HH24:MI:SS.FF6') as started_at, to_char(finished_at, 'YYYY-MM-DD HH24:MI:SS.FF6') as finished_at, tests, run_id, detail, strayed from analytics.ads.dbtpart_ledger where model in ('fct_impressions') and state in ('leased', 'released') and window_end > cast('NOW' as timestamp_ntz)
-- next call
select format_version, model, state, grain, to_char(window_start, 'YYYY-MM-DD HH24:MI:SS.FF6') as window_start, to_char(window_end, 'YYYY-MM-DD HH24:MI:SS.FF6') as window_end, row_count, sql_hash, to_char(started_at, 'YYYY-MM-DD HH24:MI:SS.FF6') as started_at, to_char(finished_at, 'YYYY-MM-DD HH24:MI:SS.FF6') as finished_at, tests, run_id, detail, strayed from analytics.ads.dbtpart_ledger where state not in ('leased', 'released') and ((model in ('fct_impressions') and (state = 'created' or strayed or (window_end > cast('2022-12-16 09:00:00' as timestamp_ntz) and window_start < cast('2022-12-16 12:00:00' as timestamp_ntz)))))
-- next call
insert into analytics.ads.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'planned', 'hour', cast('2022-12-16 10:00:00' as timestamp_ntz), cast('2022-12-16 12:00:00' as timestamp_ntz), null, null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, 'RUN', '{"tests":true,"now":"2025-06-01T00:00:00Z"}', false)
-- next call
execute immediate $$
begin
describe schema analytics.ads;
exception when other then
create schema if not exists analytics.ads;
end;
$$
-- next call
create transient table analytics.ads.fct_impressions as (


select
    impression_id,
    campaign_id,
    lower(channel) as channel,
    cost_micros,
    impression_at,
    _partition_hourly,
    convert_timezone('UTC', current_timestamp()) as _last_dbt_run_at
from analytics.raw.impression_log
where _partition_hourly = try_cast('2022-12-16T10:00' as timestamp)
)
-- next call
describe table analytics.ads.fct_impressions
-- next call
select count(*) as row_count, count(case when 1 = 1 then 1 end) as inside_count, count(case when ((_partition_hourly) is null) then 1 end) as null_key_count, min(cast(_partition_hourly as text)) as first_key_0, max(cast(_partition_hourly as text)) as last_key_0 from analytics.ads.fct_impressions
-- next call
insert into analytics.ads.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'created', 'hour', cast('2022-12-16 10:00:00' as timestamp_ntz), cast('2022-12-16 11:00:00' as timestamp_ntz), null, null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, 'RUN', null, false),
(1, 'fct_impressions', 'done', 'hour', cast('2022-12-16 10:00:00' as timestamp_ntz), cast('2022-12-16 11:00:00' as timestamp_ntz), 5, 'fb52c7204b064132', cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, 'RUN', '{}', false)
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

    from (select * from analytics.ads.fct_impressions where cost_micros > 0) dbt_subquery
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
from analytics.ads.fct_impressions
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

from analytics.ads.fct_impressions
where impression_id is not null
group by impression_id
having count(*) > 1
) dbt_internal_test

-- next call
insert into analytics.ads.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'tested', 'hour', cast('2022-12-16 10:00:00' as timestamp_ntz), cast('2022-12-16 11:00:00' as timestamp_ntz), null, null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), 'pass', 'RUN', null, false)
-- next call
create or replace temporary table analytics.ads.dbtpart_fct_impressions_20221216t11_3c931faeb4309f50 as (


select
    impression_id,
    campaign_id,
    lower(channel) as channel,
    cost_micros,
    impression_at,
    _partition_hourly,
    convert_timezone('UTC', current_timestamp()) as _last_dbt_run_at
from analytics.raw.impression_log
where _partition_hourly = try_cast('2022-12-16T11:00' as timestamp)
)
-- next call
describe table analytics.ads.dbtpart_fct_impressions_20221216t11_3c931faeb4309f50
-- next call
select count(*) as row_count, count(case when "_PARTITION_HOURLY" >= cast('2022-12-16 11:00:00' as timestamp_ntz) and "_PARTITION_HOURLY" < cast('2022-12-16 12:00:00' as timestamp_ntz) then 1 end) as inside_count, count(case when ((_partition_hourly) is null) then 1 end) as null_key_count, to_char(cast(min("_PARTITION_HOURLY") as timestamp_ntz), 'YYYY-MM-DD HH24:MI:SS.FF6') as first_time, to_char(cast(max("_PARTITION_HOURLY") as timestamp_ntz), 'YYYY-MM-DD HH24:MI:SS.FF6') as last_time from analytics.ads.dbtpart_fct_impressions_20221216t11_3c931faeb4309f50
-- next call
select to_char(cast(bucket_day as timestamp_ntz), 'YYYY-MM-DD HH24:MI:SS.FF6') as bucket_start, hour_bits from (select cast(bucket as date) as bucket_day, cast(sum(power(2, cast(extract(hour from bucket) as bigint))) as bigint) as hour_bits from (select date_trunc('hour', cast("_PARTITION_HOURLY" as timestamp_ntz)) as bucket, count(*) as n from analytics.ads.fct_impressions where (("_PARTITION_HOURLY" >= cast('2022-12-16 10:00:00' as timestamp_ntz) and "_PARTITION_HOURLY" < cast('2026-06-01 00:00:00' as timestamp_ntz))) group by 1) counted group by 1) by_day
-- next call
begin transaction
-- next call
delete from analytics.ads.fct_impressions as DBT_INTERNAL_DEST
where (_partition_hourly) in (select _partition_hourly from analytics.ads.dbtpart_fct_impressions_20221216t11_3c931faeb4309f50)
-- next call
insert into analytics.ads.fct_impressions ("IMPRESSION_ID", "CHANNEL", "_PARTITION_HOURLY", "_LAST_DBT_RUN_AT")
select "IMPRESSION_ID", "CHANNEL", "_PARTITION_HOURLY", "_LAST_DBT_RUN_AT"
from analytics.ads.dbtpart_fct_impressions_20221216t11_3c931faeb4309f50
-- next call
select 1 from analytics.ads.fct_impressions where _last_dbt_run_at >= to_timestamp_ntz('NOW') limit 1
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

    from (select * from (select * from analytics.ads.fct_impressions where cost_micros > 0) dbt_subquery where _last_dbt_run_at >= to_timestamp_ntz('NOW')) dbt_subquery
    group by channel

)

select *
from all_values
where value_field not in (
    'web','app'
)
) dbt_internal_test

-- next call
select 1 from analytics.ads.fct_impressions where _last_dbt_run_at >= to_timestamp_ntz('NOW') limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select impression_id
from (select * from analytics.ads.fct_impressions where _last_dbt_run_at >= to_timestamp_ntz('NOW')) dbt_subquery
where impression_id is null
) dbt_internal_test

-- next call
select 1 from analytics.ads.fct_impressions where _last_dbt_run_at >= to_timestamp_ntz('NOW') limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select
    impression_id as unique_field,
    count(*) as n_records

from (select * from analytics.ads.fct_impressions where impression_id in (select impression_id from analytics.ads.fct_impressions where _last_dbt_run_at >= to_timestamp_ntz('NOW'))) dbt_subquery
where impression_id is not null
group by impression_id
having count(*) > 1
) dbt_internal_test

-- next call
insert into analytics.ads.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'done', 'hour', cast('2022-12-16 11:00:00' as timestamp_ntz), cast('2022-12-16 12:00:00' as timestamp_ntz), 5, 'be7e7c530bfedbfb', cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), 'pass', 'RUN', '{"away":true}', false)
-- next call
commit
-- next call
drop table if exists analytics.ads.dbtpart_fct_impressions_20221216t11_3c931faeb4309f50
-- next call
select model, count(*) as entry_count from analytics.ads.dbtpart_ledger where state not in ('leased', 'released') and ((model in ('fct_impressions') and (finished_at > cast('0002-01-01 00:00:00' as timestamp_ntz) and finished_at <= cast('NOW' as timestamp_ntz)))) group by model
-- next call
insert into analytics.ads.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'released', null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, 'RUN', null, false)
