-- {"Config": {"partition_by": {"field": "ts", "granularity": "month"}, "cluster_by": "id", "hours_to_expiration": 48, "partition_expiration_days": 7, "require_partition_filter": true, "enable_change_history": false, "labels": {"team": "ads"}, "labels_from_meta": true, "meta": {"team": "x", "owner": "o'neil"}, "resource_tags": {"p/env": "prod"}, "kms_key_name": "k"}}
create table `db`.`mart`.`events`
partition by date_trunc(ts, month)
cluster by id
options (
  partition_expiration_days = 7,
  enable_change_history = False,
  require_partition_filter = True,
  expiration_timestamp = timestamp_add(current_timestamp(), interval 48 hour),
  kms_key_name = 'k',
  labels = [('owner', 'o\'neil'), ('team', 'ads')],
  tags = [('p/env', 'prod')]
) as (
select * from fresh -- ends in a comment
);
