-- {"Config": {"incremental_strategy": "merge", "unique_key": "id", "merge_exclude_columns": ["kind"], "incremental_predicates": ["DBT_INTERNAL_DEST.kind like 'a%'"]}, "Columns": null}
begin;

create temporary table dbtpart_events_20240102_e35ff962f231513f as (
select * from fresh -- ends in a comment
);

do $do$
begin
  execute (
    select format($sql$
merge into "db"."mart"."events" as DBT_INTERNAL_DEST
using dbtpart_events_20240102_e35ff962f231513f as DBT_INTERNAL_SOURCE
on (DBT_INTERNAL_DEST.kind like 'a%%')
  and (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id)
when matched then update set
  %3$s
when not matched then insert (%1$s)
  values (%2$s)
$sql$,
      string_agg(format('%I', attname), ', ' order by attnum),
      string_agg(format('DBT_INTERNAL_SOURCE.%I', attname), ', ' order by attnum),
      string_agg(format('%1$I = DBT_INTERNAL_SOURCE.%1$I', attname), ', ' order by attnum)
        filter (where lower(attname) not in ('kind')))
    from pg_catalog.pg_attribute
    where attrelid = '"db"."mart"."events"'::regclass and attnum > 0 and not attisdropped
  );
end
$do$;

drop table if exists dbtpart_events_20240102_e35ff962f231513f;

commit;
