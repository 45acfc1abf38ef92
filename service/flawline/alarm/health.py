"""Whether the web is really being judged and, if not, the most serious reason why."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from flawline.alarm.motion import CameraMotion
from flawline.ipc.messages import CameraStatus, CameraView
from flawline.reasons import Reason
from flawline.remedies import WHOLE_WIDTH
from flawline.store.records import GapCause, Motion
from flawline_drivers.plc.base import Fault

SILENT_S = 1.5
"""An acquisition process that says nothing for this long is dead or hung."""
LATE_S = 1.5
HOLD_S = 2.0
"""Lines that were not inspected hold their fault this long, so that a slow PLC scan sees it."""
NO_LINES_S = 2.0
START_S = 10.0
"""Cameras start together, unless one keeps the others waiting this long."""

_FAULTS = {
    Reason.OVERLOAD: Fault.OVERLOAD,
    Reason.LOST_FRAME: Fault.LOST_FRAMES,
    Reason.DEAD_WORKER: Fault.NO_WORKER,
    Reason.DETECTOR_ERROR: Fault.NO_WORKER,
    Reason.DARK: Fault.LIGHT,
    Reason.SATURATED: Fault.LIGHT,
    Reason.LIGHT_STEP: Fault.LIGHT,
    Reason.LOST_PACKETS: Fault.LOST_FRAMES,
    Reason.DIRTY_LENS: Fault.CAMERA,
    Reason.DEAD_PIXELS: Fault.CAMERA,
    Reason.NO_MATERIAL: Fault.NO_MATERIAL,
    Reason.WRONG_ARTICLE: Fault.WRONG_ARTICLE,
    Reason.CAMERA_FAULT: Fault.CAMERA,
    Reason.SERVICE_DOWN: Fault.CAMERA,
}


class Condition(NamedTuple):
    """A fault, with its explanation for people. The most serious sorts first."""

    fault: Fault
    text: str

    @property
    def inspection_ok(self) -> bool:
        return self.fault is Fault.NONE or self.fault >= Fault.STORE


_STARTING = Condition(Fault.STARTING, "starting")
_MOTION_FAULTS = {
    GapCause.NO_LINES: Condition(Fault.NO_LINES, "the machine runs, but camera '{}' gives no lines; check the encoder"),
    GapCause.NO_LINES_OR_SIGNAL: Condition(
        Fault.MOTION_UNKNOWN,
        "camera '{}' gives no lines, and nothing says that the web stands still; have the PLC write machine_running",
    ),
    GapCause.NO_SIGNAL: Condition(
        Fault.MOTION_UNKNOWN,
        "camera '{}' does not know whether the web moves; have the PLC write machine_running, and any speed, again",
    ),
}


@dataclass
class _CameraHealth:
    status: CameraStatus | None = None
    heard_s: float = -math.inf
    moved_s: float = -math.inf
    running_since_s: float = math.inf
    not_running_s: float = 0.0
    """When the PLC last did not say that the machine runs."""
    gap_cause: GapCause | None = None
    fault: str = ""
    """The last session's error, which stands until the camera runs again."""
    speed_mm_s: float = 0.0
    counted_s: float = 0.0
    counted_lines: int = 0
    """These two start the second over which the speed is measured."""

    def update(self, status: CameraStatus, pitch_mm: float, now_s: float) -> None:
        if self.status is None or self.status.session != status.session:
            self.counted_s, self.counted_lines = now_s, status.captured
            self.moved_s, self.running_since_s = -math.inf, math.inf
        elif status.captured > self.status.captured:
            self.moved_s = now_s
        if now_s - self.counted_s >= 1:
            self.speed_mm_s = (status.captured - self.counted_lines) * pitch_mm / (now_s - self.counted_s)
            self.counted_s, self.counted_lines = now_s, status.captured
        if status.fault or status.phase not in ("opening", "ready"):
            self.fault = status.fault
        if status.phase == "running":
            self.running_since_s = min(self.running_since_s, now_s)
        self.status, self.heard_s = status, now_s

    def follow_motion(self, motion: CameraMotion, now_s: float) -> None:
        if motion.motion is not Motion.RUNNING:
            self.not_running_s = now_s
        silent_s, waits = now_s - self.moved_s, self.status is not None and self.status.waits
        if motion.lacks_signal:
            self.gap_cause = GapCause.SPEED_REFUSED if motion.refusal else GapCause.NO_SIGNAL
        elif min(silent_s, now_s - self.not_running_s, now_s - self.running_since_s) > NO_LINES_S:
            self.gap_cause = GapCause.NO_LINES
        else:
            is_silent = motion.motion is Motion.UNKNOWN and silent_s > NO_LINES_S and not waits
            self.gap_cause = GapCause.NO_LINES_OR_SIGNAL if is_silent else None

    def awaits_first_line(self, now_s: float) -> bool:
        return self.gap_cause is GapCause.NO_LINES_OR_SIGNAL and now_s - self.running_since_s <= NO_LINES_S

    def is_alive(self, now_s: float) -> bool:
        return now_s - self.heard_s < SILENT_S

    def is_running(self, now_s: float) -> bool:
        return self.is_alive(now_s) and self.status is not None and self.status.phase == "running"


