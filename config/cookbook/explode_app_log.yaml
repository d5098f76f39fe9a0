# An app uploads its events in bundles. Each event becomes a record with the bundle's device, and a crash also raises an alert.
input:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    topics: [ app.uploads ]
    consumer_group: explode-app-log

pipeline:
  processors:
    - rules:
        isolation: rule
        inline:
          - id: events
            source_topic: app.uploads
            explode: this.events
            filter: item.name != "ping"
            transform: 'merge(item, {device: this.device.id, day: formatTime(fromUnix(item.ms, "ms"), "2006-01-02", "Europe/Berlin")})'
            target_topic: app.events
            target_key: this.device.id
          - id: report-crash
            source_topic: app.uploads
            filter: this.crash != nil
            transform: '{device: this.device.id, reason: this.crash.reason}'
            target_topic: app.crashes

output:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    transactional_id: explode-app-log
    dead_letter_topic: explode-app-log.dead

tests:
  - name: a bundle gives its events in order, without pings, and its crash
    input_batch:
      - content: '{"device":{"id":"d1"},"events":[{"name":"open","ms":1704063600000},{"name":"ping"},{"name":"buy","ms":1704063599000}],"crash":{"reason":"oom"}}'
        metadata: &source { kafka_topic: app.uploads }
      - content: '{"device":{"id":"d2"}}'
        metadata: *source
    output_batches:
      - - content_equals: '{"name":"open","ms":1704063600000,"device":"d1","day":"2024-01-01"}'
          metadata_equals: { target_topic: app.events, kafka_key: d1 }
        - content_equals: '{"name":"buy","ms":1704063599000,"device":"d1","day":"2023-12-31"}'
        - content_equals: '{"device":"d1","reason":"oom"}'
          metadata_equals: { target_topic: app.crashes }

  - name: one bad event fails the whole bundle, so a replay doubles none of the others
    input_batch:
      - content: '{"device":{"id":"d1"},"events":[{"name":"open","ms":1},{"name":"buy","ms":"noon"}]}'
        metadata: *source
    output_batches:
      - - bloblang: errored() && this.events.length() == 2
