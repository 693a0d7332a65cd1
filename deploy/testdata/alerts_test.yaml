# For promtool test rules. A check with no exp_alerts expects silence.
rule_files: [../helm/nextwhen/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: one process goes, and then the last
    interval: 1m
    input_series:
      - {series: 'up{job="nextwhen", instance="a"}', values: 1 0x30}
      - {series: 'up{job="nextwhen", instance="b"}', values: 1x10 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: NextwhenDown}
      - eval_time: 15m
        alertname: NextwhenDown
        exp_alerts:
          - exp_labels: {severity: critical, job: nextwhen}
            exp_annotations: {summary: "No nextwhen process answers. Events wait in Kafka."}

  - name: there is no target at all
    alert_rule_test:
      - eval_time: 5m
        alertname: NextwhenDown
        exp_alerts:
          - exp_labels: {severity: critical, job: nextwhen}
            exp_annotations: {summary: "No nextwhen process answers. Events wait in Kafka."}

  - name: one process is unready, and then all
    interval: 1m
    input_series:
      - {series: 'nextwhen_ready{job="nextwhen", instance="a"}', values: 1x15 0x15}
      - {series: 'nextwhen_ready{job="nextwhen", instance="b"}', values: 1 0 0 1 0x26}
    alert_rule_test:
      - {eval_time: 8m, alertname: NextwhenNotReady}
      - eval_time: 10m
        alertname: NextwhenNotReady
        exp_alerts:
          - exp_labels: {severity: warning, job: nextwhen, instance: b}
            exp_annotations: {summary: "b cannot work. Its /readyz says why."}
      - {eval_time: 15m, alertname: NextwhenStalled}
      - eval_time: 25m
        alertname: NextwhenStalled
        exp_alerts:
          - exp_labels: {severity: critical, job: nextwhen}
            exp_annotations: {summary: "Some or all users get no predictions. Their events wait in Kafka."}

  - name: a rebalance, and then a home with no owner
    interval: 1m
    input_series:
      - {series: 'nextwhen_partitions_idle{job="nextwhen", instance="a"}', values: 0 4 0x8 1x20}
    alert_rule_test:
      - {eval_time: 8m, alertname: NextwhenStalled}
      - eval_time: 20m
        alertname: NextwhenStalled
        exp_alerts:
          - exp_labels: {severity: critical, job: nextwhen}
            exp_annotations: {summary: "Some or all users get no predictions. Their events wait in Kafka."}

  - name: a backlog drains, and then the lag grows
    interval: 1m
    input_series:
      - {series: 'nextwhen_records_total{job="nextwhen", instance="a"}', values: 0+60000x80}
      - {series: 'nextwhen_lag_records{job="nextwhen", instance="a"}', values: 2000000-50000x40 10000+10000x40}
    alert_rule_test:
      - {eval_time: 30m, alertname: NextwhenFallingBehind}
      - eval_time: 70m
        alertname: NextwhenFallingBehind
        exp_alerts:
          - exp_labels: {severity: warning, job: nextwhen}
            exp_annotations: {summary: "The lag is over a minute's work, and is not shrinking."}

  - name: a steady lag of a few seconds
    interval: 1m
    input_series:
      - {series: 'nextwhen_records_total{job="nextwhen", instance="a"}', values: 0+60000x40}
      - {series: 'nextwhen_lag_records{job="nextwhen", instance="a"}', values: 3000x40}
    alert_rule_test:
      - {eval_time: 40m, alertname: NextwhenFallingBehind}

  - name: data is lost once
    interval: 1m
    input_series:
      - {series: 'nextwhen_expired_records_total{job="nextwhen", instance="a"}', values: 0x9 7x60}
      - {series: 'nextwhen_damaged_histories_total{job="nextwhen", instance="a"}', values: 0x19 1x50}
    alert_rule_test:
      - {eval_time: 5m, alertname: NextwhenRecordsExpired}
      - eval_time: 11m
        alertname: NextwhenRecordsExpired
        exp_alerts:
          - exp_labels: {severity: critical, job: nextwhen}
            exp_annotations: {summary: "Kafka deleted records before they were read."}
      - {eval_time: 45m, alertname: NextwhenRecordsExpired}
      - {eval_time: 11m, alertname: NextwhenHistoriesDamaged}
      - eval_time: 21m
        alertname: NextwhenHistoriesDamaged
        exp_alerts:
          - exp_labels: {severity: warning, job: nextwhen}
            exp_annotations: {summary: "Histories in Redis could not be read, and started afresh."}

  - name: data was lost while no process ran
    interval: 1m
    input_series:
      - {series: 'nextwhen_expired_records_total{job="nextwhen", instance="a"}', values: _ _ 500x60}
      - {series: 'nextwhen_damaged_histories_total{job="nextwhen", instance="a"}', values: _ _ 3x60}
    alert_rule_test:
      - eval_time: 5m
        alertname: NextwhenRecordsExpired
        exp_alerts:
          - exp_labels: {severity: critical, job: nextwhen}
            exp_annotations: {summary: "Kafka deleted records before they were read."}
      - eval_time: 5m
        alertname: NextwhenHistoriesDamaged
        exp_alerts:
          - exp_labels: {severity: warning, job: nextwhen}
            exp_annotations: {summary: "Histories in Redis could not be read, and started afresh."}
      - {eval_time: 40m, alertname: NextwhenRecordsExpired}

  - name: rejects rise from 1% to 10%
    interval: 1m
    input_series:
      - {series: 'nextwhen_records_total{job="nextwhen", instance="a"}', values: 0+1000x60}
      - {series: 'nextwhen_rejects_total{job="nextwhen", instance="a"}', values: 0+10x30 400+100x29}
    alert_rule_test:
      - {eval_time: 30m, alertname: NextwhenRejectingRecords}
      - eval_time: 60m
        alertname: NextwhenRejectingRecords
        exp_alerts:
          - exp_labels: {severity: warning, job: nextwhen}
            exp_annotations: {summary: "10% of records are rejected."}

  - name: one process cannot load a version
    interval: 1m
    input_series:
      - {series: 'nextwhen_model_swap_success{job="nextwhen", instance="a"}', values: 1x30}
      - {series: 'nextwhen_model_swap_success{job="nextwhen", instance="b"}', values: 1 0 1x8 0x20}
    alert_rule_test:
      - {eval_time: 8m, alertname: NextwhenSwapFailing}
      - eval_time: 20m
        alertname: NextwhenSwapFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: nextwhen, instance: b}
            exp_annotations: {summary: "b cannot load the live version, and serves an older one."}

  - name: the learner restarts, and then stays away
    interval: 1m
    input_series:
      - {series: 'nextwhen_learner_up{job="nextwhen", instance="a"}', values: 1 0 0 1x17 0x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: NextwhenNoLearner}
      - eval_time: 40m
        alertname: NextwhenNoLearner
        exp_alerts:
          - exp_labels: {severity: warning, job: nextwhen}
            exp_annotations: {summary: "No learner is active, so the model is not renewed."}

  - name: runs are refused, and then fail
    interval: 1m
    input_series:
      - {series: 'nextwhen_retrain_last_verdict{job="nextwhen", instance="a", verdict="refused"}', values: 1x40 0x40}
      - {series: 'nextwhen_retrain_last_verdict{job="nextwhen", instance="a", verdict="failed"}', values: 0x40 1x40}
    alert_rule_test:
      - {eval_time: 40m, alertname: NextwhenRetrainFailing}
      - eval_time: 75m
        alertname: NextwhenRetrainFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: nextwhen}
            exp_annotations: {summary: "The learner's last run failed."}

  - name: the model equals its baseline, and then falls under it
    interval: 1m
    input_series:
      - {series: 'nextwhen_quality_log_likelihood_nats{job="nextwhen", instance="a", model="live"}', values: -3.01x70 -3.2x70}
      - {series: 'nextwhen_quality_log_likelihood_nats{job="nextwhen", instance="a", model="baseline"}', values: -3x141}
    alert_rule_test:
      - {eval_time: 70m, alertname: NextwhenWorseThanBaseline}
      - eval_time: 140m
        alertname: NextwhenWorseThanBaseline
        exp_alerts:
          - exp_labels: {severity: warning, job: nextwhen}
            exp_annotations: {summary: "The live model predicts arriving events worse than its Markov baseline."}

  - name: volume is a little low, and then far too low
    interval: 1m
    input_series:
      - {series: 'nextwhen_volume_actual_events{job="nextwhen", instance="a", within="1h"}', values: 800x30 600x30}
      - {series: 'nextwhen_volume_expected_events{job="nextwhen", instance="a", within="1h"}', values: 1000x61}
      - {series: 'nextwhen_volume_p10_events{job="nextwhen", instance="a", within="1h"}', values: 900x61}
      - {series: 'nextwhen_volume_past_seconds{job="nextwhen", instance="a"}', values: 2592000x61}
    alert_rule_test:
      - {eval_time: 30m, alertname: NextwhenVolumeLow}
      - eval_time: 50m
        alertname: NextwhenVolumeLow
        exp_alerts:
          - exp_labels: {severity: warning, job: nextwhen}
            exp_annotations: {summary: Far fewer events came in the last hour than were expected.}
