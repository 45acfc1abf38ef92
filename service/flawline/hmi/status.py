"""The line's state as the page shows it: one word for across the room, and a sentence."""

import threading
import time
from dataclasses import dataclass

from flawline.config import LineConfig
from flawline.ipc.client import LineUnreachable, ask
from flawline.ipc.messages import Command, Snapshot
from flawline_drivers.plc.base import Fault

FRESH_S = 0.2


@dataclass(frozen=True)
class Banner:
    tone: str
    word: str
    text: str


def banner(now: Snapshot | None) -> Banner:
    """Only a line whose "inspection OK" is true can be green."""
    if now is None:
        return Banner("blind", "Not inspecting", "the inspection service does not answer")
    if now.stop_reason:
        causes = dict.fromkeys(filter(None, (now.stop_reason, now.fault_text)))
        return Banner("stop", "Stop", "; ".join(causes))
    if now.fault is Fault.STARTING:
        return Banner("idle", "Starting", "nothing is inspected yet")
    if not now.inspection_ok:
        return Banner("blind", "Not inspecting", now.fault_text)
    if now.warning:
        return Banner("warning", "Warning", now.fault_text or "a defect was found; inspection goes on")
    if not any(camera.speed_mm_s for camera in now.cameras.values()):
        return Banner("idle", "Ready", "the web stands still")
    return Banner("good", "Inspecting", "all of the web is being judged")


class LineClient:
    """However many pages are open, they ask the alarm process for its state only once in FRESH_S."""

    def __init__(self, config: LineConfig) -> None:
        self._config, self._lock = config, threading.Lock()
        self._snapshot: Snapshot | None = None
        self._asked_s = -FRESH_S

    def now(self) -> Snapshot | None:
        with self._lock:
            if time.monotonic() - self._asked_s >= FRESH_S:
                try:
                    self._snapshot = ask(self._config, timeout_s=1.5)
                except LineUnreachable:
                    self._snapshot = None
                self._asked_s = time.monotonic()
            return self._snapshot

    def send(self, command: Command) -> Snapshot:
        """Raises LineError if the line refuses."""
        snapshot = ask(self._config, command)
        self._asked_s = -FRESH_S
        return snapshot
