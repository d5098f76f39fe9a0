# Drops blocked accounts, routes what it knows, and keeps the rest where someone will see it.
input:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    topics: [ activity ]
    consumer_group: block-and-catch-all

pipeline:
  processors:
    - rules:
        isolation: rule
        inline:
          - id: blocked
            priority: 1
            filter: lookup("blocklist", this.account) != nil
            transform: drop()
            stop: true
          - id: orders
            priority: 2
            filter: this.kind in ["order", "refund"]
            target_topic: activity.orders
          - id: large
            priority: 2
            filter: this.amount >= 1000
            target_topic: activity.review
          - id: everything-else
            priority: 3
            filter: not matched
            target_topic: activity.unsorted
        tables:
          blocklist:
            key: account
            inline: [ { account: 13 } ]

output:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    transactional_id: block-and-catch-all
    dead_letter_topic: block-and-catch-all.dead

tests:
  - name: a blocked account stops at the first rule, two rules may both emit, and the last takes the rest
    input_batch:
      - content: '{"account":13,"kind":"order","amount":5000}'
      - content: '{"account":1,"kind":"order","amount":5000}'
      - content: '{"account":2,"kind":"wishlist"}'
    output_batches:
      - - bloblang: this.account == 1 && @target_topic == "activity.review"
        - bloblang: this.account == 1 && @target_topic == "activity.orders"
        - bloblang: this.account == 2 && @target_topic == "activity.unsorted"
