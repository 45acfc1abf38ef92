"""Whether the web moves, and how fast, as far as the PLC has said. What it has not said is unknown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from flawline.ipc.messages import CameraStatus
from flawline.store.records import Motion, MotionHistory
from flawline_drivers.camera import CameraSettings
from flawline_drivers.camera.settings import GenicamSettings
from flawline_drivers.plc.base import Inputs

UNCHANGED_S = {Motion.STILL: 300.0, Motion.RUNNING: 10.0}
"""If the PLC says the same before and after a pause this short, the motion is taken not to have changed."""
_NOISE_MM_S = 1.0
"""A drive at rest may report this much backwards."""
_CREEP_MM_S = 50.0
"""Below this speed, a camera may need seconds to fill a frame."""
_SETTLING_S = 1.0
"""A standstill counts from this long after the last line that an encoder triggered."""
_DISPROVED_S = 10.0
"""Zeros that an encoder contradicts after this long are no signal, unless the PLC has ever said "running"."""


@dataclass(frozen=True)
class CameraMotion:
    """What the PLC's signals mean for one camera."""

    motion: Motion
    speed_mm_s: float | None = None
    lacks_signal: bool = False
    """The camera runs free, and lacks the signal by which it counts its lines."""
    refusal: str = ""


class MotionSignals:
    def __init__(self, history: MotionHistory, cameras: Sequence[CameraSettings], *, uses_speed: bool) -> None:
        self.history, self._uses_speed = history, uses_speed
        history.speed_in_use &= uses_speed
        self._stopping_with_machine = {
            camera.name for camera in cameras if isinstance(camera, GenicamSettings) and camera.stops_with_machine
        }
        self._cameras = {camera.name: camera for camera in cameras}
        self._top_speeds_mm_s: dict[str, float] = {}
        self._running: bool | None = None
        self._speed_mm_s: float | None = None
        self._lines: dict[str, int] = {}
        self._speed_since = self._still_since = math.inf

    @property
    def motion(self) -> Motion:
        history, running, speed_mm_s = self.history, self._running, self._speed_mm_s
        if running or ((speed_mm_s or 0) > 0 and (running is None or not history.running_in_use)):
            return Motion.RUNNING
        if (speed_mm_s or 0) >= _CREEP_MM_S and not self._stopping_with_machine:
            return Motion.UNKNOWN
        is_told = running is not None or speed_mm_s is not None
        writes_only_zeros = history.has_moved_while_still and not history.running_at
        return Motion.STILL if is_told and (speed_mm_s or 0) >= 0 and not writes_only_zeros else Motion.UNKNOWN

    def note_camera(self, status: CameraStatus, wall_s: float) -> None:
        """A free-running camera has a top speed. The lines of a triggered one show that the web moves."""
        name, history = status.camera, self.history
        has_new_lines = status.captured > self._lines.get(name, status.captured)
        self._lines[name] = status.captured
        if status.top_speed_mm_s is not None:
            self._top_speeds_mm_s[name] = status.top_speed_mm_s
        elif has_new_lines and self.motion is Motion.STILL and isinstance(self._cameras[name], GenicamSettings):
            history.unchanged_since = wall_s + _SETTLING_S
            history.has_moved_while_still |= wall_s - self._still_since > _DISPROVED_S

    def update(self, inputs: Inputs, wall_s: float) -> None:
        history, speed_mm_s = self.history, inputs.speed_mm_s if self._uses_speed else None
        if speed_mm_s is not None and -_NOISE_MM_S <= speed_mm_s <= 0:
            speed_mm_s = 0.0 if history.speed_in_use else None
        self._running, self._speed_mm_s = inputs.machine_running, speed_mm_s
        if speed_mm_s and 0 < speed_mm_s <= min(self._top_speeds_mm_s.values(), default=speed_mm_s):
            history.speed_in_use = True
        history.running_in_use |= bool(self._running)
        motion = self.motion
        self._speed_since = min(self._speed_since, wall_s) if (speed_mm_s or 0) >= _CREEP_MM_S else math.inf
        self._still_since = min(self._still_since, wall_s) if motion is Motion.STILL else math.inf
        if motion is not Motion.UNKNOWN:
            if motion is not history.last_known or not 0 <= wall_s - history.known_at <= UNCHANGED_S[motion]:
                history.unchanged_since = wall_s
            history.last_known, history.known_at = motion, wall_s
            history.running_at = wall_s if motion is Motion.RUNNING else history.running_at
        for name in self._top_speeds_mm_s:
            if (speed_mm_s := self.for_camera(name).speed_mm_s) is not None:
                history.speeds_mm_s[name] = speed_mm_s

    def has_been(self, motion: Motion, since_wall_s: float) -> bool:
        return self.motion is motion and self.history.unchanged_since <= since_wall_s

    def has_had_speed(self, since_wall_s: float) -> bool:
        """Whether the PLC has given more than a creeping speed ever since."""
        return self._speed_since <= since_wall_s

    def follows_plc(self, name: str) -> bool:
        """Whether this camera has been counting its lines by the PLC's signals."""
        return name in self.history.speeds_mm_s and (name in self._stopping_with_machine or self.history.speed_in_use)

    def for_camera(self, name: str) -> CameraMotion:
        camera, top_mm_s = self._cameras[name], self._top_speeds_mm_s.get(name)
        if top_mm_s is None or not isinstance(camera, GenicamSettings):
            return CameraMotion(self.motion)
        running, speed_mm_s = self._running, self._speed_mm_s
        awaits_speed = speed_mm_s is None and self.history.speed_in_use
        last_mm_s = self.history.speeds_mm_s.get(name, 0.0 if camera.stops_with_machine else None)
        if speed_mm_s is not None and not 0 <= speed_mm_s <= top_mm_s:
            refusal = (
                f"the PLC gives a speed that camera '{name}' cannot follow, which is 0 to {top_mm_s:g} mm/s; "
                "check plc.word_order and the speed's unit, or raise the line rate"
            )
            return CameraMotion(Motion.UNKNOWN, last_mm_s, lacks_signal=True, refusal=refusal)
        if running is False and (camera.stops_with_machine or awaits_speed):
            return CameraMotion(Motion.STILL, 0.0)
        if awaits_speed or (running is None and camera.stops_with_machine):
            return CameraMotion(Motion.UNKNOWN, last_mm_s, lacks_signal=True)
        return CameraMotion(self.motion, camera.speed_mm_s if speed_mm_s is None else speed_mm_s)
