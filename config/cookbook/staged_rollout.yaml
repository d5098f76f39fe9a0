# Gives a new version of a rule to a tenth of the users, and takes it back by one UPDATE. staged_rollout.sql has the rows.
input:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    topics: [ visits ]
    consumer_group: staged-rollout

pipeline:
  processors:
    - rules:
        isolation: rule
        source:
          sql_poll:
            driver: "${RULES_DRIVER:mysql}"
            dsn: "${RULES_DSN}"
            query: SELECT * FROM rules
            snapshot: true

output:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    transactional_id: staged-rollout
    dead_letter_topic: staged-rollout.dead

tests:
  - name: a user in the first tenth gets the new rule, and only that
    environment: &environment { RULES_DSN: unused }
    mocks:
      /pipeline/processors/0/rules/source:
        generate:
          count: 1
          mapping: |
            root = [
              {"id": "v2", "priority": 1, "stop": 1, "enabled": 1, "filter": "crc32(this.user_id) % 100 < 10",
               "transform": "{user: this.user_id, city: lower(trim(this.city))}", "target_topic": "visits.clean"},
              {"id": "v1", "priority": 2, "transform": "{user: this.user_id, city: this.city}", "target_topic": "visits.clean"}
            ]
    input_batch:
      - content: '{"user_id":4,"city":" Oslo"}'
      - content: '{"user_id":1,"city":" Oslo"}'
    output_batches:
      - - content_equals: '{"user":4,"city":"oslo"}'
          metadata_equals: { rule_id: v2 }
        - content_equals: '{"user":1,"city":" Oslo"}'
          metadata_equals: { rule_id: v1 }

  - name: after the rollback, that user has the old rule again
    environment: *environment
    mocks:
      /pipeline/processors/0/rules/source:
        generate:
          count: 1
          mapping: |
            root = [
              {"id": "v2", "priority": 1, "stop": 1, "enabled": 0, "filter": "crc32(this.user_id) % 100 < 10",
               "transform": "{user: this.user_id, city: lower(trim(this.city))}", "target_topic": "visits.clean"},
              {"id": "v1", "priority": 2, "transform": "{user: this.user_id, city: this.city}", "target_topic": "visits.clean"}
            ]
    input_batch:
      - content: '{"user_id":4,"city":" Oslo"}'
    output_batches:
      - - content_equals: '{"user":4,"city":" Oslo"}'
          metadata_equals: { rule_id: v1 }
