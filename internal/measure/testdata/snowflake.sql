select count(*) as row_count, count(case when "day" >= cast('2024-01-02' as date) and "day" < cast('2024-01-03' as date) then 1 end) as inside_count, count(case when ((id) is null or (kind) is null) then 1 end) as null_key_count, to_char(cast(min("day") as timestamp_ntz), 'YYYY-MM-DD HH24:MI:SS.FF6') as first_time, to_char(cast(max("day") as timestamp_ntz), 'YYYY-MM-DD HH24:MI:SS.FF6') as last_time, count(case when "day" >= cast('2024-01-02' as date) and "day" < cast('2024-01-03' as date) then 1 end) as allowed_count, cast(min(id) as text) as first_key_0, cast(max(id) as text) as last_key_0, cast(min(kind) as text) as first_key_1, cast(max(kind) as text) as last_key_1, count(case when cast(cast("amount" as bigint) as numeric) <> "amount" then 1 end) as altered_3 from db.mart.dbtpart_sales__520385fe8af79bbe;

select to_char(cast(bucket_day as timestamp_ntz), 'YYYY-MM-DD HH24:MI:SS.FF6') as bucket_start, hour_bits from (select cast(bucket as date) as bucket_day, cast(sum(power(2, cast(extract(hour from bucket) as bigint))) as bigint) as hour_bits from (select date_trunc('hour', cast("day" as timestamp_ntz)) as bucket, count(*) as n from db.mart.sales where (("day" >= cast('2024-01-01' as date) and "day" < cast('2025-01-03' as date))) group by 1) counted group by 1) by_day;

select to_char(cast(min("day") as timestamp_ntz), 'YYYY-MM-DD HH24:MI:SS.FF6') as oldest from (select * from db.mart.sales as DBT_INTERNAL_DEST) stored_rows;

select count(*) as table_rows from (select * from db.mart.sales as DBT_INTERNAL_DEST) stored_rows;

select 'window' as fact, bucket_start, n from (select to_char(bucket, 'YYYY-MM-DD HH24:MI:SS.FF6') as bucket_start, n from (select date_trunc('hour', cast("day" as timestamp_ntz)) as bucket, count(*) as n from (select * from db.mart.sales as DBT_INTERNAL_DEST where ("day" >= cast('2024-01-02' as date) and "day" < cast('2024-01-03' as date)
)) stored_rows group by 1) counted) window_counts
union all select 'replaced' as fact, bucket_start, n from (select to_char(bucket, 'YYYY-MM-DD HH24:MI:SS.FF6') as bucket_start, n from (select date_trunc('hour', cast("day" as timestamp_ntz)) as bucket, count(*) as n from (select * from db.mart.sales as DBT_INTERNAL_DEST where (exists (select 1 from db.mart.dbtpart_sales__520385fe8af79bbe as DBT_INTERNAL_SOURCE where (DBT_INTERNAL_DEST.amount > 0)
  and (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id)
  and (DBT_INTERNAL_SOURCE.kind = DBT_INTERNAL_DEST.kind)
)
)) stored_rows group by 1) counted) replaced_counts
union all select 'shared' as fact, bucket_start, n from (select to_char(bucket, 'YYYY-MM-DD HH24:MI:SS.FF6') as bucket_start, n from (select date_trunc('hour', cast("day" as timestamp_ntz)) as bucket, count(*) as n from (select * from (select keyed.*, max(is_staged) over (partition by k0, k1) as is_shared from (select id as k0, kind as k1, "day", 0 as is_staged from (select * from db.mart.sales as DBT_INTERNAL_DEST where ("day" >= cast('2024-01-02' as date) and "day" < cast('2024-01-03' as date) or not ((id) is null or (kind) is null)
)) stored_rows union all select id as k0, kind as k1, "day", 1 as is_staged from db.mart.dbtpart_sales__520385fe8af79bbe) keyed) marked where is_shared = 1 and is_staged = 0) shared_rows group by 1) counted) shared_counts;

