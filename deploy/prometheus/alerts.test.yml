# Samples are a minute apart. `0+60x9` is 0 and then nine steps of 60; `1x9` is ten ones.
rule_files:
  - alerts.yml

evaluation_interval: 1m

tests:
  - name: a busy, healthy service
    interval: 1m
    input_series:
      - series: up{job="linkcast", instance="a"}
        values: 1x180
      - series: linkcast_ready{job="linkcast", instance="a"}
        values: 1x180
      - series: linkcast_events_total{job="linkcast", instance="a"}
        values: 0+60000x180
      - series: linkcast_cycle_duration_seconds_count{job="linkcast", instance="a"}
        values: 0+60x180
      - series: linkcast_rejected_total{job="linkcast", instance="a", reason="malformed"}
        values: 0+60x180
      - series: linkcast_consumer_lag{job="linkcast", instance="a", partition="0"}
        values: 500x180
      - series: linkcast_auc{job="linkcast", instance="a", measure="ra"}
        values: 0.9x120 0.88x59
      - series: linkcast_judged_links{job="linkcast", instance="a"}
        values: 10000x180
      - series: linkcast_checkpoint_timestamp_seconds{job="linkcast", instance="a"}
        values: 0+60x180
    alert_rule_test:
      - { alertname: LinkcastDown, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastLagging, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastCyclesStalled, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastAucFalling, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastRejecting, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastCheckpointOld, eval_time: 3h, exp_alerts: [] }

  - name: a topic that falls idle, just after a bad message and a low AUC
    interval: 1m
    input_series:
      - series: up{job="linkcast", instance="a"}
        values: 1x180
      - series: linkcast_ready{job="linkcast", instance="a"}
        values: 1x180
      - series: linkcast_events_total{job="linkcast", instance="a"}
        values: 0+60000x120 7200000x59
      - series: linkcast_cycle_duration_seconds_count{job="linkcast", instance="a"}
        values: 0+60x120 7200x59
      - series: linkcast_rejected_total{job="linkcast", instance="a", reason="malformed"}
        values: 0x119 1x60
      - series: linkcast_consumer_lag{job="linkcast", instance="a", partition="0"}
        values: 0x180
      - series: linkcast_auc{job="linkcast", instance="a", measure="ra"}
        values: 0.9x119 0.7x60
      - series: linkcast_judged_links{job="linkcast", instance="a"}
        values: 10000x180
      - series: linkcast_checkpoint_timestamp_seconds{job="linkcast", instance="a"}
        values: 0+60x180
    alert_rule_test:
      - { alertname: LinkcastDown, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastLagging, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastCyclesStalled, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastAucFalling, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastRejecting, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastCheckpointOld, eval_time: 3h, exp_alerts: [] }

  - name: a long catch-up that gains ground
    interval: 1m
    input_series:
      - series: up{job="linkcast", instance="a"}
        values: 1x180
      - series: linkcast_ready{job="linkcast", instance="a"}
        values: 0x180
      - series: linkcast_events_total{job="linkcast", instance="a"}
        values: 0x8 60000+60000x171
      - series: linkcast_cycle_duration_seconds_count{job="linkcast", instance="a"}
        values: 0x8 1+1x171
      - series: linkcast_rejected_total{job="linkcast", instance="a", reason="malformed"}
        values: 0x180
      - series: linkcast_consumer_lag{job="linkcast", instance="a", partition="0"}
        values: 20000000x8 19940000-60000x171
      - series: linkcast_auc{job="linkcast", instance="a", measure="ra"}
        values: 0.9x120 0.7x59
      - series: linkcast_judged_links{job="linkcast", instance="a"}
        values: 10000x180
      - series: linkcast_checkpoint_timestamp_seconds{job="linkcast", instance="a"}
        values: 0+60x180
    alert_rule_test:
      - { alertname: LinkcastDown, eval_time: 8m, exp_alerts: [] }
      - { alertname: LinkcastCyclesStalled, eval_time: 8m, exp_alerts: [] }
      - { alertname: LinkcastDown, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastLagging, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastCyclesStalled, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastAucFalling, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastRejecting, eval_time: 3h, exp_alerts: [] }
      - { alertname: LinkcastCheckpointOld, eval_time: 3h, exp_alerts: [] }

  - name: a restart, and then a crash
    interval: 1m
    input_series:
      - series: up{job="linkcast", instance="a"}
        values: 1 0 0 1 1 0x10
    alert_rule_test:
      - { alertname: LinkcastDown, eval_time: 2m, exp_alerts: [] }
      - alertname: LinkcastDown
        eval_time: 9m
        exp_alerts: &down
          - exp_labels: { job: linkcast, instance: a, severity: critical }
            exp_annotations:
              summary: linkcast does not answer, or is unready and reads nothing.
              runbook: docs/how-to/monitor.md#alerts

  - name: no target
    interval: 1m
    input_series:
      - series: up{job="other"}
        values: 1x10
    alert_rule_test:
      - alertname: LinkcastDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: linkcast, severity: critical }
            exp_annotations:
              summary: linkcast does not answer, or is unready and reads nothing.
              runbook: docs/how-to/monitor.md#alerts

  - name: a broker outage
    interval: 1m
    input_series:
      - series: up{job="linkcast", instance="a"}
        values: 1x40
      - series: linkcast_ready{job="linkcast", instance="a"}
        values: 1x10 0x19 1x9
      - series: linkcast_events_total{job="linkcast", instance="a"}
        values: 1000x40
    alert_rule_test:
      - { alertname: LinkcastDown, eval_time: 15m, exp_alerts: [] }
      - alertname: LinkcastDown
        eval_time: 25m
        exp_alerts: *down
      - { alertname: LinkcastDown, eval_time: 32m, exp_alerts: [] }

  - name: a backlog over all partitions
    interval: 1m
    input_series:
      - series: linkcast_ready{job="linkcast", instance="a"}
        values: 1x20
      - series: linkcast_consumer_lag{job="linkcast", instance="a", partition="0"}
        values: 6000x20
      - series: linkcast_consumer_lag{job="linkcast", instance="a", partition="1"}
        values: 6000x20
    alert_rule_test:
      - { alertname: LinkcastLagging, eval_time: 14m, exp_alerts: [] }
      - alertname: LinkcastLagging
        eval_time: 16m
        exp_alerts: &lagging
          - exp_labels: { job: linkcast, instance: a, severity: warning }
            exp_annotations:
              summary: linkcast is over 10,000 messages behind the edge topic.
              runbook: docs/how-to/monitor.md#alerts

  - name: a catch-up that loses ground
    interval: 1m
    input_series:
      - series: linkcast_ready{job="linkcast", instance="a"}
        values: 0x20
      - series: linkcast_consumer_lag{job="linkcast", instance="a", partition="0"}
        values: 20000+1000x20
    alert_rule_test:
      - alertname: LinkcastLagging
        eval_time: 16m
        exp_alerts: *lagging

  - name: events without cycles
    interval: 1m
    input_series:
      - series: linkcast_ready{job="linkcast", instance="a"}
        values: 1x30
      - series: linkcast_events_total{job="linkcast", instance="a"}
        values: 0+600x30
      - series: linkcast_cycle_duration_seconds_count{job="linkcast", instance="a"}
        values: 0+60x10 600x19
    alert_rule_test:
      - { alertname: LinkcastCyclesStalled, eval_time: 20m, exp_alerts: [] }
      - alertname: LinkcastCyclesStalled
        eval_time: 27m
        exp_alerts: &cyclesstalled
          - exp_labels: { job: linkcast, instance: a, severity: critical }
            exp_annotations:
              summary: linkcast has new events but closes no cycle, so its predictions are stale.
              runbook: docs/how-to/monitor.md#alerts

  - name: a stuck engine
    interval: 1m
    input_series:
      - series: linkcast_ready{job="linkcast", instance="a"}
        values: 1x30
      - series: linkcast_events_total{job="linkcast", instance="a"}
        values: 1000x30
      - series: linkcast_cycle_duration_seconds_count{job="linkcast", instance="a"}
        values: 10x30
      - series: linkcast_consumer_lag{job="linkcast", instance="a", partition="0"}
        values: 0x15 5x14
    alert_rule_test:
      - { alertname: LinkcastCyclesStalled, eval_time: 15m, exp_alerts: [] }
      - alertname: LinkcastCyclesStalled
        eval_time: 22m
        exp_alerts: *cyclesstalled

  - name: a measure and a baseline fall
    interval: 1m
    input_series:
      - series: linkcast_ready{job="linkcast", instance="a"}
        values: 1x180
      - series: linkcast_events_total{job="linkcast", instance="a"}
        values: 0+600x180
      - series: linkcast_judged_links{job="linkcast", instance="a"}
        values: 10000x180
      - series: linkcast_auc{job="linkcast", instance="a", measure="ra"}
        values: 0.9x120 0.8x59
      - series: linkcast_auc{job="linkcast", instance="a", measure="cn"}
        values: 0.6x180
      - series: linkcast_auc{job="linkcast", instance="a", measure="degree"}
        values: 0.9x120 0.8x59
    alert_rule_test:
      - { alertname: LinkcastAucFalling, eval_time: 140m, exp_alerts: [] }
      - alertname: LinkcastAucFalling
        eval_time: 3h
        exp_alerts:
          - exp_labels: { job: linkcast, instance: a, measure: ra, severity: warning }
            exp_annotations:
              summary: The AUC of ra is over 0.05 below its mean of the past day.
              runbook: docs/how-to/monitor.md#alerts

  - name: a fall over few links
    interval: 1m
    input_series:
      - series: linkcast_ready{job="linkcast", instance="a"}
        values: 1x180
      - series: linkcast_events_total{job="linkcast", instance="a"}
        values: 0+600x180
      - series: linkcast_judged_links{job="linkcast", instance="a"}
        values: 200x180
      - series: linkcast_auc{job="linkcast", instance="a", measure="ra"}
        values: 0.9x120 0.8x59
    alert_rule_test:
      - { alertname: LinkcastAucFalling, eval_time: 3h, exp_alerts: [] }

  - name: rejects over all reasons
    interval: 1m
    input_series:
      - series: linkcast_events_total{job="linkcast", instance="a"}
        values: 0+1000x20
      - series: linkcast_rejected_total{job="linkcast", instance="a", reason="malformed"}
        values: 0+8x20
      - series: linkcast_rejected_total{job="linkcast", instance="a", reason="bad_time"}
        values: 0+8x20
    alert_rule_test:
      - { alertname: LinkcastRejecting, eval_time: 9m, exp_alerts: [] }
      - alertname: LinkcastRejecting
        eval_time: 15m
        exp_alerts: &rejecting
          - exp_labels: { job: linkcast, instance: a, severity: warning }
            exp_annotations:
              summary: Over 1% of the edge topic's messages are not events.
              runbook: docs/how-to/monitor.md#alerts

  - name: nothing but rejects
    interval: 1m
    input_series:
      - series: linkcast_events_total{job="linkcast", instance="a"}
        values: 0x20
      - series: linkcast_rejected_total{job="linkcast", instance="a", reason="malformed"}
        values: 0+5x20
    alert_rule_test:
      - alertname: LinkcastRejecting
        eval_time: 15m
        exp_alerts: *rejecting

  - name: one reject on an idle topic
    interval: 1m
    input_series:
      - series: linkcast_events_total{job="linkcast", instance="a"}
        values: 0x20
      - series: linkcast_rejected_total{job="linkcast", instance="a", reason="malformed"}
        values: 0x4 1x15
    alert_rule_test:
      - { alertname: LinkcastRejecting, eval_time: 6m, exp_alerts: [] }
      - { alertname: LinkcastRejecting, eval_time: 16m, exp_alerts: [] }

  - name: saves fail, and then one succeeds
    interval: 1m
    input_series:
      - series: linkcast_checkpoint_timestamp_seconds{job="linkcast", instance="a"}
        values: 0x49 3000x10
    alert_rule_test:
      - { alertname: LinkcastCheckpointOld, eval_time: 35m, exp_alerts: [] }
      - alertname: LinkcastCheckpointOld
        eval_time: 45m
        exp_alerts:
          - exp_labels: { job: linkcast, instance: a, severity: warning }
            exp_annotations:
              summary: The state on disk is over 30 minutes old, so a restart has more to read again.
              runbook: docs/how-to/monitor.md#alerts
      - { alertname: LinkcastCheckpointOld, eval_time: 51m, exp_alerts: [] }

  - name: two replicas, of which one dies, is covered for, and then loses a shard
    interval: 1m
    input_series:
      - series: linkcast_ready{job="linkcast", instance="a"}
        values: 1x60
      - series: linkcast_shards{job="linkcast", instance="a"}
        values: 2x60
      - series: linkcast_shard_held{job="linkcast", instance="a", shard="lead"}
        values: 1x60
      - series: linkcast_shard_held{job="linkcast", instance="b", shard="0"}
        values: 1x9 stale
      - series: linkcast_shard_held{job="linkcast", instance="a", shard="0"}
        values: _x11 1x28 stale
    alert_rule_test:
      - { alertname: LinkcastShardUnheld, eval_time: 9m, exp_alerts: [] }
      - { alertname: LinkcastShardUnheld, eval_time: 20m, exp_alerts: [] }
      - alertname: LinkcastShardUnheld
        eval_time: 50m
        exp_alerts:
          - exp_labels: { job: linkcast, severity: critical }
            exp_annotations:
              summary: No replica holds some shard, so its lists are neither refreshed nor corrected.
              runbook: docs/how-to/monitor.md#alerts

  - name: a short stall, and then an open transaction that holds up one message
    interval: 1m
    input_series:
      - series: linkcast_age_seconds{job="linkcast", instance="a"}
        values: 0.5x4 70 0.5x4 30+60x10
    alert_rule_test:
      - { alertname: LinkcastStale, eval_time: 7m, exp_alerts: [] }
      - alertname: LinkcastStale
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, job: linkcast, instance: a }
            exp_annotations:
              summary: linkcast's graph is over a minute old, so by default it shows no users.
              runbook: docs/how-to/monitor.md#alerts
