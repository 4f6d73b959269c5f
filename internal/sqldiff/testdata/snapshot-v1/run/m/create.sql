do $do$
begin
  if to_regnamespace('"SCHEMA"') is null then
    create schema if not exists "SCHEMA";
  end if;
exception when unique_violation or duplicate_schema then null;
end
$do$;

begin;

create table "DATABASE"."SCHEMA"."m" as (
select id
from t
where h = '2024-06-12T10:00'

limit 1


);

commit;
