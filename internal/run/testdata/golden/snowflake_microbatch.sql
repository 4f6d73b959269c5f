select to_char((sysdate()), 'YYYY-MM-DD HH24:MI:SS.FF6') as wall_clock
-- next call
create table if not exists analytics.shop.dbtpart_ledger (format_version bigint, model text, state text, grain text, window_start timestamp_ntz, window_end timestamp_ntz, row_count bigint, sql_hash text, started_at timestamp_ntz, finished_at timestamp_ntz, tests text, run_id text, detail text, strayed boolean)
-- next call
insert into analytics.shop.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'leased', null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, 'RUN', null, false)
-- next call
select format_version, model, state, grain, to_char(window_start, 'YYYY-MM-DD HH24:MI:SS.FF6') as window_start, to_char(window_end, 'YYYY-MM-DD HH24:MI:SS.FF6') as window_end, row_count, sql_hash, to_char(started_at, 'YYYY-MM-DD HH24:MI:SS.FF6') as started_at, to_char(finished_at, 'YYYY-MM-DD HH24:MI:SS.FF6') as finished_at, tests, run_id, detail, strayed from analytics.shop.dbtpart_ledger where model in ('enriched_transactions') and state in ('leased', 'released') and window_end > cast('NOW' as timestamp_ntz)
-- next call
select format_version, model, state, grain, to_char(window_start, 'YYYY-MM-DD HH24:MI:SS.FF6') as window_start, to_char(window_end, 'YYYY-MM-DD HH24:MI:SS.FF6') as window_end, row_count, sql_hash, to_char(started_at, 'YYYY-MM-DD HH24:MI:SS.FF6') as started_at, to_char(finished_at, 'YYYY-MM-DD HH24:MI:SS.FF6') as finished_at, tests, run_id, detail, strayed from analytics.shop.dbtpart_ledger where state not in ('leased', 'released') and ((model in ('enriched_transactions') and (state = 'created' or strayed or (window_end > cast('2022-12-15 00:00:00' as timestamp_ntz) and window_start < cast('2022-12-18 00:00:00' as timestamp_ntz)))))
-- next call
insert into analytics.shop.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'planned', 'day', cast('2022-12-16 00:00:00' as timestamp_ntz), cast('2022-12-18 00:00:00' as timestamp_ntz), null, null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, 'RUN', '{"tests":true,"now":"2025-06-01T00:00:00Z"}', false)
-- next call
execute immediate $$
begin
describe schema analytics.shop;
exception when other then
create schema if not exists analytics.shop;
end;
$$
-- next call
create transient table analytics.shop.enriched_transactions as (
select * from (


with transactions as (select * from (select * from analytics.raw.transactions where sold_on >= to_timestamp_tz('2022-12-16 00:00:00+00:00') and sold_on < to_timestamp_tz('2022-12-17 00:00:00+00:00'))),
items as (select * from analytics.raw.item_master)

select
    transactions.transaction_id,
    transactions.sold_on,
    items.item_name,
    items.category,
    transactions.quantity * items.unit_price as amount
from transactions
left join items on items.item_id = transactions.item_id
)
order by sold_on
)
-- next call
alter table analytics.shop.enriched_transactions cluster by (sold_on)
-- next call
describe table analytics.shop.enriched_transactions
-- next call
select count(*) as row_count, count(case when sold_on >= to_timestamp_tz('2022-12-16 00:00:00+00:00')
  and sold_on < to_timestamp_tz('2022-12-17 00:00:00+00:00') then 1 end) as inside_count, count(case when 1 = 0 then 1 end) as null_key_count from analytics.shop.enriched_transactions
-- next call
insert into analytics.shop.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'created', 'day', cast('2022-12-16 00:00:00' as timestamp_ntz), cast('2022-12-17 00:00:00' as timestamp_ntz), null, null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, 'RUN', null, false),
(1, 'enriched_transactions', 'done', 'day', cast('2022-12-16 00:00:00' as timestamp_ntz), cast('2022-12-17 00:00:00' as timestamp_ntz), 5, '393cc595ca73f843', cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, 'RUN', '{}', false)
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

    from analytics.shop.enriched_transactions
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
from analytics.shop.enriched_transactions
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
    from analytics.shop.enriched_transactions
    where item_name is not null
),

parent as (
    select item_name as to_field
    from analytics.raw.item_master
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
select
    transaction_id as unique_field,
    count(*) as n_records

from analytics.shop.enriched_transactions
where transaction_id is not null
group by transaction_id
having count(*) > 1
) dbt_internal_test

