# These tell people. The machine is stopped through the PLC's signals, which never depend on Prometheus.
groups:
  - name: flawline-maintenance
    rules:
      - alert: LineUnreachable
        expr: up{job="flawline"} == 0
        for: 1m
        labels: { severity: critical, team: maintenance }
        annotations:
          summary: "{{ $labels.line }} does not answer."
          description: Check its computer, its service and its network.

      - alert: NotInspecting
        expr: flawline_inspection_ok == 0
        for: 1m
        labels: { severity: critical, team: maintenance }
        annotations:
          # The fault is no label, because a fault that keeps changing would then never last its minute.
          summary: >-
            {{ $labels.line }} is not inspecting
            {{- range printf "flawline_fault{line=%q} == 1" $labels.line | query }}: {{ .Labels.fault }}{{ end }}.
          description: The line's page names the cause.

      - alert: StoreFailing
        expr: flawline_store_ok == 0
        for: 1m
        labels: { severity: critical, team: maintenance }
        annotations:
          summary: "{{ $labels.line }} cannot store its records."
          description: It still signals the PLC, but its rolls will not be graded. Check the disk.

      - alert: PlcSilent
        expr: flawline_plc_configured == 1 and flawline_plc_connected == 0
        for: 2m
        labels: { severity: critical, team: maintenance }
        annotations:
          summary: "No PLC talks to {{ $labels.line }}."
          description: A stop request would not reach the machine. Check the PLC and its cable.

      - alert: CoverageLow
        expr: |
          sum by (line) (rate(flawline_not_inspected_square_metres_total[15m]))
            / (
              sum by (line) (rate(flawline_not_inspected_square_metres_total[15m]))
              + sum by (line) (rate(flawline_inspected_square_metres_total[15m]))
            ) > 0.01
        for: 5m
        labels: { severity: warning, team: maintenance }
        annotations:
          summary: "{{ $labels.line }} missed {{ $value | humanizePercentage }} of its web in 15 minutes."
          description: The maintenance dashboard shows the reasons.

      - alert: BlindColumn
        expr: flawline_fault{fault="blind_column"} == 1
        for: 5m
        labels: { severity: warning, team: maintenance }
        annotations:
          summary: "Dirt on the lens or dead pixels hide a narrow column of the web on {{ $labels.line }}."
          description: The line's page gives the place and the remedy.

      - alert: LoadHigh
        expr: rate(flawline_worker_busy_seconds_total[5m]) / (avg_over_time(flawline_workers[5m]) > 0) > 0.9
        for: 10m
        labels: { severity: warning, team: maintenance }
        annotations:
          summary: "The workers of {{ $labels.line }} are {{ $value | humanizePercentage }} busy."
          description: Add workers or slow the web, before lines go uninspected.

      - alert: LatencyHigh
        expr: histogram_quantile(0.99, sum by (line, le) (rate(flawline_latency_seconds_bucket[5m]))) > 0.5
        for: 5m
        labels: { severity: warning, team: maintenance }
        annotations:
          summary: "Verdicts reach the PLC of {{ $labels.line }} late."
          description: One in a hundred takes over half a second. Look for other work on its computer.

      - alert: ProcessRestarting
        expr: round(increase(flawline_restarts_total[15m])) >= 3
        labels: { severity: warning, team: maintenance }
        annotations:
          summary: "The {{ $labels.role }} process of {{ $labels.line }} restarted {{ $value }} times in 15 minutes."
          description: Its log says why.

      - alert: LightAgeing
        expr: (flawline_light_gain_ratio - 1) / (flawline_light_max_gain_ratio - 1 > 0) > 0.8
        for: 30m
        labels: { severity: warning, team: maintenance }
        annotations:
          summary: "The light of camera {{ $labels.camera }} on {{ $labels.line }} has little reserve left."
          description: Clean the light and the lens. If that does not help, replace the light.

      - alert: DiskLow
        expr: flawline_disk_free_bytes - flawline_disk_reserve_bytes < 1e9
        for: 10m
        labels: { severity: warning, team: maintenance }
        annotations:
          summary: "{{ $labels.line }} has less than 1 GB of disk left to use."
          description: Free some room, or lower storage.max_gb.

      - alert: ConfigRefused
        expr: flawline_config_refused == 1
        labels: { severity: warning, team: maintenance }
        annotations:
          summary: "{{ $labels.line }} refused a saved config or model."
          description: It runs the last good one. `flawline check` names the mistake.

      - alert: RestartNeeded
        expr: flawline_restart_needed == 1
        for: 1h
        labels: { severity: warning, team: maintenance }
        annotations:
          summary: "Saved settings of {{ $labels.line }} wait for a restart."
          description: Restart it between two rolls. `flawline status` lists the keys.

  - name: flawline-quality
    rules:
      - alert: StopUnacknowledged
        expr: flawline_stop_request == 1
        for: 10m
        labels: { severity: warning, team: quality }
        annotations:
          summary: "Nobody has acknowledged the stop request of {{ $labels.line }}."
          description: The line's page shows its cause.

      # On a short roll, a single defect is over the limit.
      - alert: RollOverLimit
        expr: flawline_roll_points_per_100 > flawline_roll_points_limit and flawline_roll_length_metres > 20
        for: 2m
        labels: { severity: warning, team: quality }
        annotations:
          summary: "The roll on {{ $labels.line }} has more points than first quality allows."
          description: The roll map shows where they lie.

      # Per metre, so that a change of speed or a long standstill is no surge.
      - alert: DefectSurge
        expr: |
          sum by (line) (increase(flawline_defects_total[10m])) >= 20
          and
          sum by (line) (increase(flawline_defects_total[10m]))
            / max by (line) (increase(flawline_inspected_metres_total[10m]))
          > 5 * sum by (line) (increase(flawline_defects_total[6h] offset 10m))
            / max by (line) (increase(flawline_inspected_metres_total[6h] offset 10m))
        labels: { severity: warning, team: quality }
        annotations:
          summary: "{{ $labels.line }} finds five times its usual defects per metre."
          description: Look at the gallery for a fault of the machine, a dirty lens or the wrong article.
