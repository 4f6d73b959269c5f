version: 2

sources:
  - name: raw
    schema: raw
    tables:
      - name: impression_log
        config: {event_time: impression_at}
