create schema mart;

-- Each case's table starts as a copy of this one. The batch is 2024-01-02.
create table mart.stale (note text, ts timestamp, id int, kind text);
insert into mart.stale (id, kind, ts, note) values
  (1, 'a', '2024-01-02 00:00', 'old'),
  (2, 'a', '2024-01-02 23:59:59', 'vanished'),
  (3, 'a', '2024-01-01 23:59:59', 'before'),
  (4, 'b', '2024-01-03 00:00', 'after'),
  (5, null, '2024-01-02 05:00', 'null kind'),
  (6, 'a', null, 'null time'),
  (7, 'b', '2024-01-02 07:00', 'old'),
  (null, 'a', '2024-01-02 08:00', 'null id');

create table mart.fresh (id int, kind text, ts timestamp, note text);
insert into mart.fresh values
  (1, 'a', '2024-01-02 01:00', 'new'),
  (5, null, '2024-01-02 05:30', 'new null kind'),
  (6, 'a', null, 'new null time'),
  (7, 'c', '2024-01-02 07:30', 'new kind'),
  (8, 'a', '2024-01-03 00:00', 'new after'),
  (9, 'a', '2024-01-02 09:00', 'added'),
  (null, 'a', '2024-01-02 08:30', 'new null id');
