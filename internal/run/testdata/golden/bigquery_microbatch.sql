select format_datetime('%F %H:%M:%E6S', (current_datetime('UTC'))) as wall_clock
-- next call
create table if not exists `analytics`.`shop`.dbtpart_ledger (format_version int64, model string, state string, grain string, window_start datetime, window_end datetime, row_count int64, sql_hash string, started_at datetime, finished_at datetime, tests string, run_id string, detail string, strayed boolean)
-- next call
insert into `analytics`.`shop`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'leased', null, cast('NOW' as datetime), cast('NOW' as datetime), null, null, cast('NOW' as datetime), cast('NOW' as datetime), null, 'RUN', null, false)
-- next call
select format_version, model, state, grain, format_datetime('%F %H:%M:%E6S', window_start) as window_start, format_datetime('%F %H:%M:%E6S', window_end) as window_end, row_count, sql_hash, format_datetime('%F %H:%M:%E6S', started_at) as started_at, format_datetime('%F %H:%M:%E6S', finished_at) as finished_at, tests, run_id, detail, strayed from `analytics`.`shop`.dbtpart_ledger where model in ('enriched_transactions') and state in ('leased', 'released') and window_end > cast('NOW' as datetime)
-- next call
select format_version, model, state, grain, format_datetime('%F %H:%M:%E6S', window_start) as window_start, format_datetime('%F %H:%M:%E6S', window_end) as window_end, row_count, sql_hash, format_datetime('%F %H:%M:%E6S', started_at) as started_at, format_datetime('%F %H:%M:%E6S', finished_at) as finished_at, tests, run_id, detail, strayed from `analytics`.`shop`.dbtpart_ledger where state not in ('leased', 'released') and ((model in ('enriched_transactions') and (state = 'created' or strayed or (window_end > cast('2022-12-15 00:00:00' as datetime) and window_start < cast('2022-12-18 00:00:00' as datetime)))))
-- next call
insert into `analytics`.`shop`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'planned', 'day', cast('2022-12-16 00:00:00' as datetime), cast('2022-12-18 00:00:00' as datetime), null, null, cast('NOW' as datetime), cast('NOW' as datetime), null, 'RUN', '{"tests":true,"now":"2025-06-01T00:00:00Z"}', false)
-- next call
create table `analytics`.`shop`.`enriched_transactions`
partition by sold_on
cluster by sold_on as (


with transactions as (select * from (select * from `analytics`.`raw`.`transactions` where cast(sold_on as timestamp) >= '2022-12-16 00:00:00+00:00' and cast(sold_on as timestamp) < '2022-12-17 00:00:00+00:00')),
items as (select * from `analytics`.`raw`.`item_master`)

select
    transactions.transaction_id,
    transactions.sold_on,
    items.item_name,
    items.category,
    transactions.quantity * items.unit_price as amount
from transactions
left join items on items.item_id = transactions.item_id
)
-- next call
select count(*) as row_count, count(case when cast(sold_on as timestamp) >= '2022-12-16 00:00:00+00:00'
  and cast(sold_on as timestamp) < '2022-12-17 00:00:00+00:00' then 1 end) as inside_count, count(case when 1 = 0 then 1 end) as null_key_count, format_datetime('%F %H:%M:%E6S', cast(min(`sold_on`) as datetime)) as first_time, format_datetime('%F %H:%M:%E6S', cast(max(`sold_on`) as datetime)) as last_time from `analytics`.`shop`.`enriched_transactions`
-- next call
insert into `analytics`.`shop`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'created', 'day', cast('2022-12-16 00:00:00' as datetime), cast('2022-12-17 00:00:00' as datetime), null, null, cast('NOW' as datetime), cast('NOW' as datetime), null, 'RUN', null, false),
(1, 'enriched_transactions', 'done', 'day', cast('2022-12-16 00:00:00' as datetime), cast('2022-12-17 00:00:00' as datetime), 5, 'ba8a701c2d5c617e', cast('NOW' as datetime), cast('NOW' as datetime), null, 'RUN', '{"away":true}', false)
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
with all_values as (

    select
        category as value_field,
        count(*) as n_records

    from `analytics`.`shop`.`enriched_transactions`
    group by category

)

select *
from all_values
where value_field not in (
    'drinks','food'
)
) dbt_internal_test

-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select transaction_id
from `analytics`.`shop`.`enriched_transactions`
where transaction_id is null
) dbt_internal_test

-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
with child as (
    select item_name as from_field
    from `analytics`.`shop`.`enriched_transactions`
    where item_name is not null
),

parent as (
    select item_name as to_field
    from `analytics`.`raw`.`item_master`
)

select
    from_field

from child
left join parent
    on child.from_field = parent.to_field

where parent.to_field is null
) dbt_internal_test

-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
with dbt_test__target as (

  select transaction_id as unique_field
  from `analytics`.`shop`.`enriched_transactions`
  where transaction_id is not null

)

select
    unique_field,
    count(*) as n_records

from dbt_test__target
group by unique_field
having count(*) > 1
) dbt_internal_test

-- next call
insert into `analytics`.`shop`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'tested', 'day', cast('2022-12-16 00:00:00' as datetime), cast('2022-12-17 00:00:00' as datetime), null, null, cast('NOW' as datetime), cast('NOW' as datetime), 'pass', 'RUN', null, false)
-- next call
declare dbtpart_partitions array<date>;

