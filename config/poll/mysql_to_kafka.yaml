# Copies each new or changed row of a MySQL table to Kafka, exactly once. Start several replicas, and one polls.
#
#   CREATE INDEX by_update ON orders (updated_at, id);
#   GRANT SELECT ON performance_schema.metadata_locks TO etl;
input:
  label: orders
  sql_poll:
    driver: mysql
    dsn: "${SHOP_DSN}"
    query: SELECT id, status, amount, card_number, updated_at FROM orders
    cursor:
      columns: [ updated_at, id ]
      commit_with: out
      instance_id: "${HOSTNAME:}"

pipeline:
  processors:
    - rules:
        isolation: rule
        inline:
          - id: orders
            filter: this.status != "draft"
            transform: 'merge(this, {card_number: mask(this.card_number, 0, 4)})'
            target_topic: orders
            target_key: this.id

output:
  label: out
  kafka_txn:
    seed_brokers: [ "${BROKERS}" ]
    transactional_id: orders
    dead_letter_topic: orders.dead

tests:
  - name: an order is keyed by its id, with its digits kept and its card masked, and a draft is dropped
    target_processors: /pipeline/processors
    environment: { SHOP_DSN: unused, BROKERS: unused }
    input_batch:
      - content: '{"id":18446744073709551615,"status":"paid","amount":12.50,"card_number":"4111111111111111","updated_at":"2026-01-02 03:04:05"}'
      - content: '{"id":2,"status":"draft","amount":0.00,"card_number":null,"updated_at":"2026-01-02 03:04:06"}'
    output_batches:
      - - content_equals: '{"id":18446744073709551615,"status":"paid","amount":12.50,"card_number":"************1111","updated_at":"2026-01-02 03:04:05"}'
          metadata_equals: { target_topic: orders, kafka_key: "18446744073709551615" }
