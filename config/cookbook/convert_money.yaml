# Converts payments to euros in exact decimals, at rates that a database table holds.
input:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    topics: [ payments ]
    consumer_group: convert-money

pipeline:
  processors:
    - rules:
        isolation: rule
        inline:
          - id: to-euros
            source_topic: payments
            vars: '{rate: lookup("rates", this.currency).to_eur ?? fail("no rate for " + this.currency)}'
            transform: 'merge(this, {eur: decimal(decimal(this.amount) * decimal(vars.rate), 2) ?? fail("no amount")})'
            target_topic: payments.eur
        tables:
          rates:
            key: currency
            source:
              sql_poll:
                driver: mysql
                dsn: "${RATES_DSN}"
                query: SELECT currency, to_eur FROM rates ORDER BY currency
                interval: 1m
                snapshot: true

output:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    transactional_id: convert-money
    dead_letter_topic: convert-money.dead

tests:
  - name: amounts round half away from zero, where a float would not, and an unknown currency fails
    environment: { RATES_DSN: unused }
    mocks:
      /pipeline/processors/0/rules/tables/rates/source:
        generate:
          count: 1
          mapping: 'root = [{"currency": "EUR", "to_eur": "1.0000"}, {"currency": "JPY", "to_eur": "0.0062"}]'
    input_batch:
      - content: '{"amount":1.005,"currency":"EUR"}'
        metadata: &source { kafka_topic: payments }
      - content: '{"amount":"5000","currency":"JPY"}'
        metadata: *source
      - content: '{"amount":1,"currency":"XXX"}'
        metadata: *source
    output_batches:
      - - content_equals: '{"amount":1.005,"currency":"EUR","eur":1.01}'
        - content_equals: '{"amount":"5000","currency":"JPY","eur":31.00}'
        - bloblang: errored() && @rule_id == "to-euros"
