global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: flawline
    file_sd_configs:
      - files: [lines.yml]
    # A target that lacks the label `line` or `page` gets it from its address.
    relabel_configs:
      - source_labels: [line, __address__]
        regex: ;(.+)
        target_label: line
      - source_labels: [page, __address__]
        regex: ;(.+)
        target_label: page
        replacement: http://$1
    # The name in lines.yml replaces the line's own, because it is known while the line is down.
    metric_relabel_configs:
      - action: labeldrop
        regex: exported_line
