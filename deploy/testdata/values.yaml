# Turns on every part of the chart.
image: {repository: nextwhen, tag: test}
settings:
  kafka:
    brokers: [kafka-1:9093, kafka-2:9093]
    tls: {ca_file: /run/secrets/kafka-ca/ca.pem}
    sasl: {mechanism: scram-sha-512, username: nextwhen}
  learn: {every: 1h, max_events: 3000000}
secretEnv:
  NEXTWHEN_KAFKA_SASL_PASSWORD: {name: kafka-user, key: password}
  NEXTWHEN_REDIS_URL: {name: redis, key: url}
secretFiles: [kafka-ca]
autoscaling: {enabled: true, lagPerReplica: 2000000}
podLabels: {team: data}
podAnnotations: {owner: data}
monitoring:
  prometheus: true
  labels: {release: prometheus}
  grafana: true
