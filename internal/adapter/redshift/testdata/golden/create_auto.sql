-- {"Config": {"dist": "auto"}}
begin;

create table "db"."mart"."events" as (
select * from fresh -- ends in a comment
);

commit;
