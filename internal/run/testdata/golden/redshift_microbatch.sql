select to_char((current_timestamp at time zone 'UTC'), 'YYYY-MM-DD HH24:MI:SS.US') as wall_clock
-- next call
create table if not exists "analytics"."shop".dbtpart_ledger (format_version bigint, model varchar(65535), state varchar(65535), grain varchar(65535), window_start timestamp, window_end timestamp, row_count bigint, sql_hash varchar(65535), started_at timestamp, finished_at timestamp, tests varchar(65535), run_id varchar(65535), detail varchar(65535), strayed boolean)
-- next call
insert into "analytics"."shop".dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'leased', null, cast('NOW' as timestamp), cast('NOW' as timestamp), null, null, cast('NOW' as timestamp), cast('NOW' as timestamp), null, 'RUN', null, false)
-- next call
select format_version, model, state, grain, to_char(window_start, 'YYYY-MM-DD HH24:MI:SS.US') as window_start, to_char(window_end, 'YYYY-MM-DD HH24:MI:SS.US') as window_end, row_count, sql_hash, to_char(started_at, 'YYYY-MM-DD HH24:MI:SS.US') as started_at, to_char(finished_at, 'YYYY-MM-DD HH24:MI:SS.US') as finished_at, tests, run_id, detail, strayed from "analytics"."shop".dbtpart_ledger where model in ('enriched_transactions') and state in ('leased', 'released') and window_end > cast('NOW' as timestamp)
-- next call
select format_version, model, state, grain, to_char(window_start, 'YYYY-MM-DD HH24:MI:SS.US') as window_start, to_char(window_end, 'YYYY-MM-DD HH24:MI:SS.US') as window_end, row_count, sql_hash, to_char(started_at, 'YYYY-MM-DD HH24:MI:SS.US') as started_at, to_char(finished_at, 'YYYY-MM-DD HH24:MI:SS.US') as finished_at, tests, run_id, detail, strayed from "analytics"."shop".dbtpart_ledger where state not in ('leased', 'released') and ((model in ('enriched_transactions') and (state = 'created' or strayed or (window_end > cast('2022-12-15 00:00:00' as timestamp) and window_start < cast('2022-12-18 00:00:00' as timestamp)))))
-- next call
insert into "analytics"."shop".dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'planned', 'day', cast('2022-12-16 00:00:00' as timestamp), cast('2022-12-18 00:00:00' as timestamp), null, null, cast('NOW' as timestamp), cast('NOW' as timestamp), null, 'RUN', '{"tests":true,"now":"2025-06-01T00:00:00Z"}', false)
-- next call
begin
-- next call
create table "analytics"."shop"."enriched_transactions" as (


with transactions as (select * from (select * from "analytics"."raw"."transactions" where sold_on >= '2022-12-16 00:00:00+00:00' and sold_on < '2022-12-17 00:00:00+00:00')),
items as (select * from "analytics"."raw"."item_master")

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
select attname, format_type(atttypid, atttypmod) as column_type from pg_catalog.pg_attribute where attrelid = '"analytics"."shop"."enriched_transactions"'::regclass and attnum > 0 and not attisdropped order by attnum
-- next call
select count(*) as row_count, count(case when sold_on >= timestamp '2022-12-16 00:00:00+00:00'
  and sold_on < timestamp '2022-12-17 00:00:00+00:00' then 1 end) as inside_count, count(case when 1 = 0 then 1 end) as null_key_count from "analytics"."shop"."enriched_transactions"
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

    from "analytics"."shop"."enriched_transactions"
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
from "analytics"."shop"."enriched_transactions"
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
    from "analytics"."shop"."enriched_transactions"
    where item_name is not null
),

parent as (
    select item_name as to_field
    from "analytics"."raw"."item_master"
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

from "analytics"."shop"."enriched_transactions"
where transaction_id is not null
group by transaction_id
having count(*) > 1
) dbt_internal_test

