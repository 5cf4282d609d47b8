groups:
  - name: linkcast
    rules:
      # Without a broker it still answers and its lag freezes, so only `ready` shows the outage.
      # The offset gives a new instance time to load its checkpoint.
      - alert: LinkcastDown
        expr: |
          up{job="linkcast"} == 0
          or absent(up{job="linkcast"})
          or (
            max_over_time(linkcast_ready{job="linkcast"}[10m]) == 0
            and increase(linkcast_events_total{job="linkcast"}[10m]) == 0
            and up{job="linkcast"} offset 10m
          )
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: linkcast does not answer, or is unready and reads nothing.
          runbook: docs/how-to/monitor.md#alerts

      # A catch-up that is gaining ground is expected, however long it takes.
      - alert: LinkcastLagging
        expr: |
          sum without (topic, partition) (linkcast_consumer_lag{job="linkcast"}) > 10000
          unless (
            linkcast_ready{job="linkcast"} == 0
            and sum without (topic, partition) (delta(linkcast_consumer_lag{job="linkcast"}[5m])) < 0
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: linkcast is over 10,000 messages behind the edge topic.
          runbook: docs/how-to/monitor.md#alerts

      # It also fires for a stall of a single message, and behind another producer's open transaction.
      # A replica that has never been current has no age, and is left to the other alerts.
      - alert: LinkcastStale
        expr: linkcast_age_seconds{job="linkcast"} > 60
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: linkcast's graph is over a minute old, so by default it shows no users.
          runbook: docs/how-to/monitor.md#alerts

      # An idle topic has no cycles, so there must be work. A stuck engine shows it only as lag.
      - alert: LinkcastCyclesStalled
        expr: |
          increase(linkcast_cycle_duration_seconds_count{job="linkcast"}[10m]) == 0
          and linkcast_ready{job="linkcast"} == 1
          and (
            increase(linkcast_events_total{job="linkcast"}[10m]) > 0
            or sum without (topic, partition) (linkcast_consumer_lag{job="linkcast"}) > 0
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: linkcast has new events but closes no cycle, so its predictions are stale.
          runbook: docs/how-to/monitor.md#alerts

      # A good AUC depends on the graph, so each measure is compared with its own past.
      # Baselines are not published, a small window is noise, and a catch-up judges old links.
      - alert: LinkcastAucFalling
        expr: |
          avg_over_time(linkcast_auc{job="linkcast", measure!~"degree|recency"}[1d] offset 1h)
            - avg_over_time(linkcast_auc{job="linkcast"}[15m]) > 0.05
          and ignoring (measure) (
            linkcast_judged_links{job="linkcast"} >= 1000
            and linkcast_ready{job="linkcast"} == 1
            and increase(linkcast_events_total{job="linkcast"}[15m]) > 0
          )
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The AUC of {{ $labels.measure }} is over 0.05 below its mean of the past day.
          runbook: docs/how-to/monitor.md#alerts

      # `for` outlasts the range, so that one bad message on a quiet topic does not alert.
      - alert: LinkcastRejecting
        expr: |
          sum without (reason) (rate(linkcast_rejected_total{job="linkcast"}[5m]))
          / (
            sum without (reason) (rate(linkcast_rejected_total{job="linkcast"}[5m]))
            + rate(linkcast_events_total{job="linkcast"}[5m])
          ) > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Over 1% of the edge topic's messages are not events.
          runbook: docs/how-to/monitor.md#alerts

      # Both spans assume a --checkpoint-every of a few minutes at most. `for` lets a restarted process save first.
      - alert: LinkcastCheckpointOld
        expr: time() - linkcast_checkpoint_timestamp_seconds{job="linkcast"} > 30 * 60
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The state on disk is over 30 minutes old, so a restart has more to read again.
          runbook: docs/how-to/monitor.md#alerts

      # A takeover leaves a gap of seconds. A replica that is frozen may count a shard twice, so each counts once.
      - alert: LinkcastShardUnheld
        expr: |
          max by (job) (linkcast_shards{job="linkcast"} and linkcast_ready{job="linkcast"} == 1)
          unless on (job) (
            count by (job) (max by (job, shard) (linkcast_shard_held{job="linkcast"}))
            >= max by (job) (linkcast_shards{job="linkcast"})
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica holds some shard, so its lists are neither refreshed nor corrected.
          runbook: docs/how-to/monitor.md#alerts
