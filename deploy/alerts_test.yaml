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
