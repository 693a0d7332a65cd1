# Prometheus rules for the job named nextwhen. docs/deploy.md says what to do about each.
groups:
  - name: nextwhen
    rules:
      - alert: NextwhenDown
        expr: max by (job) (up{job="nextwhen"}) == 0 or absent(up{job="nextwhen"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No nextwhen process answers. Events wait in Kafka.

      - alert: NextwhenNotReady
        expr: nextwhen_ready{job="nextwhen"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot work. Its /readyz says why."

      - alert: NextwhenStalled
        expr: >-
          max by (job) (nextwhen_partitions_idle{job="nextwhen"}) > 0
          or max by (job) (nextwhen_ready{job="nextwhen"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Some or all users get no predictions. Their events wait in Kafka.

      - alert: NextwhenFallingBehind
        expr: >-
          max by (job) (nextwhen_lag_records{job="nextwhen"})
          > clamp_min(60 * sum by (job) (rate(nextwhen_records_total{job="nextwhen"}[5m])), 1000)
          and max by (job) (deriv(nextwhen_lag_records{job="nextwhen"}[10m])) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The lag is over a minute's work, and is not shrinking.

      # A new process counts these before its first scrape, which increase() cannot see.
      - alert: NextwhenRecordsExpired
        expr: >-
          sum by (job) (increase(nextwhen_expired_records_total{job="nextwhen"}[30m])) > 0
          or sum by (job) (nextwhen_expired_records_total{job="nextwhen"} unless nextwhen_expired_records_total{job="nextwhen"} offset 30m) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted records before they were read.

      - alert: NextwhenHistoriesDamaged
        expr: >-
          sum by (job) (increase(nextwhen_damaged_histories_total{job="nextwhen"}[30m])) > 0
          or sum by (job) (nextwhen_damaged_histories_total{job="nextwhen"} unless nextwhen_damaged_histories_total{job="nextwhen"} offset 30m) > 0
        labels: {severity: warning}
        annotations:
          summary: Histories in Redis could not be read, and started afresh.

      - alert: NextwhenRejectingRecords
        expr: >-
          sum by (job) (rate(nextwhen_rejects_total{job="nextwhen"}[10m]))
          / sum by (job) (rate(nextwhen_records_total{job="nextwhen"}[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of records are rejected."

      - alert: NextwhenSwapFailing
        expr: nextwhen_model_swap_success{job="nextwhen"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot load the live version, and serves an older one."

      - alert: NextwhenNoLearner
        expr: max by (job) (nextwhen_learner_up{job="nextwhen"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No learner is active, so the model is not renewed.

      - alert: NextwhenRetrainFailing
        expr: max by (job) (nextwhen_retrain_last_verdict{job="nextwhen", verdict="failed"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The learner's last run failed.

      - alert: NextwhenWorseThanBaseline
        expr: >-
          max by (job) (nextwhen_quality_log_likelihood_nats{job="nextwhen", model="live"})
          < max by (job) (nextwhen_quality_log_likelihood_nats{job="nextwhen", model="baseline"}) - 0.05
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The live model predicts arriving events worse than its Markov baseline.

      - alert: NextwhenVolumeLow
        expr: >-
          max by (job) (nextwhen_volume_actual_events{job="nextwhen", within="1h"})
          < max by (job) (3 * nextwhen_volume_p10_events{job="nextwhen", within="1h"} - 2 * nextwhen_volume_expected_events{job="nextwhen", within="1h"})
          and max by (job) (nextwhen_volume_past_seconds{job="nextwhen"}) > 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Far fewer events came in the last hour than were expected.
