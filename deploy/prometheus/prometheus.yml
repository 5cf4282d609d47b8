global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts select this job by its name.
  - job_name: linkcast
    # The Compose service, or the Kubernetes Service from within its namespace: one address a replica.
    dns_sd_configs:
      - names: [linkcast]
        type: A
        port: 9464
