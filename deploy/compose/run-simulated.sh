#!/bin/sh
# Runs the simulated line in the working folder, after teaching it on the first start. Arguments go to `flawline teach`.
set -eu
here=$(dirname "$0")
if [ ! -e line.toml ]; then
  good=$(mktemp -d)
  flawline record "$here/good-web.toml" -o "$good" --metres 1.2
  flawline teach "$good" -o twill.flawline "$@"
  rm -r "$good"
  cp "$here/line.toml" line.toml
fi
exec flawline run line.toml
