# Scrapes one server. docs/monitoring.md says how to make the two files that it names.
global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: sparsefeed # alerts.yml goes by this name
    scheme: https
    authorization:
      credentials_file: prometheus.token
    tls_config:
      ca_file: server.crt
      server_name: sparsefeed
    static_configs:
      - targets: ["feed:7412"]
