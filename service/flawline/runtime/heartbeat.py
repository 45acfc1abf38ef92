"""What a process and its supervisor share: the process's sign of life, and the order to stop."""

import ctypes
import mmap
import os
import socket
import time
import uuid
from contextlib import suppress

HUNG_S = 5.0
STARTING_S = 60.0


class _SharedFields(ctypes.Structure):
    _fields_ = (("deadline_s", ctypes.c_double), ("stopping", ctypes.c_bool), ("wants_shadow", ctypes.c_bool))


class Heartbeat:
    """Lives in memory that a forked child shares with its supervisor."""

    def __init__(self, run: str = "", *, as_json: bool = False, restarted: bool = False) -> None:
        self.run = run or uuid.uuid4().hex
        """Names one `flawline run`, across restarts of its processes."""
        self.as_json, self.restarted = as_json, restarted
        self._shared = _SharedFields.from_buffer(mmap.mmap(-1, ctypes.sizeof(_SharedFields)))
        self._shared.deadline_s = time.monotonic() + STARTING_S

    @property
    def deadline_s(self) -> float:
        """The process counts as hung if this monotonic time comes before its next beat."""
        return float(self._shared.deadline_s)

    @property
    def stopping(self) -> bool:
        return bool(self._shared.stopping)

    def beat(self) -> None:
        self._shared.deadline_s = time.monotonic() + HUNG_S

    def stop(self) -> None:
        self._shared.stopping = True

    @property
    def wants_shadow(self) -> bool:
        """The alarm process sets this while the running article names a shadow model."""
        return bool(self._shared.wants_shadow)

    @wants_shadow.setter
    def wants_shadow(self, wanted: bool) -> None:
        self._shared.wants_shadow = wanted


def notify_systemd(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, address.replace("@", "\0", 1))
