"""The peer that speeds are compared with."""

import time
from pathlib import Path

import numpy as np

from flawline_models.core.onnx_session import open_session


def padim_mpx_s(export: Path) -> float:
    """anomalib's PaDiM on ResNet-18, as an ONNX export on one thread, at its best of several runs."""
    session = open_session(export.read_bytes(), "cpu")
    (port,) = session.get_inputs()
    tiles = np.random.default_rng(0).random([size if isinstance(size, int) else 1 for size in port.shape], np.float32)
    seconds = []
    for _ in range(12):
        began_s = time.thread_time()
        session.run(None, {port.name: tiles})
        seconds.append(time.thread_time() - began_s)
    return tiles[:, 0].size / min(seconds) / 1e6
