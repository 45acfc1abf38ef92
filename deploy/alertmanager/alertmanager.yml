# As it stands, alerts show on Alertmanager's page and go nowhere else. To be told, take the "# " off the lines
# that you need, and fill them in.

# global:
#   smtp_smarthost: mail.example.com:587
#   smtp_from: flawline@example.com

route:
  receiver: maintenance
  group_by: [line]
  group_wait: 15s
  group_interval: 2m
  repeat_interval: 4h
  routes:
    - matchers: [team="quality"]
      receiver: quality
    - matchers: [severity="critical"]
      repeat_interval: 1h

# A line that is blind also has low coverage, and so on. One message is enough.
inhibit_rules:
  - source_matchers: [alertname=~"LineUnreachable|NotInspecting"]
    target_matchers: [alertname=~"CoverageLow|LoadHigh|LatencyHigh|ProcessRestarting"]
    equal: [line]

receivers:
  - name: maintenance
    # email_configs: [{ to: maintenance@example.com, send_resolved: true }]
  - name: quality
    # email_configs: [{ to: quality@example.com }]
    # webhook_configs: [{ url: "https://mes.example.com/alerts" }]
