-- {"Config": {}}
execute immediate $$
begin
describe schema db.mart;
exception when other then
create schema if not exists db.mart;
end;
$$;

create transient table db.mart.events as (
select * from fresh -- ends in a comment
);
