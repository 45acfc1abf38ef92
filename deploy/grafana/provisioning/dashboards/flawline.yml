apiVersion: 1
providers:
  - name: Flawline
    type: file
    folder: Flawline
    options:
      path: /etc/grafana/dashboards