class Health:
    def __init__(self, pitches_mm: Mapping[str, float]) -> None:
        """`pitches_mm` has each camera's line pitch, by its name."""
        self.condition = _STARTING
        self._pitches_mm = pitches_mm
        self._cameras = {name: _CameraHealth() for name in pitches_mm}
        self._not_inspected_s: dict[tuple[str, Reason], float] = {}
        self._startup_deadline_s = math.inf

    def begin_startup(self, now_s: float) -> None:
        """The line has an article, so the cameras' time to start runs from now."""
        self._startup_deadline_s = now_s + START_S

    def note_camera(self, status: CameraStatus, now_s: float) -> None:
        self._cameras[status.camera].update(status, self._pitches_mm[status.camera], now_s)

    def note_not_inspected(self, camera: str, reason: Reason, now_s: float) -> None:
        self._not_inspected_s[camera, reason] = now_s

    def update(
        self, now_s: float, *, workers: int, motions: Mapping[str, CameraMotion], others: Iterable[Condition] = ()
    ) -> None:
        """Set `condition`. `others` are faults that the caller knows of."""
        for name, camera in self._cameras.items():
            camera.follow_motion(motions[name], now_s)
        awaited = any(not (camera.is_running(now_s) or camera.fault) for camera in self._cameras.values())
        if self.condition.fault is Fault.STARTING and now_s < self._startup_deadline_s and awaited:
            return
        self.condition = min([*self._faults(now_s, workers, motions), *others], default=Condition(Fault.NONE, ""))

    def picture_faults(self, now_s: float) -> list[Condition]:
        """The faults of light, lens, link or article that have just kept whole lines from being inspected."""
        return [_not_inspected(name, reason) for name, reason in self._held(now_s) if reason in WHOLE_WIDTH]

    def gap_causes(self, now_s: float) -> dict[str, GapCause | None]:
        """After `update`: each camera that runs, with the reason, if any, why web may be passing it uncounted."""
        return {
            name: None if camera.awaits_first_line(now_s) else camera.gap_cause
            for name, camera in self._cameras.items()
            if camera.is_running(now_s)
        }

    def has_reported(self, camera: str) -> bool:
        return self._cameras[camera].status is not None

    def is_awaited(self, camera: str, now_s: float) -> bool:
        """Whether it has not reported yet, and still has time to."""
        return not self.has_reported(camera) and now_s < self._startup_deadline_s

    def is_alive(self, camera: str, now_s: float) -> bool:
        return self._cameras[camera].is_alive(now_s)

    def has_fault(self, camera: str) -> bool:
        return bool(self._cameras[camera].fault)

    def source_waits(self, camera: str) -> bool:
        """Whether it gives lines only as fast as they are taken, as a replay can."""
        status = self._cameras[camera].status
        return status is not None and status.waits

    def any_camera_runs(self, now_s: float) -> bool:
        return any(camera.is_running(now_s) for camera in self._cameras.values())

    def cameras_may_start(self, now_s: float) -> bool:
        all_open = all(camera.status and camera.status.phase != "opening" for camera in self._cameras.values())
        return all_open or now_s > self._startup_deadline_s

    def camera_view(self, name: str, lines: dict[str, int], area_mm2: Mapping[str, float], now_s: float) -> CameraView:
        camera = self._cameras[name]
        status = camera.status if camera.is_running(now_s) else None
        return CameraView(
            alive=status is not None,
            fault=camera.fault,
            light_fault=status.light_fault if status else "",
            light_gain=status.light_gain if status else 1.0,
            brightness=status.brightness if status else 0.0,
            delay_s=status.delay_s if status else 0.0,
            speed_mm_s=camera.speed_mm_s if status else 0.0,
            lines=lines,
            area_m2={reason: mm2 / 1e6 for reason, mm2 in area_mm2.items()},
        )

    def _faults(self, now_s: float, workers: int, motions: Mapping[str, CameraMotion]) -> Iterator[Condition]:
        if not workers:
            yield Condition(Fault.NO_WORKER, "no worker is running")
        for name, camera in self._cameras.items():
            if camera.fault:
                yield Condition(Fault.CAMERA, f"camera '{name}': {camera.fault}")
            elif camera.status and camera.status.phase in ("draining", "finished") and camera.is_alive(now_s):
                yield Condition(Fault.SERVICE, "the inspection is ending")
            elif camera.status is None or not camera.is_running(now_s):
                yield Condition(Fault.CAMERA, f"camera '{name}' is not running")
            elif camera.status.light_fault:
                yield Condition(Fault.LIGHT, f"the light of camera '{name}': {camera.status.light_fault}")
            elif camera.status.delay_s > LATE_S:
                yield Condition(Fault.OVERLOAD, f"camera '{name}': verdicts are late")
            elif motions[name].refusal:
                yield Condition(Fault.SPEED_REFUSED, motions[name].refusal)
            elif camera.gap_cause and now_s - camera.running_since_s <= NO_LINES_S:
                yield _STARTING
            elif camera.gap_cause:
                fault, text = _MOTION_FAULTS[camera.gap_cause]
                yield Condition(fault, text.format(name))
        for name, reason in self._held(now_s):
            yield _not_inspected(name, reason)

    def _held(self, now_s: float) -> list[tuple[str, Reason]]:
        return [key for key, at_s in self._not_inspected_s.items() if now_s - at_s < HOLD_S]


def _not_inspected(camera: str, reason: Reason) -> Condition:
    remedy = f"; {WHOLE_WIDTH[reason]}" if reason in WHOLE_WIDTH else ""
    return Condition(_FAULTS[reason], f"camera '{camera}': lines are not inspected ({reason}){remedy}")
