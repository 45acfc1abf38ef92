"""Whether the web is really being judged and, if not, the first reason why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flawline.ipc.messages import CameraStatus
from flawline_drivers.plc.base import Fault

SILENT_S = 1.5
"""An acquisition process that says nothing for this long is dead or hung."""
LATE_S = 1.5
HOLD_S = 2.0
"""Lines that were not inspected hold their fault this long, so that a slow PLC scan sees it."""
NO_LINES_S = 2.0
ENDING = "the inspection is ending"

_FAULTS = {
    "overload": Fault.OVERLOAD,
    "lost frame": Fault.LOST_FRAMES,
    "dead worker": Fault.NO_WORKER,
    "detector error": Fault.NO_WORKER,
    "dark": Fault.LIGHT,
    "saturated": Fault.LIGHT,
    "no material": Fault.NO_MATERIAL,
    "wrong article": Fault.WRONG_ARTICLE,
}
REASONS = (*_FAULTS, "camera fault", "service down")
"""Why lines may go uninspected."""


@dataclass
class CameraHealth:
    status: CameraStatus | None = None
    heard_s: float = -float("inf")
    moved_s: float = -float("inf")
    fault: str = ""
    """The last session's error, which stands until the camera runs again."""
    speed_mm_s: float = 0.0
    _mark: tuple[float, int] = (0.0, 0)

    def hear(self, status: CameraStatus, pitch_mm: float, now_s: float) -> None:
        if self.status is None or self.status.session != status.session:
            self._mark = (now_s, status.captured)
        elif status.captured > self.status.captured:
            self.moved_s = now_s
        if now_s - self._mark[0] >= 1:
            self.speed_mm_s = (status.captured - self._mark[1]) * pitch_mm / (now_s - self._mark[0])
            self._mark = (now_s, status.captured)
        if status.fault or status.phase not in ("opening", "ready"):
            self.fault = status.fault
        self.status, self.heard_s = status, now_s

    def alive(self, now_s: float) -> bool:
        return now_s - self.heard_s < SILENT_S

    def running(self, now_s: float) -> bool:
        return self.alive(now_s) and self.status is not None and self.status.phase == "running"


class Health:
    def __init__(self, cameras: Sequence[str]) -> None:
        self.cameras = {name: CameraHealth() for name in cameras}
        self._unseen: dict[tuple[str, str], float] = {}
        self._machine_still_s = 0.0

    def note_unseen(self, camera: str, reason: str, now_s: float) -> None:
        self._unseen[camera, reason if reason in _FAULTS else "lost frame"] = now_s

    def faults(self, now_s: float, *, workers: int, machine_running: bool) -> Iterator[tuple[Fault, str]]:
        if not machine_running:
            self._machine_still_s = now_s
        if not workers:
            yield Fault.NO_WORKER, "no worker is running"
        for name, camera in self.cameras.items():
            if camera.fault:
                yield Fault.CAMERA, f"camera '{name}': {camera.fault}"
            elif camera.status and camera.status.phase in ("draining", "finished") and camera.alive(now_s):
                yield Fault.SERVICE, ENDING
            elif camera.status is None or not camera.running(now_s):
                yield Fault.CAMERA, f"camera '{name}' is not running"
            elif camera.status.light_fault:
                yield Fault.LIGHT, f"the light of camera '{name}': {camera.status.light_fault}"
            elif camera.status.delay_s > LATE_S:
                yield Fault.OVERLOAD, f"camera '{name}': verdicts are late"
            elif now_s - max(camera.moved_s, self._machine_still_s) > NO_LINES_S:
                yield Fault.NO_LINES, f"the machine runs, but camera '{name}' gives no lines; check the encoder"
        for (name, reason), at_s in self._unseen.items():
            if now_s - at_s < HOLD_S:
                yield _FAULTS[reason], f"camera '{name}': lines are not inspected ({reason})"
