# Runs a query every 10 s and prints a line for each row: here, what each rule of rules.sql does.
input:
  sql_poll:
    driver: mysql
    dsn: "${RULES_DSN}"
    query: SELECT id, source_topic, target_topic, enabled FROM rules ORDER BY priority, id
    interval: 10s

pipeline:
  threads: 1 # keeps the rows in order
  processors:
    - mapping: |
        let state = if this.enabled.bool() { "" } else { " (disabled)" }
        root = "%v: %v -> %v%v".format(this.id, this.source_topic.or("*"), this.target_topic.or("the output's topic"), $state)

output:
  stdout: {}

tests:
  - name: each row becomes a line
    target_processors: /pipeline/processors
    environment: { RULES_DSN: unused }
    input_batch:
      - content: '{"id":"big","source_topic":"events-*","target_topic":"alerts","enabled":1}'
      - content: '{"id":"rest","source_topic":null,"target_topic":null,"enabled":0}'
    output_batches:
      - - content_equals: "big: events-* -> alerts"
        - content_equals: "rest: * -> the output's topic (disabled)"
