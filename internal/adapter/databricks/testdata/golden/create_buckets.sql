-- {"Config": {"incremental_strategy": "append", "file_format": "parquet", "clustered_by": "id", "buckets": 8}}
create table `db`.`mart`.`events`
using parquet
clustered by (id) into 8 buckets
as
select * from fresh -- ends in a comment
;
