apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "nextwhen.name" . }}-predict
  labels: {{- include "nextwhen.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "nextwhen.selector" . | nindent 6 }}
      app.kubernetes.io/component: predict
