-- {"Config": {"unlogged": true}, "PreHooks": [{"SQL": "select 'pre' -- comment", "Transaction": true}, {"SQL": "select 'before'"}], "PostHooks": [{"SQL": "select 'after';"}, {"SQL": "select 'post'", "Transaction": true}]}
do $do$
begin
  if to_regnamespace('"mart"') is null then
    create schema if not exists "mart";
  end if;
exception when unique_violation or duplicate_schema then null;
end
$do$;

select 'before';

begin;

select 'pre' -- comment
;

create unlogged table "db"."mart"."events" as (
select * from fresh -- ends in a comment
);

select 'post';

commit;

select 'after';
