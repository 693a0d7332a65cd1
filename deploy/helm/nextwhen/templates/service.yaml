apiVersion: v1
kind: Service
metadata:
  name: {{ include "nextwhen.name" . }}
  labels: {{- include "nextwhen.labels" . | nindent 4 }}
spec:
  selector: {{- include "nextwhen.selector" . | nindent 4 }}
    app.kubernetes.io/component: predict
  ports:
    - {name: http, port: 8642, targetPort: http}
