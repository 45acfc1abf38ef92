"""Counting where the shadow model agrees with the live one."""

import logging
from collections import Counter

from flawline.alarm.events import EventLog
from flawline.alarm.rolls import RollRecorder
from flawline.ipc.messages import ShadowReport

MAX_EVENTS = 1000
"""Disagreements that are stored for each shadow model; later ones are only counted."""

log = logging.getLogger(__name__)


class ShadowCounter:
    def __init__(self, rolls: RollRecorder, events: EventLog) -> None:
        self.error = ""
        self._rolls, self._events = rolls, events
        self._counts: Counter[str] = Counter()

    @property
    def counts(self) -> dict[str, int]:
        return {key: self._counts[key] for key in ("lines", "agreed", "live", "shadow")}

    def reset(self) -> None:
        self._counts.clear()

    def add(self, report: ShadowReport, wall_s: float) -> None:
        if report.error and report.error != self.error:
            log.error("The shadow model does not run: %s", report.error)
        self.error = report.error
        self._counts.update(lines=report.lines, agreed=report.agreed)
        for found in report.disagreements:
            self._counts[found.found_by] += 1
            if self._counts["live"] + self._counts["shadow"] <= MAX_EVENTS:
                along_m = (found.position_mm - self._rolls.at(found.position_mm).start_mm) / 1000
                text = (
                    f"Only the {found.found_by} model found {found.width_mm:.1f} × {found.length_mm:.1f} mm "
                    f"at {along_m:.3f} m, {found.across_mm:.0f} mm across, with score {found.score:.2f}."
                )
                self._events.add("shadow", text, wall_s)
