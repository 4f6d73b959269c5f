-- {"Config": {"liquid_clustered_by": ["id", "ts"]}}
create table `db`.`mart`.`events`
using delta
cluster by (id, ts)
as
select * from fresh -- ends in a comment
;