create or replace table `analytics`.`shop`.`dbtpart_enriched_transactions_20221217_5c80ff5fcec10e37`
options (
  expiration_timestamp = timestamp_add(current_timestamp(), interval 12 hour)
) as (


with transactions as (select * from (select * from `analytics`.`raw`.`transactions` where cast(sold_on as timestamp) >= '2022-12-17 00:00:00+00:00' and cast(sold_on as timestamp) < '2022-12-18 00:00:00+00:00')),
items as (select * from `analytics`.`raw`.`item_master`)

select
    transactions.transaction_id,
    transactions.sold_on,
    items.item_name,
    items.category,
    transactions.quantity * items.unit_price as amount
from transactions
left join items on items.item_id = transactions.item_id
)
-- next call
select count(*) as row_count, count(case when cast(sold_on as timestamp) >= '2022-12-17 00:00:00+00:00'
  and cast(sold_on as timestamp) < '2022-12-18 00:00:00+00:00' then 1 end) as inside_count, count(case when ((date(sold_on)) is null) then 1 end) as null_key_count, format_datetime('%F %H:%M:%E6S', cast(min(`sold_on`) as datetime)) as first_time, format_datetime('%F %H:%M:%E6S', cast(max(`sold_on`) as datetime)) as last_time, min(cast(date(sold_on) as string)) as first_key_0, max(cast(date(sold_on) as string)) as last_key_0 from `analytics`.`shop`.`dbtpart_enriched_transactions_20221217_5c80ff5fcec10e37`
-- next call
select format_datetime('%F %H:%M:%E6S', cast(bucket_day as datetime)) as bucket_start, hour_bits from (select cast(bucket as date) as bucket_day, cast(sum(power(2, cast(extract(hour from bucket) as int64))) as int64) as hour_bits from (select datetime_trunc(cast(`sold_on` as datetime), hour) as bucket, count(*) as n from `analytics`.`shop`.`enriched_transactions` where ((`sold_on` >= cast('2022-12-16' as date) and `sold_on` < cast('2026-06-01' as date))) group by 1) counted group by 1) by_day
-- next call
declare dbtpart_partitions array<date>;

set dbtpart_partitions = (
  select array_agg(distinct date(sold_on) ignore nulls) from `analytics`.`shop`.`dbtpart_enriched_transactions_20221217_5c80ff5fcec10e37`
);

merge into `analytics`.`shop`.`enriched_transactions` as DBT_INTERNAL_DEST
using `analytics`.`shop`.`dbtpart_enriched_transactions_20221217_5c80ff5fcec10e37` as DBT_INTERNAL_SOURCE
on false
when not matched by source and date(DBT_INTERNAL_DEST.sold_on) in unnest(dbtpart_partitions) then delete
when not matched then insert (`transaction_id`, `sold_on`, `item_name`, `category`)
  values (DBT_INTERNAL_SOURCE.`transaction_id`, DBT_INTERNAL_SOURCE.`sold_on`, DBT_INTERNAL_SOURCE.`item_name`, DBT_INTERNAL_SOURCE.`category`);

drop table if exists `analytics`.`shop`.`dbtpart_enriched_transactions_20221217_5c80ff5fcec10e37`
-- next call
insert into `analytics`.`shop`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'done', 'day', cast('2022-12-17 00:00:00' as datetime), cast('2022-12-18 00:00:00' as datetime), 5, '426d8d84e2fd849d', cast('NOW' as datetime), cast('NOW' as datetime), null, 'RUN', '{"away":true}', false)
-- next call
select 1 from `analytics`.`shop`.`enriched_transactions` where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null) limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
with all_values as (

    select
        category as value_field,
        count(*) as n_records

    from (select * from `analytics`.`shop`.`enriched_transactions` where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null)) dbt_subquery
    group by category

)

select *
from all_values
where value_field not in (
    'drinks','food'
)
) dbt_internal_test

-- next call
select 1 from `analytics`.`shop`.`enriched_transactions` where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null) limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select transaction_id
from (select * from `analytics`.`shop`.`enriched_transactions` where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null)) dbt_subquery
where transaction_id is null
) dbt_internal_test

-- next call
select 1 from `analytics`.`shop`.`enriched_transactions` where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null) limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
with child as (
    select item_name as from_field
    from (select * from `analytics`.`shop`.`enriched_transactions` where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null)) dbt_subquery
    where item_name is not null
),

parent as (
    select item_name as to_field
    from `analytics`.`raw`.`item_master`
)

select
    from_field

from child
left join parent
    on child.from_field = parent.to_field

where parent.to_field is null
) dbt_internal_test

-- next call
select 1 from `analytics`.`shop`.`enriched_transactions` where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null) limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
with dbt_test__target as (

  select transaction_id as unique_field
  from (select * from `analytics`.`shop`.`enriched_transactions` where transaction_id in (select transaction_id from `analytics`.`shop`.`enriched_transactions` where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null))) dbt_subquery
  where transaction_id is not null

)

select
    unique_field,
    count(*) as n_records

from dbt_test__target
group by unique_field
having count(*) > 1
) dbt_internal_test

-- next call
insert into `analytics`.`shop`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'tested', 'day', cast('2022-12-17 00:00:00' as datetime), cast('2022-12-18 00:00:00' as datetime), null, null, cast('NOW' as datetime), cast('NOW' as datetime), 'pass', 'RUN', null, false)
-- next call
select model, count(*) as entry_count from `analytics`.`shop`.dbtpart_ledger where state not in ('leased', 'released') and ((model in ('enriched_transactions') and (finished_at > cast('0002-01-01 00:00:00' as datetime) and finished_at <= cast('NOW' as datetime)))) group by model
-- next call
insert into `analytics`.`shop`.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'released', null, cast('NOW' as datetime), cast('NOW' as datetime), null, null, cast('NOW' as datetime), cast('NOW' as datetime), null, 'RUN', null, false)
