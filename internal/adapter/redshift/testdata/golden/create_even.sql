-- {"Config": {"dist": "even", "sort": "ts"}}
begin;

create table "db"."mart"."events"
diststyle even
compound sortkey (ts) as (
select * from fresh -- ends in a comment
);

commit;
