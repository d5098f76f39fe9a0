# Prometheus alert rules for Sluice. They take one `job` to be one pipeline, and each `instance` one of its replicas.
# After a change: promtool test rules alerts_test.yaml
groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: up == 0 and on (job, instance) (last_over_time(sluice_kafka_commits_total[1d]) or last_over_time(sluice_gate_shut[1d]))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} does not answer"
          description: Any other replicas have taken over its partitions. Its log says why it stopped.

      - alert: SluiceGateShut
        expr: max by (job, instance) (sluice_gate_shut) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} has not loaded its rules or a table"
          description: Its records wait, and none is lost. /ready says what for, and `sluice doctor` says how to mend it.

      - alert: SluiceStalled
        expr: |
          sum by (job, instance) (sluice_kafka_lag) > 0
          unless on (job, instance) rate(sluice_kafka_records_in_total[5m]) > 0
          unless on (job, instance) (sluice_gate_shut == 1 or sluice_kafka_partition_waiting == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} has records to read and commits none"
          description: The log names what it retries, and `sluice doctor` checks the brokers and permissions.

      - alert: SluicePartitionWaiting
        expr: max by (job, topic, partition) (sluice_kafka_partition_waiting) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job }} waits at a record of {{ $labels.topic }}:{{ $labels.partition }}"
          description: The record can be neither written nor dead-lettered. The log names it and the cause; once that is mended, the partition goes on by itself.

      # Here and below, `unless ... offset` catches a counter's first rise, which increase() does not see.
      - alert: SluiceRecordsExpired
        expr: |
          sum by (job, topic) (
            (sluice_kafka_offsets_lost_total unless last_over_time(sluice_kafka_offsets_lost_total[1h] offset 1h))
            or increase(sluice_kafka_offsets_lost_total[1h])
          ) > 0
        labels: { severity: critical }
        annotations:
          summary: "Retention deleted records of {{ $labels.topic }} before {{ $labels.job }} read them"
          description: The log names the offsets. Raise the topic's retention, or add replicas.

      - alert: SluiceRowsMissed
        expr: sum by (job, label) (increase(sluice_poll_missed_rows_total[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: "Rows appeared below the cursor of {{ $labels.label }} in {{ $labels.job }}, and were not read"
          description: The log names their range. Move the cursor to its start with `sluice cursor set`, and mend what wrote them.

      - alert: SluiceDeadLetters
        expr: |
          sum by (job, topic, cause) (
            (sluice_kafka_dead_letters_total unless last_over_time(sluice_kafka_dead_letters_total[1h] offset 15m))
            or increase(sluice_kafka_dead_letters_total[15m])
          ) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} dead-letters records of {{ $labels.topic }}"
          description: "`sluice rules try CONFIG --topic DEAD_LETTER_TOPIC` explains them. Mend the cause, then run `sluice replay CONFIG`."

      - alert: SluiceManyRecordsFail
        expr: sum by (job, topic) (rate(sluice_rules_failed_total[5m])) / sum by (job, topic) (rate(sluice_rules_records_total[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The rules of {{ $labels.job }} fail on {{ $value | humanizePercentage }} of {{ $labels.topic }}"
          description: Most likely a rule or a producer has changed. The console's Failures view names the rule and the cause.

      - alert: SluiceFallingBehind
        expr: |
          sum by (job, topic) (sluice_kafka_lag) > 300 * (sum by (job, topic) (rate(sluice_kafka_records_in_total[5m])) > 0)
          and sum by (job, topic) (sluice_kafka_lag) > sum by (job, topic) (sluice_kafka_lag offset 10m)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} is over 5 minutes of work behind on {{ $labels.topic }}, and losing ground"
          description: Add replicas, up to one for each partition.

      - alert: SluiceCommitsFail
        expr: sum by (job, instance) (increase(sluice_kafka_restarts_total[5m])) > 2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} keeps going back to its last commit"
          description: Nothing is lost or doubled, but work is repeated. The log names the cause.

      - alert: SluiceSnapshotRefused
        expr: max by (job, snapshot) (sluice_snapshot_refused) == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} refuses the latest snapshot of {{ $labels.snapshot }}"
          description: The last good one stays in force, but a replica that restarts without a cache will wait. `sluice rules check CONFIG` shows the fault.

      # Raise the limit for a source that is polled less often than every 5 minutes.
      - alert: SluiceSnapshotStale
        expr: max by (job, snapshot) (sluice_snapshot_age_seconds unless sluice_snapshot_refused == 1) > 900
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} has had no snapshot of {{ $labels.snapshot }} for {{ $value | humanizeDuration }}"
          description: Records flow under the last one, so changes do not take effect. The log says why the source fails.

      - alert: SluiceReplicasDisagree
        expr: count by (job, path, stream) (count_values by (job, path, stream) ("version", sluice_snapshot_version{snapshot="rules"} > 0)) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The replicas of {{ $labels.job }} run different rules"
          description: They should switch within one poll interval. The one with the oldest snapshot has a log line that says why.

      - alert: SluicePollFails
        expr: increase(sluice_poll_failures_total[5m]) > 0 and sluice_poll_age_seconds > 300
        labels: { severity: warning }
        annotations:
          summary: "The poll at {{ $labels.path }} of {{ $labels.job }} has failed for over 5 minutes"
          description: No row is skipped. The log names the cause, and `sluice doctor` the remedy.

      - alert: SluicePollWaitsForWriters
        expr: sluice_poll_writer_wait_seconds > 300
        labels: { severity: warning }
        annotations:
          summary: "The poll at {{ $labels.path }} of {{ $labels.job }} waits for an open transaction"
          description: New rows are held back until it ends, so that none is skipped. The log names the writer.
