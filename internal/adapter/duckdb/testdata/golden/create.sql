-- {"Config": {}}
create schema if not exists "db"."mart";

begin;

create table "db"."mart"."events" as (
select * from fresh -- ends in a comment
);

commit;
