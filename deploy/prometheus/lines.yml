# The lines to watch. Prometheus takes up a saved change by itself.
# `line` is the name on dashboards and alerts. `page` is the line's operator page, if a browser needs another address.
- targets: ["line:9108"]
  labels: { line: demo, page: "http://127.0.0.1:9108" }
# - targets: ["192.168.0.47:9108"]
#   labels: { line: loom-7 }
