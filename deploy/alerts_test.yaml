# Run with: promtool test rules alerts_test.yaml
# Each case names every alert that fires, so one that fires needlessly fails it too.
rule_files: [ alerts.yaml ]
evaluation_interval: 1m

tests:
  - name: a busy job, and a backlog that shrinks
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x60 }
      - { series: 'sluice_gate_shut{job="etl",instance="a"}', values: 1 0x59 }
      - { series: 'sluice_kafka_commits_total{job="etl",instance="a"}', values: 0+600x60 }
      - { series: 'sluice_kafka_restarts_total{job="etl",instance="a"}', values: 0x10 3x50 }
      - { series: 'sluice_kafka_lag{job="etl",instance="a",topic="t"}', values: 900000-6000x60 }
      - { series: 'sluice_kafka_records_in_total{job="etl",instance="a",topic="t"}', values: 0+6000x60 }
      - { series: 'sluice_snapshot_version{job="etl",instance="a",snapshot="rules"}', values: 7x20 8x40 }
      - { series: 'sluice_snapshot_version{job="etl",instance="b",snapshot="rules"}', values: 7x21 8x39 }
    promql_expr_test:
      - { expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 20m, exp_samples: [] }
      - { expr: *firing, eval_time: 50m, exp_samples: [] }

  - name: an idle job, and a target that is not Sluice
    interval: 1m
    input_series:
      - { series: 'sluice_kafka_lag{job="etl",instance="a",topic="t"}', values: 0x60 }
      - { series: 'sluice_kafka_records_in_total{job="etl",instance="a",topic="t"}', values: 5x60 }
      - { series: 'up{job="other",instance="a"}', values: 0x60 }
    promql_expr_test:
      - { expr: *firing, eval_time: 30m, exp_samples: [] }

  - name: a replica that stops
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x5 0x30 }
      - { series: 'sluice_kafka_commits_total{job="etl",instance="a"}', values: 0+1x5 }
    promql_expr_test:
      - { expr: *firing, eval_time: 8m, exp_samples: [] }
      - { expr: *firing, eval_time: 30m, exp_samples: [ { labels: '{alertname="SluiceDown"}', value: 1 } ] }

  - name: a shut gate is not also a stall
    interval: 1m
    input_series:
      - { series: 'sluice_gate_shut{job="etl",instance="a"}', values: 1x30 }
      - { series: 'sluice_kafka_lag{job="etl",instance="a",topic="t"}', values: 50x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [ { labels: '{alertname="SluiceGateShut"}', value: 1 } ] }

  - name: a stall, even before the first commit
    interval: 1m
    input_series:
      - { series: 'sluice_kafka_lag{job="etl",instance="a",topic="t"}', values: 50x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [ { labels: '{alertname="SluiceStalled"}', value: 1 } ] }

  - name: a waiting partition
    interval: 1m
    input_series:
      - { series: 'sluice_kafka_partition_waiting{job="etl",instance="a",topic="t",partition="3"}', values: 1x10 0x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [ { labels: '{alertname="SluicePartitionWaiting"}', value: 1 } ] }
      - { expr: *firing, eval_time: 15m, exp_samples: [] }

  - name: records that expired once
    interval: 1m
    input_series:
      - { series: 'sluice_kafka_offsets_lost_total{job="etl",instance="a",topic="t"}', values: _x10 40x120 }
    promql_expr_test:
      - { expr: *firing, eval_time: 11m, exp_samples: [ { labels: '{alertname="SluiceRecordsExpired"}', value: 1 } ] }
      - { expr: *firing, eval_time: 100m, exp_samples: [] }

  - name: a row appears below a cursor
    interval: 1m
    input_series:
      - { series: 'sluice_poll_missed_rows_total{job="etl",instance="a",label="orders"}', values: 0x10 1x100 }
    promql_expr_test:
      - { expr: *firing, eval_time: 12m, exp_samples: [ { labels: '{alertname="SluiceRowsMissed"}', value: 1 } ] }
      - { expr: *firing, eval_time: 100m, exp_samples: [] }

  - name: the first dead letter, and a later one
    interval: 1m
    input_series:
      - { series: 'sluice_kafka_dead_letters_total{job="etl",instance="a",topic="t",cause="processor"}', values: _x10 1x40 2x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 11m, exp_samples: [ { labels: '{alertname="SluiceDeadLetters"}', value: 1 } ] }
      - { expr: *firing, eval_time: 40m, exp_samples: [] }
      - { expr: *firing, eval_time: 55m, exp_samples: [ { labels: '{alertname="SluiceDeadLetters"}', value: 1 } ] }

  - name: a tenth of the records fail
    interval: 1m
    input_series:
      - { series: 'sluice_rules_records_total{job="etl",instance="a",topic="t"}', values: 0+100x30 }
      - { series: 'sluice_rules_failed_total{job="etl",instance="a",topic="t",rule="r"}', values: 0+10x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [ { labels: '{alertname="SluiceManyRecordsFail"}', value: 1 } ] }

  - name: a backlog that grows
    interval: 1m
    input_series:
      - { series: 'sluice_kafka_lag{job="etl",instance="a",topic="t"}', values: 90000+100x60 }
      - { series: 'sluice_kafka_records_in_total{job="etl",instance="a",topic="t"}', values: 0+6000x60 }
    promql_expr_test:
      - { expr: *firing, eval_time: 40m, exp_samples: [ { labels: '{alertname="SluiceFallingBehind"}', value: 1 } ] }

  - name: commits that keep failing
    interval: 1m
    input_series:
      - { series: 'sluice_kafka_restarts_total{job="etl",instance="a"}', values: 0+2x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [ { labels: '{alertname="SluiceCommitsFail"}', value: 1 } ] }

  - name: a refused snapshot is not also stale
    interval: 1m
    input_series:
      - { series: 'sluice_snapshot_refused{job="etl",instance="a",snapshot="rules"}', values: 1x30 }
      - { series: 'sluice_snapshot_age_seconds{job="etl",instance="a",snapshot="rules"}', values: 0+60x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [ { labels: '{alertname="SluiceSnapshotRefused"}', value: 1 } ] }

  - name: a silent source
    interval: 1m
    input_series:
      - { series: 'sluice_snapshot_refused{job="etl",instance="a",snapshot="rules"}', values: 0x30 }
      - { series: 'sluice_snapshot_age_seconds{job="etl",instance="a",snapshot="rules"}', values: 0+60x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - { expr: *firing, eval_time: 20m, exp_samples: [ { labels: '{alertname="SluiceSnapshotStale"}', value: 1 } ] }

  - name: replicas with different rules
    interval: 1m
    input_series:
      - { series: 'sluice_snapshot_version{job="etl",instance="a",snapshot="rules"}', values: 7x30 }
      - { series: 'sluice_snapshot_version{job="etl",instance="b",snapshot="rules"}', values: 8x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [ { labels: '{alertname="SluiceReplicasDisagree"}', value: 1 } ] }

  - name: a poll that fails
    interval: 1m
    input_series:
      - { series: 'sluice_poll_failures_total{job="etl",instance="a"}', values: 0+6x30 }
      - { series: 'sluice_poll_age_seconds{job="etl",instance="a"}', values: 0+60x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 3m, exp_samples: [] }
      - { expr: *firing, eval_time: 10m, exp_samples: [ { labels: '{alertname="SluicePollFails"}', value: 1 } ] }

  - name: a long transaction
    interval: 1m
    input_series:
      - { series: 'sluice_poll_writer_wait_seconds{job="etl",instance="a"}', values: 0+60x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 3m, exp_samples: [] }
      - { expr: *firing, eval_time: 10m, exp_samples: [ { labels: '{alertname="SluicePollWaitsForWriters"}', value: 1 } ] }

  - name: a held change raises one alert for two replicas, and names the broken rule
    interval: 1m
    input_series:
      - { series: 'sluice_snapshot_refused{job="etl",instance="a",snapshot="rules"}', values: 1x20 0x10 }
      - { series: 'sluice_snapshot_held{job="etl",instance="a",snapshot="rules"}', values: 1x20 0x10 }
      - { series: 'sluice_snapshot_refused{job="etl",instance="b",snapshot="rules"}', values: 1x20 0x10 }
      - { series: 'sluice_snapshot_held{job="etl",instance="b",snapshot="rules"}', values: 1x20 0x10 }
      - { series: 'sluice_rules_held{job="etl",instance="a",rule="big",reason="broken"}', values: 1x20 0x10 }
      - { series: 'sluice_rules_held{job="etl",instance="b",rule="big",reason="broken"}', values: 1x20 0x10 }
      - { series: 'sluice_rules_held{job="etl",instance="a",rule="clean",reason="waiting"}', values: 1x20 0x10 }
    promql_expr_test:
      - { expr: *firing, eval_time: 1m, exp_samples: [] }
      - { expr: *firing, eval_time: 10m, exp_samples: [ { labels: '{alertname="SluiceChangeHeld"}', value: 1 } ] }
      - { expr: *firing, eval_time: 25m, exp_samples: [] }
    alert_rule_test:
      - eval_time: 10m
        alertname: SluiceChangeHeld
        exp_alerts:
          - exp_labels: { job: etl, rule: big, severity: warning }
            exp_annotations:
              summary: etl holds a change of rules, because rule big is broken
              description: "The rules of that change run as they were, and other changes take effect. `sluice rules check CONFIG` shows the fault."

  - name: a broken row with no id
    interval: 1m
    input_series:
      - { series: 'sluice_snapshot_refused{job="etl",instance="a",snapshot="rules"}', values: 1x20 }
      - { series: 'sluice_snapshot_held{job="etl",instance="a",snapshot="rules"}', values: 1x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [ { labels: '{alertname="SluiceChangeHeld"}', value: 1 } ] }
    alert_rule_test:
      - eval_time: 10m
        alertname: SluiceChangeHeld
        exp_alerts:
          - exp_labels: { job: etl, severity: warning }
            exp_annotations:
              summary: etl holds a change of rules, because a row with no id is broken
              description: "The rules of that change run as they were, and other changes take effect. `sluice rules check CONFIG` shows the fault."

  - name: a source that falls silent while a change is held is a second cause
    interval: 1m
    input_series:
      - { series: 'sluice_snapshot_refused{job="etl",instance="a",snapshot="rules"}', values: 1x30 }
      - { series: 'sluice_snapshot_held{job="etl",instance="a",snapshot="rules"}', values: 1x30 }
      - { series: 'sluice_rules_held{job="etl",instance="a",rule="big",reason="broken"}', values: 1x30 }
      - { series: 'sluice_snapshot_age_seconds{job="etl",instance="a",snapshot="rules"}', values: 0+60x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [ { labels: '{alertname="SluiceChangeHeld"}', value: 1 }, { labels: '{alertname="SluiceSnapshotStale"}', value: 1 } ] }

  - name: a broken rule that keeps the gate shut
    interval: 1m
    input_series:
      - { series: 'sluice_snapshot_refused{job="etl",instance="a",snapshot="rules"}', values: 1x20 }
      - { series: 'sluice_snapshot_held{job="etl",instance="a",snapshot="rules"}', values: 1x20 }
      - { series: 'sluice_rules_held{job="etl",instance="a",rule="big",reason="broken"}', values: 1x20 }
      - { series: 'sluice_gate_shut{job="etl",instance="a"}', values: 1x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [ { labels: '{alertname="SluiceGateShut"}', value: 1 } ] }

  - name: an empty table of rules
    interval: 1m
    input_series:
      - { series: 'sluice_snapshot_refused{job="etl",instance="a",snapshot="rules"}', values: 1x20 }
      - { series: 'sluice_gate_shut{job="etl",instance="a"}', values: 1x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [ { labels: '{alertname="SluiceGateShut"}', value: 1 } ] }

  - name: a withdrawn rule, whose dead letters are left once the change is mended
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x120 }
      - { series: 'sluice_snapshot_refused{job="etl",instance="a",snapshot="rules"}', values: 0x30 1x59 0x30 }
      - { series: 'sluice_snapshot_held{job="etl",instance="a",snapshot="rules"}', values: 0x30 1x59 0x30 }
      - { series: 'sluice_rules_held{job="etl",instance="a",rule="big",reason="withdrawn"}', values: _x31 1x59 0x30 }
      - { series: 'sluice_rules_held{job="etl",instance="a",rule="big2",reason="broken"}', values: _x31 1x59 0x30 }
      - { series: 'sluice_rules_enabled{job="etl",instance="a",rule="big"}', values: 1x90 0x30 }
      - { series: 'sluice_rules_records_total{job="etl",instance="a",topic="t"}', values: 0+100x120 }
      - { series: 'sluice_rules_matched_total{job="etl",instance="a",rule="big"}', values: 0+50x30 1500x90 }
      - { series: 'sluice_rules_failed_total{job="etl",instance="a",topic="t",rule="big",kind="withdrawn"}', values: _x31 50+50x59 3000x30 }
      - { series: 'sluice_kafka_dead_letters_total{job="etl",instance="a",topic="t",cause="processor"}', values: _x31 50+50x59 3000x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 33m, exp_samples: [ { labels: '{alertname="SluiceRuleWithdrawn"}', value: 1 } ] }
      - { expr: *firing, eval_time: 85m, exp_samples: [ { labels: '{alertname="SluiceRuleWithdrawn"}', value: 1 } ] }
      - { expr: *firing, eval_time: 95m, exp_samples: [ { labels: '{alertname="SluiceDeadLetters"}', value: 1 } ] }
      - { expr: *firing, eval_time: 115m, exp_samples: [] }
    alert_rule_test:
      - eval_time: 33m
        alertname: SluiceRuleWithdrawn
        exp_alerts:
          - exp_labels: { job: etl, rule: big, severity: critical }
            exp_annotations:
              summary: Rule big of etl fails every record that it matches, because a held change disables or deletes it
              description: "Mend, disable or delete each broken rule, then run `sluice replay CONFIG`. Broken: big2."

  - name: a short reload of a table, and one that does not end
    interval: 1m
    input_series:
      - { series: 'sluice_snapshot_refused{job="etl",instance="a",snapshot="table users"}', values: 1x2 0x7 1x30 }
      - { series: 'sluice_snapshot_held{job="etl",instance="a",snapshot="table users"}', values: 1x2 0x7 1x30 }
      - { series: 'sluice_snapshot_age_seconds{job="etl",instance="a",snapshot="table users"}', values: 0x10 0+60x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 2m, exp_samples: [] }
      - { expr: *firing, eval_time: 35m, exp_samples: [ { labels: '{alertname="SluiceTableHeld"}', value: 1 } ] }

  - name: the first failure of a rule, and a later one
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x90 }
      - { series: 'sluice_rules_records_total{job="etl",instance="a",topic="t"}', values: 0+100x90 }
      - { series: 'sluice_rules_failed_total{job="etl",instance="a",topic="t",rule="big",kind="type"}', values: _x20 1x39 2x30 }
      - { series: 'sluice_kafka_dead_letters_total{job="etl",instance="a",topic="t",cause="processor"}', values: _x20 1x40 2x29 }
    promql_expr_test:
      - { expr: *firing, eval_time: 21m, exp_samples: [] }
      - { expr: *firing, eval_time: 26m, exp_samples: [ { labels: '{alertname="SluiceRuleFails"}', value: 1 } ] }
      - { expr: *firing, eval_time: 36m, exp_samples: [] }
      - { expr: *firing, eval_time: 45m, exp_samples: [] }
      - { expr: *firing, eval_time: 66m, exp_samples: [ { labels: '{alertname="SluiceRuleFails"}', value: 1 } ] }
      - { expr: *firing, eval_time: 76m, exp_samples: [] }

  - name: a failure just after a restart, which brings the counter to its old value
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x90 }
      - { series: 'process_start_time_seconds{job="etl",instance="a"}', values: 0x40 2460x49 }
      - { series: 'sluice_rules_failed_total{job="etl",instance="a",topic="t",rule="big",kind="type"}', values: _x5 1x85 }
    promql_expr_test:
      - { expr: *firing, eval_time: 35m, exp_samples: [] }
      - { expr: *firing, eval_time: 48m, exp_samples: [ { labels: '{alertname="SluiceRuleFails"}', value: 1 } ] }
      - { expr: *firing, eval_time: 65m, exp_samples: [] }

  - name: a failure long after a restart, which brings the counter to its old value
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x90 }
      - { series: 'process_start_time_seconds{job="etl",instance="a"}', values: 0x30 1860x59 }
      - { series: 'sluice_rules_failed_total{job="etl",instance="a",topic="t",rule="big",kind="type"}', values: _x5 1x25 stale _x28 1x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 55m, exp_samples: [] }
      - { expr: *firing, eval_time: 66m, exp_samples: [ { labels: '{alertname="SluiceRuleFails"}', value: 1 } ] }
      - { expr: *firing, eval_time: 85m, exp_samples: [] }

  - name: scrapes that fail do not make an old failure new
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x30 0x9 1x40 }
      - { series: 'sluice_rules_failed_total{job="etl",instance="a",topic="t",rule="big",kind="type"}', values: _x5 1x25 stale _x9 1x40 }
    promql_expr_test:
      - { expr: *firing, eval_time: 45m, exp_samples: [] }
      - { expr: *firing, eval_time: 53m, exp_samples: [] }

  - name: letters that are not a rule's fault
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x40 }
      - { series: 'sluice_rules_failed_total{job="etl",instance="a",topic="t",rule="big",kind="json"}', values: _x20 1x20 }
      - { series: 'sluice_kafka_dead_letters_total{job="etl",instance="a",topic="t",cause="processor"}', values: _x20 1x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 28m, exp_samples: [ { labels: '{alertname="SluiceDeadLetters"}', value: 1 } ] }

  - name: a rule that fails hides no letter of another cause
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x40 }
      - { series: 'sluice_rules_failed_total{job="etl",instance="a",topic="t",rule="big",kind="type"}', values: _x20 1x20 }
      - { series: 'sluice_kafka_dead_letters_total{job="etl",instance="a",topic="t",cause="processor"}', values: _x20 1x20 }
      - { series: 'sluice_kafka_dead_letters_total{job="etl",instance="a",topic="t",cause="missing_topic"}', values: _x20 1x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 28m, exp_samples: [ { labels: '{alertname="SluiceRuleFails"}', value: 1 }, { labels: '{alertname="SluiceDeadLetters"}', value: 1 } ] }

  - name: a rule that fails on every record, until it is mended
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x120 }
      - { series: 'sluice_rules_records_total{job="etl",instance="a",topic="t"}', values: 0+100x120 }
      - { series: 'sluice_rules_enabled{job="etl",instance="a",rule="big"}', values: 1x120 }
      - { series: 'sluice_rules_matched_total{job="etl",instance="a",rule="big"}', values: 0+50x30 1500x59 1550+50x29 }
      - { series: 'sluice_rules_failed_total{job="etl",instance="a",topic="t",rule="big",kind="type"}', values: _x31 100+100x59 6000x29 }
      - { series: 'sluice_kafka_dead_letters_total{job="etl",instance="a",topic="t",cause="processor"}', values: _x31 100+100x59 6000x29 }
    promql_expr_test:
      - { expr: *firing, eval_time: 33m, exp_samples: [] }
      - { expr: *firing, eval_time: 40m, exp_samples: [ { labels: '{alertname="SluiceManyRecordsFail"}', value: 1 } ] }
      - { expr: *firing, eval_time: 85m, exp_samples: [ { labels: '{alertname="SluiceManyRecordsFail"}', value: 1 } ] }
      - { expr: *firing, eval_time: 102m, exp_samples: [] }
      - { expr: *firing, eval_time: 110m, exp_samples: [] }

  - name: a rule that fails again and again at a waiting partition
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x60 }
      - { series: 'sluice_rules_records_total{job="etl",instance="a",topic="t"}', values: 0x20 6+6x19 120x20 }
      - { series: 'sluice_rules_failed_total{job="etl",instance="a",topic="t",rule="big",kind="type"}', values: _x21 6+6x19 120x20 }
      - { series: 'sluice_kafka_partition_waiting{job="etl",instance="a",topic="t",partition="3"}', values: 0x20 1x19 0x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 35m, exp_samples: [ { labels: '{alertname="SluicePartitionWaiting"}', value: 1 } ] }
      - { expr: *firing, eval_time: 43m, exp_samples: [] }
      - { expr: *firing, eval_time: 50m, exp_samples: [] }

  - name: a rule stops matching on two replicas, and then matches again
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x150 }
      - { series: 'up{job="etl",instance="b"}', values: 1x150 }
      - { series: 'sluice_rules_records_total{job="etl",instance="a",topic="t"}', values: 0+100x150 }
      - { series: 'sluice_rules_records_total{job="etl",instance="b",topic="t"}', values: 0+100x150 }
      - { series: 'sluice_rules_enabled{job="etl",instance="a",rule="big"}', values: 1x150 }
      - { series: 'sluice_rules_enabled{job="etl",instance="b",rule="big"}', values: 1x150 }
      - { series: 'sluice_rules_matched_total{job="etl",instance="a",rule="big"}', values: 0+10x60 600x69 601x20 }
      - { series: 'sluice_rules_matched_total{job="etl",instance="b",rule="big"}', values: 0+10x60 600x90 }
    promql_expr_test:
      - { expr: *firing, eval_time: 85m, exp_samples: [] }
      - { expr: *firing, eval_time: 100m, exp_samples: [ { labels: '{alertname="SluiceRuleStoppedMatching"}', value: 1 } ] }
      - { expr: *firing, eval_time: 135m, exp_samples: [] }

  - name: a rule still matches on another replica
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x120 }
      - { series: 'up{job="etl",instance="b"}', values: 1x120 }
      - { series: 'sluice_rules_records_total{job="etl",instance="a",topic="t"}', values: 0+100x120 }
      - { series: 'sluice_rules_records_total{job="etl",instance="b",topic="t"}', values: 0+100x120 }
      - { series: 'sluice_rules_enabled{job="etl",instance="a",rule="big"}', values: 1x120 }
      - { series: 'sluice_rules_enabled{job="etl",instance="b",rule="big"}', values: 1x120 }
      - { series: 'sluice_rules_matched_total{job="etl",instance="a",rule="big"}', values: 0+10x60 600x60 }
      - { series: 'sluice_rules_matched_total{job="etl",instance="b",rule="big"}', values: 0+10x120 }
    promql_expr_test:
      - { expr: *firing, eval_time: 110m, exp_samples: [] }

  - name: a rule has not matched since its replica was replaced
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x60 stale }
      - { series: 'sluice_rules_records_total{job="etl",instance="a",topic="t"}', values: 0+100x60 stale }
      - { series: 'sluice_rules_enabled{job="etl",instance="a",rule="big"}', values: 1x60 stale }
      - { series: 'sluice_rules_matched_total{job="etl",instance="a",rule="big"}', values: 0+10x60 stale }
      - { series: 'up{job="etl",instance="b"}', values: _x62 1x90 }
      - { series: 'process_start_time_seconds{job="etl",instance="b"}', values: _x62 3720x90 }
      - { series: 'sluice_rules_records_total{job="etl",instance="b",topic="t"}', values: _x62 0+100x90 }
      - { series: 'sluice_rules_enabled{job="etl",instance="b",rule="big"}', values: _x62 1x90 }
    promql_expr_test:
      - { expr: *firing, eval_time: 80m, exp_samples: [] }
      - { expr: *firing, eval_time: 100m, exp_samples: [ { labels: '{alertname="SluiceRuleStoppedMatching"}', value: 1 } ] }
      - { expr: *firing, eval_time: 150m, exp_samples: [ { labels: '{alertname="SluiceRuleStoppedMatching"}', value: 1 } ] }

  - name: the first count after a restart is a match
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x130 }
      - { series: 'process_start_time_seconds{job="etl",instance="a"}', values: 0x60 3660x69 }
      - { series: 'sluice_rules_records_total{job="etl",instance="a",topic="t"}', values: 0+100x60 0+100x69 }
      - { series: 'sluice_rules_enabled{job="etl",instance="a",rule="big"}', values: 1x130 }
      - { series: 'sluice_rules_matched_total{job="etl",instance="a",rule="big"}', values: 0+10x60 stale _x23 40x45 }
    promql_expr_test:
      - { expr: *firing, eval_time: 100m, exp_samples: [] }
      - { expr: *firing, eval_time: 110m, exp_samples: [] }
      - { expr: *firing, eval_time: 125m, exp_samples: [ { labels: '{alertname="SluiceRuleStoppedMatching"}', value: 1 } ] }

  - name: a rule that is disabled, and one that is gone after a restart
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x120 }
      - { series: 'sluice_rules_records_total{job="etl",instance="a",topic="t"}', values: 0+100x120 }
      - { series: 'sluice_rules_enabled{job="etl",instance="a",rule="big"}', values: 1x60 0x60 }
      - { series: 'sluice_rules_matched_total{job="etl",instance="a",rule="big"}', values: 0+10x60 600x60 }
      - { series: 'sluice_rules_enabled{job="etl",instance="a",rule="gone"}', values: 1x60 stale }
      - { series: 'sluice_rules_matched_total{job="etl",instance="a",rule="gone"}', values: 0+10x60 stale }
    promql_expr_test:
      - { expr: *firing, eval_time: 91m, exp_samples: [] }
      - { expr: *firing, eval_time: 96m, exp_samples: [] }
      - { expr: *firing, eval_time: 120m, exp_samples: [] }

  - name: a job that falls idle
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x120 }
      - { series: 'sluice_rules_records_total{job="etl",instance="a",topic="t"}', values: 0+100x60 6000x60 }
      - { series: 'sluice_rules_enabled{job="etl",instance="a",rule="big"}', values: 1x120 }
      - { series: 'sluice_rules_matched_total{job="etl",instance="a",rule="big"}', values: 0+10x60 600x60 }
    promql_expr_test:
      - { expr: *firing, eval_time: 91m, exp_samples: [] }
      - { expr: *firing, eval_time: 96m, exp_samples: [] }
      - { expr: *firing, eval_time: 120m, exp_samples: [] }

  - name: a rule that matches rarely, and one that never has
    interval: 1m
    input_series:
      - { series: 'up{job="etl",instance="a"}', values: 1x120 }
      - { series: 'sluice_rules_records_total{job="etl",instance="a",topic="t"}', values: 0+100x120 }
      - { series: 'sluice_rules_enabled{job="etl",instance="a",rule="big"}', values: 1x120 }
      - { series: 'sluice_rules_matched_total{job="etl",instance="a",rule="big"}', values: _x10 1x30 2x79 }
      - { series: 'sluice_rules_enabled{job="etl",instance="a",rule="new"}', values: 1x120 }
    promql_expr_test:
      - { expr: *firing, eval_time: 80m, exp_samples: [] }
      - { expr: *firing, eval_time: 120m, exp_samples: [] }
