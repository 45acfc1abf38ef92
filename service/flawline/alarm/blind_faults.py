"""The faults that blind areas raise. Each keeps its first words for as long as it lasts, however its sides jitter."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from flawline.alarm.blind_areas import BlindPart, is_jitter
from flawline.alarm.health import HOLD_S, Condition
from flawline.quality.rectangles import Rectangle, covered_mm2
from flawline.reasons import NARROW, Reason
from flawline.remedies import remedy_between
from flawline_drivers.plc.base import Fault
from flawline_models.core.strips import BAND_LINES

MAX_NARROW_PERCENT = 3
"""Narrow columns that together hide more of the width than this clear "inspection OK"."""
RECOGNITION_LINES = 12 * BAND_LINES
"""After a break or a new roll, it takes up to this many lines to recognise a shadow again."""


@dataclass
class _BlindFault:
    camera: str
    reason: Reason
    remedy: str
    first: Rectangle
    newest: Rectangle
    lasts_to_mm: float
    seen_s: float | None = None
    """None if it has been seen since the time was last given."""

    @property
    def condition(self) -> Condition:
        is_narrow = self.reason in NARROW
        part = "a narrow column" if is_narrow else "part of the width"
        text = f"camera '{self.camera}': {part} is not inspected ({self.reason}); {self.remedy}"
        return Condition(Fault.BLIND_COLUMN if is_narrow else Fault.LIGHT, text)

    def goes_on_in(self, part: BlindPart) -> bool:
        first, place = self.first, part.place
        widest_mm = max(first.right_mm, place.right_mm) - min(first.left_mm, place.left_mm)
        return part.reason is self.reason and is_jitter(min(first.width_mm, place.width_mm), widest_mm)


class BlindFaults:
    def __init__(self, pitches_mm: Mapping[str, float]) -> None:
        """`pitches_mm` has each camera's line pitch, by its name."""
        self._pitches_mm = pitches_mm
        self._faults: list[_BlindFault] = []
        self._width_mm = 0.0

    def add(self, camera: str, parts: Iterable[BlindPart]) -> None:
        for part in parts:
            reason, place = part
            fault = next((each for each in self._faults if each.camera == camera and each.goes_on_in(part)), None)
            if fault is None:
                remedy = remedy_between(reason, place.left_mm, place.right_mm)
                self._faults.append(fault := _BlindFault(camera, reason, remedy, place, place, place.bottom_mm))
            fault.newest, fault.lasts_to_mm, fault.seen_s = place, place.bottom_mm, None

    def note_progress(self, camera: str, recorded_mm: float) -> None:
        """On a slow web a band takes longer than HOLD_S, so a fault stands until later lines are judged without it."""
        for fault in self._faults:
            if fault.camera == camera and recorded_mm - fault.lasts_to_mm < self._pitches_mm[camera]:
                fault.seen_s = None

    def note_break(self, camera: str, recorded_mm: float) -> None:
        """What the camera's verdicts have shown so far must be recognised afresh."""
        for fault in self._faults:
            if fault.camera == camera and recorded_mm - fault.newest.bottom_mm < self._pitches_mm[camera]:
                fault.lasts_to_mm = recorded_mm + RECOGNITION_LINES * self._pitches_mm[camera]

    def update(self, now_s: float, width_mm: float) -> list[Condition]:
        """The faults that stand. `width_mm` is the roll's, which is 0 at its start."""
        self._width_mm = width_mm or self._width_mm
        for fault in self._faults:
            fault.seen_s = now_s if fault.seen_s is None else fault.seen_s
        self._faults = [each for each in self._faults if each.seen_s is not None and now_s - each.seen_s < HOLD_S]
        conditions = [fault.condition for fault in self._faults]
        narrow = [fault for fault in self._faults if fault.reason in NARROW]
        hidden_mm = covered_mm2(fault.newest._replace(top_mm=0.0, bottom_mm=1.0) for fault in narrow)
        if 0 < self._width_mm * MAX_NARROW_PERCENT / 100 < hidden_mm:
            text = f"dirt or dead pixels hide over {MAX_NARROW_PERCENT} % of the width; {narrow[0].remedy}"
            conditions.append(Condition(Fault.CAMERA, f"camera '{narrow[0].camera}': {text}"))
        return conditions
