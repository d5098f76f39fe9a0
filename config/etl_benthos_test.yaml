tests:
  - name: a click is cleaned and routed by its type, and a heartbeat is dropped
    target_processors: /pipeline/processors
    environment: &environment { BROKERS: unused, RULES_DSN: unused }
    mocks: &table
      /pipeline/processors/0/rules/source:
        generate:
          count: 1
          mapping: |
            root = [
              {"id": "clean", "source_topic": "events-*", "filter": "this.type != \"heartbeat\"",
               "transform": "{id: this.event_id, uid: this.user.id}", "target_topic": "clean.{{ this.type }}", "target_key": "this.user.id"},
              {"id": "big", "source_topic": "events-*", "filter": "this.amount > 900", "target_topic": "alerts", "target_key": "this.user.id"}
            ]
    input_batch:
      - content: '{"event_id":1,"type":"click","user":{"id":7,"email":"ada@example.com"}}'
        metadata: { kafka_topic: events-web }
      - content: '{"event_id":2,"type":"heartbeat"}'
        metadata: { kafka_topic: events-app }
    output_batches:
      - - content_equals: '{"id":1,"uid":7}'
          metadata_equals: { target_topic: clean.click, kafka_key: "7", rule_id: clean }

  - name: a big purchase matches both rules
    target_processors: /pipeline/processors
    environment: *environment
    mocks: *table
    input_batch:
      - content: '{"event_id":3,"type":"purchase","user":{"id":7},"amount":950}'
        metadata: { kafka_topic: events-app }
    output_batches:
      - - content_equals: '{"event_id":3,"type":"purchase","user":{"id":7},"amount":950}'
          metadata_equals: { target_topic: alerts, rule_id: big }
        - content_equals: '{"id":3,"uid":7}'
          metadata_equals: { target_topic: clean.purchase, rule_id: clean }

  - name: an amount that is text fails one rule, so the record becomes a dead letter, and the other rule delivers
    target_processors: /pipeline/processors
    environment: *environment
    mocks: *table
    input_batch:
      - content: '{"event_id":4,"type":"purchase","user":{"id":7},"amount":"950"}'
        metadata: { kafka_topic: events-web }
    output_batches:
      - - content_equals: '{"event_id":4,"type":"purchase","user":{"id":7},"amount":"950"}'
          bloblang: errored() && error().contains("big")
        - content_equals: '{"id":4,"uid":7}'
          metadata_equals: { target_topic: clean.purchase, rule_id: clean }
