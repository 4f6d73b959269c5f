-- {"Config": {"incremental_strategy": "merge", "unique_key": "id", "target_alias": "t", "source_alias": "s", "merge_with_schema_evolution": true, "matched_condition": "s.ts > t.ts", "skip_not_matched_step": "true", "not_matched_by_source_action": "delete", "not_matched_by_source_condition": "t.kind = 'a'"}, "PreHooks": [{"SQL": "select 'pre' -- comment", "Transaction": true}, {"SQL": "select 'before'"}], "PostHooks": [{"SQL": "select 'after';"}, {"SQL": "select 'post'", "Transaction": true}], "Flags": {"use_materialization_v2": true}}
select 'before';

select 'pre' -- comment
;

create or replace temporary view dbtpart_events_20240102_69b9b433b87d48fc as
select * from fresh -- ends in a comment
;

merge with schema evolution into `db`.`mart`.`events` as t
using dbtpart_events_20240102_69b9b433b87d48fc as s
on s.`id` <=> t.`id`
when matched and (s.ts > t.ts) then update set *
when not matched by source and (t.kind = 'a') then delete;

drop view if exists dbtpart_events_20240102_69b9b433b87d48fc;

select 'post';

select 'after';
