-- {"Config": {"dist": " ID", "sort": ["ts", "id"], "sort_type": "interleaved", "backup": false, "query_group": "etl"}}
set query_group to 'etl';

begin;

create table "db"."mart"."events"
backup no
diststyle key distkey (id)
interleaved sortkey (ts, id) as (
select * from fresh -- ends in a comment
);

commit;

reset query_group;
