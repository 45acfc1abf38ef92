# A simulated line with its monitoring, on this machine's loopback only. See docs/deployment.md.
name: flawline

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

services:
  secrets:
    <<: *confined
    build: { context: ., dockerfile: deploy/Dockerfile }
    restart: "no"
    network_mode: none
    user: "10001:10001"
    command: [sh, /compose/make-secrets.sh]
    volumes:
      - ./deploy/compose:/compose:ro
      - line-secrets:/secrets/line
      - grafana-secrets:/secrets/grafana

  line:
    <<: *confined
    build: { context: ., dockerfile: deploy/Dockerfile }
    user: "10001:10001"
    init: true
    command: [sh, /compose/run-simulated.sh]
    stop_grace_period: 40s
    depends_on:
      secrets: { condition: service_completed_successfully }
    ports: ["127.0.0.1:9108:9108", "127.0.0.1:5020:5020"]
    volumes:
      - ./deploy/compose:/compose:ro
      - line-secrets:/secrets/line:ro
      - line:/line
      - line-home:/home/flawline
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9108/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 10m

  # It does not wait for the line, since a line that is down is what it must report.
  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    user: "65534:65534"
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=1y
      - --storage.tsdb.retention.size=10GB
      - --web.external-url=http://127.0.0.1:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      timeout: 5s
      start_period: 1m

  alertmanager:
    <<: *confined
    image: prom/alertmanager:v0.28.1
    user: "65534:65534"
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      - --web.external-url=http://127.0.0.1:9093
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./deploy/alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9093/-/ready"]
      interval: 10s
      timeout: 5s
      start_period: 1m

  grafana:
    <<: *confined
    image: grafana/grafana:12.4.4
    user: "472:0"
    group_add: ["10001"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/password
      GF_SECURITY_SECRET_KEY__FILE: /secrets/grafana/key
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/operator.json
      # Nothing phones home.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
    depends_on:
      secrets: { condition: service_completed_successfully }
      prometheus: { condition: service_healthy }
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana-secrets:/secrets/grafana:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      timeout: 5s
      start_period: 2m

networks:
  default:
    # The simulated line's Modbus server admits this network, from which the published port's connections come.
    ipam: { config: [{ subnet: 172.31.108.0/24 }] }

volumes:
  line:
  line-home:
  line-secrets:
  grafana-secrets:
  prometheus:
  alertmanager:
  grafana:
