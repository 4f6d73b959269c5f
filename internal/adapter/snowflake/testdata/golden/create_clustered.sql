-- {"Config": {"transient": false, "cluster_by": ["to_date(ts)", "id"], "automatic_clustering": true, "change_tracking": true, "row_access_policy": "p on (id)", "table_tag": "t = 'x'", "copy_grants": true}}
execute immediate $$
begin
describe schema db.mart;
exception when other then
create schema if not exists db.mart;
end;
$$;

create table db.mart.events
change_tracking = true
with row access policy p on (id)
with tag (t = 'x') as (
select * from (
select * from fresh -- ends in a comment
)
order by to_date(ts), id
);

alter table db.mart.events cluster by (to_date(ts), id);

alter table db.mart.events resume recluster;
