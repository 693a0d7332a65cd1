apiVersion: 1
providers:
  - name: nextwhen
    type: file
    options:
      path: /etc/grafana/dashboards
