"""Detectors and classifiers for webs of fabric and leather: arrays in, results out. See docs/python.md."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
