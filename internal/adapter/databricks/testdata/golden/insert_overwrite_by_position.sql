-- {"Config": {"incremental_strategy": "insert_overwrite", "partition_by": "kind"}, "InTableOrder": true}
create or replace temporary view dbtpart_events_20240102_69b9b433b87d48fc as
select * from fresh -- ends in a comment
;

insert into `db`.`mart`.`events` as DBT_INTERNAL_DEST
replace on (DBT_INTERNAL_SOURCE.`kind` <=> DBT_INTERNAL_DEST.`kind`)
(
select id, kind, ts, note from dbtpart_events_20240102_69b9b433b87d48fc
) as DBT_INTERNAL_SOURCE;

drop view if exists dbtpart_events_20240102_69b9b433b87d48fc;
