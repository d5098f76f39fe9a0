# Cleans and routes events by the rules in a database table (rules.sql), exactly once.
input:
  kafka_txn:
    seed_brokers: [ "${BROKERS}" ]
    topics: [ events-web, events-app ]
    consumer_group: etl

pipeline:
  processors:
    - rules:
        isolation: rule # A rule that fails on a record does not stop the others.
        source:
          sql_poll:
            driver: mysql
            dsn: "${RULES_DSN}"
            query: SELECT * FROM rules
            interval: 5s
            snapshot: true

output:
  kafka_txn:
    seed_brokers: [ "${BROKERS}" ]
    transactional_id: etl
    dead_letter_topic: etl.dead
