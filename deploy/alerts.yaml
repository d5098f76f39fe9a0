# Prometheus alert rules for Sluice. They take one `job` to be one pipeline, and each `instance` one of its replicas.
# One cause raises one alert, so some rules read the results of those above them. Keep them in one group, in this order.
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
          summary: "{{ $labels.instance }} of {{ $labels.job }} has no rules, or has not loaded a table"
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

      - alert: SluiceRuleWithdrawn
        expr: max by (job, rule) (sluice_rules_held{reason="withdrawn"}) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Rule {{ $labels.rule }} of {{ $labels.job }} fails every record that it matches, because a held change disables or deletes it"
          description: >-
            Mend, disable or delete each broken rule, then run `sluice replay CONFIG`. Broken:
            {{- range printf "max by (rule) (sluice_rules_held{job=%q, reason='broken'}) == 1" $labels.job | query | sortByLabel "rule" }} {{ .Labels.rule }}
            {{- else }} a row with no id{{ end }}.

      # The second half catches a broken row that has no id. SluiceRuleWithdrawn names every broken rule itself.
      - alert: SluiceChangeHeld
        expr: |
          (
            max by (job, rule) (sluice_rules_held{reason="broken"} == 1 unless on (job, instance) sluice_gate_shut == 1)
            or on (job) max by (job) (sluice_snapshot_held{snapshot="rules"} > 0 unless on (job, instance) sluice_gate_shut == 1)
          )
          unless on (job) sluice_rules_held{reason="withdrawn"} == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} holds a change of rules, because {{ with $labels.rule }}rule {{ . }}{{ else }}a row with no id{{ end }} is broken"
          description: The rules of that change run as they were, and other changes take effect. `sluice rules check CONFIG` shows the fault.

      # Raise the wait above your longest reload, and above shrink_wait.
      - alert: SluiceTableHeld
        expr: max by (job, snapshot) (sluice_snapshot_held{snapshot!="rules"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} keeps the old rows of {{ $labels.snapshot }}, which has lost over half of them"
          description: Let its reload finish, or restore the rows. The log gives both sizes.

      - alert: SluiceManyRecordsFail
        expr: |
          sum by (job, topic, rule) (rate(sluice_rules_failed_total{kind!="withdrawn"}[5m]))
          / on (job, topic) group_left sum by (job, topic) (rate(sluice_rules_records_total[5m])) > 0.05
          unless on (job, topic) max_over_time(sluice_kafka_partition_waiting[5m]) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ with $labels.rule }}Rule {{ . }} of {{ end }}{{ $labels.job }} fails on {{ $value | humanizePercentage }} of {{ $labels.topic }}"
          description: Most likely a rule or a producer has changed. The console's Failures view names the cause. Mend it, then run `sluice replay CONFIG`.

      # A counter appears with its first count, which increase() does not see. So its whole value counts if its process
      # is younger than the window, or was scraped without it when the window began. Broken JSON is no rule's fault.
      - record: job_topic_rule:sluice_rules_failed:increase15m
        expr: |
          sum by (job, topic, rule) (
            sluice_rules_failed_total{rule!="", kind!~"withdrawn|json"} and on (job, instance) time() - process_start_time_seconds < 900
            or (sluice_rules_failed_total{rule!="", kind!~"withdrawn|json"} unless sluice_rules_failed_total offset 15m) and on (job, instance) up offset 15m == 1
            or increase(sluice_rules_failed_total{rule!="", kind!~"withdrawn|json"}[15m])
          ) > 0
          unless on (job, topic) max_over_time(sluice_kafka_partition_waiting[15m]) == 1

      # The wait gives SluiceManyRecordsFail the time to take over.
      - alert: SluiceRuleFails
        expr: |
          sum by (job, rule) (job_topic_rule:sluice_rules_failed:increase15m)
          unless on (job, rule) ALERTS{alertname="SluiceManyRecordsFail"}
          unless on (job, rule) last_over_time(ALERTS{alertname="SluiceManyRecordsFail", alertstate="firing"}[15m])
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Rule {{ $labels.rule }} of {{ $labels.job }} has failed on records in the last 15 minutes"
          description: "`sluice rules try CONFIG --topic DEAD_LETTER_TOPIC` explains them. Mend the rule, then run `sluice replay CONFIG`."

      # It leaves out the letters that one of the alerts above explains.
      - alert: SluiceDeadLetters
        expr: |
          sum by (job, topic, cause) (
            (sluice_kafka_dead_letters_total unless last_over_time(sluice_kafka_dead_letters_total[1h] offset 15m))
            or increase(sluice_kafka_dead_letters_total[15m])
          ) > 0
          unless on (job, topic, cause) label_replace(
            last_over_time(job_topic_rule:sluice_rules_failed:increase15m[5m])
            or ALERTS{alertname="SluiceManyRecordsFail"}
            or sluice_rules_failed_total{kind="withdrawn"} and on (job, rule) ALERTS{alertname="SluiceRuleWithdrawn"},
            "cause", "processor", "", ""
          )
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} dead-letters records of {{ $labels.topic }}"
          description: "`sluice rules try CONFIG --topic DEAD_LETTER_TOPIC` explains them. Mend the cause, then run `sluice replay CONFIG`."

      # This counts a counter's first value in the same way as the failures above.
      - record: job_rule:sluice_rules_matched:increase30m
        expr: |
          sum by (job, rule) (
            sluice_rules_matched_total and on (job, instance) time() - process_start_time_seconds < 1800
            or (sluice_rules_matched_total unless sluice_rules_matched_total offset 30m) and on (job, instance) up offset 30m == 1
            or increase(sluice_rules_matched_total[30m])
          )

      - record: job:sluice_rules_records:increase30m
        expr: sum by (job) (increase(sluice_rules_records_total[30m]))

      # The value is how many matches the last 30 minutes would have had at the rule's share of the last day's records.
      # So neither a rare rule nor a quiet job raises it. Failures stop matches too, and have their own alerts.
      # Leave out a rule that matches only in bursts, by adding it to the rule!~ below.
      - alert: SluiceRuleStoppedMatching
        expr: |
          sum_over_time(job_rule:sluice_rules_matched:increase30m{rule!~"[(]other[)]"}[1d])
          * on (job) group_left () (job:sluice_rules_records:increase30m / sum_over_time(job:sluice_rules_records:increase30m[1d])) > 20
          unless on (job, rule) job_rule:sluice_rules_matched:increase30m > 0
          and on (job, rule) min by (job, rule) (min_over_time(sluice_rules_enabled[30m])) == 1
          unless on (job, rule) job_topic_rule:sluice_rules_failed:increase15m
          unless on (job) ALERTS{alertname=~"SluiceManyRecordsFail|SluiceRuleWithdrawn|SluicePartitionWaiting"}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Rule {{ $labels.rule }} of {{ $labels.job }} has matched nothing for 30 minutes, while records flow"
          description: A producer may have renamed a field or stopped, or the rule has changed. See `sluice rules try CONFIG --topic TOPIC` and `sluice rules history CONFIG {{ $labels.rule }}`.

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
        expr: max by (job, snapshot) (sluice_snapshot_refused unless sluice_snapshot_held > 0 unless on (job, instance) sluice_gate_shut == 1) == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} refuses the latest snapshot of {{ $labels.snapshot }}"
          description: The last good one stays in force, and no change takes effect. `sluice doctor CONFIG` shows the fault.

      # Raise the limit for a source that is polled less often than every 5 minutes. A refused snapshot ages too, but a held change does not.
      - alert: SluiceSnapshotStale
        expr: |
          max by (job, snapshot) (
            sluice_snapshot_age_seconds unless (sluice_snapshot_refused == 1 unless sluice_snapshot_held{snapshot="rules"} > 0)
          ) > 900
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
