# Turns lines of a web server's access log, which are not JSON, into records. Server errors get a topic of their own.
input:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    topics: [ web.access ]
    consumer_group: parse-access-log

pipeline:
  processors:
    - rules:
        isolation: rule
        inline:
          - id: parse
            source_topic: web.access
            vars: |
              regexGroups(raw, `^(?P<ip>\S+) \S+ \S+ \[(?P<time>[^]]+)\] "(?P<method>\S+) (?P<url>\S+)[^"]*" (?P<status>\d{3}) `)
                ?? fail("not an access log line")
            filter: parseURL(vars.url).path != "/health"
            transform: |
              let url = parseURL(vars.url);
              {ms: toUnix(date(vars.time, "02/Jan/2006:15:04:05 -0700"), "ms"), network: maskIP(vars.ip, 24, 48),
               method: vars.method, path: url.path, search: url.query.q, status: int(vars.status)}
            target_topic: 'web.{{ int(vars.status) >= 500 ? "errors" : "hits" }}'

output:
  kafka_txn:
    seed_brokers: [ "${BROKERS:localhost:9092}" ]
    transactional_id: parse-access-log
    dead_letter_topic: parse-access-log.dead

tests:
  - name: lines are parsed and routed by status, health checks are dropped, and other text fails
    input_batch:
      - content: '203.0.113.50 - - [01/Jan/2024:01:00:00 +0100] "GET /find?q=red+shoes HTTP/1.1" 200 512'
        metadata: &source { kafka_topic: web.access }
      - content: '203.0.113.1 - - [01/Jan/2024:01:00:01 +0100] "GET /health HTTP/1.1" 200 2'
        metadata: *source
      - content: '2001:db8:1:2::9 - ada [01/Jan/2024:00:00:02 +0000] "POST /pay HTTP/2.0" 502 0'
        metadata: *source
      - content: 'worker 3 restarted'
        metadata: *source
    output_batches:
      - - content_equals: '{"ms":1704067200000,"network":"203.0.113.0","method":"GET","path":"/find","search":"red shoes","status":200}'
          metadata_equals: { target_topic: web.hits }
        - content_equals: '{"ms":1704067202000,"network":"2001:db8:1::","method":"POST","path":"/pay","search":null,"status":502}'
          metadata_equals: { target_topic: web.errors }
        - bloblang: error().contains("not an access log line")

  - name: a path keeps its doubled slash, and a percent sign that is no escape
    input_batch:
      - content: '203.0.113.50 - - [01/Jan/2024:01:00:00 +0100] "GET //admin/login HTTP/1.1" 200 512'
        metadata: *source
      - content: '203.0.113.50 - - [01/Jan/2024:01:00:00 +0100] "GET /sale/50%off HTTP/1.1" 200 512'
        metadata: *source
    output_batches:
      - - json_contains: { path: //admin/login }
        - json_contains: { path: /sale/50%off }
