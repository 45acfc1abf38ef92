# Gives the line an NVIDIA GPU. It needs the NVIDIA Container Toolkit, and provider = "cuda" under [inspection].
#   docker compose -f docker-compose.yml -f deploy/compose/gpu.yml up -d
services:
  line:
    image: flawline-line-gpu
    pull_policy: build
    build:
      args: { GPU: "1" }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
