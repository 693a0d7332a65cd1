{{- if .Values.autoscaling.enabled }}
{{- $name := include "nextwhen.name" . }}
{{- if or (lt (int .Values.predict.replicas) 1) (gt (int .Values.predict.replicas) (int .Values.autoscaling.maxReplicas)) }}
{{- fail "with autoscaling, predict.replicas must be from 1 to autoscaling.maxReplicas: the lag is read from those pods" }}
{{- end -}}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}
  labels: {{- include "nextwhen.labels" . | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ $name }}-predict
  minReplicaCount: {{ .Values.predict.replicas }}
  maxReplicaCount: {{ .Values.autoscaling.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Each change rebalances the group, so go down slowly.
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  triggers:
    # Every processor reports the whole deployment's lag.
    - type: metrics-api
      metadata:
        url: http://{{ $name }}.{{ .Release.Namespace }}.svc:8642/metrics
        format: prometheus
        valueLocation: nextwhen_lag_records
        targetValue: {{ .Values.autoscaling.lagPerReplica | int | quote }}
    - type: cpu
      metricType: Utilization
      metadata:
        value: {{ .Values.autoscaling.cpuPercent | int | quote }}
{{- end }}
