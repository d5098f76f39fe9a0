# Takes its rules from a Redis hash and a blocklist from a Redis set.
#
#   HSET rules allowed '{"filter": "lookup(\"blocked\", this.ip) == nil", "target_topic": "clean"}'
#   SADD blocked 203.0.113.9
input:
  kafka_txn:
    seed_brokers: [ "${BROKERS}" ]
    topics: [ events ]
    consumer_group: screen

pipeline:
  processors:
    - rules:
        isolation: rule
        source:
          redis_poll:
            url: "${REDIS_URL}"
            key: rules
            key_column: id
            snapshot: true
        tables:
          blocked:
            key: value
            source:
              redis_poll:
                url: "${REDIS_URL}"
                key: blocked
                format: text
                snapshot: true

output:
  kafka_txn:
    seed_brokers: [ "${BROKERS}" ]
    transactional_id: screen
    dead_letter_topic: screen.dead

tests:
  - name: an event from a blocked address is dropped
    target_processors: /pipeline/processors
    environment: { REDIS_URL: unused, BROKERS: unused }
    mocks:
      /pipeline/processors/0/rules/source:
        generate:
          count: 1
          mapping: 'root = [ {"id": "allowed", "filter": "lookup(\"blocked\", this.ip) == nil", "target_topic": "clean"} ]'
      /pipeline/processors/0/rules/tables/blocked/source:
        generate:
          count: 1
          mapping: 'root = [ {"value": "203.0.113.9"} ]'
    input_batch:
      - content: '{"ip":"203.0.113.9"}'
      - content: '{"ip":"198.51.100.1"}'
    output_batches:
      - - content_equals: '{"ip":"198.51.100.1"}'
          metadata_equals: { target_topic: clean, rule_id: allowed }
