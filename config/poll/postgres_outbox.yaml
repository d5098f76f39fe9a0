# Relays an outbox table from PostgreSQL to Kafka, exactly once: each row names its own topic and key.
#
#   CREATE TABLE outbox (id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, topic TEXT NOT NULL, key TEXT, payload JSONB NOT NULL);
input:
  label: outbox
  sql_poll:
    driver: postgres
    dsn: "${SHOP_DSN}"
    query: SELECT * FROM outbox
    interval: 1s
    cursor:
      columns: [ id ]
      commit_with: out

pipeline:
  processors:
    - rules:
        isolation: rule
        inline:
          - id: relay
            transform: this.payload
            target_topic: shop.{{ this.topic }}
            target_key: this.key
            target_headers: '{outbox_id: this.id}'

output:
  label: out
  kafka_txn:
    seed_brokers: [ "${BROKERS}" ]
    transactional_id: outbox
    allowed_topics: [ "shop.*" ]
    dead_letter_topic: outbox.dead

tests:
  - name: a row's payload goes to its topic
    target_processors: /pipeline/processors
    environment: { SHOP_DSN: unused, BROKERS: unused }
    input_batch:
      - content: '{"id":41,"topic":"payments","key":"order-7","payload":{"total":12.50}}'
    output_batches:
      - - content_equals: '{"total":12.50}'
          metadata_equals: { target_topic: shop.payments, kafka_key: order-7, outbox_id: "41" }
