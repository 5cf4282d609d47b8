global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts select this job by its name.
  - job_name: linkcast
    static_configs:
      # The Compose service, or the Kubernetes Service from within its namespace.
      - targets: ["linkcast:9464"]
