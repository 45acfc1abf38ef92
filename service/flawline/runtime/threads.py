"""Keeping numerical libraries from starting thread pools."""

import os


def use_one_thread() -> None:
    """Call it before numpy is imported. The line runs a worker per core, and its supervisor forks."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[name] = "1"
