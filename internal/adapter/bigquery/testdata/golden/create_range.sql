-- {"Config": {"partition_by": {"field": "id", "data_type": "INT64", "range": {"start": 0, "end": 10000000, "interval": 10}}, "cluster_by": ["kind", "note"]}}
create table `db`.`mart`.`events`
partition by range_bucket(id, generate_array(0, 10000000, 10))
cluster by kind, note as (
select * from fresh -- ends in a comment
);
