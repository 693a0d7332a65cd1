{{- /* Without these, each pod would run servers of its own, and lose their data. */}}
{{- if not (or (dig "kafka" "brokers" "" .Values.settings) .Values.secretEnv.NEXTWHEN_KAFKA_BROKERS) }}
{{- fail "set settings.kafka.brokers" }}
{{- end }}
{{- if not (or (dig "redis" "url" "" .Values.settings) .Values.secretEnv.NEXTWHEN_REDIS_URL) }}
{{- fail "set settings.redis.url, or secretEnv.NEXTWHEN_REDIS_URL if it holds a password" }}
{{- end }}
{{- if regexMatch `"(password|token)":|://[^/"]*:[^/"]*@` (toJson .Values.settings) }}
{{- fail "settings go into a ConfigMap: give passwords and tokens through secretEnv or secretFiles" }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "nextwhen.name" . }}
  labels: {{- include "nextwhen.labels" . | nindent 4 }}
data:
  nextwhen.yaml: | {{- toYaml .Values.settings | nindent 4 }}
