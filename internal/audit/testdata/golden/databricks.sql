describe query select * from (
select id, hr, worth, is_big, tag from raw.events where hr = cast('2024-01-01T00:00:00' as timestamp)
) model_rows limit 0
-- next call
select writer, cast(period as string) as period_start, row_count, digest, is_altered from (
select writer, period, count(*) as row_count, cast(sum(cast(xxhash64(to_json(struct(v0, v1, v2, v3, v4))) as decimal(28, 0))) as string) as digest, max(is_altered) as is_altered from (
select 0 as writer, cast(concat(substr(cast(cast(convert_timezone(current_timezone(), 'UTC', cast(`hr` as timestamp_ntz)) as timestamp_ntz) as string), 1, 13), ':00:00') as timestamp_ntz) as period, `id` as v0, cast(`hr` as string) as v1, case when abs(cast(`worth` as double)) <= 5e-13 then 0 when abs(cast(`worth` as double)) < 1e37 then sign(cast(`worth` as double)) * floor((ln(abs(cast(`worth` as double))) + 29) * 1e+09) else cast(`worth` as double) end as v2, cast(`is_big` as string) as v3, `tag` as v4, 0 as is_altered
from `db`.`mart`.`m` where (((`hr` >= cast('2024-01-01 00:00:00+00:00' as timestamp) and `hr` < cast('2024-01-01 02:00:00+00:00' as timestamp))))
) hashed_rows group by writer, period
) tallies
-- next call
select writer, cast(period as string) as period_start, row_count, digest, is_altered from (
select writer, period, count(*) as row_count, cast(sum(cast(xxhash64(to_json(struct(v0, v1, v2, v3, v4))) as decimal(28, 0))) as string) as digest, max(is_altered) as is_altered from (
select dbtpart_writer as writer, cast(concat(substr(cast(cast(convert_timezone(current_timezone(), 'UTC', cast(`hr` as timestamp_ntz)) as timestamp_ntz) as string), 1, 13), ':00:00') as timestamp_ntz) as period, `id` as v0, cast(`hr` as string) as v1, case when abs(cast(`worth` as double)) <= 5e-13 then 0 when abs(cast(`worth` as double)) < 1e37 then sign(cast(`worth` as double)) * floor((ln(abs(cast(`worth` as double))) + 29) * 1e+09) else cast(`worth` as double) end as v2, cast(`is_big` as string) as v3, `tag` as v4, 0 as is_altered
from (select 1704067200 as dbtpart_writer, model_rows.* from (
select id, hr, worth, is_big, tag from raw.events where hr = cast('2024-01-01T00:00:00' as timestamp)
) model_rows
union all select 1704070800 as dbtpart_writer, model_rows.* from (
select id, hr, worth, is_big, tag from raw.events where hr = cast('2024-01-01T01:00:00' as timestamp)
) model_rows) tagged_rows
) hashed_rows group by writer, period
) tallies
-- next call
select distinct cast(period as string) as sharer from (select cast(concat(substr(cast(cast(convert_timezone(current_timezone(), 'UTC', cast(`hr` as timestamp_ntz)) as timestamp_ntz) as string), 1, 13), ':00:00') as timestamp_ntz) as period, cast(`id` as string) as k0 from `db`.`mart`.`m` where (`hr` >= cast('2024-01-01 01:00:00+00:00' as timestamp) and `hr` < cast('2024-01-01 03:00:00+00:00' as timestamp))) later_keys
join (select distinct k0 from (select dbtpart_writer as writer, cast(`id` as string) as k0 from (select 1704067200 as dbtpart_writer, model_rows.* from (
select id, hr, worth, is_big, tag from raw.events where hr = cast('2024-01-01T00:00:00' as timestamp)
) model_rows) tagged_rows) all_keys) own_keys on later_keys.k0 = own_keys.k0
-- next call
with fresh_rows as (
select 1 as is_fresh, dbtpart_writer as writer, case when `hr` >= cast('2024-01-01 00:00:00+00:00' as timestamp) and `hr` < cast('2024-01-01 01:00:00+00:00' as timestamp) then 1704067200 end as place, cast(`id` as string) as k0, cast(`id` as string) as v0, cast(cast(`hr` as string) as string) as v1, cast(cast(`worth` as double) as string) as v2, cast(`worth` as double) as f2, cast(`is_big` as string) as v3, cast(`tag` as string) as v4
from (select 1704067200 as dbtpart_writer, model_rows.* from (
select id, hr, worth, is_big, tag from raw.events where hr = cast('2024-01-01T00:00:00' as timestamp)
) model_rows) tagged_rows
),
all_rows as (
select * from fresh_rows
union all select 0 as is_fresh, cast(null as bigint) as writer, case when `hr` >= cast('2024-01-01 00:00:00+00:00' as timestamp) and `hr` < cast('2024-01-01 01:00:00+00:00' as timestamp) then 1704067200 end as place, cast(`id` as string) as k0, cast(`id` as string) as v0, cast(cast(`hr` as string) as string) as v1, cast(cast(`worth` as double) as string) as v2, cast(`worth` as double) as f2, cast(`is_big` as string) as v3, cast(`tag` as string) as v4
from `db`.`mart`.`m` where (((`hr` >= cast('2024-01-01 00:00:00+00:00' as timestamp) and `hr` < cast('2024-01-01 01:00:00+00:00' as timestamp))))
union all select 1 as is_fresh, case when `hr` >= cast('2024-01-01 01:00:00+00:00' as timestamp) and `hr` < cast('2024-01-01 02:00:00+00:00' as timestamp) then 1704070800 end as writer, cast(null as bigint) as place, cast(`id` as string) as k0, cast(`id` as string) as v0, cast(cast(`hr` as string) as string) as v1, cast(cast(`worth` as double) as string) as v2, cast(`worth` as double) as f2, cast(`is_big` as string) as v3, cast(`tag` as string) as v4
from `db`.`mart`.`m` where (((`hr` >= cast('2024-01-01 01:00:00+00:00' as timestamp) and `hr` < cast('2024-01-01 02:00:00+00:00' as timestamp))))
),
versions as (
select all_rows.*,
  max(writer) over (partition by k0) as last_writer
from all_rows
),
kept_rows as (
select is_fresh,
  place,
  k0,
  v0,
  v1,
  v2,
  v3,
  v4,
  f2,
  case when is_fresh = 1 or ((k0) is null) then writer else last_writer end as writer
from versions where place is not null and (is_fresh = 0 or ((k0) is null) or writer = last_writer)
),
weighed_rows as (
select kept_rows.*,
  sum((2 * is_fresh - 1) * cast(xxhash64(to_json(struct(place, v0, v1, v2, v3, v4))) as decimal(28, 0))) over (partition by cast(xxhash64(to_json(struct(place, k0))) as decimal(28, 0))) as balance
from kept_rows
),
copies as (
select weighed_rows.*,
  row_number() over (partition by is_fresh, place, k0, v0, v1, v2, v3, v4 order by writer) as copy_number,
  count(*) over (partition by is_fresh, place, k0) as key_rows
from weighed_rows where balance <> 0
),
unequal_rows as (
select place,
  k0,
  v0,
  v1,
  v2,
  v3,
  v4,
  max(copies.is_fresh) as is_fresh,
  max(copies.writer) as writer,
  max(copies.key_rows) as key_rows,
  max(copies.f2) as f2
from copies group by place, k0, v0, v1, v2, v3, v4, copy_number having count(*) = 1
),
ranked_rows as (
select unequal_rows.*,
  row_number() over (partition by is_fresh, place, k0, v0, v1, v3, v4 order by case when abs(f2) <= 5e-13 then 0 when abs(f2) < 1e37 then sign(f2) * floor((ln(abs(f2)) + 29) * 1e+06) else f2 end, f2) as pair_number
from unequal_rows
),
pairs as (
select ranked_rows.*,
  case when count(*) over (partition by place, k0, v0, v1, v3, v4, pair_number) = 1 or (count(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number) = 1 or (min(v2) over (partition by place, k0, v0, v1, v3, v4, pair_number) <> max(v2) over (partition by place, k0, v0, v1, v3, v4, pair_number) and case when greatest(abs(min(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number)), abs(max(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number)), 0.001) < 1e37 then max(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number) - min(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number) > 1e-09 * greatest(abs(min(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number)), abs(max(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number)), 0.001) else 1 = 1 end)) then 1 else 0 end as is_different
from ranked_rows
),
different_rows as (
select *
from pairs where is_different = 1
),
classified_rows as (
select different_rows.*,
  'id=' || coalesce(substring(k0, 1, 4000), 'NULL') as label,
  case when count(*) over (partition by place, k0) = 2 and max(key_rows) over (partition by place, k0) = 1 then 2 else 1 - is_fresh end as change_kind,
  case when max(key_rows) over (partition by place, k0) > 1 then 1 else 0 end as is_keyless,
  case when (count(v0) over (partition by place, k0) = 1 or min(v0) over (partition by place, k0) <> max(v0) over (partition by place, k0)) then 1 else 0 end as d0,
  case when (count(v1) over (partition by place, k0) = 1 or min(v1) over (partition by place, k0) <> max(v1) over (partition by place, k0)) then 1 else 0 end as d1,
  case when (count(f2) over (partition by place, k0) = 1 or (min(v2) over (partition by place, k0) <> max(v2) over (partition by place, k0) and case when greatest(abs(min(f2) over (partition by place, k0)), abs(max(f2) over (partition by place, k0)), 0.001) < 1e37 then max(f2) over (partition by place, k0) - min(f2) over (partition by place, k0) > 1e-09 * greatest(abs(min(f2) over (partition by place, k0)), abs(max(f2) over (partition by place, k0)), 0.001) else 1 = 1 end)) then 1 else 0 end as d2,
  case when (count(v3) over (partition by place, k0) = 1 or min(v3) over (partition by place, k0) <> max(v3) over (partition by place, k0)) then 1 else 0 end as d3,
  case when (count(v4) over (partition by place, k0) = 1 or min(v4) over (partition by place, k0) <> max(v4) over (partition by place, k0)) then 1 else 0 end as d4
from different_rows
),
owned_rows as (
select classified_rows.*,
  case when place = -1 then writer else place end as owner_id
from classified_rows
),
listed_rows as (
select owned_rows.*,
  row_number() over (partition by owner_id, change_kind order by label) as example_number,
  sum(is_keyless * (2 * is_fresh - 1)) over (partition by owner_id) as surplus,
  case when is_keyless = 1 then cast(xxhash64(to_json(struct(v0))) as decimal(28, 0)) end as h0,
  case when is_keyless = 1 then cast(xxhash64(to_json(struct(v1))) as decimal(28, 0)) end as h1,
  case when is_keyless = 1 then cast(xxhash64(to_json(struct(case when abs(f2) <= 5e-13 then 0 when abs(f2) < 1e37 then sign(f2) * floor((ln(abs(f2)) + 29) * 1e+08) else f2 end))) as decimal(28, 0)) end as h2,
  case when is_keyless = 1 then cast(xxhash64(to_json(struct(v3))) as decimal(28, 0)) end as h3,
  case when is_keyless = 1 then cast(xxhash64(to_json(struct(v4))) as decimal(28, 0)) end as h4
from owned_rows where owner_id is not null and (change_kind <> 2 or is_fresh = 1)
)
select owner_id,
  count(case when change_kind = 0 then 1 end) as added_count,
  max(case when change_kind = 0 and example_number = 1 then label end) as added_1,
  max(case when change_kind = 0 and example_number = 2 then label end) as added_2,
  max(case when change_kind = 0 and example_number = 3 then label end) as added_3,
  count(case when change_kind = 1 then 1 end) as removed_count,
  max(case when change_kind = 1 and example_number = 1 then label end) as removed_1,
  max(case when change_kind = 1 and example_number = 2 then label end) as removed_2,
  max(case when change_kind = 1 and example_number = 3 then label end) as removed_3,
  count(case when change_kind = 2 then 1 end) as changed_count,
  max(case when change_kind = 2 and example_number = 1 then label end) as changed_1,
  max(case when change_kind = 2 and example_number = 2 then label end) as changed_2,
  max(case when change_kind = 2 and example_number = 3 then label end) as changed_3,
  case when max(case when change_kind = 2 then d0 end) = 1 or (max(surplus) = 0 and sum(h0 * (2 * is_fresh - 1)) <> 0) or (max(surplus) <> 0 and count(distinct h0) > count(distinct case when surplus * (2 * is_fresh - 1) > 0 then h0 end)) then 1 else 0 end as differs_0,
  case when max(case when change_kind = 2 then d1 end) = 1 or (max(surplus) = 0 and sum(h1 * (2 * is_fresh - 1)) <> 0) or (max(surplus) <> 0 and count(distinct h1) > count(distinct case when surplus * (2 * is_fresh - 1) > 0 then h1 end)) then 1 else 0 end as differs_1,
  case when max(case when change_kind = 2 then d2 end) = 1 or (max(surplus) = 0 and sum(h2 * (2 * is_fresh - 1)) <> 0) or (max(surplus) <> 0 and count(distinct h2) > count(distinct case when surplus * (2 * is_fresh - 1) > 0 then h2 end)) then 1 else 0 end as differs_2,
  case when max(case when change_kind = 2 then d3 end) = 1 or (max(surplus) = 0 and sum(h3 * (2 * is_fresh - 1)) <> 0) or (max(surplus) <> 0 and count(distinct h3) > count(distinct case when surplus * (2 * is_fresh - 1) > 0 then h3 end)) then 1 else 0 end as differs_3,
  case when max(case when change_kind = 2 then d4 end) = 1 or (max(surplus) = 0 and sum(h4 * (2 * is_fresh - 1)) <> 0) or (max(surplus) <> 0 and count(distinct h4) > count(distinct case when surplus * (2 * is_fresh - 1) > 0 then h4 end)) then 1 else 0 end as differs_4
