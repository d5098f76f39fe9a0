# Hands sign-ups to analysts with a pseudonym in place of the person. It names the fields that may leave, so a field
# that the producer adds later stays behind. Dead letters are the originals: guard that topic as you guard the source.
input:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    topics: [ signups ]
    consumer_group: mask-personal-data

pipeline:
  processors:
    - rules:
        isolation: rule
        inline:
          - id: pseudonymise
            source_topic: signups
            vars: '{person: hmacSHA256(lower(trim(this.email)), secret("pepper")) ?? fail("no email")}'
            transform: |
              merge(pick(this, "plan", "country"), {
                person: vars.person, phone: mask(this.phone, 0, 2), network: maskIP(this.ip, 16, 32),
                comment: regexReplace(this.comment, `\S+@\S+`, "[email]")})
            target_topic: signups.safe
            target_key: vars.person # the old key may be personal too
        secrets:
          pepper: "${PEPPER}"

output:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    transactional_id: mask-personal-data
    dead_letter_topic: mask-personal-data.dead

tests:
  - name: nothing that names the person leaves, in the value or the key
    environment: &environment { PEPPER: only-for-this-test }
    input_batch:
      - content: '{"email":" Ada@Example.com","name":"Ada","plan":"pro","phone":"2025550142","ip":"203.0.113.50","comment":"or try ada@example.org"}'
        metadata: { kafka_topic: signups, kafka_key: ada@example.com }
    output_batches:
      - - content_equals: '{"plan":"pro","person":"4377e1f4a2fbaa1356aa202239c43728062f6ebe5be39e47b38d6fe0841736d8","phone":"********42","network":"203.0.0.0","comment":"or try [email]"}'
          metadata_equals: { target_topic: signups.safe, kafka_key: 4377e1f4a2fbaa1356aa202239c43728062f6ebe5be39e47b38d6fe0841736d8 }

  - name: a sign-up with no email fails
    environment: *environment
    input_batch:
      - content: '{"plan":"free"}'
        metadata: { kafka_topic: signups }
    output_batches:
      - - bloblang: error().contains("no email")
