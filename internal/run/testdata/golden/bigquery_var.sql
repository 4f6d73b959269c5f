select format_datetime('%F %H:%M:%E6S', (current_datetime('UTC'))) as wall_clock
-- next call
create table if not exists `analytics`.`ads`.dbtpart_ledger (format_version int64, model string, state string, grain string, window_start datetime, window_end datetime, row_count int64, sql_hash string, started_at datetime, finished_at datetime, tests string, run_id string, detail string, strayed boolean)
-- next call
insert into `analytics`.`ads`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'leased', null, cast('NOW' as datetime), cast('NOW' as datetime), null, null, cast('NOW' as datetime), cast('NOW' as datetime), null, 'RUN', null, false)
-- next call
select format_version, model, state, grain, format_datetime('%F %H:%M:%E6S', window_start) as window_start, format_datetime('%F %H:%M:%E6S', window_end) as window_end, row_count, sql_hash, format_datetime('%F %H:%M:%E6S', started_at) as started_at, format_datetime('%F %H:%M:%E6S', finished_at) as finished_at, tests, run_id, detail, strayed from `analytics`.`ads`.dbtpart_ledger where model in ('fct_impressions') and state in ('leased', 'released') and window_end > cast('NOW' as datetime)
-- next call
select format_version, model, state, grain, format_datetime('%F %H:%M:%E6S', window_start) as window_start, format_datetime('%F %H:%M:%E6S', window_end) as window_end, row_count, sql_hash, format_datetime('%F %H:%M:%E6S', started_at) as started_at, format_datetime('%F %H:%M:%E6S', finished_at) as finished_at, tests, run_id, detail, strayed from `analytics`.`ads`.dbtpart_ledger where state not in ('leased', 'released') and ((model in ('fct_impressions') and (state = 'created' or strayed or (window_end > cast('2022-12-16 09:00:00' as datetime) and window_start < cast('2022-12-16 12:00:00' as datetime)))))
-- next call
insert into `analytics`.`ads`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'planned', 'hour', cast('2022-12-16 10:00:00' as datetime), cast('2022-12-16 12:00:00' as datetime), null, null, cast('NOW' as datetime), cast('NOW' as datetime), null, 'RUN', '{"tests":true,"now":"2025-06-01T00:00:00Z"}', false)
-- next call
create table `analytics`.`ads`.`fct_impressions`
partition by timestamp_trunc(_partition_hourly, hour) as (


select
    impression_id,
    campaign_id,
    lower(channel) as channel,
    cost_micros,
    impression_at,
    _partition_hourly,
    current_timestamp() as _last_dbt_run_at
from `analytics`.`raw`.`impression_log`
where _partition_hourly = safe_cast('2022-12-16T10:00:00' as timestamp)
)
-- next call
select count(*) as row_count, count(case when `_partition_hourly` >= cast('2022-12-16 10:00:00+00:00' as timestamp) and `_partition_hourly` < cast('2022-12-16 11:00:00+00:00' as timestamp) then 1 end) as inside_count, count(case when 1 = 0 then 1 end) as null_key_count, format_datetime('%F %H:%M:%E6S', cast(datetime(min(`_partition_hourly`), 'UTC') as datetime)) as first_time, format_datetime('%F %H:%M:%E6S', cast(datetime(max(`_partition_hourly`), 'UTC') as datetime)) as last_time from `analytics`.`ads`.`fct_impressions`
-- next call
insert into `analytics`.`ads`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'created', 'hour', cast('2022-12-16 10:00:00' as datetime), cast('2022-12-16 11:00:00' as datetime), null, null, cast('NOW' as datetime), cast('NOW' as datetime), null, 'RUN', null, false),
(1, 'fct_impressions', 'done', 'hour', cast('2022-12-16 10:00:00' as datetime), cast('2022-12-16 11:00:00' as datetime), 5, '161bd4af4e986e73', cast('NOW' as datetime), cast('NOW' as datetime), null, 'RUN', '{"away":true}', false)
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

    from (select * from `analytics`.`ads`.`fct_impressions` where cost_micros > 0) dbt_subquery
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
from `analytics`.`ads`.`fct_impressions`
where impression_id is null
) dbt_internal_test

-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
with dbt_test__target as (

  select impression_id as unique_field
  from `analytics`.`ads`.`fct_impressions`
  where impression_id is not null

)

select
    unique_field,
    count(*) as n_records

from dbt_test__target
group by unique_field
having count(*) > 1
) dbt_internal_test

