# No image is published: build deploy/Dockerfile, and push it to a registry of yours.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The content of nextwhen.yaml (docs/settings.md). It must have kafka.brokers and redis.url,
# unless secretEnv has them. The chart sets role and http.listen.
settings:
  log:
    format: json

# Settings that come from Secrets of yours, by variable:
#   NEXTWHEN_KAFKA_SASL_PASSWORD: {name: kafka-user, key: password}
# Without NEXTWHEN_HTTP_TOKEN, the chart makes a random token, and keeps it through upgrades.
secretEnv: {}
# Secrets of yours to mount, each at /run/secrets/NAME, for the settings that end in _file.
secretFiles: []

predict:
  replicas: 2
  resources:
    requests: {cpu: "1", memory: 256Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# The learner computes on as many cores as its limit allows.
learn:
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {cpu: "2", memory: 2Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Scales predict, from its replicas upwards. Needs KEDA 2.14 or later, and metrics-server.
autoscaling:
  enabled: false
  # More than the internal topic's partitions would stand idle.
  maxReplicas: 4
  # The backlog, in records, that calls for one more replica.
  lagPerReplica: 50000
  # The share of requested CPU to keep under. It holds the replicas that keep the lag at 0.
  cpuPercent: 70

serviceAccountName: ""
podAnnotations: {}
podLabels: {}
# Set runAsUser and fsGroup to null where the platform chooses them.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

monitoring:
  # A PodMonitor and the alert rules, for the Prometheus Operator.
  prometheus: false
  # Labels by which your Prometheus selects them.
  labels: {}
  # The dashboard, as a ConfigMap for Grafana's sidecar.
  grafana: false
