apiVersion: 1
providers:
  - name: Pregon
    type: file
    options:
      path: /etc/grafana/dashboards
