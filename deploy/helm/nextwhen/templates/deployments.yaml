{{- $name := include "nextwhen.name" . }}
{{- $secretEnv := merge (dict "NEXTWHEN_HTTP_TOKEN" (include "nextwhen.token" . | fromYaml)) .Values.secretEnv }}
{{- range $role, $workload := pick .Values "predict" "learn" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- include "nextwhen.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $role }}
spec:
  {{- if eq $role "learn" }}
  replicas: 1
  {{- else if not $.Values.autoscaling.enabled }}
  replicas: {{ $workload.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "nextwhen.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      labels: {{- include "nextwhen.selector" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $role }}
        {{- with $.Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/settings: {{ toYaml $.Values.settings | sha256sum | quote }}
        {{- with $.Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ $.Values.serviceAccountName | quote }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: {{ toJson $.Values.podSecurityContext }}
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $workload.nodeSelector }}
      tolerations: {{ toJson $workload.tolerations }}
      affinity: {{ toJson $workload.affinity }}
      containers:
        - name: nextwhen
          image: "{{ required "set image.repository" $.Values.image.repository }}:{{ required "set image.tag" $.Values.image.tag }}"
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [serve]
          env:
            - {name: NEXTWHEN_CONFIG, value: /etc/nextwhen/nextwhen.yaml}
            - {name: NEXTWHEN_ROLE, value: {{ $role }}}
            - {name: NEXTWHEN_HTTP_LISTEN, value: ":8642"}
            {{- range $variable, $source := $secretEnv }}
            - {name: {{ $variable }}, valueFrom: {secretKeyRef: {{ toJson $source }}}}
            {{- end }}
          ports:
            - {name: http, containerPort: 8642}
          # An outage of Kafka or Redis makes a pod unready, and never restarts it: it waits the outage out.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources: {{ toJson $workload.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/nextwhen, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- range $i, $secret := $.Values.secretFiles }}
            - {name: secret-{{ $i }}, mountPath: /run/secrets/{{ $secret }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: settings, configMap: {name: {{ $name }}}}
        - {name: tmp, emptyDir: {}}
        {{- range $i, $secret := $.Values.secretFiles }}
        - {name: secret-{{ $i }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
{{- end }}
