# A real line in place of the simulated one. UNTRIED ON HARDWARE. See docs/deployment.md.
#   LINE_DIR=/srv/loom-7 GENTL_DIR=/opt/maker/lib docker compose -f docker-compose.yml -f deploy/compose/devices.yml up -d
services:
  line:
    command: [flawline, run, line.toml]
    # GigE Vision finds cameras by broadcast and streams over UDP, and Modbus must see the PLC's own address.
    network_mode: host
    ports: !reset []
    environment:
      GENICAM_GENTL64_PATH: ${GENTL_DIR:?name the folder of the camera maker's .cti file}
    devices: ["${LIGHT_PORT:-/dev/null}"]
    group_add: ["${LIGHT_GROUP:-20}"]
    volumes:
      - type: bind
        source: ${LINE_DIR:?name the folder of line.toml}
        target: /line
        bind: { create_host_path: false }
      - type: bind
        source: ${SDK_DIR:-${GENTL_DIR}}
        target: ${SDK_DIR:-${GENTL_DIR}}
        read_only: true
        bind: { create_host_path: false }

  prometheus:
    extra_hosts: ["line:host-gateway"]