from listed_rows group by owner_id
-- next call
describe query select * from (
select id, hr, worth, is_big, tag from raw.events where hr = cast('2024-01-01T00:00:00' as timestamp)
) model_rows limit 0
-- next call
with fresh_rows as (select dbtpart_writer as writer, cast(`id` as string) as k0, `id` as v0, cast(`hr` as string) as v1, case when abs(cast(`worth` as double)) <= 5e-13 then 0 when abs(cast(`worth` as double)) < 1e37 then sign(cast(`worth` as double)) * floor((ln(abs(cast(`worth` as double))) + 29) * 1e+09) else cast(`worth` as double) end as v2, cast(`is_big` as string) as v3, `tag` as v4, 0 as is_altered from (select 1704067200 as dbtpart_writer, model_rows.* from (
select id, hr, worth, is_big, tag from raw.events where hr = cast('2024-01-01T00:00:00' as timestamp)
) model_rows
union all select 1704070800 as dbtpart_writer, model_rows.* from (
select id, hr, worth, is_big, tag from raw.events where hr = cast('2024-01-01T01:00:00' as timestamp)
) model_rows) tagged_rows)
select writer, 1 as is_fresh, count(*) as row_count, cast(sum(cast(xxhash64(to_json(struct(v0, v1, v2, v3, v4))) as decimal(28, 0))) as string) as digest, max(is_altered) as is_altered from fresh_rows group by writer
union all select writer, 0 as is_fresh, count(*) as row_count, cast(sum(cast(xxhash64(to_json(struct(v0, v1, v2, v3, v4))) as decimal(28, 0))) as string) as digest, max(is_altered) as is_altered from (select cast(`id` as string) as k0, `id` as v0, cast(`hr` as string) as v1, case when abs(cast(`worth` as double)) <= 5e-13 then 0 when abs(cast(`worth` as double)) < 1e37 then sign(cast(`worth` as double)) * floor((ln(abs(cast(`worth` as double))) + 29) * 1e+09) else cast(`worth` as double) end as v2, cast(`is_big` as string) as v3, `tag` as v4, 0 as is_altered from `db`.`mart`.`m`) stored_rows
join (select distinct writer, k0 from fresh_rows) fresh_keys on stored_rows.k0 = fresh_keys.k0 group by writer
-- next call
with fresh_rows as (
select 1 as is_fresh, dbtpart_writer as writer, -1 as place, cast(`id` as string) as k0, cast(`id` as string) as v0, cast(cast(`hr` as string) as string) as v1, cast(cast(`worth` as double) as string) as v2, cast(`worth` as double) as f2, cast(`is_big` as string) as v3, cast(`tag` as string) as v4
from (select 1704067200 as dbtpart_writer, model_rows.* from (
select id, hr, worth, is_big, tag from raw.events where hr = cast('2024-01-01T00:00:00' as timestamp)
) model_rows) tagged_rows
),
all_rows as (
select * from fresh_rows
union all select stored_rows.* from (select 0 as is_fresh, cast(null as bigint) as writer, -1 as place, cast(`id` as string) as k0, cast(`id` as string) as v0, cast(cast(`hr` as string) as string) as v1, cast(cast(`worth` as double) as string) as v2, cast(`worth` as double) as f2, cast(`is_big` as string) as v3, cast(`tag` as string) as v4
from `db`.`mart`.`m`) stored_rows
left join (select distinct k0 from fresh_rows) fresh_keys on stored_rows.k0 = fresh_keys.k0
where fresh_keys.k0 is not null or ((stored_rows.k0) is null)
),
versions as (
select all_rows.*,
  max(writer) over (partition by k0) as last_writer
from all_rows
),
kept_rows as (
select is_fresh,
  place,
  k0,
  v0,
  v1,
  v2,
  v3,
  v4,
  f2,
  case when is_fresh = 1 or ((k0) is null) then writer else last_writer end as writer
from versions where place is not null and (is_fresh = 0 or ((k0) is null) or writer = last_writer)
),
weighed_rows as (
select kept_rows.*,
  sum((2 * is_fresh - 1) * cast(xxhash64(to_json(struct(place, v0, v1, v2, v3, v4))) as decimal(28, 0))) over (partition by cast(xxhash64(to_json(struct(place, k0))) as decimal(28, 0))) as balance
from kept_rows
),
copies as (
select weighed_rows.*,
  row_number() over (partition by is_fresh, place, k0, v0, v1, v2, v3, v4 order by writer) as copy_number,
  count(*) over (partition by is_fresh, place, k0) as key_rows
from weighed_rows where balance <> 0
),
unequal_rows as (
select place,
  k0,
  v0,
  v1,
  v2,
  v3,
  v4,
  max(copies.is_fresh) as is_fresh,
  max(copies.writer) as writer,
  max(copies.key_rows) as key_rows,
  max(copies.f2) as f2
from copies group by place, k0, v0, v1, v2, v3, v4, copy_number having count(*) = 1
),
ranked_rows as (
select unequal_rows.*,
  row_number() over (partition by is_fresh, place, k0, v0, v1, v3, v4 order by case when abs(f2) <= 5e-13 then 0 when abs(f2) < 1e37 then sign(f2) * floor((ln(abs(f2)) + 29) * 1e+06) else f2 end, f2) as pair_number
from unequal_rows
),
pairs as (
select ranked_rows.*,
  case when count(*) over (partition by place, k0, v0, v1, v3, v4, pair_number) = 1 or (count(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number) = 1 or (min(v2) over (partition by place, k0, v0, v1, v3, v4, pair_number) <> max(v2) over (partition by place, k0, v0, v1, v3, v4, pair_number) and case when greatest(abs(min(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number)), abs(max(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number)), 0.001) < 1e37 then max(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number) - min(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number) > 1e-09 * greatest(abs(min(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number)), abs(max(f2) over (partition by place, k0, v0, v1, v3, v4, pair_number)), 0.001) else 1 = 1 end)) then 1 else 0 end as is_different
from ranked_rows
),
different_rows as (
select *
from pairs where is_different = 1
),
classified_rows as (
select different_rows.*,
  'id=' || coalesce(substring(k0, 1, 4000), 'NULL') as label,
  case when count(*) over (partition by place, k0) = 2 and max(key_rows) over (partition by place, k0) = 1 then 2 else 1 - is_fresh end as change_kind,
  case when max(key_rows) over (partition by place, k0) > 1 then 1 else 0 end as is_keyless,
  case when (count(v0) over (partition by place, k0) = 1 or min(v0) over (partition by place, k0) <> max(v0) over (partition by place, k0)) then 1 else 0 end as d0,
  case when (count(v1) over (partition by place, k0) = 1 or min(v1) over (partition by place, k0) <> max(v1) over (partition by place, k0)) then 1 else 0 end as d1,
  case when (count(f2) over (partition by place, k0) = 1 or (min(v2) over (partition by place, k0) <> max(v2) over (partition by place, k0) and case when greatest(abs(min(f2) over (partition by place, k0)), abs(max(f2) over (partition by place, k0)), 0.001) < 1e37 then max(f2) over (partition by place, k0) - min(f2) over (partition by place, k0) > 1e-09 * greatest(abs(min(f2) over (partition by place, k0)), abs(max(f2) over (partition by place, k0)), 0.001) else 1 = 1 end)) then 1 else 0 end as d2,
  case when (count(v3) over (partition by place, k0) = 1 or min(v3) over (partition by place, k0) <> max(v3) over (partition by place, k0)) then 1 else 0 end as d3,
  case when (count(v4) over (partition by place, k0) = 1 or min(v4) over (partition by place, k0) <> max(v4) over (partition by place, k0)) then 1 else 0 end as d4
from different_rows
),
owned_rows as (
select classified_rows.*,
  case when place = -1 then writer else place end as owner_id
from classified_rows
),
listed_rows as (
select owned_rows.*,
  row_number() over (partition by owner_id, change_kind order by label) as example_number,
  sum(is_keyless * (2 * is_fresh - 1)) over (partition by owner_id) as surplus,
  case when is_keyless = 1 then cast(xxhash64(to_json(struct(v0))) as decimal(28, 0)) end as h0,
  case when is_keyless = 1 then cast(xxhash64(to_json(struct(v1))) as decimal(28, 0)) end as h1,
  case when is_keyless = 1 then cast(xxhash64(to_json(struct(case when abs(f2) <= 5e-13 then 0 when abs(f2) < 1e37 then sign(f2) * floor((ln(abs(f2)) + 29) * 1e+08) else f2 end))) as decimal(28, 0)) end as h2,
  case when is_keyless = 1 then cast(xxhash64(to_json(struct(v3))) as decimal(28, 0)) end as h3,
  case when is_keyless = 1 then cast(xxhash64(to_json(struct(v4))) as decimal(28, 0)) end as h4
from owned_rows where owner_id is not null and (change_kind <> 2 or is_fresh = 1)
)
select owner_id,
  count(case when change_kind = 0 then 1 end) as added_count,
  max(case when change_kind = 0 and example_number = 1 then label end) as added_1,
  max(case when change_kind = 0 and example_number = 2 then label end) as added_2,
  max(case when change_kind = 0 and example_number = 3 then label end) as added_3,
  count(case when change_kind = 1 then 1 end) as removed_count,
  max(case when change_kind = 1 and example_number = 1 then label end) as removed_1,
  max(case when change_kind = 1 and example_number = 2 then label end) as removed_2,
  max(case when change_kind = 1 and example_number = 3 then label end) as removed_3,
  count(case when change_kind = 2 then 1 end) as changed_count,
  max(case when change_kind = 2 and example_number = 1 then label end) as changed_1,
  max(case when change_kind = 2 and example_number = 2 then label end) as changed_2,
  max(case when change_kind = 2 and example_number = 3 then label end) as changed_3,
  case when max(case when change_kind = 2 then d0 end) = 1 or (max(surplus) = 0 and sum(h0 * (2 * is_fresh - 1)) <> 0) or (max(surplus) <> 0 and count(distinct h0) > count(distinct case when surplus * (2 * is_fresh - 1) > 0 then h0 end)) then 1 else 0 end as differs_0,
  case when max(case when change_kind = 2 then d1 end) = 1 or (max(surplus) = 0 and sum(h1 * (2 * is_fresh - 1)) <> 0) or (max(surplus) <> 0 and count(distinct h1) > count(distinct case when surplus * (2 * is_fresh - 1) > 0 then h1 end)) then 1 else 0 end as differs_1,
  case when max(case when change_kind = 2 then d2 end) = 1 or (max(surplus) = 0 and sum(h2 * (2 * is_fresh - 1)) <> 0) or (max(surplus) <> 0 and count(distinct h2) > count(distinct case when surplus * (2 * is_fresh - 1) > 0 then h2 end)) then 1 else 0 end as differs_2,
  case when max(case when change_kind = 2 then d3 end) = 1 or (max(surplus) = 0 and sum(h3 * (2 * is_fresh - 1)) <> 0) or (max(surplus) <> 0 and count(distinct h3) > count(distinct case when surplus * (2 * is_fresh - 1) > 0 then h3 end)) then 1 else 0 end as differs_3,
  case when max(case when change_kind = 2 then d4 end) = 1 or (max(surplus) = 0 and sum(h4 * (2 * is_fresh - 1)) <> 0) or (max(surplus) <> 0 and count(distinct h4) > count(distinct case when surplus * (2 * is_fresh - 1) > 0 then h4 end)) then 1 else 0 end as differs_4
from listed_rows group by owner_id
