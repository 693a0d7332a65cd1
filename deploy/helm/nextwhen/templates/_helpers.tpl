{{/* Short enough to leave room for a suffix. */}}
{{- define "nextwhen.name" -}}
{{- contains "nextwhen" .Release.Name | ternary .Release.Name (print .Release.Name "-nextwhen") | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "nextwhen.selector" -}}
app.kubernetes.io/name: nextwhen
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "nextwhen.labels" -}}
{{ include "nextwhen.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The Secret and key of the HTTP token. */}}
{{- define "nextwhen.token" -}}
{{- .Values.secretEnv.NEXTWHEN_HTTP_TOKEN | default (dict "name" (print (include "nextwhen.name" .) "-token") "key" "token") | toYaml -}}
{{- end }}
