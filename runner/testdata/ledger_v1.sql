-- A ledger of format version 1 with a row of each state, and the table that it describes.
create schema mart;

create table mart.m (id bigint, ts timestamp, _partition_hourly timestamp, worth int, label text);
insert into mart.m select id, ts, date_trunc('hour', ts), worth, 'none' from raw.events where id in (0, 1, 2, 3, 16, 20);

create table mart.dbtpart_ledger (
  format_version bigint, model text, state text, grain text, window_start timestamp, window_end timestamp, row_count bigint,
  sql_hash text, started_at timestamp, finished_at timestamp, tests text, run_id text, detail text, strayed boolean
);
insert into mart.dbtpart_ledger values
(1, 'm', 'leased', null, '2024-01-01 04:30:00', '2024-01-01 04:33:00', null, null, '2024-01-01 04:30:00', '2024-01-01 04:30:00', null, '00000000-0000-4000-8000-000000000001', null, false),
(1, 'm', 'planned', 'hour', '2024-01-01 00:00:00', '2024-01-01 02:00:00', null, null, '2024-01-01 04:30:00.5', '2024-01-01 04:30:00.5', null, '00000000-0000-4000-8000-000000000001', '{"now":"2024-01-01T04:30:00Z","full_refresh":true}', false),
(1, 'm', 'created', 'hour', '2024-01-01 00:00:00', '2024-01-01 01:00:00', null, null, '2024-01-01 04:30:01.000001', '2024-01-01 04:30:01.000001', null, '00000000-0000-4000-8000-000000000001', null, false),
(1, 'm', 'done', 'hour', '2024-01-01 00:00:00', '2024-01-01 01:00:00', 4, '5f2b6c1d9e0a4473', '2024-01-01 04:30:01.000001', '2024-01-01 04:30:01.000001', null, '00000000-0000-4000-8000-000000000001', null, false),
(1, 'm', 'empty', 'hour', '2024-01-01 01:00:00', '2024-01-01 02:00:00', 0, '5f2b6c1d9e0a4473', '2024-01-01 04:30:02', '2024-01-01 04:30:02', null, '00000000-0000-4000-8000-000000000001', null, false),
(1, 'm', 'released', null, '2024-01-01 04:30:03', '2024-01-01 04:33:03', null, null, '2024-01-01 04:30:03', '2024-01-01 04:30:03', null, '00000000-0000-4000-8000-000000000001', null, false),
(1, 'm', 'tested', 'hour', '2024-01-01 00:00:00', '2024-01-01 02:00:00', null, null, '2024-01-01 04:31:00', '2024-01-01 04:31:00', 'pass', '00000000-0000-4000-8000-000000000002', null, false),
(1, 'm', 'planned', 'hour', '2024-01-01 04:00:00', '2024-01-01 05:00:00', null, null, '2024-01-01 04:40:00', '2024-01-01 04:40:00', null, '00000000-0000-4000-8000-000000000003', '{"now":"2024-01-01T04:40:00Z"}', false),
(1, 'm', 'open', 'hour', '2024-01-01 04:00:00', '2024-01-01 05:00:00', 1, '5f2b6c1d9e0a4473', '2024-01-01 04:40:01', '2024-01-01 04:40:01', null, '00000000-0000-4000-8000-000000000003', null, false),
(1, 'm', 'planned', 'hour', '2024-01-01 05:00:00', '2024-01-01 06:00:00', null, null, '2024-01-01 06:10:00', '2024-01-01 06:10:00', null, '00000000-0000-4000-8000-000000000004', '{"tests":true,"now":"2024-01-01T06:10:00Z"}', false),
(1, 'm', 'done', 'hour', '2024-01-01 05:00:00', '2024-01-01 06:00:00', 1, '5f2b6c1d9e0a4473', '2024-01-01 06:10:01', '2024-01-01 06:10:01', 'warn', '00000000-0000-4000-8000-000000000004', null, true),
(1, 'm', 'planned', 'hour', '2024-01-01 02:00:00', '2024-01-01 04:00:00', null, null, '2024-01-01 07:00:00', '2024-01-01 07:00:00', null, '00000000-0000-4000-8000-000000000005', '{"tests":true,"vars":"{\"label\": \"stored\"}","now":"2024-01-01T07:00:00Z"}', false),
(1, 'm', 'failed', 'hour', '2024-01-01 02:00:00', '2024-01-01 03:00:00', null, null, '2024-01-01 07:00:01', '2024-01-01 07:00:01', 'fail', '00000000-0000-4000-8000-000000000005', 'not_null_m_worth failed, so the partition was rolled back', false),
(1, 'another', 'done', 'hour', '2024-01-01 06:00:00', '2024-01-01 07:00:00', 9, '5f2b6c1d9e0a4473', '2024-01-01 07:10:00', '2024-01-01 07:10:00', null, '00000000-0000-4000-8000-000000000006', null, false);
