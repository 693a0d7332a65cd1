{{- if not .Values.secretEnv.NEXTWHEN_HTTP_TOKEN }}
{{- $token := include "nextwhen.token" . | fromYaml }}
{{- $existing := lookup "v1" "Secret" .Release.Namespace $token.name -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $token.name }}
  labels: {{- include "nextwhen.labels" . | nindent 4 }}
data:
  {{ $token.key }}: {{ dig "data" $token.key (randAlphaNum 40 | b64enc) $existing | quote }}
{{- end }}
