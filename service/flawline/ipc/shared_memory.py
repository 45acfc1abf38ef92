"""Memory through which a camera hands strips to the workers that the same supervisor started.

It saves the two copies of a socket. Any other worker gets its pixels as a ZeroMQ frame.
"""

import mmap

import numpy as np

from flawline.ipc.messages import STRIPS_PER_WORKER
from flawline_models.core.strips import Pixels

SLOT_BYTES = 32 << 20
"""Only the pages that are used cost memory."""


class StripBuffer:
    """Between one camera and one worker. It must be made before their processes are forked."""

    def __init__(self) -> None:
        self._name = mmap.mmap(-1, 256)
        self._slots = [mmap.mmap(-1, SLOT_BYTES) for _ in range(STRIPS_PER_WORKER)]
        self._in_use: list[tuple[str, str] | None] = [None] * STRIPS_PER_WORKER
        """The worker and job of each slot that may still be read."""

    def claim(self, worker: str) -> None:
        """Called by the worker at its start. Any earlier worker on this buffer is dead."""
        self._name[:] = worker.encode().ljust(256, b"\0")

    def view(self, slot: int, size: int) -> memoryview:
        return memoryview(self._slots[slot])[:size].toreadonly()

    def write(self, worker: str, job: str, pixels: Pixels) -> int | None:
        """The slot that now holds the pixels, or None if they cannot reach this worker here."""
        if self._name[:].rstrip(b"\0") != worker.encode() or pixels.nbytes > SLOT_BYTES:
            return None
        for slot, user in enumerate(self._in_use):
            # A worker that was given up for dead may wake and judge its old strips, so only its answer frees a slot.
            if user is None or user[0] != worker:
                self._in_use[slot] = worker, job
                np.ndarray(pixels.shape, pixels.dtype, self._slots[slot])[:] = pixels
                return slot
        return None

    def release(self, worker: str, job: str) -> None:
        self._in_use = [None if user == (worker, job) else user for user in self._in_use]
