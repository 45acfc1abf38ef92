"""Whether the web moves, and how fast, as far as the PLC has said. What it has not said is unknown."""

from collections.abc import Sequence
from dataclasses import dataclass

from flawline.store.records import Motion, MotionHistory
from flawline_drivers.camera import CameraSettings
from flawline_drivers.camera.settings import GenicamSettings
from flawline_drivers.plc.base import Inputs

UNCHANGED_S = {Motion.STILL: 300.0, Motion.RUNNING: 10.0}
"""If the PLC says the same before and after a pause this short, the motion is taken not to have changed."""
_NOISE_MM_S = 0.1
"""A drive at rest may report this much backwards."""


@dataclass(frozen=True)
class CameraMotion:
    """What the PLC's signals mean for one camera."""

    motion: Motion
    speed_mm_s: float | None = None
    is_missed: bool = False
    """The camera runs free, and lacks the signal by which it counts its lines."""
    refusal: str = ""


class MotionSignals:
    def __init__(self, history: MotionHistory, cameras: Sequence[CameraSettings]) -> None:
        self.history = history
        self._cameras = {camera.name: camera for camera in cameras}
        self._top_speeds_mm_s: dict[str, float] = {}
        self._running: bool | None = None
        self._speed_mm_s: float | None = None

    @property
    def motion(self) -> Motion:
        moves = self._speed_mm_s if self._running is None else self._running
        if moves is None or ((self._speed_mm_s or 0) < 0 and not self._running):
            return Motion.UNKNOWN
        return Motion.RUNNING if moves else Motion.STILL

    def note_top_speed(self, camera: str, speed_mm_s: float | None) -> None:
        """Only a free-running camera has one."""
        if speed_mm_s is not None:
            self._top_speeds_mm_s[camera] = speed_mm_s

    def update(self, inputs: Inputs, wall_s: float) -> None:
        history, speed_mm_s = self.history, inputs.speed_mm_s
        if speed_mm_s is not None and -_NOISE_MM_S <= speed_mm_s <= 0:
            speed_mm_s = 0.0 if history.speed_in_use else None
        self._running, self._speed_mm_s = inputs.machine_running, speed_mm_s
        if speed_mm_s and 0 < speed_mm_s <= min(self._top_speeds_mm_s.values(), default=speed_mm_s):
            history.speed_in_use = True
        if (motion := self.motion) is not Motion.UNKNOWN:
            if motion is not history.last_known or not 0 <= wall_s - history.known_at <= UNCHANGED_S[motion]:
                history.unchanged_since = wall_s
            history.last_known, history.known_at = motion, wall_s
            history.running_at = wall_s if motion is Motion.RUNNING else history.running_at
        for name in self._top_speeds_mm_s:
            if (speed_mm_s := self.for_camera(name).speed_mm_s) is not None:
                history.speeds_mm_s[name] = speed_mm_s

    def has_been(self, motion: Motion, since_wall_s: float) -> bool:
        return self.motion is motion and self.history.unchanged_since <= since_wall_s

    def follows_plc(self, name: str) -> bool:
        """Whether this camera has been counting its lines by the PLC's signals."""
        camera = self._cameras[name]
        stops = isinstance(camera, GenicamSettings) and camera.stops_with_machine
        return name in self.history.speeds_mm_s and (stops or self.history.speed_in_use)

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
            return CameraMotion(Motion.UNKNOWN, last_mm_s, is_missed=True, refusal=refusal)
        if not running and (camera.stops_with_machine or awaits_speed):
            is_missed = running is None
            return CameraMotion(Motion.UNKNOWN, last_mm_s, is_missed) if is_missed else CameraMotion(Motion.STILL, 0.0)
        return CameraMotion(self.motion, camera.speed_mm_s if speed_mm_s is None else speed_mm_s)
