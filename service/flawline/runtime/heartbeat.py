"""What ties a role's process to whoever started it: a pulse going up, and the order to stop coming down."""

import mmap
import os
import socket
import time
import uuid
from contextlib import suppress

import numpy as np

HUNG_S = 5.0
STARTING_S = 60.0


class Lifeline:
    """Lives in memory that a forked child shares with its supervisor."""

    def __init__(self, run: str = "", *, as_json: bool = False, restarted: bool = False) -> None:
        self.run = run or uuid.uuid4().hex
        """Names one `flawline run`, across restarts of its processes."""
        self.as_json, self.restarted = as_json, restarted
        self._cells = np.frombuffer(mmap.mmap(-1, 16), np.float64)
        self._cells[0] = time.monotonic() + STARTING_S

    @property
    def deadline_s(self) -> float:
        """The process counts as hung if this monotonic time comes before its next pulse."""
        return float(self._cells[0])

    @property
    def stopping(self) -> bool:
        return bool(self._cells[1])

    def pulse(self) -> None:
        self._cells[0] = time.monotonic() + HUNG_S

    def stop(self) -> None:
        self._cells[1] = 1


def notify_systemd(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, address.replace("@", "\0", 1))