-- next call
insert into "analytics"."shop".dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'created', 'day', cast('2022-12-16 00:00:00' as timestamp), cast('2022-12-17 00:00:00' as timestamp), null, null, cast('NOW' as timestamp), cast('NOW' as timestamp), null, 'RUN', null, false),
(1, 'enriched_transactions', 'done', 'day', cast('2022-12-16 00:00:00' as timestamp), cast('2022-12-17 00:00:00' as timestamp), 5, 'e6fecaf8ff622d0f', cast('NOW' as timestamp), cast('NOW' as timestamp), 'pass', 'RUN', '{}', false)
-- next call
commit
-- next call
begin
-- next call
create temporary table dbtpart_enriched_transactions_20221217_51084c203f985f6b as (


with transactions as (select * from (select * from "analytics"."raw"."transactions" where sold_on >= '2022-12-17 00:00:00+00:00' and sold_on < '2022-12-18 00:00:00+00:00')),
items as (select * from "analytics"."raw"."item_master")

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
select attname, format_type(atttypid, atttypmod) as column_type from pg_catalog.pg_attribute where attrelid = 'dbtpart_enriched_transactions_20221217_51084c203f985f6b'::regclass and attnum > 0 and not attisdropped order by attnum
-- next call
select count(*) as row_count, count(case when sold_on >= timestamp '2022-12-17 00:00:00+00:00'
  and sold_on < timestamp '2022-12-18 00:00:00+00:00' then 1 end) as inside_count, count(case when 1 = 0 then 1 end) as null_key_count, to_char(cast(min("sold_on") as timestamp), 'YYYY-MM-DD HH24:MI:SS.US') as first_time, to_char(cast(max("sold_on") as timestamp), 'YYYY-MM-DD HH24:MI:SS.US') as last_time from dbtpart_enriched_transactions_20221217_51084c203f985f6b
-- next call
delete from "analytics"."shop"."enriched_transactions"
where sold_on >= timestamp '2022-12-17 00:00:00+00:00'
  and sold_on < timestamp '2022-12-18 00:00:00+00:00'
-- next call
insert into "analytics"."shop"."enriched_transactions" ("transaction_id", "sold_on", "item_name", "category")
select "transaction_id", "sold_on", "item_name", "category"
from dbtpart_enriched_transactions_20221217_51084c203f985f6b
-- next call
drop table if exists dbtpart_enriched_transactions_20221217_51084c203f985f6b
-- next call
select 1 from "analytics"."shop"."enriched_transactions" where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null) limit 1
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

    from (select * from "analytics"."shop"."enriched_transactions" where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null)) dbt_subquery
    group by category

)

select *
from all_values
where value_field not in (
    'drinks','food'
)
) dbt_internal_test

-- next call
select 1 from "analytics"."shop"."enriched_transactions" where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null) limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select transaction_id
from (select * from "analytics"."shop"."enriched_transactions" where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null)) dbt_subquery
where transaction_id is null
) dbt_internal_test

-- next call
select 1 from "analytics"."shop"."enriched_transactions" where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null) limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
with child as (
    select item_name as from_field
    from (select * from "analytics"."shop"."enriched_transactions" where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null)) dbt_subquery
    where item_name is not null
),

parent as (
    select item_name as to_field
    from "analytics"."raw"."item_master"
)

select
    from_field

from child
left join parent
    on child.from_field = parent.to_field

where parent.to_field is null
) dbt_internal_test

-- next call
select 1 from "analytics"."shop"."enriched_transactions" where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null) limit 1
-- next call
select
  count(*) as failures,
  count(*) != 0 as should_warn,
  count(*) != 0 as should_error
from (
select
    transaction_id as unique_field,
    count(*) as n_records

from (select * from "analytics"."shop"."enriched_transactions" where transaction_id in (select transaction_id from "analytics"."shop"."enriched_transactions" where (sold_on >= date '2022-12-17' and sold_on <= date '2022-12-17' or sold_on is null))) dbt_subquery
where transaction_id is not null
group by transaction_id
having count(*) > 1
) dbt_internal_test

-- next call
insert into "analytics"."shop".dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'done', 'day', cast('2022-12-17 00:00:00' as timestamp), cast('2022-12-18 00:00:00' as timestamp), 5, 'a5398256d1ce2010', cast('NOW' as timestamp), cast('NOW' as timestamp), 'pass', 'RUN', '{"away":true}', false)
-- next call
commit
-- next call
select model, count(*) as entry_count from "analytics"."shop".dbtpart_ledger where state not in ('leased', 'released') and ((model in ('enriched_transactions') and (finished_at > cast('0002-01-01 00:00:00' as timestamp) and finished_at <= cast('NOW' as timestamp)))) group by model
-- next call
insert into "analytics"."shop".dbtpart_ledger (format_version, model, state, grain, window_start, window_end, row_count, sql_hash, started_at, finished_at, tests, run_id, detail, strayed) values
(1, 'enriched_transactions', 'released', null, cast('NOW' as timestamp), cast('NOW' as timestamp), null, null, cast('NOW' as timestamp), cast('NOW' as timestamp), null, 'RUN', null, false)
