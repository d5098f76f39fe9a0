# Splits one change stream into a topic per table. A routing table says where each goes, and which columns may leave.
input:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    topics: [ shop.changes ]
    consumer_group: split-cdc

pipeline:
  processors:
    - rules:
        isolation: rule
        inline:
          - id: route
            source_topic: shop.changes
            vars: '{route: lookup("routes", this.table)}'
            filter: vars.route != nil
            transform: 'this.type == "delete" ? tombstone() : pick(this.data, split(vars.route.columns, ","))'
            target_topic: '{{ vars.route.topic }}'
            target_key: this.data[vars.route.key_column] ?? fail("the row has no key")
        tables:
          routes:
            key: name
            inline:
              - { name: orders, topic: fact.orders, key_column: id, columns: "id,customer_id,total" }
              - { name: customers, topic: dim.customers, key_column: number, columns: "number,country" }

output:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    transactional_id: split-cdc
    allowed_topics: [ "fact.*", "dim.*" ]
    dead_letter_topic: split-cdc.dead

tests:
  - name: each table goes to its topic with its columns, and one that has no route is dropped
    input_batch:
      - content: '{"table":"orders","type":"insert","data":{"id":9007199254740993,"note":"ring twice","customer_id":7,"total":19.90}}'
        metadata: &source { kafka_topic: shop.changes }
      - content: '{"table":"sessions","type":"insert","data":{"id":1}}'
        metadata: *source
      - content: '{"table":"customers","type":"update","data":{"number":7,"email":"ada@example.com","country":"NZ"}}'
        metadata: *source
    output_batches:
      - - content_equals: '{"id":9007199254740993,"customer_id":7,"total":19.90}'
          metadata_equals: { target_topic: fact.orders, kafka_key: "9007199254740993" }
        - content_equals: '{"number":7,"country":"NZ"}'
          metadata_equals: { target_topic: dim.customers, kafka_key: "7" }

  - name: a delete becomes a tombstone under the row's key, and a row with no key fails
    input_batch:
      - content: '{"table":"customers","type":"delete","data":{"number":7}}'
        metadata: *source
      - content: '{"table":"customers","type":"insert","data":{"country":"NZ"}}'
        metadata: *source
    output_batches:
      - - bloblang: '@kafka_tombstone_message && @kafka_key == "7" && @target_topic == "dim.customers"'
        - bloblang: error().contains("the row has no key")
