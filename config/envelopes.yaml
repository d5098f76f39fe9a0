# Unwraps {msg, topic, key} envelopes and sends each message where it says, exactly once, with stock Bloblang and no
# rules. It does the job of Flink's KeyedSerializationSchema.
input:
  kafka_txn:
    seed_brokers: [ "${BROKERS}" ]
    topics: [ envelopes ]
    consumer_group: envelopes

pipeline:
  processors:
    - mapping: |
        meta target_topic = this.topic.not_null().string().not_empty()
        meta kafka_key = this.key.or("").string()
        root = this.msg.not_null()

output:
  kafka_txn:
    seed_brokers: [ "${BROKERS}" ]
    transactional_id: envelopes
    allowed_topics: [ "out.*" ] # whoever writes an envelope chooses its topic, so bound the choice
    dead_letter_topic: envelopes.dead

tests:
  - name: the message goes to its topic under its key
    target_processors: /pipeline/processors
    environment: &environment { BROKERS: unused }
    input_batch:
      - content: '{"msg":{"order":9007199254740993},"topic":"out.orders","key":42}'
      - content: '{"msg":"plain text","topic":"out.logs"}'
        metadata: { kafka_key: of-the-envelope }
    output_batches:
      - - content_equals: '{"order":9007199254740993}'
          metadata_equals: { target_topic: out.orders, kafka_key: "42" }
        - content_equals: plain text
          metadata_equals: { target_topic: out.logs, kafka_key: "" }

  - name: an envelope that lacks its topic or its message fails, and so becomes a dead letter
    target_processors: /pipeline/processors
    environment: *environment
    input_batch:
      - content: '{"msg":"nowhere to go"}'
      - content: '{"topic":"out.logs"}'
      - content: '{"msg":'
    output_batches:
      - - bloblang: errored()
        - bloblang: errored()
        - bloblang: errored()
