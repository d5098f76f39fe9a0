# Adds each user's plan to events, from a MongoDB collection that is read anew every minute.
input:
  kafka_txn:
    seed_brokers: [ "${BROKERS}" ]
    topics: [ events ]
    consumer_group: enrich

pipeline:
  processors:
    - rules:
        isolation: rule
        inline:
          - id: with_plan
            transform: 'merge(this, {plan: lookup("users", this.user_id).plan ?? "free"})'
            target_topic: events.enriched
        tables:
          users:
            key: _id
            source:
              mongodb_poll:
                url: "${MONGODB_URL}"
                database: shop
                collection: users
                filter: '{"plan": {"$ne": "free"}}'
                projection: '{"plan": 1}'
                interval: 1m
                snapshot: true

output:
  kafka_txn:
    seed_brokers: [ "${BROKERS}" ]
    transactional_id: enrich
    dead_letter_topic: enrich.dead

tests:
  - name: a user in the table gets their plan, and any other the free one
    target_processors: /pipeline/processors
    environment: { MONGODB_URL: unused, BROKERS: unused }
    mocks:
      /pipeline/processors/0/rules/tables/users/source:
        generate:
          count: 1
          mapping: 'root = [ {"_id": "65e0a1b2c3d4e5f601234567", "plan": "pro"} ]'
    input_batch:
      - content: '{"user_id":"65e0a1b2c3d4e5f601234567"}'
      - content: '{"user_id":"65e0a1b2c3d4e5f601234568"}'
    output_batches:
      - - content_equals: '{"user_id":"65e0a1b2c3d4e5f601234567","plan":"pro"}'
        - content_equals: '{"user_id":"65e0a1b2c3d4e5f601234568","plan":"free"}'
