apiVersion: 1

providers:
  - name: linkcast
    type: file
    options:
      path: /etc/grafana/dashboards
