#!/bin/sh
# Makes each secret that does not exist yet. Grafana reads its own through the group.
set -eu
umask 027
for secret in /secrets/line/password /secrets/grafana/password /secrets/grafana/key; do
  if [ ! -s "$secret" ]; then
    python -c "import secrets; print(secrets.token_hex(12))" >"$secret"
  fi
done
echo "The line:  http://127.0.0.1:9108  user operator, password: docker compose exec line cat /secrets/line/password"
echo "Grafana:   http://127.0.0.1:3000  user admin, password: docker compose exec grafana cat /secrets/grafana/password"
