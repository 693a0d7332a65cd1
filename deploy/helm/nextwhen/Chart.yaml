apiVersion: v2
name: nextwhen
description: Predicts each user's next event and its time, from Kafka, with histories in Redis.
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
