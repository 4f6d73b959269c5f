-- {"Config": {"incremental_strategy": "delete+insert", "unique_key": ["id", "kind"], "incremental_predicates": ["ts > '2024-01-01'"]}}
create or replace temporary view dbtpart_events_20240102_69b9b433b87d48fc as
select * from fresh -- ends in a comment
;

insert into `db`.`mart`.`events` as DBT_INTERNAL_DEST by name
replace on (DBT_INTERNAL_SOURCE.`id` <=> DBT_INTERNAL_DEST.`id`
  and DBT_INTERNAL_SOURCE.`kind` <=> DBT_INTERNAL_DEST.`kind`)
(
select id, kind, ts, note from dbtpart_events_20240102_69b9b433b87d48fc
where ts > '2024-01-01'
) as DBT_INTERNAL_SOURCE;

drop view if exists dbtpart_events_20240102_69b9b433b87d48fc;
