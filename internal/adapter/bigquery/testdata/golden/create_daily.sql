-- {"Config": {"partition_by": {"field": "ts"}}}
create table `db`.`mart`.`events`
partition by ts as (
select * from fresh -- ends in a comment
);
