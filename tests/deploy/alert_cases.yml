# For `promtool test rules`. In each case the line "bad" has the trouble, and the others come near it.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a line that stays away, but not one that restarts
    interval: 1m
    input_series:
      - { series: 'up{job="flawline", line="bad"}', values: 1 1 0 0 0 }
      - { series: 'up{job="flawline", line="restarted"}', values: 1 1 1 0 1 }
      - { series: 'up{job="other", line="other"}', values: 0x4 }
    alert_rule_test:
      - { eval_time: 2m, alertname: LineUnreachable }
      - eval_time: 3m
        alertname: LineUnreachable
        exp_alerts:
          - exp_labels: { job: flawline, line: bad, severity: critical, team: maintenance }
            exp_annotations:
              summary: bad does not answer.
              description: Check its computer, its service and its network.

  - name: a blind line whose fault changes
    interval: 1m
    input_series:
      - { series: 'flawline_inspection_ok{line="bad"}', values: 1 0 0 }
      - { series: 'flawline_fault{line="bad", fault="light"}', values: 0 1 0 }
      - { series: 'flawline_fault{line="bad", fault="camera"}', values: 0 0 1 }
      - { series: 'flawline_inspection_ok{line="seeing"}', values: 1x2 }
      - { series: 'flawline_fault{line="seeing", fault="store"}', values: 1x2 }
    alert_rule_test:
      - { eval_time: 1m, alertname: NotInspecting }
      - eval_time: 2m
        alertname: NotInspecting
        exp_alerts:
          - exp_labels: { line: bad, severity: critical, team: maintenance }
            exp_annotations:
              summary: "bad is not inspecting: camera."
              description: The line's page names the cause.

  - name: the store and the disk
    interval: 1m
    input_series:
      - { series: 'flawline_store_ok{line="bad"}', values: 0x10 }
      - { series: 'flawline_store_ok{line="good"}', values: 1x10 }
      - { series: 'flawline_disk_free_bytes{line="bad"}', values: 5900000000x10 }
      - { series: 'flawline_disk_reserve_bytes{line="bad"}', values: 5000000000x10 }
      - { series: 'flawline_disk_free_bytes{line="good"}', values: 1300000000x10 }
      - { series: 'flawline_disk_reserve_bytes{line="good"}', values: 200000000x10 }
    alert_rule_test:
      - eval_time: 1m
        alertname: StoreFailing
        exp_alerts:
          - exp_labels: { line: bad, severity: critical, team: maintenance }
            exp_annotations:
              summary: bad cannot store its records.
              description: It still signals the PLC, but its rolls will not be graded. Check the disk.
      - eval_time: 10m
        alertname: DiskLow
        exp_alerts:
          - exp_labels: { line: bad, severity: warning, team: maintenance }
            exp_annotations:
              summary: bad has less than 1 GB of disk left to use.
              description: Free some room, or lower storage.max_gb.

  - name: a silent PLC, but not a line without one
    interval: 1m
    input_series:
      - { series: 'flawline_plc_configured{line="bad"}', values: 1x2 }
      - { series: 'flawline_plc_connected{line="bad"}', values: 0x2 }
      - { series: 'flawline_plc_configured{line="good"}', values: 1x2 }
      - { series: 'flawline_plc_connected{line="good"}', values: 1x2 }
      - { series: 'flawline_plc_configured{line="none"}', values: 0x2 }
      - { series: 'flawline_plc_connected{line="none"}', values: 0x2 }
    alert_rule_test:
      - eval_time: 2m
        alertname: PlcSilent
        exp_alerts:
          - exp_labels: { line: bad, severity: critical, team: maintenance }
            exp_annotations:
              summary: No PLC talks to bad.
              description: A stop request would not reach the machine. Check the PLC and its cable.

  - name: coverage over all reasons, but not of a web that stands still
    interval: 1m
    input_series:
      - { series: 'flawline_inspected_square_metres_total{line="bad"}', values: 1000+984x30 }
      - { series: 'flawline_not_inspected_square_metres_total{line="bad", reason="overload"}', values: 1000+8x30 }
      - { series: 'flawline_not_inspected_square_metres_total{line="bad", reason="dirty lens"}', values: 1000+8x30 }
      - { series: 'flawline_inspected_square_metres_total{line="good"}', values: 1000+992x30 }
      - { series: 'flawline_not_inspected_square_metres_total{line="good", reason="overload"}', values: 1000+8x30 }
      - { series: 'flawline_inspected_square_metres_total{line="still"}', values: 500x30 }
      - { series: 'flawline_not_inspected_square_metres_total{line="still", reason="overload"}', values: 500x30 }
    alert_rule_test:
      - eval_time: 30m
        alertname: CoverageLow
        exp_alerts:
          - exp_labels: { line: bad, severity: warning, team: maintenance }
            exp_annotations:
              summary: bad missed 1.6% of its web in 15 minutes.
              description: The maintenance dashboard shows the reasons.

  - name: a blind column, but not one that passes
    interval: 1m
    input_series:
      - { series: 'flawline_fault{line="bad", fault="blind_column"}', values: 1x10 }
      - { series: 'flawline_fault{line="good", fault="blind_column"}', values: 0x7 1x3 }
      - { series: 'flawline_fault{line="good", fault="store"}', values: 1x7 0x3 }
    alert_rule_test:
      - eval_time: 10m
        alertname: BlindColumn
        exp_alerts:
          - exp_labels: { line: bad, fault: blind_column, severity: warning, team: maintenance }
            exp_annotations:
              summary: Dirt on the lens or dead pixels hide a narrow column of the web on bad.
              description: The line's page gives the place and the remedy.

  - name: load for each worker, and latency
    interval: 1m
    input_series:
      - { series: 'flawline_worker_busy_seconds_total{line="bad"}', values: 0+114x20 }
      - { series: 'flawline_workers{line="bad"}', values: 2x20 }
      - { series: 'flawline_worker_busy_seconds_total{line="good"}', values: 0+114x20 }
      - { series: 'flawline_workers{line="good"}', values: 3x20 }
      - { series: 'flawline_latency_seconds_bucket{line="bad", le="0.5"}', values: 0+970x20 }
      - { series: 'flawline_latency_seconds_bucket{line="bad", le="1.0"}', values: 0+1000x20 }
      - { series: 'flawline_latency_seconds_bucket{line="bad", le="+Inf"}', values: 0+1000x20 }
      - { series: 'flawline_latency_seconds_bucket{line="good", le="0.5"}', values: 0+995x20 }
      - { series: 'flawline_latency_seconds_bucket{line="good", le="1.0"}', values: 0+1000x20 }
      - { series: 'flawline_latency_seconds_bucket{line="good", le="+Inf"}', values: 0+1000x20 }
    alert_rule_test:
      - eval_time: 20m
        alertname: LoadHigh
        exp_alerts:
          - exp_labels: { line: bad, severity: warning, team: maintenance }
            exp_annotations:
              summary: The workers of bad are 95% busy.
              description: Add workers or slow the web, before lines go uninspected.
      - eval_time: 20m
        alertname: LatencyHigh
        exp_alerts:
          - exp_labels: { line: bad, severity: warning, team: maintenance }
            exp_annotations:
              summary: Verdicts reach the PLC of bad late.
              description: One in a hundred takes over half a second. Look for other work on its computer.

  - name: restarts, but not a counter that starts again
    interval: 1m
    input_series:
      - { series: 'flawline_restarts_total{line="bad", role="worker"}', values: 0x12 1 2 3x20 }
      - { series: 'flawline_restarts_total{line="good", role="worker"}', values: 9x12 0 0 1x20 }
    alert_rule_test:
      - eval_time: 15m
        alertname: ProcessRestarting
        exp_alerts:
          - exp_labels: { line: bad, role: worker, severity: warning, team: maintenance }
            exp_annotations:
              summary: The worker process of bad restarted 3 times in 15 minutes.
              description: Its log says why.
      - { eval_time: 32m, alertname: ProcessRestarting }

  - name: a light near its limit, but not one that is not held
    interval: 1m
    input_series:
      - { series: 'flawline_light_gain_ratio{line="bad", camera="main"}', values: 1.22x30 }
      - { series: 'flawline_light_max_gain_ratio{line="bad", camera="main"}', values: 1.25x30 }
      - { series: 'flawline_light_gain_ratio{line="good", camera="main"}', values: 1.18x30 }
      - { series: 'flawline_light_max_gain_ratio{line="good", camera="main"}', values: 1.25x30 }
      - { series: 'flawline_light_gain_ratio{line="fixed", camera="main"}', values: 1x30 }
      - { series: 'flawline_light_max_gain_ratio{line="fixed", camera="main"}', values: 1x30 }
    alert_rule_test:
      - eval_time: 30m
        alertname: LightAgeing
        exp_alerts:
          - exp_labels: { line: bad, camera: main, severity: warning, team: maintenance }
            exp_annotations:
              summary: The light of camera main on bad has little reserve left.
              description: Clean the light and the lens. If that does not help, replace the light.

  - name: saved settings
    interval: 1m
    input_series:
      - { series: 'flawline_config_refused{line="bad"}', values: 0 1 0 }
      - { series: 'flawline_restart_needed{line="bad"}', values: 1x60 }
      - { series: 'flawline_restart_needed{line="good"}', values: 1x50 0x10 }
    alert_rule_test:
      - eval_time: 1m
        alertname: ConfigRefused
        exp_alerts:
          - exp_labels: { line: bad, severity: warning, team: maintenance }
            exp_annotations:
              summary: bad refused a saved config or model.
              description: It runs the last good one. `flawline check` names the mistake.
      - { eval_time: 2m, alertname: ConfigRefused }
      - eval_time: 1h
        alertname: RestartNeeded
        exp_alerts:
          - exp_labels: { line: bad, severity: warning, team: maintenance }
            exp_annotations:
              summary: Saved settings of bad wait for a restart.
              description: Restart it between two rolls. `flawline status` lists the keys.

  - name: a stop that nobody answers
    interval: 1m
    input_series:
      - { series: 'flawline_stop_request{line="bad"}', values: 1x10 }
      - { series: 'flawline_stop_request{line="answered"}', values: 1x4 0 1x4 }
    alert_rule_test:
      - eval_time: 10m
        alertname: StopUnacknowledged
        exp_alerts:
          - exp_labels: { line: bad, severity: warning, team: quality }
            exp_annotations:
              summary: Nobody has acknowledged the stop request of bad.
              description: The line's page shows its cause.

  - name: a roll over its own limit, but not in its first metres
    interval: 1m
    input_series:
      - { series: 'flawline_roll_points_per_100{line="bad"}', values: 25x2 }
      - { series: 'flawline_roll_points_limit{line="bad"}', values: 20x2 }
      - { series: 'flawline_roll_length_metres{line="bad"}', values: 50x2 }
      - { series: 'flawline_roll_points_per_100{line="at the limit"}', values: 40x2 }
      - { series: 'flawline_roll_points_limit{line="at the limit"}', values: 40x2 }
      - { series: 'flawline_roll_length_metres{line="at the limit"}', values: 50x2 }
      - { series: 'flawline_roll_points_per_100{line="new"}', values: 250x2 }
      - { series: 'flawline_roll_points_limit{line="new"}', values: 40x2 }
      - { series: 'flawline_roll_length_metres{line="new"}', values: 1x2 }
    alert_rule_test:
      - eval_time: 2m
        alertname: RollOverLimit
        exp_alerts:
          - exp_labels: { line: bad, severity: warning, team: quality }
            exp_annotations:
              summary: The roll on bad has more points than first quality allows.
              description: The roll map shows where they lie.

  - name: a surge, but not a faster web, a few defects or a first start
    interval: 1m
    input_series:
      - { series: 'flawline_defects_total{line="bad", label="spot"}', values: 0+1x60 70+10x10 }
      - { series: 'flawline_inspected_metres_total{line="bad"}', values: 0+10x71 }
      - { series: 'flawline_defects_total{line="faster", label="spot"}', values: 0+1x60 70+10x10 }
      - { series: 'flawline_inspected_metres_total{line="faster"}', values: 0+10x60 700+100x10 }
      - { series: 'flawline_defects_total{line="few", label="spot"}', values: 0x60 1+1x10 }
      - { series: 'flawline_inspected_metres_total{line="few"}', values: 0+10x71 }
      - { series: 'flawline_defects_total{line="first", label="spot"}', values: 0x60 10+10x10 }
      - { series: 'flawline_inspected_metres_total{line="first"}', values: 0x60 10+10x10 }
    alert_rule_test:
      - { eval_time: 60m, alertname: DefectSurge }
      - eval_time: 70m
        alertname: DefectSurge
        exp_alerts:
          - exp_labels: { line: bad, severity: warning, team: quality }
            exp_annotations:
              summary: bad finds five times its usual defects per metre.
              description: Look at the gallery for a fault of the machine, a dirty lens or the wrong article.
