-- {"Config": {"incremental_strategy": "merge", "unique_key": "id", "merge_update_columns": ["note"], "sql_header": "declare since date default '2024-01-01';"}, "PreHooks": [{"SQL": "select 'pre' -- comment", "Transaction": true}, {"SQL": "select 'before'"}], "PostHooks": [{"SQL": "select 'after';"}, {"SQL": "select 'post'", "Transaction": true}]}
select 'pre' -- comment
;

begin

declare since date default '2024-01-01';

merge into `db`.`mart`.`events` as DBT_INTERNAL_DEST
using (
select * from fresh -- ends in a comment
) as DBT_INTERNAL_SOURCE
on (DBT_INTERNAL_SOURCE.id = DBT_INTERNAL_DEST.id)
when matched then update set
  note = DBT_INTERNAL_SOURCE.note
when not matched then insert (id, kind, ts, note)
  values (DBT_INTERNAL_SOURCE.id, DBT_INTERNAL_SOURCE.kind, DBT_INTERNAL_SOURCE.ts, DBT_INTERNAL_SOURCE.note);

end;

select 'post';
