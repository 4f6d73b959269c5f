version: 2

sources:
  - name: raw
    schema: raw
    tables:
      - name: event
        config: {event_time: happened_at}

models:
  - name: tested
    columns:
      - name: event_id
        data_tests: [unique]
      - name: parent_id
        data_tests:
          - relationships:
              arguments: {to: "ref('tested')", field: event_id}
      - name: channel
        data_tests:
          - accepted_values:
              arguments: {values: [web, app]}
      - name: amount
        data_tests: [not_null]
