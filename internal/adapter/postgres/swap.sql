
declare
  old_table regclass := {target}::regclass;
  rebuild text[] := '{}';
  removal text[] := '{}';
  item record;
  statement text;
begin
  execute format('lock table %s', old_table);
  -- The table, then each view that leads to it, after all that it reads.
  for item in
    with recursive readers (oid, depth) as (
      select old_table::oid, 0
      union
      select r.ev_class, depth + 1
      from readers
      join pg_depend d on d.refobjid = readers.oid and d.refclassid = 'pg_class'::regclass and d.classid = 'pg_rewrite'::regclass
      join pg_rewrite r on r.oid = d.objid and r.ev_class <> readers.oid and r.rulename = '_RETURN'
    )
    select c.oid, c.oid::regclass::text as name, c.relacl, c.relowner, c.reloptions, c.relrowsecurity, c.relforcerowsecurity,
      case c.relkind when 'v' then 'view' when 'm' then 'materialized view' else 'table' end as kind
    from (select oid, max(depth) as depth from readers group by oid) ordered
    join pg_class c using (oid)
    order by depth, oid
  loop
    removal := format('drop %s %s', item.kind, item.name) || removal;
    if item.kind <> 'table' then
      rebuild := rebuild || format('create %s %s %s as %s', item.kind, item.name,
        'with (' || array_to_string(item.reloptions, ', ') || ')', pg_get_viewdef(item.oid));
    end if;
    rebuild := rebuild || array(
      select format('grant %s %s on %s to %s %s', privilege_type, columns, item.name,
        case grantee when 0 then 'public' else grantee::regrole::text end, case when is_grantable then 'with grant option' end)
      from (
        select '' as columns, g.* from aclexplode(item.relacl) g
        union all
        select format('(%I)', attname), g.* from pg_attribute, aclexplode(attacl) g
        where attrelid = item.oid and not attisdropped and (item.kind <> 'table' or attname = any ({columns}))
      ) granted
      where grantee <> item.relowner
    ) || array(
      -- An index goes with a column that has gone, and yields to one of the same columns that a hook made.
      select coalesce('alter table ' || item.name || ' add constraint ' || quote_ident(k.conname) || ' ' || pg_get_constraintdef(k.oid), pg_get_indexdef(i.indexrelid))
      from pg_index i
      left join pg_constraint k on k.conindid = i.indexrelid and k.conrelid = i.indrelid
      where i.indrelid = item.oid and (item.kind <> 'table' or not exists (
        select from pg_depend d join pg_attribute a on a.attrelid = d.refobjid and a.attnum = d.refobjsubid
        where d.objid in (i.indexrelid, k.oid) and d.refobjid = item.oid and a.attname <> all ({columns})
      ) and not exists (
        select from pg_index made where made.indrelid = {aside}::regclass
          and split_part(pg_get_indexdef(made.indexrelid), ' USING ', 2) = split_part(pg_get_indexdef(i.indexrelid), ' USING ', 2)
      ))
    ) || array(
      select case objsubid when 0 then format('comment on %s %s is %L', item.kind, item.name, description)
        else format('comment on column %s.%I is %L', item.name, attname, description) end
      from pg_description left join pg_attribute on attrelid = objoid and attnum = objsubid
      where objoid = item.oid and classoid = 'pg_class'::regclass and (objsubid = 0 or item.kind <> 'table' or attname = any ({columns}))
    ) || array(
      select format('create policy %I on %s as %s for %s to %s %s %s', policyname, item.name, permissive, cmd,
        (select string_agg(quote_ident(role), ', ') from unnest(roles) role), 'using (' || qual || ')', 'with check (' || with_check || ')')
      from pg_policies where format('%I.%I', schemaname, tablename)::regclass = item.oid
    ) || array(
      select format('alter table %s %s row level security', item.name, action)
      from (values ('enable', item.relrowsecurity), ('force', item.relforcerowsecurity)) settings (action, is_set) where is_set
    ) || format('alter %s %s owner to %s', item.kind, item.name, item.relowner::regrole);
  end loop;
  foreach statement in array removal || {rename}::text || rebuild loop
    begin
      execute statement;
    exception when others then
      raise exception '%, in: %', sqlerrm, left(regexp_replace(statement, '\s+', ' ', 'g'), 120);
    end;
  end loop;
end