-- next call
insert into `analytics`.`ads`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'tested', 'hour', cast('2022-12-16 10:00:00' as datetime), cast('2022-12-16 11:00:00' as datetime), null, null, cast('NOW' as datetime), cast('NOW' as datetime), 'pass', 'RUN', null, false)
-- next call
create or replace table `analytics`.`ads`.`dbtpart_fct_impressions_20221216t11_03c065bc087ed987`
options (
  expiration_timestamp = timestamp_add(current_timestamp(), interval 12 hour)
) as (


select
    impression_id,
    campaign_id,
    lower(channel) as channel,
    cost_micros,
    impression_at,
    _partition_hourly,
    current_timestamp() as _last_dbt_run_at
from `analytics`.`raw`.`impression_log`
where _partition_hourly = safe_cast('2022-12-16T11:00:00' as timestamp)
)
-- next call
select count(*) as row_count, count(case when `_partition_hourly` >= cast('2022-12-16 11:00:00+00:00' as timestamp) and `_partition_hourly` < cast('2022-12-16 12:00:00+00:00' as timestamp) then 1 end) as inside_count, count(case when 1 = 0 then 1 end) as null_key_count, format_datetime('%F %H:%M:%E6S', cast(datetime(min(`_partition_hourly`), 'UTC') as datetime)) as first_time, format_datetime('%F %H:%M:%E6S', cast(datetime(max(`_partition_hourly`), 'UTC') as datetime)) as last_time from `analytics`.`ads`.`dbtpart_fct_impressions_20221216t11_03c065bc087ed987`
-- next call
select 'window' as fact, bucket_start, n from (select format_datetime('%F %H:%M:%E6S', bucket) as bucket_start, n from (select datetime_trunc(cast(datetime(`_partition_hourly`, 'UTC') as datetime), hour) as bucket, count(*) as n from (select * from `analytics`.`ads`.`fct_impressions` as DBT_INTERNAL_DEST where (`_partition_hourly` >= cast('2022-12-16 11:00:00+00:00' as timestamp) and `_partition_hourly` < cast('2022-12-16 12:00:00+00:00' as timestamp)
)) stored_rows group by 1) counted) window_counts
union all select 'replaced' as fact, bucket_start, n from (select format_datetime('%F %H:%M:%E6S', bucket) as bucket_start, n from (select datetime_trunc(cast(datetime(`_partition_hourly`, 'UTC') as datetime), hour) as bucket, count(*) as n from (select * from `analytics`.`ads`.`fct_impressions` as DBT_INTERNAL_DEST where (timestamp_trunc(DBT_INTERNAL_DEST._partition_hourly, hour) in (
  safe_cast('2022-12-16T11:00:00' as timestamp)
)
)) stored_rows group by 1) counted) replaced_counts
-- next call
select format_datetime('%F %H:%M:%E6S', cast(bucket_day as datetime)) as bucket_start, hour_bits from (select cast(bucket as date) as bucket_day, cast(sum(power(2, cast(extract(hour from bucket) as int64))) as int64) as hour_bits from (select datetime_trunc(cast(datetime(`_partition_hourly`, 'UTC') as datetime), hour) as bucket, count(*) as n from `analytics`.`ads`.`fct_impressions` where ((`_partition_hourly` >= cast('2022-12-16 10:00:00+00:00' as timestamp) and `_partition_hourly` < cast('2026-06-01 00:00:00+00:00' as timestamp))) group by 1) counted group by 1) by_day
-- next call
merge into `analytics`.`ads`.`fct_impressions` as DBT_INTERNAL_DEST
using `analytics`.`ads`.`dbtpart_fct_impressions_20221216t11_03c065bc087ed987` as DBT_INTERNAL_SOURCE
on false
when not matched by source and timestamp_trunc(DBT_INTERNAL_DEST._partition_hourly, hour) in (
  safe_cast('2022-12-16T11:00:00' as timestamp)
) then delete
when not matched then insert (`impression_id`, `channel`, `_partition_hourly`, `_last_dbt_run_at`)
  values (DBT_INTERNAL_SOURCE.`impression_id`, DBT_INTERNAL_SOURCE.`channel`, DBT_INTERNAL_SOURCE.`_partition_hourly`, DBT_INTERNAL_SOURCE.`_last_dbt_run_at`);

drop table if exists `analytics`.`ads`.`dbtpart_fct_impressions_20221216t11_03c065bc087ed987`
-- next call
insert into `analytics`.`ads`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'done', 'hour', cast('2022-12-16 11:00:00' as datetime), cast('2022-12-16 12:00:00' as datetime), 5, '67157a69487e047e', cast('NOW' as datetime), cast('NOW' as datetime), null, 'RUN', '{"away":true}', false)
-- next call
select 1 from `analytics`.`ads`.`fct_impressions` where _last_dbt_run_at >= timestamp 'NOW+00:00' limit 1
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

    from (select * from (select * from `analytics`.`ads`.`fct_impressions` where cost_micros > 0) dbt_subquery where _last_dbt_run_at >= timestamp 'NOW+00:00') dbt_subquery
    group by channel

)

select *
from all_values
where value_field not in (
    'web','app'
)
) dbt_internal_test

-- next call
select 1 from `analytics`.`ads`.`fct_impressions` where _last_dbt_run_at >= timestamp 'NOW+00:00' limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select impression_id
from (select * from `analytics`.`ads`.`fct_impressions` where _last_dbt_run_at >= timestamp 'NOW+00:00') dbt_subquery
where impression_id is null
) dbt_internal_test

-- next call
select 1 from `analytics`.`ads`.`fct_impressions` where _last_dbt_run_at >= timestamp 'NOW+00:00' limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
with dbt_test__target as (

  select impression_id as unique_field
  from (select * from `analytics`.`ads`.`fct_impressions` where impression_id in (select impression_id from `analytics`.`ads`.`fct_impressions` where _last_dbt_run_at >= timestamp 'NOW+00:00')) dbt_subquery
  where impression_id is not null

)

select
    unique_field,
    count(*) as n_records

from dbt_test__target
group by unique_field
having count(*) > 1
) dbt_internal_test

-- next call
insert into `analytics`.`ads`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'tested', 'hour', cast('2022-12-16 11:00:00' as datetime), cast('2022-12-16 12:00:00' as datetime), null, null, cast('NOW' as datetime), cast('NOW' as datetime), 'pass', 'RUN', null, false)
-- next call
select model, count(*) as entry_count from `analytics`.`ads`.dbtpart_ledger where state not in ('leased', 'released') and ((model in ('fct_impressions') and (finished_at > cast('0002-01-01 00:00:00' as datetime) and finished_at <= cast('NOW' as datetime)))) group by model
-- next call
insert into `analytics`.`ads`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'fct_impressions', 'released', null, cast('NOW' as datetime), cast('NOW' as datetime), null, null, cast('NOW' as datetime), cast('NOW' as datetime), null, 'RUN', null, false)
