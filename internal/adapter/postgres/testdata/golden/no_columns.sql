-- {"Config": {"unique_key": "id"}, "Columns": null, "PreHooks": [{"SQL": "select 'pre' -- comment", "Transaction": true}]}
begin;

select 'pre' -- comment
;

create temporary table dbtpart_events_20240102_e35ff962f231513f as (
select * from fresh -- ends in a comment
);

delete from "db"."mart"."events" as DBT_INTERNAL_DEST
where (id) in (select id from dbtpart_events_20240102_e35ff962f231513f);

do $do$
begin
  execute (
    select format($sql$
insert into "db"."mart"."events" (%1$s)
select %1$s
from dbtpart_events_20240102_e35ff962f231513f
$sql$,
      string_agg(format('%I', attname), ', ' order by attnum))
    from pg_catalog.pg_attribute
    where attrelid = '"db"."mart"."events"'::regclass and attnum > 0 and not attisdropped
  );
end
$do$;

drop table if exists dbtpart_events_20240102_e35ff962f231513f;

commit;