-- next call
insert into analytics.shop.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'tested', 'day', cast('2022-12-16 00:00:00' as timestamp_ntz), cast('2022-12-17 00:00:00' as timestamp_ntz), null, null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), 'pass', 'RUN', null, false)
-- next call
create or replace temporary table analytics.shop.dbtpart_enriched_transactions_20221217_675f1b5d9e00403c as (


with transactions as (select * from (select * from analytics.raw.transactions where sold_on >= to_timestamp_tz('2022-12-17 00:00:00+00:00') and sold_on < to_timestamp_tz('2022-12-18 00:00:00+00:00'))),
items as (select * from analytics.raw.item_master)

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
describe table analytics.shop.dbtpart_enriched_transactions_20221217_675f1b5d9e00403c
-- next call
select count(*) as row_count, count(case when sold_on >= to_timestamp_tz('2022-12-17 00:00:00+00:00')
  and sold_on < to_timestamp_tz('2022-12-18 00:00:00+00:00') then 1 end) as inside_count, count(case when 1 = 0 then 1 end) as null_key_count, to_char(cast(min("SOLD_ON") as timestamp_ntz), 'YYYY-MM-DD HH24:MI:SS.FF6') as first_time, to_char(cast(max("SOLD_ON") as timestamp_ntz), 'YYYY-MM-DD HH24:MI:SS.FF6') as last_time from analytics.shop.dbtpart_enriched_transactions_20221217_675f1b5d9e00403c
-- next call
begin transaction
-- next call
delete from analytics.shop.enriched_transactions as DBT_INTERNAL_TARGET
where DBT_INTERNAL_TARGET.sold_on >= to_timestamp_tz('2022-12-17 00:00:00+00:00')
  and DBT_INTERNAL_TARGET.sold_on < to_timestamp_tz('2022-12-18 00:00:00+00:00')
-- next call
insert into analytics.shop.enriched_transactions ("TRANSACTION_ID", "SOLD_ON", "ITEM_NAME", "CATEGORY")
select "TRANSACTION_ID", "SOLD_ON", "ITEM_NAME", "CATEGORY"
from analytics.shop.dbtpart_enriched_transactions_20221217_675f1b5d9e00403c
-- next call
select 1 from analytics.shop.enriched_transactions where (sold_on >= to_timestamp_tz('2022-12-17 00:00:00+00:00') and sold_on < to_timestamp_tz('2022-12-18 00:00:00+00:00') or sold_on is null) limit 1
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

    from (select * from analytics.shop.enriched_transactions where (sold_on >= to_timestamp_tz('2022-12-17 00:00:00+00:00') and sold_on < to_timestamp_tz('2022-12-18 00:00:00+00:00') or sold_on is null)) dbt_subquery
    group by category

)

select *
from all_values
where value_field not in (
    'drinks','food'
)
) dbt_internal_test

-- next call
select 1 from analytics.shop.enriched_transactions where (sold_on >= to_timestamp_tz('2022-12-17 00:00:00+00:00') and sold_on < to_timestamp_tz('2022-12-18 00:00:00+00:00') or sold_on is null) limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select transaction_id
from (select * from analytics.shop.enriched_transactions where (sold_on >= to_timestamp_tz('2022-12-17 00:00:00+00:00') and sold_on < to_timestamp_tz('2022-12-18 00:00:00+00:00') or sold_on is null)) dbt_subquery
where transaction_id is null
) dbt_internal_test

-- next call
select 1 from analytics.shop.enriched_transactions where (sold_on >= to_timestamp_tz('2022-12-17 00:00:00+00:00') and sold_on < to_timestamp_tz('2022-12-18 00:00:00+00:00') or sold_on is null) limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
with child as (
    select item_name as from_field
    from (select * from analytics.shop.enriched_transactions where (sold_on >= to_timestamp_tz('2022-12-17 00:00:00+00:00') and sold_on < to_timestamp_tz('2022-12-18 00:00:00+00:00') or sold_on is null)) dbt_subquery
    where item_name is not null
),

parent as (
    select item_name as to_field
    from analytics.raw.item_master
)

select
    from_field

from child
left join parent
    on child.from_field = parent.to_field

where parent.to_field is null
) dbt_internal_test

-- next call
select 1 from analytics.shop.enriched_transactions where (sold_on >= to_timestamp_tz('2022-12-17 00:00:00+00:00') and sold_on < to_timestamp_tz('2022-12-18 00:00:00+00:00') or sold_on is null) limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select
    transaction_id as unique_field,
    count(*) as n_records

from (select * from analytics.shop.enriched_transactions where transaction_id in (select transaction_id from analytics.shop.enriched_transactions where (sold_on >= to_timestamp_tz('2022-12-17 00:00:00+00:00') and sold_on < to_timestamp_tz('2022-12-18 00:00:00+00:00') or sold_on is null))) dbt_subquery
where transaction_id is not null
group by transaction_id
having count(*) > 1
) dbt_internal_test

-- next call
insert into analytics.shop.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'done', 'day', cast('2022-12-17 00:00:00' as timestamp_ntz), cast('2022-12-18 00:00:00' as timestamp_ntz), 5, 'd874ecf2a4ca7f66', cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), 'pass', 'RUN', '{"away":true}', false)
-- next call
commit
-- next call
drop table if exists analytics.shop.dbtpart_enriched_transactions_20221217_675f1b5d9e00403c
-- next call
select model, count(*) as entry_count from analytics.shop.dbtpart_ledger where state not in ('leased', 'released') and ((model in ('enriched_transactions') and (finished_at > cast('0002-01-01 00:00:00' as timestamp_ntz) and finished_at <= cast('NOW' as timestamp_ntz)))) group by model
-- next call
insert into analytics.shop.dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'released', null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, null, cast('NOW' as timestamp_ntz), cast('NOW' as timestamp_ntz), null, 'RUN', null, false)
