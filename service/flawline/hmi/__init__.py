"""The operator's page, with /metrics and /healthz. Its process has the role name `web`."""
