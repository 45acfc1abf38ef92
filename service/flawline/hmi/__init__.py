"""The web process: /metrics, /healthz and the line's page."""
