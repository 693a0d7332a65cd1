{{- $name := include "nextwhen.name" . }}
{{- if .Values.monitoring.prometheus }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  labels: {{- include "nextwhen.labels" . | nindent 4 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "nextwhen.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ .Release.Namespace }}/{{ $name }}}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{- include "nextwhen.labels" . | nindent 4 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | replace `job="nextwhen"` (printf `job="%s/%s"` .Release.Namespace $name) | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.grafana }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{- include "nextwhen.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  nextwhen.json: | {{- .Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