select sum(least(on_left, on_right)) as same_count, sum(on_left) as stored_count from (select v0, v1, v2, v3, sum(is_left) as on_left, sum(1 - is_left) as on_right from (select cast("id" as text) as v0, cast("kind" as text) as v1, cast("day" as text) as v2, cast("amount" as text) as v3, 1 as is_left from (select * from db.mart.sales as DBT_INTERNAL_DEST where (exists (select 1 from db.mart.dbtpart_sales__520385fe8af79bbe as DBT_INTERNAL_SOURCE where (DBT_INTERNAL_DEST.amount > 0)
  and (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id)
  and (DBT_INTERNAL_SOURCE.kind = DBT_INTERNAL_DEST.kind)
)
)) stored_rows union all select cast("id" as text) as v0, cast("kind" as text) as v1, cast("day" as text) as v2, cast(cast("amount" as bigint) as text) as v3, 0 as is_left from db.mart.dbtpart_sales__520385fe8af79bbe) both_sides group by v0, v1, v2, v3) compared;

select count(*) as peeked_count, count(case when "day" >= cast('2024-01-02' as date) and "day" < cast('2024-01-03' as date) then 1 end) as peeked_inside from (
select * from db.landing.sales
) other_rows;

select count(*) as shared_count, sum(is_disputed) as disputed_count from (select max(case when on_left <> on_right then 1 else 0 end) as is_disputed from (select v0, v1, v2, v3, sum(is_left) as on_left, sum(1 - is_left) as on_right from (select id as v0, kind as v1, "id" as v2, "amount" as v3, 1 as is_left from db.mart.dbtpart_sales__520385fe8af79bbe union all select id as v0, kind as v1, "id" as v2, "amount" as v3, 0 as is_left from (
select * from db.landing.sales
) other_rows) both_sides group by v0, v1, v2, v3) compared group by v0, v1 having sum(on_left) > 0 and sum(on_right) > 0) by_key;

select 0 as place, count(*) as shared_count from (
select * from db.landing.sales
) other_rows where (id, kind) in (select id, kind from db.mart.dbtpart_sales__520385fe8af79bbe)
union all select 1 as place, count(*) as shared_count from (
select * from db.landing.sales
) other_rows where (id, kind) in (select id, kind from db.mart.dbtpart_sales__520385fe8af79bbe)
order by 1;

select sum(kept_count) as given_up_count from (select count(*) as kept_count from (select * from db.mart.sales as DBT_INTERNAL_DEST where ("day" >= cast('2024-01-02' as date) and "day" < cast('2024-01-03' as date)
) and ((id, kind) in (select id, kind from db.mart.dbtpart_sales__520385fe8af79bbe)
)) stored_rows
union all select -count(*) from (select * from db.mart.sales as DBT_INTERNAL_DEST where ("day" >= cast('2024-01-02' as date) and "day" < cast('2024-01-03' as date)
) and ((id, kind) in (select id, kind from db.mart.dbtpart_sales__520385fe8af79bbe)
)) stored_rows where (id, kind) in (select id, kind from (
select * from db.landing.sales
) other_rows)) counted;

select 0 as place, count(*) as shared_count from (
select * from db.landing.sales
) other_rows where (id, kind) in (select id, kind from (select * from db.mart.sales as DBT_INTERNAL_DEST where ("day" >= cast('2024-01-02' as date) and "day" < cast('2024-01-03' as date)
) and (not (exists (select 1 from db.mart.dbtpart_sales__520385fe8af79bbe as DBT_INTERNAL_SOURCE where (DBT_INTERNAL_DEST.amount > 0)
  and (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id)
  and (DBT_INTERNAL_SOURCE.kind = DBT_INTERNAL_DEST.kind)
)
)
)) stored_rows)
order by 1;

create or replace transient table db.mart.sales clone db.mart.sales_new copy grants;

drop table db.mart.sales_new;
