-- {"Config": {"partition_by": "kind", "location_root": "s3://lake/", "include_full_name_in_path": true, "tblproperties": {"delta.appendOnly": false}, "options": {"compression": "zstd"}}}
create table `db`.`mart`.`events`
using delta
options ('compression' = 'zstd')
partitioned by (kind)
location 's3://lake/db/mart/events'
tblproperties ('delta.appendOnly' = 'False')
as
select * from fresh -- ends in a comment
;
